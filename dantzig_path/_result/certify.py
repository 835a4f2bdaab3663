"""Proves a path optimal from the data, with NumPy and SciPy products instead of the solver."""

from typing import NamedTuple

import numpy as np

from .._data.gram import read_gram
from .._data.labels import select_columns
from .._data.operators import read_operator
from .._data.sample import Sample
from .._data.scaling import ROUNDING, Bounds, variant_bounds
from .._typing import Data, Floats, Ints
from .products import Products, gram_products, sample_products
from .record import Record, Status

TOLERANCE = 1e-9
UNREPORTED = 1e-11  # of r_max: a smaller violation may read 0
GREATEST_GROWTH = 1e-3
AMPLIFICATION = 30  # of the rounding in a given G, by solving with a part of it
TINY = float(np.finfo(np.float64).tiny)
BATCH_ENTRIES, LARGEST_BATCH = 2**23, 512  # the second in knots


class Certificate(NamedTuple):
    """The worst relative errors over a whole path, net of the rounding in evaluating them.

    Attributes
    ----------
    primal : float
        Violation of a constraint, relative to r_max, or error in the intercept.
    dual : float
        Violation of a dual constraint, relative to its bound. For the LASSO, the distance of an
        active feature's correlation from its bound, relative to r_max.
    gap : float
        Primal minus dual objective, relative to their size.
    rss : float
        Error in the residual sum of squares, relative to the total sum of squares.
    end : float
        For an "infeasible" path, how far the proof that no lower r is feasible falls short.
    allowance : float
        The largest violation of a constraint that rounding can explain, relative to r_max. It is
        not counted in `primal`.
    growth : float
        The part of the allowance that is due to large coefficients, relative to the norm of y.
    """

    primal: float
    dual: float
    gap: float
    rss: float
    end: float
    allowance: float
    growth: float

    @property
    def ok(self) -> bool:
        """Whether every error is at most 1e-9, and the growth at most 1e-3."""
        return all(error <= TOLERANCE for error in self[:-2]) and self.growth <= GREATEST_GROWTH

    def __str__(self) -> str:
        return (
            f"{'certified' if self.ok else 'NOT certified'}: primal violation {self.primal:.1e}, "
            f"dual violation {self.dual:.1e}, gap {self.gap:.1e}, error in RSS {self.rss:.1e}, "
            + f"error in the end {self.end:.1e}, " * (self.end > 0)
            + f"allowance for rounding {self.allowance:.1e}"
            + ", of coefficients too large to check" * (self.growth > GREATEST_GROWTH)
        )


def certify(
    record: Record, X: Data, y: Data, sample_weight: Data, column_norms: Data
) -> Certificate:
    operator = read_operator(X, "G" if record.from_gram else "X", column_norms)
    if record.from_gram:
        data = gram_products(read_gram(operator or X, record.variant), y)
    else:
        weights = record.sample_weight if sample_weight is None else sample_weight
        sample = Sample.read(operator or select_columns(X, record.feature_names, "X"), y, weights)
        if sample.Y.shape[1] > 1:
            raise ValueError(
                f"y has {sample.Y.shape[1]} columns: pass that of this path's response"
            )
        sample.require_finite()
        if weights is None and record.total_weight != len(sample.Y):
            raise ValueError(
                f"The path was fitted to rows of total weight {record.total_weight:g}, not "
                f"{len(sample.Y)}. Pass the same data, and sample_weight if Dask held it."
            )
        data = sample_products(sample, record.fit_intercept, record.variant)
    if len(data.norms) != record.n_features:
        raise ValueError(f"X has {len(data.norms)} features, but the path has {record.n_features}")
    return certify_with(record, data)


