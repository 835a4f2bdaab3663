"""Proves a path optimal from the data, with NumPy and SciPy products instead of the solver."""

from typing import NamedTuple

import numpy as np

from .._data.labels import select_columns
from .._data.sample import Sample
from .._data.scaling import ROUNDING, Bounds, variant_bounds
from .._typing import Data, Floats, Ints
from .products import Products, gram_products, sample_products
from .record import Record, Status

TOLERANCE = 1e-9
GREATEST_ALLOWANCE = 1e-3
AMPLIFICATION = 30  # of the rounding in a given G, by solving with a part of it
TINY = float(np.finfo(np.float64).tiny)
BATCH_ENTRIES = 2**23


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
        The largest violation of a constraint that was put down to rounding, relative to r_max.
    """

    primal: float
    dual: float
    gap: float
    rss: float
    end: float
    allowance: float

    @property
    def ok(self) -> bool:
        """Whether every error is at most 1e-9, and the allowance at most 1e-3."""
        errors = self[:-1]
        return all(error <= TOLERANCE for error in errors) and self.allowance <= GREATEST_ALLOWANCE

    def __str__(self) -> str:
        return (
            f"{'certified' if self.ok else 'NOT certified'}: primal violation {self.primal:.1e}, "
            f"dual violation {self.dual:.1e}, gap {self.gap:.1e}, error in RSS {self.rss:.1e}, "
            + f"error in the end {self.end:.1e}, " * (self.end > 0)
            + f"allowance for rounding {self.allowance:.1e}"
        )


def certify(record: Record, X: Data, y: Data, sample_weight: Data) -> Certificate:
    if record.from_gram:
        data = gram_products(X, y, record.variant)
    else:
        weights = record.sample_weight if sample_weight is None else sample_weight
        sample = Sample.read(select_columns(X, record.feature_names, "X"), y, weights)
        sample.require_finite()
        if weights is None and record.total_weight != len(sample.Y):
            raise ValueError(
                f"The path was fitted to rows of total weight {record.total_weight:g}, not "
                f"{len(sample.Y)}. Pass the same data, and sample_weight if Dask held it."
            )
        data = sample_products(sample, record.fit_intercept)
    if len(data.norms) != record.n_features:
        raise ValueError(f"X has {len(data.norms)} features, but the path has {record.n_features}")

    lasso = record.method == "lasso"
    bounds = variant_bounds(data.norms, record.variant, record.penalty_factor, lasso)
    if np.isinf(bounds.v[record.features]).any():  # the path uses a column that is constant here
        return Certificate(*[np.inf] * len(Certificate._fields))
    count, batch = len(record.r), min(max(BATCH_ENTRIES // data.width, 16), 1024)
    errors = [
        _errors(
            record, data, bounds, np.arange(start, min(start + batch + 1, count), dtype=np.int64)
        )
        for start in range(0, max(count - 1, 1), batch)
    ]
    worst = np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max(axis=0)
    return Certificate(*np.maximum(worst, 0).tolist())


def _errors(record: Record, data: Products, bounds: Bounds, rows: Ints) -> Certificate:
    """The errors at these knots and on the segments between them.

    Constraints are convex and objectives linear along a segment, so its two ends decide.
    """
    coefs = record.coefs_at(rows, np.zeros(len(rows)), by_label=True)
    used, r = record.features, record.r[rows, None]
    theta = coefs * bounds.divisors[used]
    sizes = data.y_size + np.abs(theta).sum(axis=1, keepdims=True)
    rounding = ROUNDING * sizes
    correlations, rss, changes = data.of_residuals(used, theta, 1.0)
    v = np.where(np.isinf(bounds.v), 0, bounds.v)
    scales = np.where(v * record.r[0] > 0, v * record.r[0], max(data.y_size, TINY))
    scales[np.isinf(bounds.v)] = np.inf
    violations = np.abs(correlations) - r * v

    excused = rounding
    if data.rounding is not None and ((violations - rounding) / scales).max() > TOLERANCE:
        # Once r itself is within the rounding of G, a c in its range can seem to be outside.
        blur = data.rounding.whole() * sizes
        within = r * v.min(where=v > 0, initial=np.inf) <= blur
        excused = np.maximum(rounding, within * violations.max(axis=1, keepdims=True).clip(0, blur))
    primal = np.max(
        [((violations - excused) / scales).max(), _intercept_error(record, data, coefs)]
    )
    allowance = excused.max() / (scales.min() if len(record.r) > 1 else max(data.y_size, TINY))

    if record.method == "dantzig":
        dual, gap = _dantzig_errors(record, data, bounds, rows, theta, rounding[:, 0])
    else:
        dual, gap = _lasso_errors(record, v, scales, rows, theta, correlations, rounding)
    end = 0.0
    lower_exists = record.r[-1] > (TOLERANCE + allowance) * record.r[0]
    if record.status == Status.INFEASIBLE and rows[-1] == len(record.r) - 1 and lower_exists:
        tight = violations[-1] >= -(excused[-1] + TOLERANCE * scales)
        tight = np.flatnonzero(tight & np.isfinite(scales))
        end = _end_error(data, bounds.v, tight, np.sign(correlations[-1, tight]))
    rss_error = 0 if record.from_gram else _rss_error(record, rows, rss, changes, rounding[:, 0])
    return Certificate(primal, dual, gap, rss_error, end, allowance)


def _segments(rows: Ints) -> tuple[Ints, Ints]:
    """Positions in `rows` of each segment's ends. The one above r_max has that knot for both."""
    below = np.arange(int(rows[0] > 0), len(rows))
    return np.maximum(below - 1, 0), below


