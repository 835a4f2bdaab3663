# A column-major copy of X in small integers, which scans read instead of X.

cdef double COARSE_NORM = 32767  # of a quantized vector: the product of two fits 32 bits
cdef enum:
    BAND = 32  # rows: their 16-bit entries fill a cache line of each column
    STRIP = 128  # columns


@cython.final
cdef class CoarseCopy:
    """Column j is (x_j - shifts[j]) row_scales scales[j], rounded.

    Data of one byte keeps its size and is exact, if its range allows. Other data gets 16 bits.
    """

    cdef Memory memory
    cdef object storage
    cdef CoarseRows columns
    cdef bint exact
    cdef double* shifts
    cdef double* scales
    cdef double* row_scales
    cdef double* squares  # of each column's norm
    cdef double error  # the largest norm of a column's rounding

    def __init__(self, RawArray raw, const double[::1] root_weights, const double[::1] means,
                 const double[::1] norms, WorkMeter meter):
        cdef Py_ssize_t i, n = raw.rows, p = raw.columns
        cdef Py_ssize_t length = coarsely_padded(n)
        self.memory, self.exact = Memory(), fits_a_byte(raw.array, means)
        self.shifts, self.scales = self.memory.doubles(p), self.memory.doubles(p)
        self.squares, self.row_scales = self.memory.doubles(p), self.memory.doubles(length)
        for i in range(p):
            self.shifts[i] = round(means[i]) if self.exact else means[i]
            self.scales[i] = 1 if self.exact else (
                COARSE_NORM / norms[i] if 0 < norms[i] < INFINITY else 0)
        for i in range(n):
            self.row_scales[i] = 1 if self.exact else root_weights[i]
        # NumPy asks for huge pages.
        cdef uint8_t[::1] block = np.empty(p * length * (2 - self.exact) + 128, np.uint8)
        self.storage = block
        self.columns = CoarseRows(aligned(&block[0]), self.exact, length, NULL)
        if raw.by_rows:
            self.copy_rows(raw, meter)
        else:
            self.copy_columns(raw, meter)

    cdef int copy_columns(self, RawArray raw, WorkMeter meter) except -1:
        cdef Py_ssize_t length = self.columns.length
        cdef Memory memory = Memory()
        cdef double* x = memory.doubles(max(length, raw.height))
        cdef int16_t* rounded = <int16_t*>memory.take(2 * length)
        cdef int j
        with nogil:
            for j in range(raw.columns):
                raw.read_column(j, self.shifts[j], x)
                multiply(x, self.row_scales, length, x)
                self.error = max(self.error,
                                 sqrt(kernels.quantize(x, self.scales[j], length, rounded)))
                self.squares[j] = dot(x, x, length) * self.scales[j] ** 2
                self.store(j, 0, rounded, 1, length)
                meter.spend(8 * length)
        return 0

    cdef int copy_rows(self, RawArray raw, WorkMeter meter) except -1:
        cdef Memory memory = Memory()
        cdef double* x = memory.doubles(STRIP)
        cdef double* errors = memory.doubles(raw.columns)
        cdef int16_t* tile = <int16_t*>memory.take(2 * BAND * STRIP)
        cdef Py_ssize_t i, top, height, length = self.columns.length
        cdef int j, left = 0, width
        with nogil:
            while left < raw.columns:
                width, top = min(<int>STRIP, raw.columns - left), 0
                while top < length:
                    height = min(<Py_ssize_t>BAND, length - top)
                    for i in range(height):  # padding gets the last row, with a scale of zero
                        raw.read_row(min(top + i, raw.rows - 1), left, width, self.shifts,
                                     4 * raw.row_step, x)
                        kernels.quantize_across(x, self.row_scales[top + i], self.scales + left,
                                                padded(width), tile + i * STRIP, errors + left,
                                                self.squares + left)
                    for j in range(width):
                        self.store(left + j, top, tile + j, STRIP, height)
                    top += height
                for j in range(left, left + width):
                    self.error = max(self.error, sqrt(errors[j]))
                meter.spend(8 * width * length)
                left += width
        return 0

    cdef inline void store(self, int j, Py_ssize_t top, const int16_t* entries, Py_ssize_t step,
                           Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t i, start = j * self.columns.length + top
        cdef int8_t* narrow = <int8_t*>self.columns.entries + start
        cdef int16_t* wide = <int16_t*>self.columns.entries + (0 if self.exact else start)
        if self.exact:
            for i in range(count):
                narrow[i] = <int8_t>entries[i * step]
        else:
            for i in range(count):
                wide[i] = entries[i * step]


cdef bint fits_a_byte(array, means) except -1:
    """Whether the shifted entries do, with columns no longer than a quantized vector."""
    if array.itemsize > 1:
        return False
    shifts = np.round(means)
    reach = max(array.max() - shifts.min(), shifts.max() - array.min())
    return reach <= 127 and reach * sqrt(len(array)) <= COARSE_NORM
