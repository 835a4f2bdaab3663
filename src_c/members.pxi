# One of the two sets that make up a basis: the support, or the tight constraints.

cdef enum:
    CHECKSUMS = 4


@cython.final
cdef class Members:
    """Columns in slots. Every array over slots is zero past `count`."""

    cdef Memory memory
    cdef Design design
    cdef int count
    cdef Py_ssize_t capacity
    cdef int* index
    cdef int* position  # the slot of each column, OUTSIDE or EXCLUDED
    cdef Screen screen  # of the non-members
    cdef int64_t* joined  # by the screen's clock
    cdef int* found
    cdef double* sign  # 0 for an unpenalised column, whose value is free
    cdef Vector value
    cdef Vector direction
    # A member's correlation with the other side's point stays at target times that side's level.
    cdef double* target
    cdef const double[::1] bound
    cdef double polarity
    # Images of pseudo-random sums of the members: a few products check all their equations.
    cdef double* checksums
    cdef double* sum_weights
    cdef double[CHECKSUMS] target_sums
    cdef bint stale  # the target sums
    cdef double* scratch

    def __init__(self, Design design, const double[::1] bound, double polarity, bint extended):
        cdef int j
        cdef Memory memory = Memory()
        self.memory, self.design, self.bound, self.polarity = memory, design, bound, polarity
        self.capacity = padded(design.max_rank + 2)
        self.index, self.position = memory.ints(self.capacity), memory.ints(design.columns)
        self.sign = memory.doubles(self.capacity)
        self.value = memory.vector(self.capacity, extended)
        self.target, self.found = memory.doubles(self.capacity), memory.ints(self.capacity)
        self.direction = memory.vector(self.capacity, extended)
        self.checksums = memory.doubles(CHECKSUMS * design.length)
        self.sum_weights = memory.doubles(CHECKSUMS * self.capacity)
        self.scratch = memory.doubles(design.length)
        for j in range(design.columns):
            self.position[j] = OUTSIDE if bound[j] < INFINITY else EXCLUDED
        self.screen = Screen()
        self.screen.set_up(design, &bound[0], self.position)
        self.joined = <int64_t*>memory.take(self.capacity * sizeof(int64_t))

    cdef void assign(self, int slot, int column, double sign) noexcept nogil:
        cdef uint64_t bits = column
        cdef double share
        cdef int i
        self.index[slot], self.position[column] = column, slot
        self.joined[slot] = self.screen.clock
        self.sign[slot] = sign if self.bound[column] > 0 else 0
        self.target[slot] = self.polarity * sign * self.bound[column]
        for i in range(CHECKSUMS):
            share = uniform(&bits)
            self.sum_weights[i * self.capacity + slot] = share if share > 0.5 else share - 1
        self.add_to_checksums(slot, 1)

    cdef void append(self, int column, double sign) noexcept nogil:
        self.assign(self.count, column, sign)
        self.count += 1

    cdef void vacate(self, int slot) noexcept nogil:
        """Free a member from its equation. It keeps its slot until that is removed or assigned."""
        self.position[self.index[slot]] = OUTSIDE
        self.screen.readmit(self.index[slot], self.joined[slot])
        self.add_to_checksums(slot, -1)
        clear_every(plain(self.sum_weights + slot), self.capacity, CHECKSUMS)

    cdef void remove(self, int slot) noexcept nogil:
        """The last member takes the slot."""
        cdef int last = self.count - 1
        if self.position[self.index[slot]] != OUTSIDE:
            self.vacate(slot)
        self.exchange(slot, last)
        self.position[self.index[last]] = OUTSIDE
        self.sign[last] = self.target[last] = 0
        put(self.value, last, 0)
        put(self.direction, last, 0)
        self.count = last

    cdef void exchange(self, int i, int j) noexcept nogil:
        self.index[i], self.index[j] = self.index[j], self.index[i]
        self.joined[i], self.joined[j] = self.joined[j], self.joined[i]
        self.sign[i], self.sign[j] = self.sign[j], self.sign[i]
        swap(at(self.value, i), at(self.value, j), 1, 1)
        self.target[i], self.target[j] = self.target[j], self.target[i]
        swap(at(self.direction, i), at(self.direction, j), 1, 1)
        swap(plain(self.sum_weights + i), plain(self.sum_weights + j), self.capacity, CHECKSUMS)
        self.position[self.index[i]], self.position[self.index[j]] = i, j

    cdef void add_to_checksums(self, int slot, double factor) noexcept nogil:
        cdef Py_ssize_t length = self.design.length
        cdef Vector image
        cdef int i
        self.stale = True
        if self.design.euclidean:
            image = self.design.column(self.index[slot], plain(self.scratch))
            for i in range(CHECKSUMS):
                add_multiple(image, factor * self.sum_weights[i * self.capacity + slot], length,
                             plain(self.checksums + i * length))

    cdef double discrepancy(self, const double* x, double level,
                            const double* offset) noexcept nogil:
        """About the largest distance of a member's correlation with x, plus any offset, from its
        target times the level."""
        cdef double[CHECKSUMS] sums
        cdef double worst = 0
        cdef int i, slot
        if not self.design.euclidean:  # the correlations are all at hand
            for i in range(self.count):
                if self.position[self.index[i]] != OUTSIDE:
                    worst = max(worst, fabs(x[self.index[i]] - level * self.target[i]))
            return worst
        kernels.dots(rows_of(plain(self.checksums), self.design.length), CHECKSUMS, plain(x),
                     self.design.length, plain(sums))
        if self.stale:
            kernels.dots(rows_of(plain(self.sum_weights), self.capacity), CHECKSUMS,
                         plain(self.target), padded(self.count), plain(self.target_sums))
            self.stale = False
        for i in range(CHECKSUMS):
            for slot in range(self.count if offset else 0):
                sums[i] += self.sum_weights[i * self.capacity + slot] * offset[self.index[slot]]
            worst = max(worst, fabs(sums[i] - level * self.target_sums[i]))
        return worst

    cdef int crossing(self, double step, double most) noexcept nogil:
        """List in `found` the slots whose value times its sign is at most this after a step."""
        cdef int first = 0, count = 0
        while first < self.count:
            count += list_marks(
                kernels.mark_crossing(self.sign + first, self.value.hi + first,
                                      self.direction.hi + first, step, self.count - first, most),
                first, self.found + count)
            first += 64
        return count

    cdef inline double cost(self) noexcept nogil:
        """sum_j bound_j |value_j|."""
        return fabs(dot(self.target, self.value.hi, self.count))
