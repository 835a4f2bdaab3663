# Least squares on a sequence of subsets, each of which differs little from the one before.

@cython.final
cdef class SubsetSolver:
    """Keeps the inverse of the current subset's block of a Gram matrix with a unit diagonal."""

    cdef Memory memory
    cdef GramDesign design
    cdef const double[::1] c
    cdef WorkMeter meter
    cdef Inverse inverse
    cdef int* index
    cdef int* position  # 1 + a column's slot, or 0
    cdef Vector products, column, pivot, image

    def __init__(self, GramDesign design, const double[::1] c, callback):
        cdef int p = design.columns
        self.memory, self.design, self.c, self.meter = Memory(), design, c, WorkMeter(callback)
        self.inverse = Inverse(design.team, False)
        self.index, self.position = self.memory.ints(p), self.memory.ints(p)
        self.products = self.memory.vector(p + 2, False)
        self.column = self.memory.vector(p + 2, False)
        self.image, self.pivot = self.memory.vector(p, False), self.memory.vector(1, False)

    def solve(self, const uint8_t[:, ::1] subsets, double[:, ::1] out):
        """Fill the zeroed rows of `out`. Returns which subsets were too ill-conditioned."""
        cdef Py_ssize_t row, p = self.design.columns
        result = np.zeros(subsets.shape[0], np.uint8)
        cdef uint8_t[::1] unsolved = result
        with nogil:
            for row in range(subsets.shape[0]):
                if row and memcmp(&subsets[row, 0], &subsets[row - 1, 0], p) == 0:
                    memcpy(&out[row, 0], &out[row - 1, 0], p * sizeof(double))
                    unsolved[row] = unsolved[row - 1]
                else:
                    unsolved[row] = not (self.move_to(&subsets[row, 0]) and self.fit(&out[row, 0]))
        return result.view(bool)

    cdef int move_to(self, const uint8_t* subset) except -1 nogil:
        """False if a column had to be left out."""
        cdef bint whole = True
        cdef int j
        for j in range(self.design.columns):
            if self.position[j] and not subset[j]:
                self.remove(self.position[j] - 1)
        for j in range(self.design.columns):
            if subset[j] and not self.position[j]:
                whole &= self.add(j)
        self.meter.spend(4.0 * self.inverse.size * self.design.columns)
        return whole

    cdef int add(self, int j) except -1 nogil:
        cdef int k = self.inverse.size
        clear(self.products, padded(k + 1))
        self.design.correlate(self.index, k, self.design.column(j, self.image), self.products)
        self.inverse.multiply(self.products, False, self.column)
        self.pivot.hi[0] = dot(self.products.hi, self.column.hi, k) - self.design.gram[j, j]
        if not -self.pivot.hi[0] * GRAM_CONDITION > 1 + dot(self.column.hi, self.column.hi, k):
            return False
        self.inverse.widen()
        self.column.hi[k] = -1
        self.inverse.subtract(self.column, self.column, self.pivot)
        self.index[k], self.position[j] = j, k + 1
        return True

    cdef void remove(self, int slot) noexcept nogil:
        cdef int j = self.index[slot]
        self.inverse.row(slot, self.column)
        self.pivot.hi[0] = self.column.hi[slot]
        self.inverse.subtract(self.column, self.column, self.pivot)
        self.inverse.drop(slot, slot, False)
        self.index[slot] = self.index[self.inverse.size]
        self.position[self.index[slot]], self.position[j] = slot + 1, 0

    cdef bint fit(self, double* out) noexcept nogil:
        """One round of refinement removes what the updates have left, if that was slight."""
        cdef int i, k = self.inverse.size
        cdef double size
        clear(self.products, padded(k + 1))
        for i in range(k):
            self.products.hi[i] = self.c[self.index[i]]
        self.inverse.multiply(self.products, False, self.column)
        self.design.image(self.index, k, self.column, self.image)
        size = l1_norm(self.column.hi, k)
        for i in range(k):
            out[self.index[i]] = self.column.hi[i]
            self.products.hi[i] -= self.image.hi[self.index[i]]
        self.inverse.multiply(self.products, False, self.column)
        for i in range(k):
            out[self.index[i]] += self.column.hi[i]
        return l1_norm(self.column.hi, k) <= WEAK_PIVOT * size
