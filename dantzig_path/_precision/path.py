"""CLIME at every r."""

from collections.abc import Callable
from functools import cache
from numbers import Real
from typing import Literal

import numpy as np
import scipy.sparse as sp

from .._data.labels import select_columns
from .._data.rounding import Rounding
from .._data.sample import NO_RESPONSE, Sample
from .._data.weights import WeightKind, count_observations
from .._params import require_choice, require_number
from .._result.certify import Certificate, certify_with
from .._result.products import Products, Residuals
from .._result.record import Record, Status
from .._runtime.progress import Progress
from .._typing import Data, Floats, Ints, Names, ShowProgress
from .columns import Columns, map_columns
from .covariance import Covariance
from .matrix import require_reach, scaled, symmetrized


class PrecisionPath:
    """CLIME's estimate for every r from `r_min` upwards. `clime_path` makes these.

    Attributes
    ----------
    r_min : float
        The least r at which every column is known. With no ridge, that may be above the one that
        was asked for.
    ridge : array of shape (p,)
        What was added to the diagonal, on the scale on which CLIME was solved.
    feature_names : tuple of str, or None
    """

    def __init__(
        self, columns: Columns, covariance: Covariance, r_min: float, source: "_Source"
    ) -> None:
        self._columns, self._scales, self._source = columns, covariance.scales, source
        self._ends, self._asked = columns.ends(), r_min
        self.r_min = max([r_min, *(end for end, _ in self._ends.values())])
        self.ridge: Floats = covariance.ridge
        self.feature_names: Names = covariance.names

    def __repr__(self) -> str:
        p, knots = len(self._scales), len(self._columns.r)
        return f"PrecisionPath({p} features, {knots} knots, r down to {self.r_min:.4g})"

    def columns(self, r: float) -> sp.csc_array:
        """The solutions of the p problems, of shape (p, p) and in the units of X. Not symmetric."""
        return scaled(self._at(r), 1 / self._scales).T

    def precision(self, r: float) -> sp.csr_array:
        """The symmetrized estimate, of shape (p, p) and in the units of X.

        It is not repaired, so it need not be positive definite. Raises ValueError below `r_min`.
        """
        return scaled(symmetrized(self._at(r)), 1 / self._scales)

    def _at(self, r: float) -> sp.csr_array:
        require_number("r", r, most=np.inf)
        require_reach(self._ends, r, self.feature_names)
        if r < self._asked:
            raise ValueError(f"r = {r} is below the end of the path, r_min = {self._asked}")
        return self._columns.at(r)

    def certify(self, X: Data, *, sample_weight: Data = None) -> Certificate:
        """Check every segment of every column, from the data or the covariance matrix.

        Returns the worst of each error. See `Path.certify`.
        """
        covariance = self._source.read(select_columns(X, self.feature_names, "X"), sample_weight)
        if (p := len(covariance.norms)) != len(self._scales):
            raise ValueError(f"X has {p} features, but the path has {len(self._scales)}")
        if not np.allclose(covariance.scales, self._scales, rtol=1e-9, atol=0):
            return Certificate(*[np.inf] * len(Certificate._fields))
        lasts, rounding = self._columns.last_knots(), cache(lambda: _rounding(covariance))
        errors = []
        for knots in np.split(np.arange(lasts[-1] + 1), lasts[:-1] + 1):
            column = self._columns.take(knots)
            record = _record(column, covariance.norms)
            errors.append(certify_with(record, _products(covariance, column, rounding)))
        return Certificate(*np.max(errors, axis=0).tolist())


def _record(column: Columns, norms: Floats) -> Record:
    """One column as a path of its own. Its two sides need not have the same zeros."""
    features = np.union1d(column.coefs.indices, column.duals.indices).astype(np.int64)
    knots, used = len(column.r), len(features)
    coefs, duals = (part[:, features].toarray().ravel() for part in (column.coefs, column.duals))
    labels, unknown = np.tile(np.arange(used, dtype=np.uint32), knots), np.full(knots, np.nan)
    return Record(
        r=column.r,
        rss=unknown,
        squared_changes=unknown,
        starts=np.arange(knots + 1, dtype=np.int64) * used,
        coefs=coefs,
        coef_labels=labels,
        duals=duals,
        dual_labels=labels,
        features=features,
        means=np.zeros(used),
        norms=norms[features],
        y_mean=0,
        total_squares=np.nan,
        total_weight=np.nan,
        n_features=len(norms),
        feature_names=None,
        method="dantzig",
        variant="raw",
        fit_intercept=False,
        from_gram=True,
        status=column.cut_short.get(int(column.owners[0]), Status.R_MIN),
        penalty_factor=None,
        sample_weight=None,
    )


