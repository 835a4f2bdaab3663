"""The path functions."""

from typing import Any

import numpy as np

from .._data.gram import Gram, read_right_sides
from .._data.read import read_penalty_factor
from .._data.sample import Sample
from .._params import Options
from .._result.path import Path
from .._result.record import Record
from .._runtime.parallel import count_threads, map_responses
from .._runtime.progress import Progress
from .._typing import Data, Floats, ShowProgress, Variant
from .driver import Tracer, warn_if_inaccurate
from .gram import PreparedGram
from .prepared import Prepared, prepare
from .routes import route_of_path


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
) -> Path | Any:
    """Compute the exact solution path of the Dantzig selector.

    With X and y centred and d the column norms, it solves for every r::

        minimize  sum_j w_j |b_j|   subject to  |x_j'(y - X b)| <= r s_j  for all j.

    Parameters
    ----------
    X : array, sparse matrix, table or Dask collection of shape (n, p)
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
    return _solve(X, y, options, sample_weight, penalty_factor, progress, n_jobs)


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
    return _solve(X, y, options, sample_weight, penalty_factor, progress, n_jobs)


def start_tracer(
    prepared: Prepared,
    options: Options,
    penalty_factor: Floats | None,
    threads: int = 1,
) -> Tracer:
    """For one response. A path keeps its weights, unless they are on a cluster."""
    weights = prepared.sample.weights
    local = weights if isinstance(weights, np.ndarray) else None
    return Tracer(prepared.problem(), options, penalty_factor, local, threads, reported=True)


def _solve(
    X: Data,
    y: Data,
    options: Options,
    weights: Data,
    penalty_factor: Data,
    show: ShowProgress,
    n_jobs: int | None,
) -> Path | list[Path]:
    with Progress(show, "knots") as job:
        sample = Sample.read(X, y, weights)
        factor = read_penalty_factor(penalty_factor, sample.shape[1], sample.names)
        prepared = prepare(sample, bool(options.fit_intercept), route_of_path(sample))
        tasks = [(response, options, factor) for response in prepared.responses()]
        records = map_responses(_solve_response, tasks, n_jobs, job)
    for record in records:
        warn_if_inaccurate(record, stacklevel=3)
    return Path(records[0]) if len(records) == 1 else list(map(Path, records))


def _solve_response(
    prepared: Prepared, options: Options, factor: Floats | None, n_jobs: int | None, _: object
) -> Record:
    return start_tracer(prepared, options, factor, count_threads(n_jobs)).extend()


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
    then ends exactly there, with status "infeasible". The parameters that are not described here,
    and the sources, are those of `dantzig_path`.

    Parameters
    ----------
    G : symmetric array or table of shape (p, p)
    c : array of shape (p,) or (p, m)
        Each column of a matrix is a right-hand side, and all share one set-up.
    n_jobs : int, optional
        The number of joblib workers for the right-hand sides: threads by default. For a single
        one, the number of threads.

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
    gram = Gram(G, variant)
    sides, single = read_right_sides(c, gram)
    factor = read_penalty_factor(penalty_factor, len(gram.norms), gram.names)
    many_short_paths = options.limited and not single  # each would have to split its c
    prepared = PreparedGram(gram, "gram" if many_short_paths else "factor")
    with Progress(progress, "knots") as job:
        tasks = [(prepared, side, options, factor) for side in sides]
        records = map_responses(_solve_gram, tasks, n_jobs, job)
    for record in records:
        warn_if_inaccurate(record, stacklevel=2)
    return Path(records[0]) if single else list(map(Path, records))


def _solve_gram(
    prepared: PreparedGram,
    c: Floats,
    options: Options,
    factor: Floats | None,
    n_jobs: int | None,
    _: object,
) -> Record:
    threads = count_threads(n_jobs)
    return Tracer(prepared.problem(c), options, factor, threads=threads, reported=True).extend()