def certify_with(record: Record, data: Products) -> Certificate:
    lasso = record.method == "lasso"
    bounds = variant_bounds(data.norms, record.variant, record.penalty_factor, lasso)
    if np.isinf(bounds.v[record.features]).any():  # the path uses a column that is constant here
        return Certificate(*[np.inf] * len(Certificate._fields))
    count, batch = len(record.r), min(max(BATCH_ENTRIES // data.width, 16), LARGEST_BATCH)
    errors = [
        _Batch(record, data, bounds, np.arange(start, min(start + batch + 1, count))).errors()
        for start in range(0, max(count - 1, 1), batch)
    ]
    worst = np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max(axis=0)
    return Certificate(*np.maximum(worst, 0).tolist())


class _Batch:
    """Some consecutive knots, and the segments between them.

    Constraints are convex and objectives linear along a segment, so its two ends decide.
    """

    def __init__(self, record: Record, data: Products, bounds: Bounds, rows: Ints) -> None:
        self.record, self.data, self.bounds, self.rows = record, data, bounds, rows.astype(np.int64)
        self.r = record.r[rows, None]
        # The positions of each segment's ends. The one above r_max has that knot for both.
        self.below = np.arange(int(rows[0] > 0), len(rows))
        self.above = np.maximum(self.below - 1, 0)
        coefs = record.coefs_at(self.rows, np.zeros(len(rows)), by_label=True)
        self.labels = np.flatnonzero(coefs.any(axis=0))
        self.coefs, self.used = coefs[:, self.labels], record.features[self.labels]
        self.theta = self.coefs * bounds.divisors[self.used]
        self.sizes = data.y_size + np.abs(self.theta).sum(axis=1, keepdims=True)
        self.rounding = ROUNDING * data.cancellation * self.sizes
        self.v = np.where(np.isinf(bounds.v), 0, bounds.v)
        self.scales = np.where(
            self.v * record.r_max > 0, self.v * record.r_max, max(data.y_size, TINY)
        )
        self.scales[np.isinf(bounds.v)] = np.inf

    def errors(self) -> Certificate:
        record, data = self.record, self.data
        levels = self.r[:, 0] + UNREPORTED * record.r_max
        watched = self._watched(self.used, self.theta, 1.0, levels, self.bounds.v)
        correlations, rss, changes = data.of_residuals(self.used, self.theta, 1.0, watched)
        violations, scales = np.abs(correlations) - self.r * self.v[watched], self.scales[watched]
        excused, primal = self.rounding, ((violations - self.rounding) / scales).max(initial=0)
        if data.rounding is not None and primal > TOLERANCE:
            # Once r itself is within the rounding of G, a c in its range can seem to be outside.
            blur = data.rounding.whole() * self.sizes
            within = self.r * self.v.min(where=self.v > 0, initial=np.inf) <= blur
            excused = np.maximum(excused, within * violations.max(axis=1)[:, None].clip(0, blur))
            primal = ((violations - excused) / scales).max()
        allowance = excused.max() / (
            self.scales.min() if record.r[-1] < record.r_max else max(data.y_size, TINY)
        )
        growth = (excused.max() - ROUNDING * data.y_size) / max(data.y_norm, TINY)

        if record.method == "dantzig":
            dual, gap = self._dantzig_errors()
        else:
            dual, gap = self._lasso_errors(correlations[:, np.searchsorted(watched, self.used)])
        end, last = 0.0, self.rows[-1] == len(record.r) - 1
        lower_exists = record.r[-1] > (TOLERANCE + min(allowance, GREATEST_GROWTH)) * record.r_max
        if record.status == Status.INFEASIBLE and last and lower_exists:
            tight = (violations[-1] >= -(excused[-1] + TOLERANCE * scales)) & np.isfinite(scales)
            end = _end_error(data, self.bounds.v, watched[tight], np.sign(correlations[-1, tight]))
        rss_error = 0 if record.from_gram else self._rss_error(rss, changes)
        primal = np.max([primal, self._intercept_error()])
        return Certificate(primal, dual, gap, rss_error, end, allowance, growth)

    def _watched(
        self, columns: Ints, weights: Floats, y_weight: float, levels: Floats, bounds: Floats
    ) -> Ints:
        """These columns, and all whose constraint is not plainly met."""
        if self.data.near_bounds is None:
            return np.arange(len(bounds))
        return np.union1d(
            columns, self.data.near_bounds(columns, weights, y_weight, levels, bounds)
        )

    def _dantzig_errors(self) -> tuple[float, float]:
        record, data, w = self.record, self.data, self.bounds.w
        u = record.duals_at(self.rows[self.below], by_label=True)
        tight = record.features[labels := np.flatnonzero(u.any(axis=0))]
        u = u[:, labels] / self.bounds.dual_units[tight]
        u_size = np.abs(u).sum(axis=1)
        watched = self._watched(tight, u, 0.0, np.ones(len(u)), w)
        scales = np.where(w > 0, w, w.min(where=w > 0, initial=np.inf))[watched]
        products = np.abs(data.of_residuals(tight, u, 0.0, watched).correlations)
        products -= ROUNDING * data.cancellation * u_size[:, None]
        products -= np.where(np.isinf(w), 0, w)[watched]
        dual = (products / scales).max(initial=0)

        c = data.of_residuals(tight[:0], np.zeros((1, 0)), 1.0, watched).correlations[0]
        value, slope = u @ c[np.searchsorted(watched, tight)], np.abs(u) @ self.bounds.v[tight]
        objectives, gap = np.abs(self.theta) @ w[self.used], 0.0
        for end in (self.above, self.below):
            excess = (
                objectives[end] - (value - self.r[end, 0] * slope) - self.rounding[end, 0] * u_size
            )
            size = np.maximum(np.maximum(objectives[end], np.abs(value)), TINY)
            gap = np.max(excess / size, initial=gap)
        return dual, gap

    def _lasso_errors(self, correlations: Floats) -> tuple[float, float]:
        """On each segment, every active correlation is at its bound, with the right sign."""
        theta, bounds = self.theta, self.r * self.v[self.used]
        signs = np.sign(theta[self.above] + theta[self.below])
        dual = gap = 0.0
        for end in (self.above, self.below):
            misses = bounds[end] - signs * correlations[end] - self.rounding[end]
            dual = np.max(misses * np.abs(signs) / self.scales[self.used], initial=dual)
            penalties = bounds[end] * np.abs(theta[end])
            excess = (
                penalties - theta[end] * correlations[end] - self.rounding[end] * np.abs(theta[end])
            )
            size = self.record.total_squares + penalties.sum(axis=1)
            gap = np.max(excess.sum(axis=1) / np.maximum(size, TINY), initial=gap)
        return dual, gap

    def _intercept_error(self) -> float:
        record, data = self.record, self.data
        means, spreads = data.means[self.used], data.norms[self.used] / data.weight**0.5
        errors = record.y_mean - data.means[-1] - self.coefs @ (record.means[self.labels] - means)
        sizes = data.y_size / data.weight**0.5 + np.abs(self.coefs) @ (np.abs(means) + spreads)
        return (np.abs(errors) / np.maximum(sizes, TINY)).max()

    def _rss_error(self, rss: Floats, changes: Floats) -> float:
        """The squares of the residuals at a segment's ends and of their change fix it between."""
        record, rounding = self.record, self.rounding[:, 0]
        true = np.r_[rss, changes]
        stored = np.r_[record.rss[self.rows], record.squared_changes[self.rows[1:]]]
        rounding = np.r_[rounding, rounding[1:] + rounding[:-1]]
        errors = np.abs(stored - true) - rounding * (2 * np.sqrt(true) + rounding)
        return errors.max() / max(record.total_squares, TINY)


def _end_error(data: Products, v: Floats, tight: Ints, signs: Floats) -> float:
    """How far from Farkas's proof that no lower r is feasible, net of the rounding in G.

    The proof is a null vector u of G that is nonzero only on tight constraints, with their signs.
    Then u'(c - G b) is the same for every b, and it is already as large as this r allows.
    """
    from scipy.optimize import lsq_linear

    if data.rounding is None or not v[tight].any():  # a problem made from data has no such end
        return np.inf
    free, shares = v[tight] == 0, v[tight] / v[tight].max()
    rays, live = np.diag(np.where(free, 1, signs)), np.flatnonzero(np.isfinite(v))
    products = data.of_residuals(tight, rays, 0.0, live).correlations
    system, limits = np.c_[products, shares].T, (np.where(free, -np.inf, 0), np.inf)
    target = np.r_[np.zeros(len(system) - 1), 1]
    u = lsq_linear(system, target, limits, "bvls", tol=ROUNDING).x
    error = np.abs(u @ products).max() / np.abs(u).sum()
    if error <= AMPLIFICATION * ROUNDING:
        return 0
    return error - AMPLIFICATION * data.rounding.whole()
