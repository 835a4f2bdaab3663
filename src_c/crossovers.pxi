# The sizes at which the core changes its method. None of them changes a result.

# Entries of X: up to this many, every scan looks at all columns, and needs no coarse copy.
cdef Py_ssize_t MOST_UNSCREENED = 1024
# Entries of X: up to this many, all columns are standardized at once.
cdef Py_ssize_t MOST_STANDARDIZED = 1 << 16
# Columns: the screen adds shells, each with a fifth of the one before, down to this size.
cdef int MOST_IN_LAST_SHELL = 150
# Rows: with fewer, an entry of G is computed sooner than it is looked up.
cdef int FEWEST_FOR_CACHE = 100
# Columns in that cache, which then takes 128 MB.
cdef int MOST_CACHED = 4096
# With fewer rows or entries, a scan of X is too cheap for whole columns of G to pay.
cdef Py_ssize_t GRAM_COLUMNS_ROWS = 400, GRAM_COLUMNS_ENTRIES = 6_000_000
# Of the rows: with a larger basis, the dual steps are short enough for the screen's shells.
cdef double LARGEST_COVERED_BASIS = 0.15
# Multiply-adds: less is done sooner than it is handed over to another thread.
cdef int LEAST_SHARE = 30000
# Of its bound: a constraint this close joins a working set along with those that are violated.
cdef double NEAR_BOUND = 0.9
# CLIME's r: down to this, a column's path is shorter than the way through the LASSO.
cdef double CLIME_CROSSOVER = 0.2
