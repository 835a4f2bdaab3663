# Reads a record: dense rows from its sparse ones.

ctypedef fused Label:
    uint8_t
    uint16_t
    uint32_t


def blend_rows(const int64_t[::1] starts, const double[::1] values, const Label[::1] labels,
               const int64_t[::1] columns, const int64_t[::1] rows, const double[::1] shares,
               double[:, ::1] out):
    """Zeroed out[i] = (1 - share) row + share (the row before); label l is columns[l]."""
    cdef Py_ssize_t i, entry
    cdef double share
    cdef double* line
    with nogil:
        for i in range(rows.shape[0]):
            line, share = &out[i, 0], shares[i]
            for entry in range(starts[rows[i]], starts[rows[i] + 1]):
                line[columns[labels[entry]]] = (1 - share) * values[entry] + 0.0
            if share > 0:
                for entry in range(starts[rows[i] - 1], starts[rows[i]]):
                    line[columns[labels[entry]]] += share * values[entry]
