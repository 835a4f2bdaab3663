# The record of knots: per knot, the coefficients there and the multipliers on the segment above.

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize

cdef struct Knot:
    double r
    double rss
    double squared_change  # of the fitted values over the segment above
    double entries  # in the record up to and including this knot


@cython.final
cdef class Buffer:
    """An array that grows by realloc, which moves large blocks without copying them.

    So a large one grows in small steps, and a path takes little more memory than it keeps.
    """

    cdef bytearray content
    cdef char* data
    cdef Py_ssize_t size

    def __init__(self):
        self.content = bytearray()

    cdef inline int reserve(self, Py_ssize_t size) except -1 nogil:
        if size > self.size:
            with gil:
                PyByteArray_Resize(self.content, size + (
                    size // 32 if size > 1 << 24 else max(size // 4, min(3 * size, 1 << 22), 384)))
                self.data, self.size = PyByteArray_AS_STRING(self.content), len(self.content)
        return 0

    cdef object view(self, dtype, Py_ssize_t count):
        """While it lives, the buffer cannot grow."""
        return np.frombuffer(self.content, dtype, count)


@cython.final
cdef class RecordedSide:
    cdef Members members
    cdef const double[::1] units
    cdef Buffer values, labels

    def __init__(self, Members members, units):
        self.members, self.units, self.values, self.labels = members, units, Buffer(), Buffer()


@cython.final
cdef class Recorder:
    """Features are labelled in order of first use, in 16 bits if that is enough for any path."""

    cdef Memory memory
    cdef RecordedSide primal, dual
    cdef int* label  # 1 + a feature's label, or 0
    cdef int* features
    cdef int used, label_size
    cdef Buffer knot_buffer
    cdef Knot* knots
    cdef Py_ssize_t count

    def __init__(self, Basis basis, coef_units, dual_units):
        self.memory, self.knot_buffer = Memory(), Buffer()
        self.primal = RecordedSide(basis.support, coef_units)
        self.dual = RecordedSide(basis.tight, dual_units)
        self.label = self.memory.ints(basis.design.columns)
        self.features = self.memory.ints(basis.design.columns)
        self.label_size = 2 if basis.design.columns <= 1 << 16 else 4

    cdef inline Py_ssize_t start(self, Py_ssize_t knot) noexcept nogil:
        return <Py_ssize_t>self.knots[knot - 1].entries if knot else 0

    cdef inline int feature(self, RecordedSide side, Py_ssize_t entry) noexcept nogil:
        return self.features[(<uint16_t*>side.labels.data)[entry] if self.label_size == 2
                             else (<uint32_t*>side.labels.data)[entry]]

    cdef int append(self, double r, double rss, double squared_change) except -1 nogil:
        cdef Py_ssize_t start = self.start(self.count)
        self.write(self.primal, start)
        self.write(self.dual, start)
        self.knot_buffer.reserve((self.count + 1) * sizeof(Knot))
        self.knots = <Knot*>self.knot_buffer.data
        self.knots[self.count] = Knot(r, rss, squared_change, start + self.primal.members.count)
        self.count += 1
        return 0

    cdef int write(self, RecordedSide side, Py_ssize_t start) except -1 nogil:
        cdef int i, j, count = side.members.count
        side.values.reserve((start + count + 1) * sizeof(double))
        side.labels.reserve((start + count + 1) * self.label_size)
        cdef double* values = <double*>side.values.data + start
        cdef char* labels = side.labels.data + start * self.label_size
        cdef const double* units = &side.units[0]
        cdef const int* index = side.members.index
        cdef const double* value = side.members.value.hi
        cdef int* label = self.label
        cdef bint narrow = self.label_size == 2
        for i in range(count):
            j = index[i]
            if label[j] == 0:
                self.features[self.used] = j
                self.used += 1
                label[j] = self.used
            if narrow:
                (<uint16_t*>labels)[i] = label[j] - 1
            else:
                (<uint32_t*>labels)[i] = label[j] - 1
            values[i] = value[i] * units[j]
        return 0

    cdef void start_over(self, Members support, Members tight) noexcept:
        """Forget all knots, and record these sets from now on."""
        self.primal.members, self.dual.members, self.count = support, tight, 0

    cdef void erase(self, int column) noexcept nogil:
        """Zero the last knot's coefficient of a column that left without a step."""
        cdef Py_ssize_t entry
        for entry in range(self.start(self.count - 1), self.start(self.count)):
            if self.feature(self.primal, entry) == column:
                (<double*>self.primal.values.data)[entry] = 0

    cdef dict arrays(self, bint final):
        """Those of a final record are views of it."""
        cdef Py_ssize_t entries = self.start(self.count)
        cdef RecordedSide side
        cdef int j
        knots = self.knot_buffer.view(np.float64, 4 * self.count).reshape(-1, 4).T.copy()
        label_type = np.min_scalar_type(self.used)
        starts = np.zeros(self.count + 1, np.int64)
        starts[1:] = knots[3]
        arrays = {"r": knots[0], "rss": knots[1], "squared_changes": knots[2], "starts": starts}
        cdef int64_t[::1] features = arrays.setdefault("features", np.empty(self.used, np.int64))
        for j in range(self.used):
            features[j] = self.features[j]
        for name, side in (("coef", self.primal), ("dual", self.dual)):
            values = side.values.view(np.float64, entries)
            labels = side.labels.view(np.uint16 if self.label_size == 2 else np.uint32, entries)
            arrays[name + "s"] = values if final else values.copy()
            arrays[name + "_labels"] = labels.astype(label_type, copy=not final)
        return arrays
