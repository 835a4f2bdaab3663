"""CLIME as estimators in the manner of `sklearn.covariance`. docs/precision.md describes them."""

import warnings
from math import log, nan, pi, sqrt, tanh
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ndtri
from sklearn.covariance import EmpiricalCovariance
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._data.labels import select_columns
from .._data.sample import NO_RESPONSE, Sample
from .._data.weights import WeightKind
from .._params import require_choice, require_number, require_number_or_auto
from .._precision.columns import solve_columns
from .._precision.covariance import Covariance
from .._precision.graph import edge_table, plot_graph
from .._precision.matrix import partial_correlations, require_reach, scaled, symmetrized
from .._precision.network import NetworkLayout, plot_network, to_networkx
from .._precision.refit import PrecisionRefit, refit
from .._precision.source import Source
from .._precision.variances import factorized
from .._result.plot import plot_selection
from .._result.table import Table
from .._runtime.parallel import one_blas_thread_each
from .._runtime.progress import Progress
from .._selection.cross_validation import mean_and_standard_error
from .._selection.graphs import (
    Recipe,
    Subsets,
    descend,
    estimates,
    graphs,
    held_out_losses,
    instabilities,
    least_stable,
)
from .._typing import Data, Floats, ShowProgress
from .base import Estimator
from .folds import SplitsRows, require_standard_error

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DENSE = "precision_", "covariance_"


