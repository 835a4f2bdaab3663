"""The sizes at which the package changes its method. Only SHALLOW_RANK can change a result.

The core has its own, in src_c/crossovers.pxi.
"""

# Routes. Data with more rows than columns is reduced to its Gram matrix, if it is narrow or slim.
NARROW_COLUMNS = 500
SLIM = 4  # rows for each column
# A single r needs few knots, which are worth a Gram matrix only if the data is slimmer or large.
FEW_KNOTS, SLIM_FOR_ONE_R, LARGE_ENTRIES = 20, 10, 2**23
SPARSE_KNOT_WORK = 200  # dense multiply-adds that a knot costs for each nonzero
FACTORED_COLUMNS = 512  # a smaller given G gains nothing from a factor
# One r is sought on a working set if X has this many entries and, if it is tall, columns.
WORKING_SET_ENTRIES, WORKING_SET_COLUMNS = 2**20, 1000
WORKING_SET_SHARE = 0.5  # of the rank: a larger set, with its violators, is given up

# One path
TEAM_COLUMNS = 200  # with fewer, no kernel call is large enough to share among threads
TWIN_COLUMNS = 200  # with fewer, the search for repeated columns costs more than it can save

# Choosing r
SHALLOW_RANK = 80  # up to this many rows or columns, a search over r goes to the end
MOST_KEPT_FOLDS = 10  # of more, none is kept in memory for later use
MOST_KEPT_COLUMNS = 200_000  # in all folds: beyond that, none keeps its solver between stages
SHARED_COPY_ENTRIES = 2**22  # a smaller fold gains more from a coarse copy of its own rows
FEWEST_UPDATED = 3  # refits: fewer are solved one by one, without forming a Gram matrix

# The certificate
SCREENED_COLUMNS = 1000  # with fewer, a first look in float32 does not pay
MOST_KEPT_ENTRIES = 2**23  # of X in float32, between batches of knots

# CLIME
FORMED_VARIABLES = 2048  # wide data with more is kept as a factor, and S is never formed
WHOLE_SHARE, WHOLE_MARGIN = 0.25, 32  # a set that passes this share of p less the margin takes all
