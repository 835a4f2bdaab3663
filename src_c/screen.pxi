# Safe screening with nested working sets.
#
# Columns have unit norm, so one whose correlation with a centre is below its bound by delta
# respects the bound at every point within delta of that centre.

cdef enum:
    OUTSIDE = -1  # the position of a column that may become a member
    EXCLUDED = -2  # and of one that may not
    MAX_SHELLS = 12

cdef struct Shell:
    int* columns  # all that can reach their bounds inside this ball and the outer ones
    double* gaps  # at most the distance of their correlations with the centre from the bounds
    int count
    double* centre
    double shift  # the weight of the offset at the centre
    double radius
    double relative_radius  # the next radius over the norm of the centre, adapted as the path goes
    double scanned  # columns scanned since the shell was built
    int64_t built  # by the screen's clock


cdef inline void enlist(Shell* shell, int column) noexcept nogil:
    shell.columns[shell.count], shell.gaps[shell.count] = column, 0
    shell.count += 1


cdef class Prefilter:
    """A cheap and rough scan of all columns, which can stand in for the shells."""

    cdef bint serves(self) noexcept nogil:
        return False

    cdef void find_gaps(self, const int* index, int count, const double* bound, double size,
                        double* gaps) noexcept nogil:
        """Lower bounds on the slacks."""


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
    cdef int* candidates
    cdef double* gaps
    cdef int* found
    cdef double work
    cdef int64_t scans  # of all columns
    cdef const double* offset  # added to the correlations, with a weight; or NULL
    cdef double largest_offset

    cdef int set_up(self, Design design, const double* bound, const int* position) except -1:
        cdef int level, j, remaining = design.columns
        self.memory = Memory()
        self.design, self.bound, self.position = design, bound, position
        self.candidates = self.memory.ints(design.columns + 1)
        self.gaps = self.memory.doubles(design.columns + 1)
        self.found = self.memory.ints(design.columns)
        while design.euclidean and remaining > MOST_IN_LAST_SHELL and self.depth + 1 < MAX_SHELLS:
            remaining //= 5
            self.depth += 1
        for level in range(self.depth + 1):
            self.shells[level] = Shell(
                self.memory.ints(design.columns), self.memory.doubles(design.columns), 0,
                self.memory.doubles(design.length), 0, -1, 0.15 * 0.4 ** level, 0, 0,
            )
        for j in range(design.columns):
            if position[j] != EXCLUDED:
                enlist(&self.shells[0], j)
        return 0

    cdef void readmit(self, int column, int64_t joined) noexcept nogil:
        """Add a former member to the shells that were built without it."""
        cdef int level
        for level in range(1, self.depth + 1):
            if self.shells[level].built > joined:
                enlist(&self.shells[level], column)

    cdef int outsiders(self, int level, double distance) noexcept nogil:
        """List the shell's non-members that are this near their bounds, and count them."""
        cdef Shell* shell = &self.shells[level]
        cdef const int* columns = shell.columns
        cdef const int* position = self.position
        cdef int* found = self.found
        cdef int* candidates = self.candidates
        cdef int i, j, count = 0
        for i in range(find_small(shell.gaps, shell.count, distance, found) if level
                       else shell.count):
            j = candidates[count] = columns[found[i] if level else i]
            count += position[j] == OUTSIDE
        self.work += count * self.design.column_work
        self.scans += level == 0
        return count

    cdef inline int everyone(self) noexcept nogil:
        return self.outsiders(0, 0)

    cdef int query(self, double* x, double size, double shift, Prefilter prefilter) noexcept nogil:
        """List the candidates at an image x of norm `size`, and count them.

        `shift` is the weight of the offset. The prefilter, if any, must be set to the same point.
        """
        cdef double further, radius = 0, distance = 0
        cdef int i, count, level = 0
        cdef Shell* shell
        if not 1 / LARGEST_SCREENED < size < LARGEST_SCREENED:
            return self.everyone()
        if prefilter is not None and prefilter.serves():
            count = self.everyone()
            prefilter.find_gaps(self.candidates, count, self.bound, size, self.gaps)
            count = self.keep(count, 0)
            self.estimate_gaps(count, x, size, shift)
            return self.keep(count, 0)
        while level < self.depth:
            shell = &self.shells[level + 1]
            further = sqrt(kernels.squared_distance(x, shell.centre, self.design.length)) + (
                self.largest_offset * fabs(shift - shell.shift))
            if not further <= shell.radius:
                radius = shell.relative_radius * size
                break
            level, distance = level + 1, further
        count = self.outsiders(level, distance + radius)
        self.shells[level].scanned += count + self.shells[level].count / 16.0
        self.estimate_gaps(count, x, size, shift)
        for i in range(level + 1, self.depth + 1):
            radius = self.shells[i].relative_radius * size
            self.adapt(&self.shells[i], count, outgrown=i == level + 1)
            count = self.keep(count, radius)
            self.rebuild(&self.shells[i], count, x, radius)
            self.shells[i].shift = shift
        return self.keep(count, 0)

    cdef inline void estimate_gaps(self, int count, double* x, double size,
                                   double shift) noexcept nogil:
        cdef const double* bound = self.bound
        cdef const float* spread = self.design.spread
        cdef const int* index = self.candidates
        cdef double* gaps = self.gaps
        cdef double rounding = SCREEN_ROUNDING * (size + shift * self.largest_offset)
        cdef double margin = self.design.estimate(index, count, x, size, gaps)
        cdef int i
        if self.offset != NULL:
            for i in range(count):
                gaps[i] += shift * self.offset[index[i]]
        if spread != NULL:
            for i in range(count):
                gaps[i] = bound[index[i]] - fabs(gaps[i]) - rounding - margin * spread[index[i]]
        else:
            for i in range(count):
                gaps[i] = bound[index[i]] - fabs(gaps[i]) - (rounding + margin)

    cdef int keep(self, int count, double radius) noexcept nogil:
        """Keep the candidates that may be within the radius of their bounds."""
        cdef int* found = self.found
        cdef int* candidates = self.candidates
        cdef double* gaps = self.gaps
        cdef int i, kept = find_small(gaps, count, radius, found)
        for i in range(kept):
            candidates[i], gaps[i] = candidates[found[i]], gaps[found[i]]
        return kept

    cdef void adapt(self, Shell* shell, int cost, bint outgrown) noexcept nogil:
        """The total work is least when scanning a shell costs about as much as rebuilding it."""
        cdef double factor = 1.1 - 0.1 * min(shell.scanned / (cost + 1), 6)
        if factor < 1 or outgrown:
            shell.relative_radius = min(max(shell.relative_radius * factor, SCREEN_ROUNDING), 1.0)

    cdef void rebuild(self, Shell* shell, int count, const double* x, double radius) noexcept nogil:
        """Centre a shell on x, with the candidates as its columns."""
        self.clock += 1
        shell.count, shell.radius, shell.scanned, shell.built = count, radius, 0, self.clock
        memcpy(shell.centre, x, self.design.length * sizeof(double))
        memcpy(shell.columns, self.candidates, count * sizeof(int))
        memcpy(shell.gaps, self.gaps, count * sizeof(double))
