# Splits large kernel calls among threads. Every entry of a result is still computed by one thread
# in the usual order, so the path is the same to the bit.

cdef enum:
    MOST_HELPERS = 15
    SLOT = 32  # ints: each helper's state has its own cache lines

cdef enum Operation:
    COMBINE
    COMBINE_MANY
    DOTS
    COARSE_DOTS

cdef enum:
    IDLE
    POSTED
    TAKEN
    DISMISSED

cdef struct Job:
    Operation operation
    int parts
    int count
    Py_ssize_t length
    Rows rows
    Vector x
    Vector out
    Weights weights
    CoarseRows coarse
    const int16_t* coarse_x
    double unit


cdef inline Rows rows_from(Rows rows, int first, Py_ssize_t column) noexcept nogil:
    if rows.index != NULL:
        rows.index += first
    else:
        column += first * rows.stride
    rows.hi += column
    if rows.lo != NULL:
        rows.lo += column
    return rows


cdef void do_part(const Job* job, int part) noexcept nogil:
    cdef Py_ssize_t total = job.length if job.operation == COMBINE else (
        job.weights.vectors if job.operation == COMBINE_MANY else job.count)
    cdef Py_ssize_t start = min(padded(total * part // job.parts), total)
    cdef Py_ssize_t size = min(padded(total * (part + 1) // job.parts), total) - start
    cdef Weights weights = job.weights
    cdef CoarseRows coarse = job.coarse
    if job.operation == COMBINE:
        kernels.combine(rows_from(job.rows, 0, start), job.count, job.x, size, at(job.out, start))
    elif job.operation == DOTS:
        kernels.dots(rows_from(job.rows, start, 0), size, job.x, job.length, at(job.out, start))
    elif job.operation == COMBINE_MANY:
        weights.values += start * weights.vector_step
        weights.vectors = size
        kernels.combine_many(job.rows, job.count, weights, job.length,
                             job.out.hi + start * job.rows.stride, job.rows.stride)
    else:
        coarse.index += start
        kernels.coarse_dots(coarse, size, job.coarse_x, job.unit, job.out.hi + start)


@cython.final
cdef class Team:
    """The thread that pivots, and helpers that each spin in `serve` until they are dismissed.

    A part that its helper has not begun is taken back, so a busy machine costs no waiting.
    """

    cdef readonly int helpers
    cdef Job job
    cdef int[(MOST_HELPERS + 1) * SLOT] states

    def __init__(self, int threads):
        self.helpers = min(threads - 1, MOST_HELPERS)

    def serve(self, int helper):
        cdef int* state = self.state(helper)
        cdef unsigned spins = 0
        with nogil:
            while read_state(state) != DISMISSED:
                if read_state(state) == POSTED and swap_state(state, POSTED, TAKEN):
                    do_part(&self.job, helper + 1)
                    swap_state(state, TAKEN, IDLE)
                spins += 1
                relax(spins)

    def dismiss(self):
        cdef int helper
        for helper in range(self.helpers):
            swap_state(self.state(helper), IDLE, DISMISSED)

    cdef inline int* state(self, int helper) noexcept nogil:
        return &self.states[(helper + 1) * SLOT]

    cdef inline bint shares(self, double work) noexcept nogil:
        if self.helpers == 0 or work < 2 * LEAST_SHARE:
            return False
        self.job.parts = <int>min(work / LEAST_SHARE, self.helpers + 1)
        return True

    cdef void run(self, Operation operation, Rows rows, int count, Vector x, Py_ssize_t length,
                  Vector out) noexcept nogil:
        cdef unsigned spins = 0
        cdef int helper
        self.job.operation, self.job.rows, self.job.count = operation, rows, count
        self.job.x, self.job.length, self.job.out = x, length, out
        for helper in range(self.job.parts - 1):
            if not swap_state(self.state(helper), IDLE, POSTED):  # it was dismissed
                do_part(&self.job, helper + 1)
        do_part(&self.job, 0)
        for helper in range(self.job.parts - 1):
            if swap_state(self.state(helper), POSTED, IDLE):
                do_part(&self.job, helper + 1)
            while read_state(self.state(helper)) == TAKEN:
                spins += 1
                relax(spins)

    cdef inline void combine(self, Rows rows, int count, Vector weights, Py_ssize_t length,
                             Vector out) noexcept nogil:
        if self.shares(count * length):
            self.run(COMBINE, rows, count, weights, length, out)
        else:
            kernels.combine(rows, count, weights, length, out)

    cdef inline void dots(self, Rows rows, int count, Vector x, Py_ssize_t length,
                          Vector out) noexcept nogil:
        if self.shares(count * length):
            self.run(DOTS, rows, count, x, length, out)
        else:
            kernels.dots(rows, count, x, length, out)

    cdef inline void combine_many(self, Rows rows, int count, Weights weights, Py_ssize_t length,
                                  double* out) noexcept nogil:
        """The rows of `out` have the stride of `rows`."""
        if self.shares(weights.vectors * length):
            self.job.weights = weights
            self.run(COMBINE_MANY, rows, count, plain(NULL), length, plain(out))
        else:
            kernels.combine_many(rows, count, weights, length, out, rows.stride)

    cdef inline void coarse_dots(self, CoarseRows rows, int count, const int16_t* x, double unit,
                                 double* out) noexcept nogil:
        if self.shares(count * rows.length / 4):
            self.job.coarse, self.job.coarse_x, self.job.unit = rows, x, unit
            self.run(COARSE_DOTS, rows_of(plain(NULL), 0), count, plain(NULL), 0, plain(out))
        else:
            kernels.coarse_dots(rows, count, x, unit, out)


ALONE = Team(1)  # it has no state, so all may use it
