# Products with the design. The pivot loop sees every kind of input through this interface.

cdef class Design:
    """Unit columns z_j and a response y.

    The *image* of a combination of columns is whatever makes its correlation with any column
    cheap: the combination itself for data, and all p correlations for a Gram matrix.
    """

    cdef Memory memory
    cdef readonly int columns
    cdef int max_rank
    cdef Py_ssize_t rows  # the leading entries of an image, which make up its norm
    cdef Py_ssize_t length  # of an image, with padding
    cdef double column_work  # multiply-adds in a product with one column
    cdef bint euclidean  # images are vectors in the space of the columns
    cdef bint costly_entries  # computing an entry of G costs more than looking it up
    cdef double* response  # the image of y
    cdef readonly double response_size  # what rounding in c is relative to
    cdef double* marginal  # c

    cdef void reserve(self, Py_ssize_t rows, int columns, Py_ssize_t length) except *:
        self.memory = Memory()
        self.rows, self.columns, self.length = rows, columns, length
        self.max_rank = min(rows, columns)
        self.column_work = length
        self.response = self.memory.doubles(length)
        self.marginal = self.memory.doubles(columns)

    cdef void set_response(self, const double[::1] y) noexcept:
        memcpy(self.response, &y[0], self.rows * sizeof(double))
        self.response_size = norm(self.response, self.length)
        self.euclidean = True

    cdef void image(self, const int* index, int count, Vector weights, Vector out) noexcept nogil:
        """out = the image of sum_i weights[i] z_index[i]."""

    cdef Vector column(self, int j, Vector scratch) noexcept nogil:
        """The image of one column, to be read only. It may or may not be in `scratch`."""
        cdef double one = 1
        self.image(&j, 1, plain(&one), scratch)
        return scratch

    cdef void correlate(self, const int* index, int count, Vector x, Vector out) noexcept nogil:
        """out[i] = the correlation of column index[i] with the image x."""

    cdef double estimate(self, const int* index, int count, double* x, double size,
                         double* out) noexcept nogil:
        """Like correlate for an image of norm `size`, but within the margin that it returns."""
        self.correlate(index, count, plain(x), plain(out))
        return 0

    cdef double squared_norm(self, const int* index, int count, const double* weights,
                             const double* x, bint residual) noexcept nogil:
        """|x|^2, where x is the image of the combination, or of y minus the combination."""
        return dot(x, x, self.length) - (x[self.rows] ** 2 if self.length > self.rows else 0)


@cython.final
cdef class GramDesign(Design):
    """G with a unit diagonal, c and |y|^2 (NaN if unknown).

    Rows of G are padded with zeros to a multiple of ROW_PADDING. G is shared, not copied.
    """

    cdef const double[:, ::1] gram
    cdef double total_squares

    def __init__(self, const double[:, ::1] gram, const double[::1] c, double total_squares):
        cdef int j, p = gram.shape[0]
        if gram.shape[1] != padded(p) or c.shape[0] != p:
            raise ValueError("G and c do not match")
        self.reserve(p, p, padded(p))
        self.gram, self.total_squares = gram, total_squares
        self.response_size = sqrt(total_squares) if total_squares > 0 else 0
        for j in range(p):
            self.response[j] = self.marginal[j] = c[j]
            self.response_size = max(self.response_size, fabs(c[j]))

    cdef void image(self, const int* index, int count, Vector weights, Vector out) noexcept nogil:
        clear(out, self.length)
        kernels.combine(
            Rows(&self.gram[0, 0], NULL, self.length, index), count, weights, self.length, out
        )

    cdef Vector column(self, int j, Vector scratch) noexcept nogil:
        return plain(&self.gram[j, 0])

    cdef void correlate(self, const int* index, int count, Vector x, Vector out) noexcept nogil:
        cdef int i
        for i in range(count):
            out.hi[i] = x.hi[index[i]]
        if out.lo != NULL:
            for i in range(count):
                out.lo[i] = x.lo[index[i]] if x.lo != NULL else 0

    cdef double squared_norm(self, const int* index, int count, const double* weights,
                             const double* x, bint residual) noexcept nogil:
        cdef int i
        cdef double total = 0
        for i in range(count):
            total += weights[i] * (x[index[i]] + residual * self.response[index[i]])
        total = self.total_squares - total if residual else total
        return 0 if total < 0 else total


ROW_PADDING = PAD
