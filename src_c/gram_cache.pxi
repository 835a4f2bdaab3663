# Remembers entries of G: on wide data the same few columns leave the basis and return many times.

@cython.final
cdef class GramCache:
    """A square block of G over the columns asked about, with 0 for unknown entries.

    It grows to about twice as many columns as a basis can have, and starts afresh when full.
    """

    cdef Memory memory, block
    cdef Design design
    cdef Vector scratch_image
    cdef Py_ssize_t capacity, limit, used
    cdef double* entries
    cdef int* place  # 1 + a column's place in the block, or 0
    cdef int* missing
    cdef int* missing_columns
    cdef double* found

    def __init__(self, Design design, bint extended):
        self.memory = Memory()
        self.design = design
        self.scratch_image = self.memory.vector(design.length, extended)
        if design.costly_entries and not extended:
            self.limit = min(design.columns, design.max_rank + max(design.max_rank, 400),
                             MOST_CACHED)
            self.place = self.memory.ints(design.columns)
            self.missing = self.memory.ints(self.limit)
            self.missing_columns = self.memory.ints(self.limit)
            self.found = self.memory.doubles(self.limit)

    cdef int make_room(self) except -1 nogil:
        """Grow, if the next pivot could fill the block."""
        if self.used + 8 > self.capacity < self.limit:
            with gil:
                self.grow(2 * self.capacity + 104 if 3 * self.capacity < self.limit - 104
                          else self.limit)
        return 0

    cdef int grow(self, Py_ssize_t capacity) except -1:
        cdef Memory block = Memory()
        cdef double* entries = block.doubles(capacity * capacity)
        cdef Py_ssize_t i
        for i in range(self.used):
            memcpy(entries + i * capacity, self.entries + i * self.capacity, 8 * self.used)
        self.block, self.entries, self.capacity = block, entries, capacity
        return 0

    cdef void fetch(self, int column, const int* index, int count, Vector out) noexcept nogil:
        """out[i] = G[index[i], column]."""
        cdef Py_ssize_t own, capacity = self.capacity
        cdef double* row
        cdef int i, slot, unseen = 0, missed = 0
        if count >= capacity:
            self.compute(column, index, count, out)
            return
        self.admit(column, index, count)
        own = self.place[column] - 1
        row = self.entries + own * capacity
        for i in range(count):
            out.hi[i] = row[self.place[index[i]] - 1]
            self.missing[unseen] = i
            unseen += out.hi[i] == 0
        for i in range(unseen):  # G is symmetric
            slot = self.missing[i]
            out.hi[slot] = self.entries[(self.place[index[slot]] - 1) * capacity + own]
        for i in range(unseen):
            slot = self.missing[i]
            row[self.place[index[slot]] - 1] = out.hi[slot]
            self.missing[missed], self.missing_columns[missed] = slot, index[slot]
            missed += out.hi[slot] == 0
        self.compute(column, self.missing_columns, missed, plain(self.found))
        for i in range(missed):
            out.hi[self.missing[i]] = row[self.place[self.missing_columns[i]] - 1] = self.found[i]

    cdef void admit(self, int column, const int* index, int count) noexcept nogil:
        cdef int i, j
        for i in range(count + 1):
            j = index[i] if i < count else column
            if self.place[j] == 0:
                if self.used == self.capacity:
                    memset(self.place, 0, self.design.columns * sizeof(int))
                    clear(plain(self.entries), self.capacity * self.capacity)
                    self.used = 0
                    self.admit(column, index, count)
                    return
                self.used += 1
                self.place[j] = self.used

    cdef inline void compute(self, int column, const int* index, int count,
                             Vector out) noexcept nogil:
        self.design.correlate(index, count, self.design.column(column, self.scratch_image), out)
