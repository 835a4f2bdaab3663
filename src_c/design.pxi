# Products with the design. The pivot loop sees every kind of input through this interface.

cdef class Design:
    """Unit columns z_j, for one thread. It only views their data, so any number can share those.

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
    cdef bint screened  # images are Euclidean, and `estimate` is ready for whole scans
    cdef const float* spread  # per column, a factor on the margin of `estimate`; NULL for 1
    cdef Team team

    cdef void set_shape(self, Py_ssize_t rows, int columns, Py_ssize_t length) except *:
        self.memory, self.team = Memory(), ALONE
        self.rows, self.columns, self.length = rows, columns, length
        self.max_rank = min(rows, columns)
        self.column_work = length

    cdef int make_room(self, int count) except -1 nogil:
        """Allow for this many more members before the next call."""
        return 0

    cdef void embed(self, double* y) noexcept nogil:
        """Turn a vector into its image, in place."""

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

    def signatures(self, const int[::1] used):
        """A number for each column, which one of the `used` shares only with its twins.

        It is the size of the correlation with a pseudo-random combination of those.
        """
        cdef Memory memory = Memory()
        cdef int j, count = used.shape[0]
        cdef double* weights = memory.doubles(count)
        cdef double* image = memory.doubles(self.length)
        cdef int* everyone = memory.ints(self.columns)
        cdef uint64_t state = 1
        result = np.empty(self.columns)
        cdef double[::1] out = result
        for j in range(count):
            weights[j] = (1 + uniform(&state)) / count
        for j in range(self.columns):
            everyone[j] = j
        with nogil:
            self.image(&used[0], count, plain(weights), plain(image))
            self.correlate(everyone, self.columns, plain(image), plain(&out[0]))
        return np.abs(result)

    cdef inline double squared_norm(self, const double* x) noexcept nogil:
        """That of the vector behind a Euclidean image."""
        return dot(x, x, self.length) - (x[self.rows] ** 2 if self.length > self.rows else 0)


@cython.final
cdef class GramDesign(Design):
    """G with a unit diagonal, its rows padded with zeros to a multiple of ROW_PADDING."""

    cdef const double[:, ::1] gram

    def __init__(self, const double[:, ::1] gram):
        cdef int p = gram.shape[0]
        if gram.shape[1] != padded(p):
            raise ValueError("G is not padded")
        self.set_shape(p, p, padded(p))
        self.gram = gram

    cdef void image(self, const int* index, int count, Vector weights, Vector out) noexcept nogil:
        clear(out, self.length)
        self.team.combine(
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


ROW_PADDING = PAD
