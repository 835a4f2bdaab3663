"""The diagonal of the inverse of a sparse precision matrix, without forming that inverse."""

import numpy as np
import scipy.sparse as sp
from numpy.polynomial import Chebyshev
from scipy.sparse.linalg import SuperLU, splu

from .._core import inverse_diagonal
from .._runtime.progress import poll
from .._typing import Floats

DRAWS, DRAWS_AT_ONCE = 1024, 32  # a simulated variance has a relative error of sqrt(2 / DRAWS)


def factorized(precision: sp.csr_array) -> SuperLU:
    """L U with U = D L', in an order that keeps L sparse."""
    options = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
    return splu(sp.csc_matrix(precision), "MMD_AT_PLUS_A", **options)


def exact_variances(precision: sp.csr_array) -> Floats:
    """A component that is not positive definite gets at least one NaN."""
    factors = factorized(precision)
    lower, pivots = sp.tril(factors.L, -1, "csc"), factors.U.diagonal()
    pattern = lower.indptr.astype(np.intc), lower.indices.astype(np.intc)
    variances = inverse_diagonal(*pattern, lower.data, np.where(pivots > 0, pivots, np.nan), poll)
    return variances[factors.perm_c]


def simulated_variances(partial: sp.csr_array, least: float) -> Floats:
    """Those of the precision matrix I - partial, whose eigenvalues are at least `least`.

    A polynomial in it stands for its inverse root, and makes draws from the model. A variable's
    variance is 1 plus that of its prediction from its neighbours.
    """
    p, reach = partial.shape[0], 1 + abs(partial).sum(axis=1).max()
    root = Chebyshev.interpolate(lambda x: x**-0.5, int(3 * (reach / least) ** 0.5), (least, reach))
    offset, scale = root.mapparms()
    double = sp.csr_array(2 * ((offset + scale) * sp.eye_array(p) - scale * partial), dtype="f4")
    rng, squares = np.random.default_rng(0), np.zeros(p)
    for _ in range(DRAWS // DRAWS_AT_ONCE):
        poll()
        noise = rng.choice(np.array([-1, 1], "f4"), (p, DRAWS_AT_ONCE))
        last = before = np.zeros_like(noise)
        for coefficient in root.coef[:0:-1].tolist():  # Clenshaw's recurrence
            last, before = coefficient * noise + double @ last - before, last
        draws = float(root.coef[0]) * noise + double @ last / 2 - before
        squares += ((partial @ draws) ** 2).sum(axis=1)
    return 1 + squares / DRAWS
