# The right-hand side. One design serves any number of them.

@cython.final
cdef class Response:
    """c = Z'y + offset for a design of columns, and c itself as `y` for a Gram matrix.

    `marginal` is c, if it is known. `total_squares` is |y|^2, or NaN if there is no y.
    """

    cdef Memory memory
    cdef double* image  # of y
    cdef readonly const double[::1] marginal
    cdef double* offset  # NULL if c is Z'y
    cdef double largest_offset
    cdef readonly double size  # what rounding in c is relative to
    cdef double total_squares

    def __init__(self, Design design, const double[::1] y, double total_squares,
                 const double[::1] marginal=None, const double[::1] offset=None):
        cdef double[::1] c
        cdef int j, p = design.columns
        if y.shape[0] != design.rows or not (offset is None or design.euclidean):
            raise ValueError("the design and the response do not match")
        self.memory, self.total_squares = Memory(), total_squares
        self.image = self.memory.doubles(design.length)
        memcpy(self.image, &y[0], design.rows * sizeof(double))
        self.size = sqrt(total_squares) if total_squares > 0 else 0
        if design.euclidean:
            self.size = norm(self.image, design.length)
        design.embed(self.image)
        if offset is not None:
            self.offset = self.memory.doubles(p)
            memcpy(self.offset, &offset[0], p * sizeof(double))
            self.largest_offset = np.abs(offset).max()
            self.size += self.largest_offset
        if marginal is None:
            marginal = c = np.empty(p)
            with nogil:
                for j in range(p):
                    self.correlate(design, &j, 1, self.image, &c[j])
                    self.size = max(self.size, fabs(c[j]))
        self.marginal = marginal

    cdef Response with_image(self, Design design, const double* image):
        """Another right-hand side with the same offset. It has no marginals."""
        cdef Response other = Response.__new__(Response)
        other.memory = Memory()
        other.offset, other.largest_offset = self.offset, self.largest_offset
        other.image = other.memory.doubles(design.length)
        memcpy(other.image, image, design.length * sizeof(double))
        other.size = norm(other.image, design.length) + self.largest_offset
        return other

    cdef inline void correlate(self, Design design, const int* index, int count,
                               const double* residual, double* out) noexcept nogil:
        """out = (c - G theta)[index], given the image of y - Z theta."""
        cdef int i
        design.correlate(index, count, plain(residual), plain(out))
        if self.offset != NULL:
            for i in range(count):
                out[i] += self.offset[index[i]]

    cdef double rss(self, Design design, const int* index, int count, const double* theta,
                    const double* residual) noexcept nogil:
        cdef double total = self.total_squares
        cdef int i
        if design.euclidean:
            return design.squared_norm(residual) if total == total else total
        for i in range(count):
            total -= theta[i] * (residual[index[i]] + self.image[index[i]])
        return 0 if total < 0 else total


def centre_responses(const double[:, :] Y, const double[::1] root_weights, bint centre):
    """Y's columns as rows, centred and weighted, with their means and their squares."""
    cdef Py_ssize_t i, k, n = Y.shape[0], m = Y.shape[1]
    result, moments = np.empty((m, n)), np.empty((2, m))
    cdef double[:, ::1] out = result, known = moments
    cdef double mean, shift, squares, weight = 0
    for i in range(n):
        weight += root_weights[i] ** 2
    for k in range(m):
        mean = squares = 0
        for i in range(n):
            out[k, i] = Y[i, k]
        for _ in range(2 * centre):  # the second pass removes the rounding of the first mean
            shift = 0
            for i in range(n):
                shift += out[k, i] * root_weights[i] ** 2
            shift /= weight
            mean += shift
            for i in range(n):
                out[k, i] -= shift
        for i in range(n):
            out[k, i] *= root_weights[i]
            squares += out[k, i] ** 2
        if not varies(squares, weight, mean):
            out[k, :], squares = 0, 0
        known[0, k], known[1, k] = mean, squares
    return result, moments[0], moments[1]


cpdef bint varies(double squares, double weight, double mean) noexcept:
    """Whether a response with these centred squares is more than the rounding of a constant."""
    return not sqrt(squares) < DBL_EPSILON * sqrt(weight) * fabs(mean)
