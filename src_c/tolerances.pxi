# Every tolerance of the core. A side's *size* is the l1 norm of its values, plus |y| on the primal
# side, and its *speed* that of its direction. Columns have unit norm, so a correlation carries
# rounding of about eps times the size, and a rate about eps times the speed.

# What counts as zero

# Of the size: two roundings in each of the two correlations that a tie compares.
cdef double TIE_ROUNDING = 4 * DBL_EPSILON
# Of a bound, or of r: closer than this is a tie. The certificate resolves a thousand times more.
cdef double TIE_SHARE = 1e-12
# Of the speed: a rate, a pivot or a difference of columns that rounding in G alone could explain.
cdef double RATE_ROUNDING = 8 * DBL_EPSILON
# Per member: a relative pivot that is rounding even in double-double, whose images are exact.
cdef double EXTENDED_PIVOT = (4 * RATE_ROUNDING) ** 2
# Of the size, the speed or a unit pivot: a tenth of what the certificate resolves. A step this
# small needs no knot, and float64 does not believe a dual event or a new column this faint.
cdef double SLIGHT = 1e-10
# Of the scale of r: a rest that is not worth another segment, being far below SLIGHT.
cdef double NEGLIGIBLE_REST = 1e-11
# Of |y|: a smaller residual is an exact fit, to the certificate's resolution.
cdef double NO_RESIDUAL = 1e-9

# When to look again

# Of the least bound: the error that one step may add. Several fit within FAIL_SHARE, and they
# have random signs.
cdef double STEP_SHARE = 5e-11
# Of the speed, and of the floor of the rates: an event this slow has under seven digits in its
# rate, so it is confirmed with a refined direction.
cdef double WEAK_RATE = 1e-9, WEAK_FLOORS = 100
# A relative pivot below the root of eps may be all error, so it is confirmed likewise.
cdef double WEAK_PIVOT = 1e-7
# Of the pivot: if the inverse's own ray and the refined one disagree by more, the update would
# spoil the inverse, and is made from the refined ray.
cdef double PIVOT_MISMATCH = 1e-3
# r falls by at most this factor at once, or r - step would cancel more than three digits.
cdef double DEEPEST_FALL = 1e-3
# Values that have shrunk by this factor carry too much rounding from before.
cdef double SHRINKAGE = 4
# Steps between two audits. Each costs about two pivots.
cdef int AUDIT_PERIOD = 100
# Pivots that move neither side, before ties are broken at random. Honest ties seldom take more.
cdef int DEGENERATE_PIVOT_LIMIT = 20
# Reinversions while r stands still, before float64 is given up. Exact ties need hardly any.
cdef int STALLED_REINVERSIONS = 50
# Of the speed: refinement in double-double stops here, a few digits short of its precision.
cdef double EXTENDED_PRECISION = DBL_EPSILON ** 1.75
# Of the error that fails a run: below the first no correction is made; a correction may leave
# the second; up to the third an exact point is kept; a correction may break a constraint by the
# fourth, and a drift of that much calls an audit at once.
cdef double HARMLESS = 0.01, ACCEPTABLE = 0.05, TOLERABLE = 0.25, URGENT = 0.5
# In a variance from shifted sums: more needs a second pass over the column.
cdef double GREATEST_CANCELLATION = 16
# Of r_max: the LASSO's errors are relative to r plus this, as the dual objective has no say.
cdef double LASSO_SCALE = 0.01
# Ties: a rest of r this short is rounding, and so is a constraint that is broken by as much.
cdef double FEW_TIES = 4
# Times the rounding that a dependent constraint showed: the slack that all of them then get.
cdef double SHIFT_MARGIN = 1.5
# Rounds of iterative refinement: for a direction, and for the fit of the unpenalised columns.
cdef int DIRECTION_ROUNDS = 8, START_ROUNDS = 6

# When to give up

# Pivots while r stands still: so many, and so many more for each dimension.
cdef Py_ssize_t MOST_STALLS = 1000, STALLS_PER_RANK = 100
# Of the size, and of a bound: the certificate allows 100 eps and 1e-9, and each side takes a part.
cdef double FAIL_ROUNDING = 64 * DBL_EPSILON, FAIL_SHARE = 4e-10
# The certificate allows for rounding of this times the size. What the coefficients add to that may
# reach 1e-3 of |y|, and the path keeps a tenth below it.
cdef double CERTIFIED_ROUNDING = 100 * DBL_EPSILON, SAFE_GROWTH = 9e-4
# Entries of the basis inverse. Past the first, a Gram matrix formed from data costs digits that
# the data still hold. Past the second, so does float64 in a least-squares fit.
cdef double GRAM_CONDITION = 1e6
GRAM_CONDITION_LIMIT, FLOAT64_CONDITION_LIMIT = GRAM_CONDITION, 1e8
# In roundings of the size, which counts as at most this many times |y|: a larger correlation at
# r = 0 is a part of the least-squares fit that was passed over.
RESIDUAL_CORRELATION_LIMIT = 16
cdef double EXCUSED_GROWTH = 100

# A given G that was rounded

# Of a unit G: multipliers that it shrinks less than this are no null vector of any rounding.
cdef double COARSEST_ROUNDING = 1e-2
# Solving with the basis magnifies the rounding in G's other rows by about this much.
cdef double BASIS_AMPLIFICATION = 30

# Screening

# Of the norm of the point: covers the float64 rounding in a distance or an estimate many times.
cdef double SCREEN_ROUNDING = 1e-12
# Norms outside this range and its reciprocal would overflow when squared.
cdef double LARGEST_SCREENED = 1e150
# A step that nothing limits. It is finite so that it can be multiplied by zero.
cdef double UNBOUNDED = 1e300
