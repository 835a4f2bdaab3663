# The user's X, read where it lies and in its own type.

from cpython.memoryview cimport PyMemoryView_GET_BUFFER

cdef enum:
    PANEL = 2048  # columns whose sums stay in cache while their rows stream past
    TILE_ROWS = 8  # read side by side: both 4 and 16 are slower on large data
    TILE_COLUMNS = 128

ELEMENT_TYPES = tuple(map(np.dtype, ("f8", "f4", "i1", "u1", "i2", "u2", "i4", "i8")))


@cython.final
cdef class RawArray:
    """Some rows of an aligned array of one of the ELEMENT_TYPES, with any strides."""

    cdef object array
    cdef const char* data
    cdef int element
    cdef Py_ssize_t row_step, column_step, height  # the height is that of the whole array
    cdef const int[::1] chosen
    cdef Py_ssize_t rows
    cdef int columns
    cdef bint by_rows  # the entries of a row are neighbours
    cdef bint watched  # the entries are signed integers, and none has looked negative so far

    def __init__(self, array, const int[::1] chosen=None):
        self.array, self.element = array, ELEMENT_TYPES.index(array.dtype)
        self.data = <const char*>PyMemoryView_GET_BUFFER(memoryview(array)).buf
        self.height, self.columns = array.shape
        self.row_step, self.column_step = array.strides
        self.by_rows = abs(self.column_step) < abs(self.row_step)
        self.chosen, self.watched = chosen, array.dtype.kind == "i"
        self.rows = self.height if chosen is None else chosen.shape[0]

    cdef inline Py_ssize_t row(self, Py_ssize_t i) noexcept nogil:
        return i if self.chosen is None else self.chosen[i]

    cdef inline void read_row(self, Py_ssize_t i, int first, int count, const double* shifts,
                              Py_ssize_t ahead, double* out) noexcept nogil:
        """out = the entries from column `first` on, less their shifts. See `load` for `ahead`."""
        kernels.load(self.data + self.row(i) * self.row_step + first * self.column_step,
                     self.column_step, self.element, shifts + first, count, ahead, out)

    cdef void read_column(self, int j, double shift, double* out) noexcept nogil:
        """`out` must have room for the padded height. The chosen rows must increase."""
        cdef Py_ssize_t i
        kernels.load(self.data + j * self.column_step, self.row_step, self.element, NULL,
                     self.height, 0, out)
        if self.chosen is None:
            for i in range(self.rows):
                out[i] -= shift
        else:
            for i in range(self.rows):
                out[i] = out[self.chosen[i]] - shift
        clear(plain(out + self.rows), padded(self.height) - self.rows)

    cdef inline void watch(self, const char* first, Py_ssize_t step,
                           Py_ssize_t count) noexcept nogil:
        """Look at entries that were just read. Those from 0 to 127 have no byte with its top bit
        set, and in the codes for missing genotypes every byte has."""
        cdef uint8_t bits = 0
        cdef Py_ssize_t i
        if 0 < step <= 8:
            for i in range((count - 1) * step + 1):
                bits |= <uint8_t>first[i]
        else:
            for i in range(count):
                bits |= <uint8_t>first[i * step]
        self.watched = bits < 128

    cdef int project(self, const double* shifts, const double* vectors, int count, double* out,
                     double* squares, WorkMeter meter) except -1:
        """In one pass, add vectors' (X - shifts) to `out`. Both have padded rows.

        Unless `squares` is NULL, add to it the same for the first vector and the squared entries.
        """
        cdef Memory memory = Memory()
        cdef double* scratch = memory.doubles(
            TILE_ROWS * TILE_COLUMNS if self.by_rows else 2 * padded(self.height) + count)
        cdef int first = 0, width = PANEL if self.by_rows else 64
        with nogil:
            while first < self.columns:
                width = min(width, self.columns - first)
                if self.by_rows:
                    self.project_rows(first, width, shifts, vectors, count, out, squares, scratch)
                else:
                    self.project_columns(first, width, shifts, vectors, count, out, squares,
                                         scratch)
                meter.spend(width * self.rows * (count + 8.0))
                first += width
        return 0

    cdef void project_rows(self, int first, int width, const double* shifts,
                           const double* vectors, int count, double* out, double* squares,
                           double* tile) noexcept nogil:
        cdef int step = TILE_COLUMNS // 2 if self.column_step == 8 else TILE_COLUMNS
        cdef Rows rows = rows_of(plain(tile), step)
        cdef Py_ssize_t ahead, top = 0
        cdef int i, height, left, part
        while top < self.rows:
            height, left = min(<Py_ssize_t>TILE_ROWS, self.rows - top), first
            while left < first + width:
                part, ahead = min(step, first + width - left), 2 * step * self.column_step
                if left + 2 * step >= first + width:
                    ahead += TILE_ROWS * self.row_step - width * self.column_step
                for i in range(height):
                    self.read_row(top + i, left, part, shifts, ahead, tile + i * step)
                    if self.watched:
                        self.watch(self.data + self.row(top + i) * self.row_step
                                   + left * self.column_step, self.column_step, part)
                kernels.combine_many(rows, height,
                                     Weights(vectors + top, count, padded(self.rows), 1),
                                     padded(part), out + left, padded(self.columns))
                if squares != NULL:
                    kernels.combine_squares(rows, height, vectors + top, padded(part),
                                            squares + left)
                left += part
            top += height

    cdef void project_columns(self, int first, int width, const double* shifts,
                              const double* vectors, int count, double* out, double* squares,
                              double* x) noexcept nogil:
        cdef Py_ssize_t length = padded(self.rows)
        cdef double* weighted = x + padded(self.height)
        cdef double* products = weighted + padded(self.height)
        cdef int i, j
        for j in range(first, first + width):
            self.read_column(j, shifts[j], x)
            if self.watched:
                self.watch(self.data + j * self.column_step, self.row_step, self.height)
            kernels.dots(rows_of(plain(vectors), length), count, plain(x), length, plain(products))
            for i in range(count):
                out[i * padded(self.columns) + j] += products[i]
            if squares != NULL:
                multiply(x, vectors, length, weighted)
                squares[j] += dot(x, weighted, length)
