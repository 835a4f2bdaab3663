"""The path functions."""

from typing import Any

from .._params import Options
from .._result.path import Path
from .._typing import Data, ShowProgress, Variant
from .dispatch import Solved, solve_data, solve_gram
from .driver import warn_if_inaccurate


def dantzig_path(
    X: Data,
    y: Data,
    variant: Variant = "normalized",
    fit_intercept: bool = True,
    r_min: float | None = None,
    r_min_ratio: float | None = None,
    max_features: int | None = None,
    max_knots: int | None = None,
    progress: ShowProgress = "auto",
    *,
    sample_weight: Data = None,
    penalty_factor: Data = None,
    n_jobs: int | None = None,
    column_norms: Data = None,
) -> Path | Any:
    """Compute the exact solution path of the Dantzig selector.

    With X and y centred and d the column norms, it solves for every r::

        minimize  sum_j w_j |b_j|   subject to  |x_j'(y - X b)| <= r s_j  for all j.

    Parameters
    ----------
    X : array, sparse matrix, table, Dask collection or LinearOperator of shape (n, p)
    y : array, series or table of shape (n,) or (n, m)
        Each column is a response with a path of its own, and all share one set-up.
    variant : {"normalized", "standard", "raw"}
        "normalized" has w = s = d and does not depend on the units of the columns. "standard"
        has w = 1 and s = d. "raw" has w = s = 1.
    fit_intercept : bool
        Whether to centre X and y.
    r_min, r_min_ratio : float, optional
        End the path at exactly this r, or this share of r_max, instead of at 0.
    max_features : int, optional
        End it at the last knot before more coefficients than this would be nonzero.
    max_knots : int, optional
        End it after this many knots.
    progress : "auto" or bool
        "auto" shows a bar after two seconds, in a terminal or a notebook.
    sample_weight : array of shape (n,), optional
        A weight of k counts a row k times.
    penalty_factor : array of shape (p,) or mapping, optional
        Multiplies w_j and s_j. 0 leaves a feature unpenalised, and inf excludes it. A mapping such
        as ``{"age": 0}`` gives 1 to the features that it does not name.
    n_jobs : int, optional
        The number of threads, counted as joblib does. They run several responses, or share a
        single path, which pays if it is deep and the data large. They do not change the result.
    column_norms : array of shape (p,), optional
        d, if X is an operator. Without it, all variants but "raw" spend min(n, p) products on d.

    Returns
    -------
    Path or list of Path
        A list of m if y has more than one column.

    References
    ----------
    E. Candès and T. Tao, "The Dantzig selector: statistical estimation when p is much larger than
    n", Annals of Statistics 35 (2007), 2313-2351.

    J. Mielniczuk and H. Szymanowski, "Normalized and standard Dantzig estimators: Two approaches",
    Electronic Journal of Statistics 9 (2015), 1335-1356.

    G. James, P. Radchenko and J. Lv, "DASSO: connections between the Dantzig selector and lasso",
    Journal of the Royal Statistical Society Series B 71 (2009), 127-142.

    Examples
    --------
    >>> path = dantzig_path([[1, 0], [0, 1]], [3, -1], fit_intercept=False)
    >>> path.r
    array([3., 1., 0.])
    >>> path.coef(0.5)
    array([ 2.5, -0.5])
    """
    options = Options(variant, fit_intercept, r_min, r_min_ratio, max_features, max_knots)
    inputs = X, y, options, sample_weight, penalty_factor, column_norms
    return _paths(solve_data(*inputs, progress, n_jobs))


def lasso_path(
    X: Data,
    y: Data,
    variant: Variant = "normalized",
    fit_intercept: bool = True,
    r_min: float | None = None,
    r_min_ratio: float | None = None,
    max_features: int | None = None,
    max_knots: int | None = None,
    progress: ShowProgress = "auto",
    *,
    sample_weight: Data = None,
    penalty_factor: Data = None,
    n_jobs: int | None = None,
    column_norms: Data = None,
) -> Path | Any:
    """Compute the exact LASSO path, on the scale of r and with the arguments of `dantzig_path`.

    It minimizes ``|y - X b|^2 + 2 r sum_j s_j |b_j|``. The normalized and standard variants both
    have s = d, (7) in Mielniczuk and Szymanowski (2015); the raw variant has s = 1. X has shape
    (n, p), and y shape (n,) for one `Path`, or (n, m) for a list of them.

    References
    ----------
    R. Tibshirani, "Regression shrinkage and selection via the lasso", Journal of the Royal
    Statistical Society Series B 58 (1996), 267-288.

    Examples
    --------
    >>> lasso_path([[-1, 0], [0, -1]], [-1, -1], fit_intercept=False).coef(0.002)
    array([0.998, 0.998])
    """
    options = Options(variant, fit_intercept, r_min, r_min_ratio, max_features, max_knots, True)
    inputs = X, y, options, sample_weight, penalty_factor, column_norms
    return _paths(solve_data(*inputs, progress, n_jobs))


def dantzig_path_gram(
    G: Data,
    c: Data,
    variant: Variant = "normalized",
    *,
    r_min: float | None = None,
    r_min_ratio: float | None = None,
    max_features: int | None = None,
    max_knots: int | None = None,
    progress: ShowProgress = "auto",
    penalty_factor: Data = None,
    n_jobs: int | None = None,
    column_norms: Data = None,
) -> Any:
    """Compute the path from G = X'X and c = X'y alone, with d = sqrt(diag G).

    If c is outside the range of a singular G, the problem is infeasible below some r. The path
    then ends exactly there, with status "infeasible". The parameters that are not described here,
    and the sources, are those of `dantzig_path`.

    Parameters
    ----------
    G : symmetric array, table or LinearOperator of shape (p, p)
    c : array of shape (p,) or (p, m)
        Each column of a matrix is a right-hand side, and all share one set-up.
    n_jobs : int, optional
        The number of joblib workers for the right-hand sides: threads by default. For a single
        one, the number of threads.
    column_norms : array of shape (p,), optional
        d, if G is an operator. Without it, all variants but "raw" spend p products on d.

    Returns
    -------
    Path or list of Path
        A list of m if c is a matrix.

    Examples
    --------
    >>> dantzig_path_gram([[1, 1], [1, 1]], [1, 0], "raw")
    Path(dantzig, raw, 2 features, 2 knots, r from 1 to 0.5, infeasible)
    """
    options = Options(variant, False, r_min, r_min_ratio, max_features, max_knots)
    return _paths(solve_gram(G, c, options, penalty_factor, column_norms, progress, n_jobs))


def _paths(solved: Solved) -> Path | list[Path]:
    records, single, _ = solved
    for record in records:
        warn_if_inaccurate(record, stacklevel=3)
    return Path(records[0]) if single else list(map(Path, records))
