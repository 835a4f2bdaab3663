"""The compiled core: it sees arrays and returns a status.

With Z the standardized design, G = Z'Z and c = Z'y, it follows the solution of

    min  sum_j w_j |theta_j|   s.t.  |c - G theta|_i <= r v_i
    max  c'u - r sum_i v_i |u_i|   s.t.  |G u|_j <= w_j

as r falls. docs/algorithm.md explains the method. Each file below uses only those above it.
"""

include "vectors.pxi"
include "tolerances.pxi"
include "crossovers.pxi"
include "work_meter.pxi"
include "team.pxi"
include "design.pxi"
include "response.pxi"
include "raw_array.pxi"
include "coarse.pxi"
include "matrix_dense.pxi"
include "design_dense.pxi"
include "design_sparse.pxi"
include "inverse.pxi"
include "gram_cache.pxi"
include "screen.pxi"
include "members.pxi"
include "gram_columns.pxi"
include "basis.pxi"
include "side.pxi"
include "error_control.pxi"
include "null_test.pxi"
include "recorder.pxi"
include "crossover.pxi"
include "warm_start.pxi"
include "homotopy.pxi"
include "interpolate.pxi"
include "subset_fits.pxi"
include "working_set.pxi"
include "inverse_columns.pxi"
include "sparse_inverse.pxi"
