# What the likelihood of a sparse precision matrix needs to know of its inverse.

cdef enum:
    SANDWICH_PANEL = 64  # columns


def inverse_diagonal(const int[::1] starts, const int[::1] rows, const double[::1] lower,
                     const double[::1] pivots, callback):
    """That of L diag(pivots) L', for a unit triangle L whose CSC arrays leave its diagonal out.

    Takahashi's recurrence needs the inverse only where L has entries.
    """
    cdef WorkMeter meter = WorkMeter(callback)
    cdef Memory memory = Memory()
    cdef int a, b, i, j, k, p = pivots.shape[0]
    cdef double* inverse = memory.doubles(lower.shape[0] + 1)
    cdef int* place = memory.ints(p)  # 1 + a row's entry in the latest column that has one
    result = np.empty(p)
    cdef double[::1] diagonal = result
    with nogil:
        for j in range(p - 1, -1, -1):
            for a in range(starts[j], starts[j + 1]):
                place[rows[a]] = a + 1
            for a in range(starts[j], starts[j + 1]):
                k = rows[a]
                inverse[a] -= diagonal[k] * lower[a]
                for b in range(starts[k], starts[k + 1]):
                    i = place[rows[b]] - 1
                    if starts[j] <= i < starts[j + 1]:
                        inverse[i] -= inverse[b] * lower[a]
                        inverse[a] -= inverse[b] * lower[i]
                meter.spend(8.0 * (starts[k + 1] - starts[k]))
            diagonal[j] = 1 / pivots[j]
            for a in range(starts[j], starts[j + 1]):
                diagonal[j] -= lower[a] * inverse[a]
    return result


def sandwich(const double[:, ::1] W, const int[::1] starts, const int[::1] columns,
             const double[::1] D):
    """The entries of W D W where D, given in sorted CSR form, has them on or below its diagonal.

    The others are 0. W and D are symmetric, and W is padded.
    """
    cdef Memory memory = Memory()
    cdef Py_ssize_t length = W.shape[1]
    cdef double* product = memory.doubles(SANDWICH_PANEL * length)  # some rows of W D
    cdef double* part = memory.doubles(SANDWICH_PANEL)
    cdef int i, j, count, width, first = 0, p = starts.shape[0] - 1
    result = np.zeros(D.shape[0])
    cdef double[::1] out = result
    with nogil:
        while first < p:
            width = min(<int>SANDWICH_PANEL, p - first)
            for i in range(p):
                clear(plain(part), padded(width))
                kernels.combine(Rows(&W[0, first], NULL, length, &columns[starts[i]]),
                                starts[i + 1] - starts[i], plain(&D[starts[i]]), padded(width),
                                plain(part))
                for j in range(width):
                    product[j * length + i] = part[j]
            for j in range(first, first + width):
                count = 0
                while starts[j] + count < starts[j + 1] and columns[starts[j] + count] <= j:
                    count += 1
                kernels.dots(Rows(&W[0, 0], NULL, length, &columns[starts[j]]), count,
                             plain(product + (j - first) * length), length, plain(&out[starts[j]]))
            first += width
    return result
