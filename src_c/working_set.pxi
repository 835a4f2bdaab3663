# The columns on which a problem is solved, before it is checked against all the others.

@cython.final
cdef class WorkingSet:
    cdef readonly object columns  # in the order in which they joined

    def __init__(self, columns):
        self.columns = columns

    def admit(self, const double[:, ::1] correlations, const double[::1] scales, Py_ssize_t most):
        """Count the columns outside that pass their bounds. If there are any, add the closest.

        A column's closeness to its bound is its largest correlation in size, times its scale. At
        most `most` join, or half as many as there are, except that equal ones join together.
        """
        cdef const int64_t[::1] members = self.columns
        cdef Py_ssize_t i, j, count = 0, violators = 0, p = scales.shape[0]
        cdef Memory memory = Memory()
        cdef double* closeness = memory.doubles(p)
        cdef int64_t* near = <int64_t*>memory.take(8 * p)
        cdef const double* row
        for i in range(correlations.shape[0]):
            row = &correlations[i, 0]
            for j in range(p):
                closeness[j] = max(closeness[j], fabs(row[j]) * scales[j])
        for i in range(members.shape[0]):
            closeness[members[i]] = 0
        for j in range(p):
            if closeness[j] > NEAR_BOUND:
                violators += closeness[j] > 1
                near[count], closeness[count] = j, closeness[j]
                count += 1
        if violators:
            self.add(near, closeness, count, max(most, members.shape[0] // 2))
        return violators

    cdef int add(self, const int64_t* near, double* closeness, Py_ssize_t count,
                 Py_ssize_t most) except -1:
        cdef const int64_t[::1] members = self.columns
        cdef Py_ssize_t i, size = members.shape[0]
        cdef double least = 0
        if count > most:
            least = np.partition(<double[:count]>closeness, count - most)[count - most]
        columns = np.empty(size + count, np.int64)
        cdef int64_t[::1] out = columns
        out[:size] = members
        for i in range(count):
            out[size] = near[i]
            size += closeness[i] >= (1 - SLIGHT) * least
        self.columns = columns[:size].copy() if count > most else columns
        return 0
