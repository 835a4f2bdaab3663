# Padded vectors of doubles or double-doubles, and the C kernels that work on them.

cimport cython
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport INFINITY, NAN, copysign, fabs, fma, nextafter, round, sqrt
from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.string cimport memcmp, memcpy, memset

from _thread import allocate_lock

import numpy as np

cdef extern from "kernels.h" nogil:
    enum:
        PAD
        COARSE_PAD
        SHARED_BLOCK

    ctypedef struct Vector:
        double* hi
        double* lo

    ctypedef struct Rows:
        const double* hi
        const double* lo
        Py_ssize_t stride
        const int* index

    ctypedef struct Weights:
        const double* values
        int vectors
        Py_ssize_t vector_step
        Py_ssize_t row_step

    ctypedef struct CoarseRows:
        void* entries
        int narrow
        Py_ssize_t length
        const int* index

    ctypedef struct Kernels:
        const char* name
        void (*dots)(Rows, int, Vector, Py_ssize_t, Vector) noexcept nogil
        void (*combine)(Rows, int, Vector, Py_ssize_t, Vector) noexcept nogil
        double (*dot)(const double*, const double*, Py_ssize_t) noexcept nogil
        double (*mix)(
            const double*, double, const double*, double, Py_ssize_t, double*
        ) noexcept nogil
        void (*add_multiple)(const double*, double, Py_ssize_t, double*) noexcept nogil
        void (*combine_many)(Rows, int, Weights, Py_ssize_t, double*, Py_ssize_t) noexcept nogil
        void (*combine_squares)(Rows, int, const double*, Py_ssize_t, double*) noexcept nogil
        void (*load)(
            const char*, Py_ssize_t, int, const double*, Py_ssize_t, Py_ssize_t, double*
        ) noexcept nogil
        void (*coarse_dots)(CoarseRows, int, const int16_t*, double, double*) noexcept nogil
        void (*coarse_products)(CoarseRows, int, int, const int16_t*, int, int32_t*) noexcept nogil
        void (*coarse_combine)(
            const int16_t**, int, const float*, Py_ssize_t, float*
        ) noexcept nogil
        void (*quantize_across)(
            const double*, double, const double*, Py_ssize_t, int16_t*, double*, double*
        ) noexcept nogil
        double (*quantize)(const double*, double, Py_ssize_t, int16_t*) noexcept nogil
        double (*sum_abs)(const double*, Py_ssize_t) noexcept nogil
        double (*squared_distance)(const double*, const double*, Py_ssize_t) noexcept nogil
        uint64_t (*mark_small)(const double*, int, double) noexcept nogil
        uint64_t (*mark_crossing)(
            const double*, const double*, const double*, double, int, double
        ) noexcept nogil
        void (*sparse_dot)(const double*, const int*, Py_ssize_t, Vector, Vector) noexcept nogil
        void (*sparse_add)(const double*, const int*, Py_ssize_t, Vector, Vector) noexcept nogil

    int pop_lowest_bit(uint64_t* bits)
    int read_state(int* state)
    bint swap_state(int* state, int expected, int desired)
    void relax(unsigned spins)
    const Kernels* supported_kernels(int rank)

cdef const Kernels* kernels = supported_kernels(0)


def kernel_builds() -> list[str]:
    """Name the builds of the vector kernels that this processor runs, fastest first."""
    names = []
    while supported_kernels(len(names)) != NULL:
        names.append(supported_kernels(len(names)).name.decode())
    return names


def use_kernels(name: str) -> None:
    """Switch the whole process to one build of the kernels, for tests and benchmarks."""
    global kernels
    kernels = supported_kernels(kernel_builds().index(name))


@cython.final
cdef class Memory:
    """Zeroed, cache-aligned blocks that are freed together."""

    cdef void* newest  # each block starts with a pointer to the one before
    cdef char* spare
    cdef Py_ssize_t spare_size

    cdef void* take(self, Py_ssize_t size) except NULL:
        if not 0 < size <= SHARED_BLOCK // 4:
            return self.new_block(size)
        size = (size + 63) & -64
        if size > self.spare_size:
            self.spare, self.spare_size = <char*>self.new_block(SHARED_BLOCK), SHARED_BLOCK
        self.spare += size
        self.spare_size -= size
        return self.spare - size

    cdef void* new_block(self, Py_ssize_t size) except NULL:
        cdef void** block = <void**>PyMem_RawCalloc(size + 64, 1)
        if block == NULL:
            raise MemoryError(f"cannot allocate {size:,} bytes")
        block[0] = self.newest
        self.newest = block
        return aligned(block)

    cdef double* doubles(self, Py_ssize_t count) except NULL:
        return <double*>self.take(padded(count) * sizeof(double))

    cdef int* ints(self, Py_ssize_t count) except NULL:
        return <int*>self.take(count * sizeof(int))

    cdef Vector vector(self, Py_ssize_t count, bint extended) except *:
        cdef Vector vector = plain(self.doubles(count))
        if extended:
            vector.lo = self.doubles(count)
        return vector

    def __dealloc__(self):
        cdef void* block
        while self.newest != NULL:
            block = self.newest
            self.newest = (<void**>block)[0]
            PyMem_RawFree(block)


