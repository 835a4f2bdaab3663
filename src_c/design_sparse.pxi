# A sparse design with implicit centring.

@cython.final
cdef class SparseDesign(Design):
    """Columns z_j = s_j - offset_j e, with s_j in CSC form and e a unit vector.

    An image x carries -e'x in one extra entry, and the caller gives s_j the entry offset_j in that
    extra row, so that a correlation is a single sparse product.
    """

    cdef const double[::1] values
    cdef const int[::1] indices
    cdef const int64_t[::1] starts
    cdef double* unit

    def __init__(self, const double[::1] values, const int[::1] indices, const int64_t[::1] starts,
                 const double[::1] unit):
        cdef int p = starts.shape[0] - 1
        cdef Py_ssize_t n = unit.shape[0]
        self.set_shape(n, p, padded(n + 1))
        self.euclidean = self.screened = True
        self.values, self.indices, self.starts = values, indices, starts
        self.column_work = 8.0 * (values.shape[0] / p + 4)
        self.unit = self.memory.doubles(self.length)
        memcpy(self.unit, &unit[0], n * sizeof(double))

    cdef void embed(self, double* y) noexcept nogil:
        y[self.rows] = -dot(self.unit, y, self.rows)

    cdef void image(self, const int* index, int count, Vector weights, Vector out) noexcept nogil:
        cdef int i
        cdef int64_t start
        cdef double[2] parts
        cdef Vector shift = Vector(&parts[0], &parts[1])
        cdef Vector extra = at(out, self.rows)
        clear(out, self.length)
        for i in range(count):
            start = self.starts[index[i]]
            kernels.sparse_add(&self.values[start], &self.indices[start],
                               self.starts[index[i] + 1] - start, at(weights, i), out)
        put(shift, 0, 0)
        swap(extra, shift, 1, 1)
        negate(shift, 1)
        kernels.combine(rows_of(plain(self.unit), 0), 1, shift, self.length, out)
        kernels.dots(rows_of(plain(self.unit), 0), 1, out, self.length, extra)
        negate(extra, 1)

    cdef void correlate(self, const int* index, int count, Vector x, Vector out) noexcept nogil:
        cdef int i
        cdef int64_t start
        for i in range(count):
            start = self.starts[index[i]]
            kernels.sparse_dot(&self.values[start], &self.indices[start],
                               self.starts[index[i] + 1] - start, x, at(out, i))
