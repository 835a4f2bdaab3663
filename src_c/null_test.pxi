# Tells whether a dual step in a rounded G would have been unbounded in the G that was rounded.

@cython.final
cdef class NullTest:
    cdef Side dual
    cdef object rounding  # see Homotopy
    cdef double shown  # the rounding that made the last step unbounded, or 0

    def __init__(self, Side dual, rounding):
        self.dual, self.rounding = dual, rounding

    cdef int passes(self, Block event) except -1 nogil:
        """Whether the step ends at a null vector of G, for all that its rounding tells."""
        cdef double rounding, suspected = 0 if event.kind == NOTHING else self.nullity(event.step)
        self.shown = 0
        if suspected < COARSEST_ROUNDING:
            with gil:
                rounding = self.rounding(suspected, self.dual.own.count)
            self.shown = rounding if suspected <= rounding else 0
        return self.shown > 0

    cdef double nullity(self, double step) noexcept nogil:
        """The least rounding that could make the multipliers after a step a null vector."""
        cdef double u, size = 0, squares = 0, form = 0, largest = 0
        cdef const double* point = self.dual.point
        cdef const double* image = self.dual.image.hi
        cdef int i, j
        for i in range(self.dual.own.count):
            u = self.dual.own.value.hi[i] + step * self.dual.own.direction.hi[i]
            j = self.dual.own.index[i]
            size, squares = size + fabs(u), squares + u * u
            form += u * (point[j] - step * image[j])
        if not fabs(form) < COARSEST_ROUNDING * squares:
            return INFINITY
        for j in range(self.dual.design.columns):
            if self.dual.own.position[j] != EXCLUDED:
                largest = max(largest, fabs(point[j] - step * image[j]))
        return max(fabs(form) / squares, largest / size / BASIS_AMPLIFICATION)