cdef inline Py_ssize_t padded(Py_ssize_t count) noexcept nogil:
    return (count + PAD - 1) & -PAD


cdef inline Py_ssize_t coarsely_padded(Py_ssize_t count) noexcept nogil:
    """Long 16-bit vectors fill whole cache lines."""
    cdef Py_ssize_t unit = COARSE_PAD if count < 400 else 2 * COARSE_PAD
    return (count + unit - 1) & -unit


cdef inline void* aligned(void* block) noexcept nogil:
    """The first cache line that starts after the block's first byte."""
    return <char*>block + (64 - <size_t>block % 64)


cdef inline Vector plain(const double* x) noexcept nogil:
    return Vector(<double*>x, NULL)


cdef inline Vector at(Vector x, Py_ssize_t offset) noexcept nogil:
    x.hi += offset
    if x.lo != NULL:
        x.lo += offset
    return x


cdef inline Rows rows_of(Vector x, Py_ssize_t stride) noexcept nogil:
    return Rows(x.hi, x.lo, stride, NULL)


cdef inline void put(Vector x, Py_ssize_t i, double value) noexcept nogil:
    x.hi[i] = value
    if x.lo != NULL:
        x.lo[i] = 0


cdef inline void clear(Vector x, Py_ssize_t count) noexcept nogil:
    memset(x.hi, 0, count * sizeof(double))
    if x.lo != NULL:
        memset(x.lo, 0, count * sizeof(double))


cdef inline void copy(Vector source, Py_ssize_t count, Vector out) noexcept nogil:
    memcpy(out.hi, source.hi, count * sizeof(double))
    if out.lo != NULL:
        memcpy(out.lo, source.lo, count * sizeof(double))


cdef inline void gather(Vector source, Py_ssize_t step, int count, Vector out) noexcept nogil:
    """out[i] = source[i * step]."""
    cdef int i
    for i in range(count):
        out.hi[i] = source.hi[i * step]
    if out.lo != NULL:
        for i in range(count):
            out.lo[i] = source.lo[i * step]


cdef inline void swap(Vector x, Vector y, Py_ssize_t step, int count) noexcept nogil:
    """Exchange x[i * step] and y[i * step]."""
    cdef int i
    for i in range(count):
        x.hi[i * step], y.hi[i * step] = y.hi[i * step], x.hi[i * step]
    if x.lo != NULL:
        for i in range(count):
            x.lo[i * step], y.lo[i * step] = y.lo[i * step], x.lo[i * step]


cdef inline void clear_every(Vector x, Py_ssize_t step, int count) noexcept nogil:
    cdef int i
    for i in range(count):
        put(x, i * step, 0)


cdef inline void negate(Vector x, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        x.hi[i] = -x.hi[i]
    if x.lo != NULL:
        for i in range(count):
            x.lo[i] = -x.lo[i]


cdef inline void invert(Vector x) noexcept nogil:
    """Replace x[0] by its reciprocal."""
    cdef double guess = 1 / x.hi[0]
    if x.lo != NULL:
        x.lo[0] = guess * (fma(-x.hi[0], guess, 1) - x.lo[0] * guess)
    x.hi[0] = guess


cdef inline void add_multiple(
    Vector x, double factor, Py_ssize_t count, Vector out
) noexcept nogil:
    if out.lo == NULL:
        kernels.add_multiple(x.hi, factor, padded(count), out.hi)
    else:
        kernels.combine(rows_of(x, 0), 1, plain(&factor), padded(count), out)


cdef inline void multiply(const double* x, const double* y, Py_ssize_t count,
                          double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = x[i] * y[i]


cdef inline double dot(const double* x, const double* y, Py_ssize_t count) noexcept nogil:
    return kernels.dot(x, y, padded(count))


cdef inline double norm(const double* x, Py_ssize_t count) noexcept nogil:
    return sqrt(dot(x, x, count))


cdef inline double l1_norm(const double* x, Py_ssize_t count) noexcept nogil:
    return kernels.sum_abs(x, padded(count))


cdef inline double uniform(uint64_t* state) noexcept nogil:
    """The next number in (0, 1] of a reproducible stream."""
    state[0] = (state[0] ^ state[0] >> 29) * 6364136223846793005ULL + 1442695040888963407ULL
    return ((state[0] >> 40) + 1) / 16777216.0


cdef inline int list_marks(uint64_t marks, int first, int* out) noexcept nogil:
    cdef int count = 0
    while marks:
        out[count] = first + pop_lowest_bit(&marks)
        count += 1
    return count


cdef inline int find_small(const double* x, int count, double most, int* out) noexcept nogil:
    """List the i with x[i] <= most, and count them."""
    cdef int first = 0, found = 0
    while first < count:
        found += list_marks(kernels.mark_small(x + first, count - first, most), first, out + found)
        first += 64
    return found