def _rounding(covariance: Covariance) -> Rounding:
    """A factor has no negative eigenvalue to show."""
    unit = np.ones((1, 1)) if covariance.factored else covariance.source.copy()
    np.fill_diagonal(unit, 1)
    return Rounding(unit, np.dtype(covariance.dtype))


def _products(
    covariance: Covariance, column: Columns, rounding: Callable[[], Rounding]
) -> Products:
    norms, p = covariance.norms, len(covariance.norms)
    c = (np.arange(p) == column.owners[0]) / norms

    def of_residuals(columns: Ints, weights: Floats, c_weight: float, watched: Ints) -> Residuals:
        unknown = np.full(len(weights), np.nan)
        correlations = c_weight * c - covariance.products(columns, weights)
        return Residuals(correlations[:, watched], unknown, unknown[1:])

    return Products(of_residuals, norms, np.zeros(p + 1), c.max(), c.max(), 1.0, p, rounding())


class _Source:
    """How a path's input is read."""

    def __init__(
        self,
        precomputed: bool,
        n: float | None,
        weight_kind: WeightKind,
        ridge: float | Literal["auto"],
        standardize: bool,
    ) -> None:
        self._precomputed, self._n, self._weight_kind = precomputed, n, weight_kind
        self._ridge, self._standardize = ridge, standardize

    def read(self, X: Data, sample_weight: Data, needs_n: bool = False) -> Covariance:
        if not self._precomputed:
            sample = Sample.read(X, NO_RESPONSE, sample_weight)
            needs_n |= self._ridge == "auto"
            covariance = Covariance.of(
                sample,
                count_observations(len(sample.Y), sample.weights, self._weight_kind, needs_n)[0],
            )
        elif sample_weight is not None:
            raise ValueError("A covariance matrix takes no sample_weight")
        else:
            covariance = Covariance.given(X, self._n)
        return covariance.require_variation().prepared(self._ridge, self._standardize)


def clime_path(
    X: Data,
    r_min: float | Literal["auto"] = "auto",
    ridge: float | Literal["auto"] = "auto",
    standardize: bool = True,
    n_jobs: int | None = None,
    *,
    covariance: Literal["precomputed"] | None = None,
    n_samples: float | None = None,
    sample_weight: Data = None,
    weight_kind: WeightKind = "auto",
    progress: ShowProgress = "auto",
) -> PrecisionPath:
    """Compute CLIME's estimate of a sparse precision matrix, exactly and for every r.

    With S the covariance matrix of divisor n, column j solves::

        minimize  |b|_1   subject to  |(S + ridge I) b - e_j|_inf <= r.

    Parameters
    ----------
    X : array, sparse matrix, table or Dask collection of shape (n, p)
        Or S, of shape (p, p), with ``covariance="precomputed"``.
    r_min : float or "auto"
        Where the path ends. "auto" is half of sqrt(log p / n).
    ridge : float or "auto"
        "auto" is min(1, p / n)^2 / sqrt(n), or at least 1e-8, times each variance. With 0, a
        singular S has no solution below some r.
    standardize : bool
        Whether to solve on the correlation matrix, so that the graph does not depend on units.
    n_jobs : int, optional
        The number of joblib workers for the columns: threads by default.
    n_samples : float, optional
        The n behind a precomputed S, which the "auto" values need.
    sample_weight, weight_kind, progress
        As for `DantzigSelector`.

    Returns
    -------
    PrecisionPath

    References
    ----------
    T. Cai, W. Liu and X. Luo, "A constrained l1 minimization approach to sparse precision matrix
    estimation", Journal of the American Statistical Association 106 (2011), 594-607.

    Examples
    --------
    >>> path = clime_path([[2, 1], [1, 2]], 0, 0, covariance="precomputed")
    >>> 3 * path.precision(0).toarray()
    array([[ 2., -1.],
           [-1.,  2.]])
    """
    require_choice("covariance", covariance, (None, "precomputed"))
    if isinstance(r_min, str):
        require_choice("r_min", r_min, ("auto",))
    else:
        require_number("r_min", r_min)
    if n_samples is not None:
        require_number("n_samples", n_samples, Real, 1)
        require_choice("With n_samples, covariance", covariance, ("precomputed",))
    source = _Source(covariance is not None, n_samples, weight_kind, ridge, standardize)
    with Progress(progress, "batches of columns") as job:
        S = source.read(X, sample_weight, needs_n=r_min == "auto")
        end = S.universal_r('r_min="auto"') / 2 if r_min == "auto" else float(r_min)
        columns = Columns.join(map_columns(Columns._make, S, end, True, n_jobs, job))
    return PrecisionPath(columns, S, end, source)
