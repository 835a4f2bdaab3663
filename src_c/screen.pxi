# Safe screening with nested working sets.
#
# Columns have unit norm, so one whose correlation with a centre is below its bound by delta
# respects the bound at every point within delta of that centre.

cdef enum:
    OUTSIDE = -1  # the position of a column that may become a member
    EXCLUDED = -2  # and of one that may not
    MAX_SHELLS = 12

cdef struct Candidate:
    int column
    float gap  # at most the distance of its correlation from its bound, over the shell's unit

cdef struct Shell:
    Candidate* candidates  # all that can reach their bounds inside this ball and the outer ones
    int count
    double* centre
    double unit  # the norm of the centre
    double radius
    double breadth  # the next radius over the unit, adapted as the path goes
    double scanned  # columns scanned since the shell was built
    int64_t built  # by the screen's clock


@cython.final
cdef class Screen:
    """Finds the non-members whose correlation with a point may exceed their bound."""

    cdef Memory memory
    cdef Design design
    cdef const double* bound
    cdef const int* position
    cdef int64_t clock  # counts the shells built
    cdef Shell[MAX_SHELLS] shells  # shell 0 has every column and no ball
    cdef int depth
    cdef int* suspects
    cdef double* estimates  # of their correlations
    cdef double work

    cdef int set_up(self, Design design, const double* bound, const int* position) except -1:
        cdef int level, j, remaining = design.columns
        self.memory = Memory()
        self.design, self.bound, self.position = design, bound, position
        self.suspects = self.memory.ints(design.columns + 1)
        self.estimates = self.memory.doubles(design.columns + 1)
        while design.euclidean and remaining > 150 and self.depth + 1 < MAX_SHELLS:
            remaining //= 5
            self.depth += 1
        for level in range(self.depth + 1):
            self.shells[level] = Shell(
                <Candidate*>self.memory.take(design.columns * sizeof(Candidate)), 0,
                self.memory.doubles(design.length), 1, -1, 0.15 * 0.4 ** level, 0, 0,
            )
        for j in range(design.columns):
            if position[j] != EXCLUDED:
                self.shells[0].candidates[self.shells[0].count].column = j
                self.shells[0].count += 1
        return 0

    cdef void readmit(self, int column, int64_t joined) noexcept nogil:
        """Add a former member to the shells that were built without it."""
        cdef int level
        for level in range(1, self.depth + 1):
            if self.shells[level].built > joined:
                self.shells[level].candidates[self.shells[level].count] = Candidate(column, 0)
                self.shells[level].count += 1

    cdef int outsiders(self, int level, double distance) noexcept nogil:
        """Make suspects of the shell's non-members that are this near their bounds; count them."""
        cdef const Candidate* candidates = self.shells[level].candidates
        cdef const int* position = self.position
        cdef int* suspects = self.suspects
        cdef float most = distance / self.shells[level].unit * 1.000001
        cdef int i, first = 0, count = 0, total = self.shells[level].count
        cdef uint64_t marks
        while first < total:  # marking before copying keeps loads from waiting on stores
            marks = 0
            for i in range(min(total, first + 64) - 1, first - 1, -1):
                marks = 2 * marks + (candidates[i].gap <= most)
            while marks:
                i = candidates[first + pop_lowest_bit(&marks)].column
                if position[i] == OUTSIDE:
                    suspects[count] = i
                    count += 1
            first += 64
        self.work += count * self.design.column_work
        return count

    cdef inline int everyone(self) noexcept nogil:
        return self.outsiders(0, 0)

    cdef int query(self, double* x) noexcept nogil:
        """List the suspects at the image x, and count them."""
        cdef double further, margin, radius = 0, distance = 0, size = norm(x, self.design.length)
        cdef int i, count, level = 0
        if not 1e-150 < size < 1e150:
            return self.everyone()
        while level < self.depth:
            further = sqrt(
                kernels.squared_distance(x, self.shells[level + 1].centre, self.design.length))
            if not further <= self.shells[level + 1].radius:
                radius = self.shells[level + 1].breadth * size
                break
            level, distance = level + 1, further
        count = self.outsiders(level, distance + radius)
        self.shells[level].scanned += count + self.shells[level].count / 8.0
        margin = self.design.estimate(self.suspects, count, x, size, self.estimates) + 1e-12 * size
        for i in range(level + 1, self.depth + 1):
            radius = self.shells[i].breadth * size
            self.adapt(&self.shells[i], count, outgrown=i == level + 1)
            count = self.keep(count, margin, radius)
            self.rebuild(&self.shells[i], count, x, size, margin, radius)
        return self.keep(count, margin, 0)

    cdef int keep(self, int count, double margin, double radius) noexcept nogil:
        """Keep the suspects that may be within the radius of their bounds."""
        cdef const double* bound = self.bound
        cdef int* suspects = self.suspects
        cdef double* estimates = self.estimates
        cdef double reach = margin + radius
        cdef int i, first = 0, kept = 0
        cdef uint64_t marks
        while first < count:
            marks = 0
            for i in range(min(count, first + 64) - 1, first - 1, -1):
                marks = 2 * marks + (bound[suspects[i]] - fabs(estimates[i]) <= reach)
            while marks:
                i = first + pop_lowest_bit(&marks)
                suspects[kept], estimates[kept] = suspects[i], estimates[i]
                kept += 1
            first += 64
        return kept

    cdef void adapt(self, Shell* shell, int cost, bint outgrown) noexcept nogil:
        """The total work is least when scanning a shell costs about as much as rebuilding it."""
        cdef double factor = 1.1 - 0.1 * min(shell.scanned / (cost + 1), 6)
        if factor < 1 or outgrown:
            shell.breadth = min(max(shell.breadth * factor, 1e-12), 1)

    cdef void rebuild(self, Shell* shell, int count, const double* x, double size,
                      double margin, double radius) noexcept nogil:
        """Centre a shell on x, with the suspects as its candidates."""
        cdef Candidate* candidates = shell.candidates
        cdef double reciprocal = 1 / size
        cdef int i, j
        self.clock += 1
        shell.count, shell.unit, shell.radius = count, size, radius
        shell.scanned, shell.built = 0, self.clock
        memcpy(shell.centre, x, self.design.length * sizeof(double))
        for i in range(count):
            j = self.suspects[i]
            candidates[i] = Candidate(
                j, (self.bound[j] - fabs(self.estimates[i]) - margin) * reciprocal)
