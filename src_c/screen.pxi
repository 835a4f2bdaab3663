# Safe screening with nested working sets.
#
# Columns have unit norm, so one whose correlation with a centre is below its bound by delta
# respects the bound at every point within delta of that centre.

cdef enum:
    MAX_SHELLS = 12

cdef struct Shell:
    int* columns  # holds every column that can reach its bound inside this ball and the outer ones
    int count
    double* centre
    double radius
    double breadth  # the radius over the norm of the centre, adapted as the path goes
    double scanned  # columns scanned since the shell was built


@cython.final
cdef class Screen:
    """Finds the non-members whose correlation with a point may exceed their bound."""

    cdef Memory memory
    cdef Design design
    cdef Members members
    cdef Shell[MAX_SHELLS] shells  # shell 0 has every column and no ball
    cdef int depth
    cdef int* suspects
    cdef double* gaps
    cdef double work

    def __init__(self, Design design, Members members):
        cdef int j, remaining = design.columns
        self.memory = Memory()
        self.design, self.members = design, members
        self.suspects = self.memory.ints(design.columns + 1)
        self.gaps = self.memory.doubles(design.columns + 1)
        self.shells[0].columns = self.memory.ints(design.columns)
        self.shells[0].count = design.columns
        for j in range(design.columns):
            self.shells[0].columns[j] = j
        while design.euclidean and remaining > 150 and self.depth + 1 < MAX_SHELLS:
            remaining //= 5
            self.depth += 1
            self.shells[self.depth] = Shell(
                self.memory.ints(design.columns + 1), 0, self.memory.doubles(design.length),
                -1, 0.3 * 0.5 ** self.depth, 0,
            )

    cdef int outsiders(self, int level) noexcept nogil:
        """Make the shell's non-members the suspects, and count them."""
        cdef const int* columns = self.shells[level].columns
        cdef const int* position = self.members.position
        cdef int* suspects = self.suspects
        cdef int i, count = 0
        for i in range(self.shells[level].count):
            suspects[count] = columns[i]
            count += position[columns[i]] == OUTSIDE
        self.work += count * self.design.column_work
        return count

    cdef int query(self, double* x) noexcept nogil:
        """List the suspects at the image x, and count them."""
        cdef const double* bound = &self.members.bound[0]
        cdef double margin, size = norm(x, self.design.length)
        cdef int i, count, level = 0
        if not 1e-150 < size < 1e150:
            return self.outsiders(0)
        while level < self.depth and self.contains(level + 1, x):
            level += 1
        count = self.outsiders(level)
        self.shells[level].scanned += count
        margin = self.design.estimate(self.suspects, count, x, size, self.gaps) + 1e-12 * size
        for i in range(count):
            self.gaps[i] = bound[self.suspects[i]] - fabs(self.gaps[i]) - margin
        for i in range(level + 1, self.depth + 1):
            count = self.rebuild(&self.shells[i], count, x, size, i == level + 1)
        return self.keep(count, 0)

    cdef inline bint contains(self, int level, const double* x) noexcept nogil:
        cdef Shell* shell = &self.shells[level]
        return sqrt(kernels.squared_distance(x, shell.centre, self.design.length)) <= shell.radius

    cdef int keep(self, int count, double radius) noexcept nogil:
        """Keep the suspects whose gap is within the radius."""
        cdef int* suspects = self.suspects
        cdef double* gaps = self.gaps
        cdef double gap
        cdef int i, kept = 0
        for i in range(count):
            gap = gaps[i]
            suspects[kept], gaps[kept] = suspects[i], gap
            kept += gap <= radius
        return kept

    cdef int rebuild(self, Shell* shell, int count, const double* x, double size,
                     bint outgrown) noexcept nogil:
        """Centre a shell on x, choosing from the `count` suspects, which shrink to its own.

        The total cost is least when scanning a shell costs about as much as rebuilding it.
        """
        cdef int i
        if shell.scanned > count:
            shell.breadth = max(shell.breadth * 0.9, 1e-12)
        elif outgrown:
            shell.breadth = min(shell.breadth * 1.1, 1)
        shell.radius, shell.scanned = shell.breadth * size, 0
        memcpy(shell.centre, x, self.design.length * sizeof(double))
        count = shell.count = self.keep(count, shell.radius)
        memcpy(shell.columns, self.suspects, count * sizeof(int))
        for i in range(self.members.count):
            if self.members.position[self.members.index[i]] == i:
                shell.columns[shell.count] = self.members.index[i]
                shell.count += 1
        return count