class _PrecisionEstimator(Estimator, EmpiricalCovariance):
    ridge: float | Literal["auto"]
    standardize: bool
    refit: PrecisionRefit
    assume_centered: bool
    n_jobs: int | None

    store_precision = True

    def _source(self, covariance: Any = None, n_samples: float | None = None) -> Source:
        require_choice("refit", self.refit, ("likelihood", "gauss", None))
        require_choice("assume_centered", self.assume_centered, (True, False))
        options = self.weight_kind, self.ridge, self.standardize, not self.assume_centered
        return Source(covariance, n_samples, *options)

    def _rows(self, X: Data, sample_weight: Data) -> Sample:
        sample = Sample.read(self._checked(X, reset=True), NO_RESPONSE, sample_weight)
        if len(sample.Y) == 1:
            raise ValueError(
                f"Found array with 1 sample(s) (shape={sample.shape}) while a minimum of 2 is "
                f"required by {type(self).__name__}."
            )
        return sample

    def _fit_at(self, covariance: Covariance, r: float, job: Progress) -> None:
        with one_blas_thread_each(self.n_jobs):
            columns = solve_columns(covariance, np.array([float(r)]), None, self.n_jobs, job)
        require_reach(columns.ends, r, covariance.names)
        selected = symmetrized(columns.estimates()[0])
        estimate, self.shrinkage_ = refit(selected, covariance, self.refit)
        self.sparse_precision_ = scaled(estimate, 1 / covariance.scales)
        self.r_, self.location_, self._names = float(r), covariance.means, covariance.names
        for stale in DENSE:
            self.__dict__.pop(stale, None)

    def __getattr__(self, name: str) -> Any:
        """The dense matrices are made on first use. Displays would read them as properties."""
        if name not in DENSE:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        check_is_fitted(self, "sparse_precision_")
        dense = self.sparse_precision_.toarray()
        if name == "covariance_":
            dense = cho_solve(cho_factor(dense, overwrite_a=True), np.eye(len(dense)))
            dense = (dense + dense.T) / 2
        return self.__dict__.setdefault(name, dense)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name not in DENSE}

    def mahalanobis(self, X: Data) -> Floats:
        """The squared Mahalanobis distances of the rows of X from `location_`, of shape (n,)."""
        return self._distances(self._new_rows(X, None))

    def _new_rows(self, X: Data, sample_weight: Data) -> Sample:
        check_is_fitted(self, "sparse_precision_")
        X = select_columns(self._checked(X, reset=False), self._names, "X")
        (sample := Sample.read(X, NO_RESPONSE, sample_weight)).require_finite()
        return sample

    def _distances(self, sample: Sample) -> Floats:
        location, precision = self.location_, self.sparse_precision_

        def distances(block: Sample) -> Floats:
            centred = block.centred(location)[:, 1:].T
            return np.einsum("ji,ji->i", centred, precision @ centred)

        return sample.reduce(distances, np.append)

    def score(self, X_test: Data, y: None = None, sample_weight: Data = None) -> float:
        """The mean Gaussian log-likelihood of the rows, as in `sklearn.covariance`."""
        sample, precision = self._new_rows(X_test, sample_weight), self.sparse_precision_
        log_determinant = np.log(np.abs(factorized(precision).U.diagonal())).sum()
        distance = self._distances(sample).sum() / sample.total_weight()
        return float(log_determinant - distance - precision.shape[0] * log(2 * pi)) / 2

    def adjacency(self) -> sp.csr_array:
        """The partial correlations of the edges, of shape (p, p), with a zero diagonal."""
        check_is_fitted(self, "sparse_precision_")
        return partial_correlations(self.sparse_precision_)

    def edge_table(self) -> Table:
        """The edges with their names and partial correlations, the strongest first."""
        return edge_table(self.adjacency(), self._names)

    def plot_graph(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the matrix of the edges, coloured by partial correlation."""
        return plot_graph(self.adjacency(), self._names, ax)

    def to_networkx(self) -> Any:
        """A ``networkx.Graph`` of named nodes, with the partial correlations as ``weight``."""
        return to_networkx(self.adjacency(), self._names)

    def plot_network(
        self, ax: "Axes | None" = None, *, layout: NetworkLayout = None, threshold: float = 0.0
    ) -> "Axes":
        """Draw the network. Positive edges are red, negative ones blue, and strong ones wide.

        Parameters
        ----------
        layout : callable or mapping, optional
            A layout of networkx, such as ``networkx.circular_layout``, or the position of each
            name. A callable gets the graph with the sizes of the partial correlations as weights.
            The default places strongly joined nodes together, and keeps their names apart.
        threshold : float
            Only partial correlations above this size are drawn.
        """
        return plot_network(self.adjacency(), self._names, ax, layout, threshold)


class CLIME(_PrecisionEstimator):
    """A sparse, positive definite precision matrix by CLIME, at one r.

    Parameters
    ----------
    r : float or "auto"
        "auto" is sqrt(log p / n).
    ridge, standardize, n_jobs
        As for `clime_path`.
    refit : {"likelihood", "gauss", None}
        How the entries on CLIME's graph are estimated. "likelihood" is the Gaussian maximum
        likelihood, except in a connected component where "gauss" already gives every variance to
        within 20%. "gauss" solves each column's equations on its neighbours, and averages the pairs
        of entries. None keeps CLIME's own, shrunken entries.
    covariance : "precomputed", optional
        With this, `fit` takes a covariance or correlation matrix, which must be positive
        semidefinite once the ridge is added. `location_` is then zero.
    n_samples : float, optional
        The number of rows behind that matrix, which the "auto" values need.
    assume_centered : bool
        Whether to take the means for 0.
    progress, weight_kind
        As for `DantzigSelector`.

    Attributes
    ----------
    sparse_precision_ : sparse array of shape (p, p)
    precision_, covariance_ : arrays of shape (p, p)
        The same as a dense array, and its inverse. They are made on first use, and not pickled.
    location_ : array of shape (p,)
    r_ : float
    shrinkage_ : float
        The least factor by which the partial correlations of any connected component were shrunk
        to make it positive definite, or 1.
    n_features_in_, feature_names_in_

    References
    ----------
    T. Cai, W. Liu and X. Luo, "A constrained l1 minimization approach to sparse precision matrix
    estimation", Journal of the American Statistical Association 106 (2011), 594-607.
    """

    def __init__(
        self,
        r: float | Literal["auto"] = "auto",
        ridge: float | Literal["auto"] = "auto",
        standardize: bool = True,
        refit: PrecisionRefit = "likelihood",
        *,
        covariance: Literal["precomputed"] | None = None,
        n_samples: float | None = None,
        assume_centered: bool = False,
        n_jobs: int | None = None,
        progress: ShowProgress = "auto",
        weight_kind: WeightKind = "auto",
    ) -> None:
        self._store(locals())

    def fit(self, X: Data, y: None = None, sample_weight: Data = None) -> Self:
        """Estimate the precision matrix of X, of shape (n, p), or (p, p) if precomputed.

        y is ignored.
        """
        require_number_or_auto("r", self.r)
        source = self._source(self.covariance, self.n_samples)
        with Progress(self.progress, "batches of columns") as job:
            if self.covariance is None:
                covariance = source.of_rows(self._rows(X, sample_weight), self.r == "auto")
            else:
                covariance = source.read(self._checked(X, reset=True), sample_weight)
                covariance.require_definite()
            self._fit_at(covariance, covariance.universal_r() if self.r == "auto" else self.r, job)
        return self


class CLIMECV(SplitsRows, _PrecisionEstimator):
    """CLIME with r chosen by held-out loss or by StARS.

    It also has the attributes of `CLIME`. It takes its parameters too, except r and those for a
    precomputed matrix.

    Parameters
    ----------
    cv : int, array of shape (n,), splitter or iterable of splits
        As for `DantzigSelectorCV`, but without groups a number k cuts the rows into 4 k runs, and
        deals those to the folds in turn. That suits time series and sorted rows alike.
    random_state : int, RandomState or None
        Draws the subsamples of "stars", and shuffles any groups.
    criterion : {"loss", "stars"}
        "loss" minimizes b'S b / 2 - b_j on held-out rows, over the refitted columns.
        "stars" takes the least r down to which the graph is stable across subsamples.
    rule : {"min", "1se"}
        For "loss": the r of least loss, or the largest within one standard error of that, which
        gives a sparser graph.
    n_subsamples : int
    max_instability : float
        For "stars": the mean chance that two subsamples disagree on an edge may reach this.
    n_jobs : int, optional
        The number of joblib workers for the folds or subsamples, and then for the columns.

    Attributes
    ----------
    cv_r_, cv_scores_, cv_standard_errors_ : vectors of one length
        The decreasing values of r that were tried, their loss or instability, and for the loss its
        standard error.
    r_min_, r_1se_ : float
        The choices of the two rules. They are NaN for "stars", and so is the second for one split.

    References
    ----------
    H. Liu, K. Roeder and L. Wasserman, "Stability approach to regularization selection (StARS) for
    high dimensional graphical models", Advances in Neural Information Processing Systems 23 (2010).
    """

    def __init__(
        self,
        cv: Any = 5,
        ridge: float | Literal["auto"] = "auto",
        standardize: bool = True,
        refit: PrecisionRefit = "likelihood",
        *,
        criterion: Literal["loss", "stars"] = "loss",
        rule: Literal["min", "1se"] = "min",
        n_subsamples: int = 20,
        max_instability: float = 0.05,
        random_state: int | np.random.RandomState | None = 0,
        assume_centered: bool = False,
        n_jobs: int | None = None,
        progress: ShowProgress = "auto",
        weight_kind: WeightKind = "auto",
    ) -> None:
        self._store(locals())

    def fit(
        self,
        X: Data,
        y: None = None,
        sample_weight: Data = None,
        groups: Data = None,
        **params: Any,
    ) -> Self:
        """Choose r and estimate the precision matrix of X, of shape (n, p). y is ignored.

        `groups`, of shape (n,), goes to the splitter, as does metadata routed to it.
        """
        require_choice("criterion", self.criterion, ("loss", "stars"))
        require_choice("rule", self.rule, ("min", "1se"))
        if self.criterion == "stars":
            require_choice('With criterion="stars", rule', self.rule, ("min",))
        with Progress(self.progress, "fits") as job:
            X, _, sample_weight, groups, cv = self._paired(X, None, sample_weight, groups)
            sample = self._rows(X, sample_weight)
            covariance = self._source().of_rows(sample, needs_n=False)
            recipe = Recipe(
                self.ridge, self.standardize, bool(self.refit), not self.assume_centered
            )
            shared, usual = (sample, covariance.n, recipe), max(covariance.universal_r(), 0.01)
            span = usual, usual / (3 if len(sample.Y) < len(covariance.norms) else 30)
            with one_blas_thread_each(self.n_jobs):
                if self.criterion == "stars":
                    r = self._by_stability(shared, span, job)
                else:
                    cv = self._default_folds(cv, sample, groups, in_runs=True)
                    r = self._by_loss(shared, self._split(X, sample, cv, groups, params), span, job)
            self._fit_at(covariance, r, job)
            if self.criterion == "stars" and not self.adjacency().nnz:
                _warn_of_clear_edges(covariance, self.max_instability)
        return self

    def _by_loss(
        self, shared: tuple[Any, ...], splits: list[Any], span: tuple[float, float], job: Progress
    ) -> float:
        require_standard_error(self.rule, splits)
        shares = np.array([split.test_share for split in splits])
        subsets = Subsets(held_out_losses, [(*shared, split) for split in splits], self.n_jobs, job)
        grid, folds = descend(
            lambda grid: np.array(subsets.advance(grid)),
            lambda so_far: (shares @ so_far)[:-3].min() > (shares @ so_far).min(),
            *span,
        )
        known = self._feasible(np.isfinite(folds).all(axis=0))
        self.cv_r_, folds = grid[known], folds[:, known]
        self.cv_scores_, self.cv_standard_errors_ = mean_and_standard_error(folds, shares)
        best = self.cv_scores_.argmin()
        near = self.cv_scores_ <= self.cv_scores_[best] + self.cv_standard_errors_[best]
        self.r_min_ = float(self.cv_r_[best])
        self.r_1se_ = float(max(self.cv_r_[near], default=nan))
        return self.r_min_ if self.rule == "min" else self.r_1se_

    def _by_stability(
        self, shared: tuple[Any, ...], span: tuple[float, float], job: Progress
    ) -> float:
        require_number("n_subsamples", self.n_subsamples, Integral, 2)
        require_number("max_instability", self.max_instability, most=0.5)
        weights, rng = shared[0].weights, check_random_state(self.random_state)
        rows = np.arange(len(shared[0].Y)) if weights is None else np.flatnonzero(weights)
        size = max(int(min(10 * sqrt(len(rows)), 0.8 * len(rows))), 2)
        subsamples = [rng.choice(rows, size, replace=False) for _ in range(self.n_subsamples)]

        subsets = Subsets(graphs, [(*shared, some) for some in subsamples], self.n_jobs, job)
        grid, values = descend(
            lambda grid: instabilities(subsets.advance(grid), len(grid)),
            lambda so_far: so_far[-3:].max() <= self.max_instability,
            *span,
        )
        known = self._feasible(np.isfinite(values))
        self.cv_r_, self.cv_scores_ = grid[known], values[known]
        self.cv_standard_errors_ = np.full(len(self.cv_r_), np.nan)
        self.r_min_ = self.r_1se_ = nan
        stable = self.cv_scores_ <= self.max_instability
        return self.cv_r_[least_stable(self.cv_r_, stable, span[0])]

    def _feasible(self, known: Any) -> Any:
        if not known.any():
            raise ValueError("With ridge=0, no r below 1 is feasible on every subset of the rows")
        return known

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the held-out loss or the instability against r, with the choice."""
        check_is_fitted(self, "sparse_precision_")
        band, name, choices = None, "instability", {"chosen": self.r_}
        if self.criterion == "loss":
            band, name = self.cv_standard_errors_, "held-out loss"
            choices = {"min": self.r_min_, "1se": self.r_1se_}
        return plot_selection(ax, self.cv_r_, self.cv_scores_, band, choices, name, True)


def _warn_of_clear_edges(covariance: Covariance, limit: float) -> None:
    """A correlation c is clear if significant at 1% over all pairs. It enters at c / (1 + c)."""
    p = len(covariance.norms)
    c = tanh(-ndtri(0.01 / p**2) / sqrt(covariance.n or 1))
    r = c / (1 + c)
    if any(sp.triu(estimate, 1).nnz for estimate in estimates(covariance, np.array([r]))[0]):
        warnings.warn(
            f"StARS chose the empty graph, although some edges are clear: among {p} variables, the "
            f"few that subsamples disagree on already pass max_instability={limit}. Raise that, or "
            'use criterion="loss".',
            stacklevel=3,
        )
