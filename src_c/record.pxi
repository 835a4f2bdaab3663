# The record of knots: per knot, the coefficients there and the multipliers on the segment above.

cdef enum:
    FIRST_CHUNK = 2048  # entries
    LARGEST_CHUNK = 1 << 20

cdef struct Knot:
    double r
    double rss
    double bend  # |change in the fit|^2 over the segment above
    double entries  # in the record up to and including this knot


@cython.final
cdef class Record:
    """Rows in chunks, so that growing never copies. Features are numbered in order of first use."""

    cdef Memory memory
    cdef Members support, tight
    cdef const double[::1] coef_units, dual_units
    cdef int* label  # 1 + a feature's number, or 0
    cdef int* features
    cdef int used

    cdef object knot_array
    cdef Knot* knots
    cdef Py_ssize_t count, capacity

    cdef list chunks  # (values, labels, entries before); row 0 is primal and row 1 dual
    cdef double[:, ::1] values
    cdef int[:, ::1] labels
    cdef Py_ssize_t row, filled, entries  # where the last row starts and ends in the last chunk

    def __init__(self, Basis basis, coef_units, dual_units):
        self.memory = Memory()
        self.support, self.tight = basis.support, basis.tight
        self.coef_units, self.dual_units = coef_units, dual_units
        self.label = self.memory.ints(basis.design.columns)
        self.features = self.memory.ints(basis.design.columns)
        self.chunks = []
        self.add_chunk(FIRST_CHUNK)
        self.grow_knots(128)

    cdef int add_chunk(self, Py_ssize_t size) except -1:
        values, labels = np.empty((2, size)), np.empty((2, size), np.intc)
        self.chunks.append((values, labels, self.entries))
        self.values, self.labels, self.filled = values, labels, 0
        return 0

    cdef int grow_knots(self, Py_ssize_t capacity) except -1:
        array = np.empty((capacity, sizeof(Knot) // sizeof(double)))
        cdef double[:, ::1] view = array
        if self.count:
            memcpy(&view[0, 0], self.knots, self.count * sizeof(Knot))
        self.knot_array, self.knots, self.capacity = array, <Knot*>&view[0, 0], capacity
        return 0

    cdef int append(self, double r, double rss, double bend) except -1 nogil:
        cdef int k = self.support.count
        if self.filled + k >= self.values.shape[1]:
            with gil:
                self.add_chunk(k + min(4 * self.values.shape[1], LARGEST_CHUNK))
        if self.count == self.capacity:
            with gil:
                self.grow_knots(4 * self.capacity)
        self.row = self.filled
        self.write(self.support, &self.coef_units[0], 0)
        self.write(self.tight, &self.dual_units[0], 1)
        self.filled += k
        self.entries += k
        self.knots[self.count] = Knot(r, rss, bend, self.entries)
        self.count += 1
        return 0

    cdef void write(self, Members members, const double* units, int side) noexcept nogil:
        cdef double* values = &self.values[side, self.row]
        cdef int* labels = &self.labels[side, self.row]
        cdef const int* index = members.index
        cdef const double* value = members.value.hi
        cdef int* label = self.label
        cdef int i, j
        for i in range(members.count):
            j = index[i]
            if label[j] == 0:
                self.features[self.used] = j
                self.used += 1
                label[j] = self.used
            labels[i] = label[j] - 1
            values[i] = value[i] * units[j]

    cdef void erase(self, int column) noexcept nogil:
        """Zero the last knot's coefficient of a column that left without a step."""
        cdef Py_ssize_t i
        for i in range(self.row, self.filled):
            if self.labels[0, i] == self.label[column] - 1:
                self.values[0, i] = 0

    cdef dict arrays(self):
        cdef Py_ssize_t count = self.count
        cdef Py_ssize_t stop = <Py_ssize_t>self.knots[count - 1].entries
        cdef int j
        starts = np.zeros(count + 1, np.int64)
        starts[1:] = self.knot_array[:count, 3]
        values = np.empty((2, stop))
        labels = np.empty((2, stop), np.min_scalar_type(self.used))
        for chunk_values, chunk_labels, start in reversed(self.chunks):
            if start < stop:
                values[:, start:stop] = chunk_values[:, :stop - start]
                labels[:, start:stop] = chunk_labels[:, :stop - start]
                stop = start
        r, rss, bend = self.knot_array[:count, :3].T.copy()
        return {
            "r": r, "rss": rss, "bend": bend, "starts": starts,
            "coefs": values[0], "coef_labels": labels[0],
            "duals": values[1], "dual_labels": labels[1],
            "features": np.array([self.features[j] for j in range(self.used)], np.int64),
        }
