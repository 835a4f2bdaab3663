"""CLIME at every r."""

from typing import Literal

import numpy as np
import scipy.sparse as sp

from .._data.labels import select_columns
from .._data.weights import WeightKind
from .._params import require_number, require_number_or_auto
from .._result.certify import Certificate, certify_with
from .._result.products import gram_products
from .._result.record import Record
from .._runtime.parallel import map_tasks
from .._runtime.progress import Progress
from .._typing import Data, Floats, Names, ShowProgress
from .columns import batches, column_paths
from .covariance import Covariance
from .matrix import cleaned, require_reach, scaled, symmetrized
from .source import Source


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
        self, records: list[Record], covariance: Covariance, r_min: float, source: Source
    ) -> None:
        self._records, self._scales, self._source = records, covariance.scales, source
        ends = {j: (float(record.r[-1]), record.status) for j, record in enumerate(records)}
        self._ends = {j: end for j, end in ends.items() if end[0] > r_min}
        self._asked = r_min
        self.r_min = max([r_min, *(end for end, _ in self._ends.values())])
        self.ridge: Floats = covariance.ridge
        self.feature_names: Names = covariance.names

    def __repr__(self) -> str:
        p, knots = len(self._scales), sum(len(record.r) for record in self._records)
        return f"PrecisionPath({p} features, {knots} knots, r down to {self.r_min:.4g})"

    def columns(self, r: float) -> sp.csc_array:
        """The solutions of the p problems, of shape (p, p) and in the units of X. Not symmetric."""
        return scaled(self._at(r), 1 / self._scales).T

    def precision(self, r: float) -> sp.csr_array:
        """The symmetrized estimate, of shape (p, p) and in the units of X.

        It need not be positive definite, unlike `CLIME`'s. Raises ValueError below `r_min`.
        """
        return scaled(symmetrized(self._at(r)), 1 / self._scales)

    def _at(self, r: float) -> sp.csr_array:
        require_number("r", r, most=np.inf)
        require_reach(self._ends, r, self.feature_names)
        if r < self._asked:
            raise ValueError(f"r = {r} is below the end of the path, r_min = {self._asked}")
        values = np.concatenate([record.used_coefs(r) for record in self._records])
        features = [record.features for record in self._records]
        starts, p = np.cumsum([0, *map(len, features)]), len(features)
        return cleaned(sp.csr_array((values, np.concatenate(features), starts), (p, p)))

    def certify(self, X: Data, *, sample_weight: Data = None) -> Certificate:
        """Check every segment of every column, from the data or the covariance matrix.

        Returns the worst of each error. See `Path.certify`.
        """
        covariance = self._source.read(select_columns(X, self.feature_names, "X"), sample_weight)
        if (p := len(covariance.norms)) != len(self._scales):
            raise ValueError(f"X has {p} features, but the path has {len(self._scales)}")
        if not np.allclose(covariance.scales, self._scales, rtol=1e-9, atol=0):
            return Certificate(*[np.inf] * len(Certificate._fields))
        errors = [
            certify_with(record, gram_products(covariance, np.eye(1, p, j)[0]))
            for j, record in enumerate(self._records)
        ]
        return Certificate(*np.max(errors, axis=0).tolist())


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
    require_number_or_auto("r_min", r_min)
    source = Source(covariance, n_samples, weight_kind, ridge, standardize)
    with Progress(progress, "batches of columns") as job:
        S = source.read(X, sample_weight, needs_n=r_min == "auto")
        end = S.universal_r('r_min="auto"') / 2 if r_min == "auto" else float(r_min)
        tasks = [(S, some, end) for some in batches(len(S.norms), n_jobs)]
        parts = map_tasks(column_paths, tasks, n_jobs, job)
    return PrecisionPath([record for part in parts for record in part], S, end, source)
