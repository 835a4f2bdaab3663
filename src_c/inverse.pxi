# The explicit inverse of the basis matrix, with rank-one updates deferred and applied in batches.

cdef enum:
    MOST_DEFERRED = 8


@cython.final
cdef class Inverse:
    """The square matrix B = settled + sum_l left_l right_l', zero outside its leading `size`."""

    cdef Memory memory
    cdef Team team
    cdef bint extended
    cdef int size, pending
    cdef Py_ssize_t stride
    cdef Vector settled, left, right, weights

    def __init__(self, Team team, bint extended):
        self.team, self.extended = team, extended
        self.allocate(3 * PAD)

    cdef int allocate(self, Py_ssize_t stride) except -1:
        cdef Memory memory = Memory()
        cdef Vector settled = memory.vector(stride * stride, self.extended)
        cdef Vector factors = memory.vector(MOST_DEFERRED * (2 * stride + 1), self.extended)
        cdef int i
        self.settle()
        for i in range(self.size):
            copy(at(self.settled, i * self.stride), self.size, at(settled, i * stride))
        self.memory, self.stride, self.settled = memory, stride, settled
        self.left, self.right = factors, at(factors, MOST_DEFERRED * stride)
        self.weights = at(factors, 2 * MOST_DEFERRED * stride)
        return 0

    cdef int widen(self) except -1 nogil:
        """Border B with a zero row and a zero column."""
        if self.size == self.stride:
            with gil:  # an odd number of cache lines per row spreads a column over all cache sets
                self.allocate((self.stride * 5 // (4 * PAD) + 2 | 1) * PAD)
        self.size += 1
        return 0

    cdef void multiply(self, Vector x, bint transposed, Vector out) noexcept nogil:
        """out = B x or B'x. Entries of x past `size` have no effect."""
        cdef Py_ssize_t length = padded(self.size)
        cdef Rows settled = rows_of(self.settled, self.stride)
        clear(out, padded(self.size + 1))
        if transposed:
            self.team.combine(settled, self.size, x, length, out)
        else:
            self.team.dots(settled, self.size, x, length, out)
        kernels.dots(rows_of(self.left if transposed else self.right, self.stride), self.pending,
                     x, length, self.weights)
        self.add_pending(self.right if transposed else self.left, out)

    cdef void row(self, int i, Vector out) noexcept nogil:
        clear(out, padded(self.size + 1))
        copy(at(self.settled, i * self.stride), self.size, out)
        gather(at(self.left, i), self.stride, self.pending, self.weights)
        self.add_pending(self.right, out)

    cdef void column(self, int j, Vector out) noexcept nogil:
        clear(out, padded(self.size + 1))
        gather(at(self.settled, j), self.stride, self.size, out)
        gather(at(self.right, j), self.stride, self.pending, self.weights)
        self.add_pending(self.left, out)

    cdef inline void add_pending(self, Vector factors, Vector out) noexcept nogil:
        kernels.combine(rows_of(factors, self.stride), self.pending, self.weights,
                        padded(self.size), out)

    cdef Vector subtract(self, Vector column, Vector row, Vector pivot) noexcept nogil:
        """B -= column row' / pivot. Overwrites pivot, and returns -column / pivot."""
        cdef Py_ssize_t length = padded(self.size)
        if self.pending >= min(<int>MOST_DEFERRED, 4 + self.size // 32):
            self.settle()
        cdef Vector left = at(self.left, self.pending * self.stride)
        invert(pivot)
        negate(pivot, 1)
        kernels.combine(rows_of(column, 0), 1, pivot, length, left)
        copy(row, length, at(self.right, self.pending * self.stride))
        self.pending += 1
        return left

    cdef void settle(self) noexcept nogil:
        cdef int i
        if self.pending == 0:
            return
        if self.extended:
            for i in range(self.size):
                gather(at(self.left, i), self.stride, self.pending, self.weights)
                self.add_pending(self.right, at(self.settled, i * self.stride))
        else:
            self.team.combine_many(rows_of(self.right, self.stride), self.pending,
                                   Weights(self.left.hi, self.size, 1, self.stride),
                                   padded(self.size), self.settled.hi)
        clear(self.left, self.pending * self.stride)
        clear(self.right, self.pending * self.stride)
        self.pending = 0

    cdef void clear_row(self, int i) noexcept nogil:
        clear(at(self.settled, i * self.stride), self.size)
        clear_every(at(self.left, i), self.stride, self.pending)

    cdef void clear_column(self, int j) noexcept nogil:
        clear_every(at(self.settled, j), self.stride, self.size)
        clear_every(at(self.right, j), self.stride, self.pending)

    cdef void swap_rows(self, int i, int j) noexcept nogil:
        swap(at(self.settled, i * self.stride), at(self.settled, j * self.stride), 1, self.size)
        swap(at(self.left, i), at(self.left, j), self.stride, self.pending)

    cdef void drop(self, int i, int j, bint bordered) noexcept nogil:
        """Remove row i and column j; the last of each takes its place.

        `bordered` says that the last column has no settled part, which saves reading it.
        """
        cdef int last = self.size - 1
        self.clear_row(i)
        self.swap_rows(i, last)
        if not (bordered and j == last):
            clear_every(at(self.settled, j), self.stride, self.size)
        if not bordered:
            swap(at(self.settled, j), at(self.settled, last), self.stride, self.size)
        clear_every(at(self.right, j), self.stride, self.pending)
        swap(at(self.right, j), at(self.right, last), self.stride, self.pending)
        self.size = last

    cdef int eliminate(self, int step, Vector column, Vector row, Vector pivot) noexcept nogil:
        """One step of Gauss-Jordan inversion in place, using the three vectors as scratch.

        Returns the row that it swapped into place `step`, or -1 if the matrix is singular.
        """
        cdef int i, best = step
        self.column(step, column)
        for i in range(step + 1, self.size):
            if fabs(column.hi[i]) > fabs(column.hi[best]):
                best = i
        if not fabs(column.hi[best]) > 0:
            return -1
        self.swap_rows(step, best)
        swap(at(column, step), at(column, best), 1, 1)
        self.row(step, row)
        copy(at(column, step), 1, pivot)
        put(column, step, -1)
        put(row, step, 1)
        self.clear_row(step)
        self.clear_column(step)
        self.subtract(column, row, pivot)
        return best

    cdef double largest_entry(self) noexcept nogil:
        cdef int i, j
        cdef double largest = 0
        self.settle()
        for i in range(self.size):
            for j in range(self.size):
                largest = max(largest, fabs(self.settled.hi[i * self.stride + j]))
        return largest