def _dantzig_errors(
    record: Record, data: Products, bounds: Bounds, rows: Ints, theta: Floats, rounding: Floats
) -> tuple[float, float]:
    used = record.features
    above, below = _segments(rows)
    u = record.duals_at(rows[below], by_label=True) / bounds.dual_units[used]
    u_size = np.abs(u).sum(axis=1)
    w = bounds.w
    scales = np.where(w > 0, w, w.min(where=w > 0, initial=np.inf))
    products = np.abs(data.of_residuals(used, u, 0.0).correlations) - ROUNDING * u_size[:, None]
    dual = ((products - np.where(np.isinf(w), 0, w)) / scales).max()

    value = u @ data.of_residuals(used[:0], np.zeros((1, 0)), 1.0).correlations[0, used]
    slope = np.abs(u) @ bounds.v[used]
    gap = 0.0
    for end in (above, below):
        objective = np.abs(theta[end]) @ w[used]
        excess = objective - (value - record.r[rows[end]] * slope) - rounding[end] * u_size
        gap = np.max(excess / np.maximum(np.maximum(objective, np.abs(value)), TINY), initial=gap)
    return dual, gap


def _lasso_errors(
    record: Record,
    v: Floats,
    scales: Floats,
    rows: Ints,
    theta: Floats,
    correlations: Floats,
    rounding: Floats,
) -> tuple[float, float]:
    """On each segment, every active correlation is at its bound, with the right sign."""
    used, r = record.features, record.r[rows, None]
    above, below = _segments(rows)
    signs = np.sign(theta[above] + theta[below])
    dual = gap = 0.0
    for end in (above, below):
        misses = r[end] * v[used] - signs * correlations[end][:, used] - rounding[end]
        dual = np.max(misses * np.abs(signs) / scales[used], initial=dual)
        excess = r[end] * v[used] * np.abs(theta[end]) - theta[end] * correlations[end][:, used]
        excess = (excess - rounding[end] * np.abs(theta[end])).sum(axis=1)
        size = record.total_squares + (r[end] * v[used] * np.abs(theta[end])).sum(axis=1)
        gap = np.max(excess / np.maximum(size, TINY), initial=gap)
    return dual, gap


def _intercept_error(record: Record, data: Products, coefs: Floats) -> float:
    means, spreads = data.means[record.features], data.norms[record.features] / data.weight**0.5
    errors = np.abs(record.y_mean - data.means[-1] - coefs @ (record.means - means))
    sizes = data.y_size / data.weight**0.5 + np.abs(coefs) @ (np.abs(means) + spreads)
    return (errors / np.maximum(sizes, TINY)).max()


def _rss_error(record: Record, rows: Ints, rss: Floats, changes: Floats, rounding: Floats) -> float:
    """The squared norms of the residuals at a segment's ends and of their change fix it between."""
    true, stored = np.r_[rss, changes], np.r_[record.rss[rows], record.squared_changes[rows[1:]]]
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
    products = data.of_residuals(tight, np.diag(np.where(free, 1, signs)), 0.0).correlations
    products = products[:, np.isfinite(v)]
    system, limits = np.c_[products, shares].T, (np.where(free, -np.inf, 0), np.inf)
    target = np.r_[np.zeros(len(system) - 1), 1]
    u = lsq_linear(system, target, limits, "bvls", tol=ROUNDING).x
    error = np.abs(u @ products).max() / np.abs(u).sum()
    if error <= AMPLIFICATION * ROUNDING:
        return 0
    return error - AMPLIFICATION * data.rounding.whole()
