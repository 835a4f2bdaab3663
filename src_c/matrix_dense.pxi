# A dense X with its means and norms. Nothing in it changes once it is measured, so any number of
# responses, folds and threads share one.

cdef enum:
    SHIFT_ROWS = 4


@cython.final
cdef class DenseMatrix:
    """The columns of X, centred, weighted and scaled on demand. X is never copied whole.

    A fold is a matrix over some `rows`, in increasing order. One pass finds `means`, `norms`,
    `signatures`, and as `marginals` the correlations with each row of `responses`, which must be
    centred and weighted. `plain_counts` says that X holds signed integers from 0 to 127 only.
    """

    cdef Memory memory
    cdef RawArray raw
    cdef public DenseMatrix parent  # if set, the matrix of all rows, whose coarse copy this shares
    cdef readonly bint plain_counts
    cdef readonly object means, norms, signatures, marginals
    cdef double[::1] mean, scale
    cdef double* root_weights
    cdef double* shares  # the weights over their sum; zeros without centring
    cdef double* standardized  # all columns if the matrix is small, else NULL
    cdef Py_ssize_t length
    cdef object lock
    cdef CoarseCopy coarse

    def __init__(self, X, const double[::1] root_weights, bint centre,
                 const double[:, ::1] responses, callback, rows=None):
        cdef Py_ssize_t i, n = root_weights.shape[0]
        cdef int j
        self.memory, self.raw = Memory(), RawArray(X, rows)
        if not n == self.raw.rows == responses.shape[1]:
            raise ValueError("X, the weights and the responses do not match")
        self.lock, self.length = allocate_lock(), coarsely_padded(n)
        self.root_weights = self.memory.doubles(self.length)
        self.shares = self.memory.doubles(self.length)
        memcpy(self.root_weights, &root_weights[0], n * sizeof(double))
        cdef double total = dot(self.root_weights, self.root_weights, n)
        for i in range(n):
            self.shares[i] = centre * root_weights[i] ** 2 / total
        self.measure(centre, total, responses, WorkMeter(callback))
        self.plain_counts = self.raw.watched
        if self.raw.height * self.raw.columns <= MOST_STANDARDIZED:
            self.standardized = self.memory.doubles(
                self.raw.columns * self.length + self.raw.height)
            for j in range(self.raw.columns):
                self.standardize(j, self.standardized + j * self.length)

    cdef int measure(self, bint centre, double total, const double[:, ::1] responses,
                     WorkMeter meter) except -1:
        """The vectors are the weights, a pseudo-random one whose correlations tell columns apart,
        and the responses. The results are their rows of sums, after a row of squares."""
        cdef Py_ssize_t i, n = self.raw.rows, height = padded(n)
        cdef int j, k, p = self.raw.columns, count = 2 + responses.shape[0]
        cdef Py_ssize_t width = padded(p)
        cdef Memory memory = Memory()
        cdef double* vectors = memory.doubles(count * height)
        cdef double* shifts = memory.doubles(p)
        cdef double* x = memory.doubles(max(self.raw.height + 2 * COARSE_PAD, p))
        cdef uint64_t state = 1
        cdef double average, squares
        for i in range(n):
            vectors[i] = self.root_weights[i] ** 2
            x[i] = (2 * uniform(&state) - 1) / sqrt(n)
        average = centre * dot(x, self.root_weights, n) / total
        for i in range(n):
            vectors[height + i] = (x[i] - average * self.root_weights[i]) * self.root_weights[i]
            for k in range(2, count):
                vectors[k * height + i] = responses[k - 2, i] * self.root_weights[i]
        if centre:
            self.guess_means(x, shifts)

        results = np.zeros((count + 1, width))
        cdef double[:, ::1] sums = results
        self.raw.project(shifts, vectors, count, &sums[1, 0], &sums[0, 0], meter)
        with nogil:
            for j in range(p):
                average = sums[1, j] / total if centre else 0
                squares = sums[0, j] - average * average * total
                sums[1, j] = shifts[j] + average
                if GREATEST_CANCELLATION * squares < sums[0, j]:
                    sums[1, j] += self.centre(j, sums[1, j], x)
                    for k in range(1, count):
                        sums[k + 1, j] = dot(x, vectors + k * height, n)
                    multiply(x, self.root_weights, height, x)
                    squares = dot(x, x, n)
                sums[0, j] = sqrt(squares)
                for k in range(2, count + 1):
                    sums[k, j] = sums[k, j] / sums[0, j] if 0 < squares < INFINITY else 0
                sums[2, j] = fabs(sums[2, j]) if squares > 0 else NAN
        self.norms, self.means, self.signatures = results[0, :p], results[1, :p], results[2, :p]
        self.marginals, self.scale, self.mean = results[3:, :p], sums[0], sums[1]
        return 0

    cdef void guess_means(self, double* x, double* out) noexcept:
        """Average a few rows that have weight. Shifted by that, the sums cancel little."""
        cdef Py_ssize_t i, n = self.raw.rows
        cdef int j, part
        for part in range(SHIFT_ROWS):
            i = part * n // SHIFT_ROWS
            while self.root_weights[i] == 0:
                i = (i + 1) % n
            self.raw.read_row(i, 0, self.raw.columns, out, 0, x)
            for j in range(self.raw.columns):
                out[j] += x[j] / (part + 1)

    cdef double centre(self, int j, double mean, double* out) noexcept nogil:
        """Read a column less its mean, and less what that is off by, which it returns."""
        cdef Py_ssize_t i
        self.raw.read_column(j, mean, out)
        cdef double error = dot(out, self.shares, self.raw.rows)
        for i in range(self.raw.rows):
            out[i] -= error
        return error

    cdef void standardize(self, int j, double* out) noexcept nogil:
        """`out` must have room for the padded height of the whole array, and for `length`."""
        cdef Py_ssize_t i, n = self.raw.rows
        cdef double size = self.scale[j]
        if 0 < size < INFINITY:
            self.centre(j, self.mean[j], out)
            for i in range(n):
                out[i] = out[i] * self.root_weights[i] / size
        else:
            n = 0
        clear(plain(out + n), self.length - n)

    def unit_columns(self, const int64_t[::1] index):
        """These columns, standardized, as the rows of an array."""
        cdef Memory memory = Memory()
        cdef double* x = memory.doubles(self.raw.height + 2 * COARSE_PAD)
        cdef Py_ssize_t i
        result = np.empty((index.shape[0], self.raw.rows))
        cdef double[:, ::1] out = result
        with nogil:
            for i in range(index.shape[0]):
                self.standardize(index[i], x)
                memcpy(&out[i, 0], x, self.raw.rows * sizeof(double))
        return result

    def products(self, const double[:, ::1] vectors, callback):
        """Of each row with all columns, centred and weighted but not scaled, in one pass."""
        cdef Py_ssize_t i, count = vectors.shape[0], height = padded(self.raw.rows)
        cdef Memory memory = Memory()
        cdef double* weighted = memory.doubles(count * height)
        result = np.zeros((count, padded(self.raw.columns)))
        cdef double[:, ::1] out = result
        for i in range(count):
            multiply(&vectors[i, 0], self.root_weights, self.raw.rows, weighted + i * height)
        self.raw.project(&self.mean[0], weighted, count, &out[0, 0], NULL, WorkMeter(callback))
        return result[:, :self.raw.columns]

    def twins(self, const int[::1] first, const int[::1] second):
        """For each pair, whether the two unit columns are equal up to sign and rounding."""
        cdef Memory memory = Memory()
        cdef double* a = memory.doubles(self.raw.height + 2 * COARSE_PAD)
        cdef double* b = memory.doubles(self.raw.height + 2 * COARSE_PAD)
        cdef Py_ssize_t i, length = self.length
        result = np.zeros(first.shape[0], np.uint8)
        cdef uint8_t[::1] equal = result
        with nogil:
            for i in range(first.shape[0]):
                self.standardize(first[i], a)
                self.standardize(second[i], b)
                add_multiple(plain(b), -dot(a, b, length) / dot(b, b, length), length, plain(a))
                equal[i] = norm(a, length) <= RATE_ROUNDING
        return result.view(bool)

    cdef CoarseCopy coarse_copy(self, WorkMeter meter):
        """Made by the first thread that asks."""
        if self.parent is not None:
            return self.parent.coarse_copy(meter)
        with self.lock:
            if self.coarse is None:
                self.coarse = CoarseCopy(self.raw, <double[:self.length]>self.root_weights,
                                         self.means, self.norms, meter)
        return self.coarse
