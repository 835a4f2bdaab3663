# Many small paths with c = e_j, each on a principal block of one matrix, without Python in between.

from cpython.pyport cimport PY_SSIZE_T_MAX


def inverse_columns(const double[:, ::1] source, bint factored, const double[::1] norms,
                    const int64_t[::1] targets, const int64_t[::1] starts, const int[::1] blocks,
                    double r_min, callback):
    """Solve min |b|_1 s.t. |S b - e_j|_inf <= r down to r_min, for S = diag(norms) G diag(norms).

    Off its unit diagonal, G is `source` or, if that is `factored`, the products of its padded rows.
    Target i is solved on the columns blocks[starts[i]:starts[i + 1]], which include it.

    Returns the knots as rows (owner, r, entries), the entries as rows (coefficient, its column,
    multiplier, its column), and the targets that need more care than float64 gives.
    """
    cdef Buffer knots = Buffer(), entries = Buffer()
    cdef WorkMeter meter = WorkMeter(callback)
    cdef Py_ssize_t i, knot_count = 0, entry_count = 0
    cdef const int* block
    cdef Homotopy core
    hard = []
    for i in range(targets.shape[0]):
        block = &blocks[starts[i]]
        core = block_homotopy(source, factored, norms, targets[i], block, starts[i + 1] - starts[i],
                              callback)
        core.start(r_min, 0, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX)
        core.run(0, PY_SSIZE_T_MAX, ALONE)
        meter.spend(1e5 + core.basis.meter.work)
        if core.state in (COMPLETE, R_MIN) and (
            core.dual.size <= LARGEST_MULTIPLIERS * core.dual_control.greatest_bound
        ):
            append_path(core.record, targets[i], block, knots, knot_count, entries, entry_count)
            knot_count += core.record.count
            entry_count += core.record.start(core.record.count)
        else:
            hard.append(targets[i])
    return (knots.view(np.float64, 3 * knot_count).reshape(-1, 3),
            entries.view(np.float64, 4 * entry_count).reshape(-1, 4), hard)


cdef Homotopy block_homotopy(const double[:, ::1] source, bint factored, const double[::1] norms,
                             int target, const int* block, int size, callback):
    """The rows of one array hold G's block, then c, then the bounds of the raw variant."""
    cdef Py_ssize_t length = source.shape[1]
    cdef double[:, ::1] rows = np.zeros((size + 2, padded(size)))
    cdef int a, b
    for a in range(size):
        if factored:
            kernels.dots(Rows(&source[0, 0], NULL, length, block), a, plain(&source[block[a], 0]),
                         length, plain(&rows[a, 0]))
        else:
            for b in range(a):
                rows[a, b] = source[block[a], block[b]]
        for b in range(a):
            rows[b, a] = rows[a, b]
        rows[a, a], rows[size + 1, a] = 1, 1 / norms[block[a]]
        rows[size, a] = rows[size + 1, a] if block[a] == target else 0
    cdef GramDesign design = GramDesign(rows[:size])
    c, bounds = rows[size, :size], <object>rows[size + 1, :size]
    return Homotopy(design, Response(design, c, NAN, c), bounds, bounds, bounds, bounds, callback,
                    lasso=False, extended=False, exact_ties=False, y_norm=1 / norms[target],
                    rounding=None)


cdef int append_path(Recorder record, int owner, const int* block, Buffer knots,
                     Py_ssize_t knot_count, Buffer entries, Py_ssize_t entry_count) except -1:
    cdef Py_ssize_t i, count = record.start(record.count)
    knots.reserve(24 * (knot_count + record.count))
    entries.reserve(32 * (entry_count + count + 1))
    cdef double* row = <double*>knots.data + 3 * knot_count
    for i in range(record.count):
        row[0], row[1], row[2] = owner, record.knots[i].r, record.start(i + 1) - record.start(i)
        row += 3
    row = <double*>entries.data + 4 * entry_count
    for i in range(count):
        row[0], row[2] = (<double*>record.primal.values.data)[i], (
            <double*>record.dual.values.data)[i]
        row[1] = block[record.feature(record.primal, i)]
        row[3] = block[record.feature(record.dual, i)]
        row += 4
    return 0
