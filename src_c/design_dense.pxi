# One thread's view of a dense matrix. Scans read the coarse copy; only columns that come near a
# bound are ever standardized in float64.

cdef enum:
    RESERVE = 16  # places that only members may take
    STORE_BYTES = 1 << 25  # the store grows beyond this only for members


@cython.final
cdef class DenseDesign(Design):
    cdef DenseMatrix matrix
    cdef object storage
    cdef double* store  # standardized columns, in order of first use
    cdef int* place  # 1 + a column's place in the store, or 0
    cdef int* places
    cdef int placed, capacity
    cdef bint overflowed
    cdef double* scratch

    cdef CoarseCopy coarse  # None until scans are worth it
    cdef double* row_scales  # from an image to a vector over the rows of the coarse copy
    cdef double row_scale  # the largest
    cdef float* factors  # from a product with the coarse copy to a correlation; NULL for 1
    cdef double* scattered
    cdef int16_t* coarse_x

    def __init__(self, DenseMatrix matrix):
        cdef int p = matrix.raw.columns
        self.set_shape(matrix.raw.rows, p, matrix.length)
        self.matrix, self.euclidean = matrix, True
        self.costly_entries = self.rows >= FEWEST_FOR_CACHE
        self.row_scale = 1
        self.store = matrix.standardized
        if self.store == NULL:
            self.place, self.places = self.memory.ints(p), self.memory.ints(p + 1)
            self.scratch = self.memory.doubles(matrix.raw.height + 2 * COARSE_PAD)
            self.grow(max(96, (1 << 17) // self.length))

    cdef int grow(self, Py_ssize_t capacity) except -1:
        self.capacity = min(capacity, self.columns + RESERVE)
        # NumPy asks for huge pages, and pages that are never touched cost nothing.
        cdef uint8_t[::1] block = np.empty(
            8 * (self.capacity * self.length + self.matrix.raw.height) + 128, np.uint8)
        if self.placed:
            memcpy(aligned(&block[0]), self.store, 8 * self.placed * self.length)
        self.storage, self.store = block, <double*>aligned(&block[0])
        return 0

    cdef int make_room(self, int count) except -1 nogil:
        cdef int needed = self.placed + count + 2 * RESERVE
        cdef bint wanted = self.overflowed and 8 * self.capacity * self.length < STORE_BYTES
        self.overflowed = False
        if self.place and self.capacity < self.columns + RESERVE and (
            needed > self.capacity or wanted
        ):
            with gil:
                self.grow(max(needed, 3 * self.capacity // 2))
        return 0

    cdef inline Rows select(self, const int* index, int count) noexcept nogil:
        cdef int* place = self.place
        cdef int* places = self.places
        cdef int i, j
        if place == NULL:
            return Rows(self.store, NULL, self.length, index)
        for i in range(count):
            j = index[i]
            if place[j] == 0:
                self.matrix.standardize(j, self.store + self.placed * self.length)
                self.placed += 1
                place[j] = self.placed
            places[i] = place[j] - 1
        return Rows(self.store, NULL, self.length, places)

    cdef bint has_room(self, const int* index, int count) noexcept nogil:
        cdef int i, free = self.capacity - RESERVE - self.placed
        if self.place == NULL or count <= free:
            return True
        for i in range(count):
            free -= self.place[index[i]] == 0
        return free >= 0

    cdef void image(self, const int* index, int count, Vector weights, Vector out) noexcept nogil:
        clear(out, self.length)
        self.team.combine(self.select(index, count), count, weights, padded(self.rows), out)

    cdef Vector column(self, int j, Vector scratch) noexcept nogil:
        return plain(self.store + self.select(&j, 1).index[0] * self.length)

    cdef void correlate(self, const int* index, int count, Vector x, Vector out) noexcept nogil:
        cdef double* column
        cdef int i
        if self.has_room(index, count):
            self.team.dots(self.select(index, count), count, x, padded(self.rows), out)
            return
        self.overflowed = True
        for i in range(count):
            column = self.scratch
            if self.place[index[i]]:
                column = self.store + (self.place[index[i]] - 1) * self.length
            else:
                self.matrix.standardize(index[i], column)
            kernels.dots(rows_of(plain(column), 0), 1, x, padded(self.rows), at(out, i))

    def signatures(self, used):
        """The matrix has them from its first pass."""
        return self.matrix.signatures

    cdef int use_coarse_copy(self, WorkMeter meter) except -1:
        """Images are orthogonal to the root weights, so the copy's other centring drops out."""
        cdef DenseMatrix matrix = self.matrix
        cdef Py_ssize_t i
        if self.coarse is not None:
            return 0
        cdef CoarseCopy coarse = matrix.coarse_copy(meter)
        self.coarse_x = <int16_t*>self.memory.take(2 * (coarse.columns.length + COARSE_PAD))
        if matrix.parent is not None or coarse.exact:
            self.scattered = self.memory.doubles(coarse.columns.length)
            self.row_scales = self.memory.doubles(self.length)
            self.factors = <float*>self.memory.take(8 * padded(self.columns))
            self.spread, self.row_scale = self.factors + padded(self.columns), 0
            for i in range(self.rows):
                if matrix.root_weights[i] > 0:
                    self.row_scales[i] = (
                        matrix.root_weights[i] / coarse.row_scales[self.coarse_row(i)])
                    self.row_scale = max(self.row_scale, self.row_scales[i])
            for i in range(self.columns):
                if coarse.scales[i] * matrix.scale[i] > 0:
                    self.set_factor(i, coarse.scales[i] * matrix.scale[i], sqrt(coarse.squares[i]))
        self.coarse, self.screened = coarse, True
        return 0

    cdef inline Py_ssize_t coarse_row(self, Py_ssize_t i) noexcept nogil:
        return i if self.matrix.parent is None else self.matrix.raw.row(i)

    cdef inline void set_factor(self, int j, double unit_norm, double whole_norm) noexcept:
        """A factor beyond float's range gets an infinite margin instead."""
        self.factors[j] = <float>min(COARSE_NORM / unit_norm, 1e30)
        self.factors[padded(self.columns) + j] = <float>(whole_norm / unit_norm)
        if self.factors[j] >= 1e30:
            self.factors[padded(self.columns) + j] = INFINITY

    cdef double quantize(self, const double* x, double* size, int16_t* out) noexcept nogil:
        """Round an image of norm `size` over the rows of the coarse copy, where `size` may differ.

        Returns the norm of the rounding, relative to the size.
        """
        cdef Py_ssize_t i, length = self.coarse.columns.length
        if self.factors != NULL:
            for i in range(self.rows):
                self.scattered[self.coarse_row(i)] = x[i] * self.row_scales[i]
            x = self.scattered
            size[0] = max(norm(x, length), 1 / LARGEST_SCREENED)
        return sqrt(kernels.quantize(x, COARSE_NORM / size[0], length, out)) / COARSE_NORM

    cdef inline double margin(self, double error) noexcept nogil:
        """That of a unit image with this much rounding. The factors are floats."""
        return error + (1 + error) * (self.coarse.error / COARSE_NORM + FLT_EPSILON)

    cdef double estimate(self, const int* index, int count, double* x, double size,
                         double* out) noexcept nogil:
        cdef CoarseRows rows
        cdef int i
        cdef double error = self.quantize(x, &size, self.coarse_x)
        rows = self.coarse.columns
        rows.index = index
        self.team.coarse_dots(rows, count, self.coarse_x, size / COARSE_NORM ** 2, out)
        if self.factors != NULL:
            for i in range(count):
                out[i] *= self.factors[index[i]]
        return size * self.margin(error)
