# Many small problems with c = e_j on the blocks of one matrix, with little Python in between.

from cpython.pyport cimport PY_SSIZE_T_MAX


@cython.final
cdef class InverseColumns:
    """For S = diag(norms) G diag(norms), where G has a unit diagonal and padded rows.

    G is `source` or, if that is `factored`, the products of its rows off the diagonal.
    """

    cdef Memory memory
    cdef const double[:, ::1] source
    cdef const double[::1] norms
    cdef bint factored
    cdef object rounding, callback
    cdef WorkMeter meter
    cdef int* block  # the columns of the current problem
    cdef int* place  # of each column in it

    def __init__(self, const double[:, ::1] source, bint factored, const double[::1] norms,
                 rounding, callback):
        self.source, self.factored, self.norms = source, factored, norms
        self.rounding, self.callback, self.meter = rounding, callback, WorkMeter(callback)
        self.memory = Memory()
        self.block, self.place = self.memory.ints(len(norms)), self.memory.ints(len(norms))

    cdef void fill(self, const int* block, int size, double* out) noexcept nogil:
        """The lower triangle of G's block, in padded rows."""
        cdef Py_ssize_t length = self.source.shape[1]
        cdef const double* row
        cdef int a, b
        for a in range(size):
            row = &self.source[block[a], 0]
            if self.factored:
                kernels.dots(Rows(&self.source[0, 0], NULL, length, block), a, plain(row), length,
                             plain(out))
            else:
                for b in range(a):
                    out[b] = row[block[b]]
            out[a] = 1
            out += padded(size)

    def solve(self, int target, const int64_t[::1] columns, const double[::1] stops, start):
        """min |b|_1 s.t. |S b - e_target|_inf <= r, on these columns or with None on all.

        Returns sparse rows as their sizes, columns and values: b and its multipliers at each of
        the decreasing stops. `start` may be an earlier r and the rows that end there. Returns None
        if the problem needs more care than float64 gives.
        """
        cdef bint one_r = start is None and stops.shape[0] == 1 and 0 < stops[0] < CLIME_CROSSOVER
        cdef Homotopy core = self.homotopy(target, columns, one_r)
        cdef Buffer labels = Buffer(), values = Buffer()
        cdef Py_ssize_t i, total = 0
        sizes = np.empty(2 * stops.shape[0], np.int64)
        cdef int64_t[::1] counts = sizes
        core.start(stops[0], 0, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX)
        if start is not None:
            r, (known, indices, entries) = start
            self.resume(core, r, known[len(known) - 1], indices, entries)
        for i in range(stops.shape[0]):
            if core.state in (RUNNING, R_MIN):
                core.end = stops[i]
                core.state = core.stop_reason()
            core.run(0, PY_SSIZE_T_MAX, ALONE)
            if core.state not in (COMPLETE, R_MIN):
                return None
            counts[2 * i] = counts[2 * i + 1] = self.append(core.record, labels, values, total)
            total += 2 * counts[2 * i]
        self.meter.spend(1e5 + core.basis.meter.work)
        return sizes, labels.view(np.intc, total), values.view(np.float64, total)

    cdef Homotopy homotopy(self, int target, const int64_t[::1] columns, bint one_r):
        """The rows of one array hold c, the bounds of the raw variant, and any block of G."""
        cdef bint whole = columns is None
        cdef int a, b, size = self.norms.shape[0] if whole else columns.shape[0]
        cdef double[:, ::1] rows = np.zeros((2 if whole else size + 2, padded(size)))
        for a in range(size):
            self.block[a] = a if whole else columns[a]
            self.place[self.block[a]], rows[1, a] = a, 1 / self.norms[self.block[a]]
        rows[0, self.place[target]] = 1 / self.norms[target]
        if not whole:
            self.fill(self.block, size, &rows[2, 0])
            for a in range(size):
                for b in range(a):
                    rows[2 + b, a] = rows[2 + a, b]
        cdef GramDesign design = GramDesign(self.source if whole else rows[2:])
        c, bounds = <object>rows[0, :size], <object>rows[1, :size]
        return Homotopy(design, Response(design, c, NAN), bounds, bounds, bounds, bounds,
                        self.callback, lasso=False, extended=False, exact_ties=False,
                        y_norm=1 / self.norms[target], rounding=self.rounding, crossover=one_r)

    cdef int resume(self, Homotopy core, double r, int k, const int[::1] columns,
                    const double[::1] values) except -1:
        """From the last 2 k entries."""
        cdef Memory memory = Memory()
        cdef int* places = memory.ints(2 * k)
        cdef double* standardized = memory.doubles(2 * k)
        cdef Py_ssize_t i, first = columns.shape[0] - 2 * k
        for i in range(2 * k):
            places[i] = self.place[columns[first + i]]
            standardized[i] = values[first + i] * self.norms[columns[first + i]]
        if k:
            core.resume(r, places, standardized, k)
        return 0

    cdef Py_ssize_t append(self, Recorder record, Buffer labels, Buffer values,
                           Py_ssize_t total) except -1:
        """Copy the last knot's two sides, and return the size of each."""
        cdef Py_ssize_t entry, first = record.start(record.count - 1)
        cdef Py_ssize_t k = record.start(record.count) - first
        cdef RecordedSide side
        labels.reserve(4 * (total + 2 * k + 1))
        values.reserve(8 * (total + 2 * k + 1))
        for side in (record.primal, record.dual):
            for entry in range(first, first + k):
                (<int*>labels.data)[total] = self.block[record.feature(side, entry)]
                (<double*>values.data)[total] = (<double*>side.values.data)[entry]
                total += 1
        return k

    def refit(self, const int[::1] starts, const int[::1] columns, double jitter):
        """For each row j of a sparse pattern, the b with S b = e_j on its columns, by Cholesky."""
        cdef int j, size = np.diff(starts).max()
        cdef Memory memory = Memory()
        cdef double* L = memory.doubles((size + 1) * padded(size))
        result = np.empty(columns.shape[0])
        cdef double[::1] out = result
        with nogil:
            for j in range(starts.shape[0] - 1):
                size = starts[j + 1] - starts[j]
                self.refit_one(j, &columns[starts[j]], size, jitter, L, &out[starts[j]])
                self.meter.spend(size * size * (size + self.factored * self.source.shape[1] + 9.0))
        return result

    cdef void refit_one(self, int target, const int* block, int size, double jitter, double* L,
                        double* out) noexcept nogil:
        """A last row of L holds the right-hand side, so the factorization solves for it too."""
        cdef Py_ssize_t width = padded(size)
        cdef double* x = L + size * width
        cdef double* row
        cdef int a, b
        clear(plain(L), (size + 1) * width)
        self.fill(block, size, L)
        for a in range(size):
            x[a] = (block[a] == target) / self.norms[target]
        for a in range(size):
            row = L + a * width
            out[a], row[a] = row[a] + jitter, 0  # a row is zero from its diagonal on
            out[a] = 1 / sqrt(max(out[a] - dot(row, row, a), jitter))
            for b in range(a + 1, size + 1):
                L[b * width + a] = (L[b * width + a] - dot(row, L + b * width, a)) * out[a]
        for a in range(size - 1, -1, -1):
            out[a] *= x[a]
            add_multiple(plain(L + a * width), -out[a], a, plain(x))
            out[a] /= self.norms[block[a]]
