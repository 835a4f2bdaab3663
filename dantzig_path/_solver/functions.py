"""The path functions."""

from typing import Any

import numpy as np

from .. import _core
from .._data.gram import Gram, read_gram, read_right_sides
from .._data.read import is_dask, read_penalty_factor
from .._data.sample import Sample
from .._params import Options
from .._result.path import Path
from .._runtime.parallel import map_tasks
from .._runtime.progress import Progress
from .._typing import Data, Floats, ShowProgress, Variant
from .driver import Tracer, warn_if_inaccurate
from .problem import Problem, build_problem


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
) -> Path:
    """Compute the exact solution path of the Dantzig selector.

    With X and y centred and d the column norms, it solves for every r

        minimize  sum_j w_j |b_j|   subject to  |x_j'(y - X b)| <= r s_j  for all j.

    Parameters
    ----------
    X : array, sparse matrix, table or Dask collection of shape (n, p)
    y : array or series of shape (n,) or (n, 1)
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
    penalty_factor : array of shape (p,), optional
        Multiplies w_j and s_j. 0 leaves a feature unpenalised, and inf excludes it.

    Returns
    -------
    Path

    Examples
    --------
    >>> path = dantzig_path([[1, 0], [0, 1]], [3, -1], fit_intercept=False)
    >>> path.r
    array([3., 1., 0.])
    >>> path.coef(0.5)
    array([ 2.5, -0.5])
    """
    options = Options(variant, fit_intercept, r_min, r_min_ratio, max_features, max_knots)
    return _solve(X, y, options, sample_weight, penalty_factor, progress)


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
) -> Path:
    """Compute the exact LASSO path, on the scale of r and with the arguments of `dantzig_path`.

    It minimizes |y - X b|^2 + 2 r sum_j s_j |b_j|. The normalized and standard variants both
    have s = d, the paper's (7); the raw variant has s = 1.

    Examples
    --------
    >>> lasso_path([[-1, 0], [0, -1]], [-1, -1], fit_intercept=False).coef(0.002)
    array([0.998, 0.998])
    """
    options = Options(variant, fit_intercept, r_min, r_min_ratio, max_features, max_knots, True)
    return _solve(X, y, options, sample_weight, penalty_factor, progress)


def start_tracer(
    sample: Sample, options: Options, penalty_factor: Data, short: bool = False
) -> Tracer:
    factor = read_penalty_factor(penalty_factor, sample.X.shape[1], sample.names)
    weights = None if is_dask(sample.weights) else sample.weights
    return Tracer(
        build_problem(sample, bool(options.fit_intercept), short), options, factor, weights
    )


def _solve(
    X: Data, y: Data, options: Options, weights: Data, penalty_factor: Data, show: ShowProgress
) -> Path:
    with Progress(show, "knots"):
        path = start_tracer(Sample.read(X, y, weights), options, penalty_factor).extend()
    warn_if_inaccurate(path, stacklevel=3)
    return path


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
) -> Any:
    """Compute the path from G = X'X and c = X'y alone, with d = sqrt(diag G).

    If c is outside the range of a singular G, the problem is infeasible below some r. The path
    then ends exactly there, with status "infeasible".

    Parameters
    ----------
    G : symmetric array or table of shape (p, p)
    c : array of shape (p,) or (p, m)
        Each column of a matrix is a right-hand side, and all share one set-up.
    n_jobs : int, optional
        The number of joblib workers for the right-hand sides: threads by default.

    The other parameters are those of `dantzig_path`.

    Returns
    -------
    Path for a vector c, and a list of m of them for a matrix.

    Examples
    --------
    >>> dantzig_path_gram([[1, 1], [1, 1]], [1, 0], "raw")
    Path(dantzig, raw, 2 features, 2 knots, r from 1 to 0.5, infeasible)
    """
    options = Options(variant, False, r_min, r_min_ratio, max_features, max_knots)
    gram = read_gram(G, variant)
    sides, single = read_right_sides(c, gram)
    factor = read_penalty_factor(penalty_factor, len(gram.norms), gram.names)
    tasks = [(gram, side, options, factor) for side in sides]
    job = Progress(progress, "knots") if single else Progress(progress, "paths", len(tasks))
    with job:
        paths = [_solve_gram(*tasks[0])] if single else map_tasks(_solve_gram, tasks, n_jobs, job)
    for path in paths:
        warn_if_inaccurate(path, stacklevel=2)
    return paths[0] if single else paths


def _solve_gram(gram: Gram, side: Floats, options: Options, penalty_factor: Floats | None) -> Path:
    # Arrays that came from another process may lie at odd addresses.
    design = _core.GramDesign(np.require(gram.unit, requirements="A"), side.copy(), np.nan)
    means = np.zeros(len(gram.norms))
    problem = Problem(design, gram.norms, means, 0, np.nan, np.nan, gram.names, None, gram.rounding)
    return Tracer(problem, options, penalty_factor).extend()
