# A dense design. Scans read a 16-bit copy; only columns that come near a bound get a float64 one.

cdef double COARSE_NORM = 32767  # the norm of a quantized vector: its products fit 32 bits
cdef enum:
    TILE = 32  # columns transposed at a time
    SMALL = 1 << 16  # entries: up to this many, every column gets its float64 copy at once


@cython.final
cdef class DenseDesign(Design):
    """The columns of X, centred, weighted and scaled on demand. X is read, never copied whole.

    Call `measure` on every range of columns before use; it fills `means`, `norms` and
    `signatures`.
    """

    cdef const double[:, :] X
    cdef double* root_weights
    cdef double* shares  # the weights over their sum; zeros without centring
    cdef readonly object means, norms, signatures
    cdef double[::1] mean, scale, signature
    cdef double* probe  # a pseudo-random vector, whose correlations tell columns apart
    cdef double* mean_error  # the part of the mean that float64 cannot hold beside `mean`
    cdef double* tile

    cdef object storage
    cdef int16_t* coarse
    cdef int16_t* coarse_x
    cdef double coarse_error  # the largest distance of a quantized column from the true one
    cdef double* exact  # standardized columns, in order of first use
    cdef int* place  # 1 + a column's place in `exact`, or 0
    cdef int* places
    cdef int placed
    cdef bint small

    def __init__(self, const double[:, :] X, const double[::1] y, const double[::1] root_weights,
                 bint centre):
        cdef Py_ssize_t i, n = X.shape[0]
        cdef int p = X.shape[1]
        cdef uint64_t state = 1
        self.reserve(n, p, (n + COARSE_PAD - 1) // COARSE_PAD * COARSE_PAD)
        self.set_response(y)
        self.X, self.costly_entries = X, n >= 100
        self.small = n * p <= SMALL
        self.root_weights = self.memory.doubles(self.length)
        self.shares = self.memory.doubles(self.length)
        memcpy(self.root_weights, &root_weights[0], n * sizeof(double))
        cdef double total = dot(self.root_weights, self.root_weights, n)
        self.probe = self.memory.doubles(self.length)
        for i in range(n):
            self.probe[i] = (2 * uniform(&state) - 1) / sqrt(n)
            self.shares[i] = centre * root_weights[i] ** 2 / total
        self.mean = self.means = np.empty(p)
        self.scale = self.norms = np.empty(p)
        self.signature = self.signatures = np.full(p, np.nan)
        self.mean_error = self.memory.doubles(p)
        self.tile = self.memory.doubles(TILE * self.length)
        self.coarse_x = <int16_t*>self.memory.take(self.length * sizeof(int16_t))
        self.place, self.places = self.memory.ints(p), self.memory.ints(p + 1)

        # NumPy asks for huge pages, and pages that are never touched cost nothing.
        cdef uint8_t[::1] block = np.empty(p * self.length * 10 + 64, np.uint8)
        self.storage = block
        self.exact = <double*>(&block[0] + (64 - <size_t>&block[0] % 64))
        self.coarse = <int16_t*>(self.exact + p * self.length)

    def measure(self, int start, int stop):
        """Find the means, norms and marginal correlations of these columns, and quantize them."""
        cdef int j, width
        cdef Py_ssize_t i
        with nogil:
            while start < stop:
                width = min(<int>TILE, stop - start)
                for i in range(self.rows):
                    for j in range(width):
                        self.tile[j * self.length + i] = self.X[i, start + j]
                for j in range(width):
                    self.measure_column(start + j, self.tile + j * self.length)
                start += width

    cdef void measure_column(self, int j, double* x) noexcept nogil:
        cdef Py_ssize_t i
        cdef double size, error, mean = dot(x, self.shares, self.length)
        for i in range(self.rows):
            x[i] -= mean
        error = dot(x, self.shares, self.length)
        for i in range(self.rows):
            x[i] = (x[i] - error) * self.root_weights[i]
        size = norm(x, self.length)
        self.mean[j], self.mean_error[j], self.scale[j] = mean, error, size
        if 0 < size < INFINITY:
            self.marginal[j] = dot(x, self.response, self.length) / size
            self.signature[j] = fabs(dot(x, self.probe, self.length)) / size
            error = kernels.quantize(x, COARSE_NORM / size, self.length,
                                     self.coarse + j * self.length)
            self.coarse_error = max(self.coarse_error, sqrt(error) / COARSE_NORM)
            if self.small:
                kernels.mix(x, 1 / size, x, 0, self.length, self.exact + j * self.length)

    def twins(self, const int[::1] first, const int[::1] second):
        """For each pair, whether the two unit columns are equal up to sign and rounding."""
        cdef double* a = self.tile
        cdef double* b = self.tile + self.length
        cdef Py_ssize_t i
        result = np.zeros(first.shape[0], np.uint8)
        cdef uint8_t[::1] equal = result
        with nogil:
            for i in range(first.shape[0]):
                self.standardize(first[i], a)
                self.standardize(second[i], b)
                add_multiple(plain(b), -copysign(1, dot(a, b, self.length)), self.length, plain(a))
                equal[i] = norm(a, self.length) <= 8 * DBL_EPSILON
        return result.view(bool)

    cdef void standardize(self, int j, double* out) noexcept nogil:
        cdef Py_ssize_t i
        cdef double mean = self.mean[j], error = self.mean_error[j], size = self.scale[j]
        for i in range(self.rows):
            out[i] = self.X[i, j]
        for i in range(self.rows):
            out[i] = ((out[i] - mean) - error) * self.root_weights[i] / size
        clear(plain(out + self.rows), self.length - self.rows)

    cdef inline Rows select(self, const int* index, int count) noexcept nogil:
        cdef int* place = self.place
        cdef int* places = self.places
        cdef int i, j
        if self.small:
            return Rows(self.exact, NULL, self.length, index)
        for i in range(count):
            j = index[i]
            if place[j] == 0:
                self.standardize(j, self.exact + self.placed * self.length)
                self.placed += 1
                place[j] = self.placed
            places[i] = place[j] - 1
        return Rows(self.exact, NULL, self.length, places)

    cdef void image(self, const int* index, int count, Vector weights, Vector out) noexcept nogil:
        clear(out, self.length)
        kernels.combine(self.select(index, count), count, weights, padded(self.rows), out)

    cdef Vector column(self, int j, Vector scratch) noexcept nogil:
        return plain(self.exact + self.select(&j, 1).index[0] * self.length)

    cdef void correlate(self, const int* index, int count, Vector x, Vector out) noexcept nogil:
        kernels.dots(self.select(index, count), count, x, padded(self.rows), out)

    cdef double estimate(self, const int* index, int count, double* x, double size,
                         double* out) noexcept nogil:
        cdef double unit = size / COARSE_NORM ** 2
        cdef double error = sqrt(
            kernels.quantize(x, COARSE_NORM / size, self.length, self.coarse_x)
        ) / COARSE_NORM
        kernels.coarse_dots(self.coarse, index, count, self.coarse_x, self.length, unit, out)
        return size * (self.coarse_error + error + self.coarse_error * error)
