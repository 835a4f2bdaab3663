"""Proves a path optimal from the data, with NumPy and SciPy products instead of the solver."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ._gram import read_gram, read_right_sides
from ._inputs import is_sparse
from ._labels import select_columns
from ._record import Record
from ._sample import Sample
from ._scaling import ROUNDING, Bounds, live_norms, variant_bounds
from ._types import Data, Floats, Ints

TOLERANCE = 1e-9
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
    """

    primal: float
    dual: float
    gap: float

    @property
    def ok(self) -> bool:
        """Whether all three are at most 1e-9."""
        return all(error <= TOLERANCE for error in self)

    def __str__(self) -> str:
        return (
            f"{'certified' if self.ok else 'NOT certified'}: primal violation {self.primal:.1e}, "
            f"dual violation {self.dual:.1e}, gap {self.gap:.1e}"
        )


class _Data(NamedTuple):
    # (columns, m rows of weights, a) -> m rows of Z'(a y - Z[:, columns] weights)
    correlations: Callable[[Ints, Floats, float], Floats]
    norms: Floats
    means: Floats  # of the columns, then of y
    y_size: float  # the norm before centring, which is what rounding is relative to
    weight: float
    width: int  # of the largest temporary, per knot


def certify(record: Record, X: Data, y: Data, sample_weight: Data) -> Certificate:
    if record.from_gram:
        data = _gram_data(record, X, y)
    else:
        weights = record.sample_weight if sample_weight is None else sample_weight
        sample = Sample.read(select_columns(X, record.feature_names, "X"), y, weights)
        sample.require_finite()
        if weights is None and record.total_weight != len(sample.y):
            raise ValueError(
                f"The path was fitted to rows of total weight {record.total_weight:g}, not "
                f"{len(sample.y)}. Pass the same data, and sample_weight if Dask held it."
            )
        data = (_sparse_data if is_sparse(sample.X) else _dense_data)(sample, record.fit_intercept)
    if len(data.norms) != record.n_features:
        raise ValueError(f"X has {len(data.norms)} features, but the path has {record.n_features}")

    lasso = record.method == "lasso"
    bounds = variant_bounds(data.norms, record.variant, record.penalty_factor, lasso)
    if np.isinf(bounds.v[record.features]).any():  # the path uses a column that is constant here
        return Certificate(np.inf, np.inf, np.inf)
    count, batch = len(record.r), min(max(BATCH_ENTRIES // data.width, 16), 1024)
    errors = [
        _errors(
            record, data, bounds, np.arange(start, min(start + batch + 1, count), dtype=np.int64)
        )
        for start in range(0, max(count - 1, 1), batch)
    ]
    worst = np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max(axis=0)
    return Certificate(*np.maximum(worst, 0).tolist())


def _errors(record: Record, data: _Data, bounds: Bounds, rows: Ints) -> tuple[float, float, float]:
    """The errors at these knots and on the segments between them.

    Constraints are convex and objectives linear along a segment, so its two ends decide.
    """
    coefs = record.coefs_at(rows, np.zeros(len(rows)), by_label=True)
    used, r = record.features, record.r[rows, None]
    theta = coefs * bounds.divisors[used]
    rounding = ROUNDING * (data.y_size + np.abs(theta).sum(axis=1, keepdims=True))
    correlations = data.correlations(used, theta, 1.0)
    v = np.where(np.isinf(bounds.v), 0, bounds.v)
    scales = np.where(v * record.r[0] > 0, v * record.r[0], max(data.y_size, TINY))
    scales[np.isinf(bounds.v)] = np.inf
    violations = (np.abs(correlations) - rounding - r * v) / scales
    primal = np.max([violations.max(), _intercept_error(record, data, coefs)])
    if record.method == "dantzig":
        return primal, *_dantzig_errors(record, data, bounds, rows, theta, rounding[:, 0])

    # The LASSO: on each segment, every active correlation is at its bound, with the right sign.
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
    return primal, dual, gap


def _segments(rows: Ints) -> tuple[Ints, Ints]:
    """Positions in `rows` of each segment's ends. The one above r_max has that knot for both."""
    below = np.arange(int(rows[0] > 0), len(rows))
    return np.maximum(below - 1, 0), below


def _dantzig_errors(
    record: Record, data: _Data, bounds: Bounds, rows: Ints, theta: Floats, rounding: Floats
) -> tuple[float, float]:
    used = record.features
    above, below = _segments(rows)
    u = record.duals_at(rows[below], by_label=True) / bounds.dual_units[used]
    u_size = np.abs(u).sum(axis=1)
    w = bounds.w
    scales = np.where(w > 0, w, w.min(where=w > 0, initial=np.inf))
    products = np.abs(data.correlations(used, u, 0.0)) - ROUNDING * u_size[:, None]
    dual = ((products - np.where(np.isinf(w), 0, w)) / scales).max()

    value = u @ data.correlations(used[:0], np.zeros((1, 0)), 1.0)[0, used]
    slope = np.abs(u) @ bounds.v[used]
    gap = 0.0
    for end in (above, below):
        objective = np.abs(theta[end]) @ w[used]
        excess = objective - (value - record.r[rows[end]] * slope) - rounding[end] * u_size
        gap = np.max(excess / np.maximum(np.maximum(objective, np.abs(value)), TINY), initial=gap)
    return dual, gap


def _intercept_error(record: Record, data: _Data, coefs: Floats) -> float:
    means, spreads = data.means[record.features], data.norms[record.features] / data.weight**0.5
    errors = np.abs(record.y_mean - data.means[-1] - coefs @ (record.means - means))
    sizes = data.y_size / data.weight**0.5 + np.abs(coefs) @ (np.abs(means) + spreads)
    return (errors / np.maximum(sizes, TINY)).max()


def _dense_data(sample: Sample, centre: bool) -> _Data:
    weight, shift = sample.moments(centre)
    shifts = shift, sample.moments(centre, shift).means
    means = shifts[0] + shifts[1]
    norms = np.sqrt(sample.reduce(partial(_block_squares, shifts=shifts), np.add))
    y_size = float(np.hypot(norms[-1], weight**0.5 * means[-1]))
    norms = live_norms(norms[:-1], means[:-1], weight)
    divisors = norms + (norms == 0)

    def correlations(columns: Ints, weights: Floats, y_weight: float) -> Floats:
        coefs = np.c_[-weights / divisors[columns], np.full(len(weights), y_weight)]
        task = partial(_block_products, shifts=shifts, columns=np.r_[columns + 1, -1], coefs=coefs)
        return sample.reduce(task, np.add) / divisors

    return _Data(correlations, norms, means, y_size, weight, len(norms))


def _block_squares(block: Sample, shifts: tuple[Floats, Floats]) -> Floats:
    centred = block.centred(*shifts)[:, 1:]
    return np.einsum("ij,ij->j", centred, centred)


def _block_products(
    block: Sample, shifts: tuple[Floats, Floats], columns: Ints, coefs: Floats
) -> Floats:
    centred = block.centred(*shifts)
    return (coefs @ centred[:, columns].T) @ centred[:, 1:-1]


def _sparse_data(sample: Sample, centre: bool) -> _Data:
    from ._sparse import standardize

    root_weights = sample.root_weights()
    weight = float(root_weights @ root_weights)
    Z = standardize(sample.X, root_weights, centre)
    y_mean = centre * float(Z.unit**2 @ sample.y)
    y = (sample.y - y_mean) * root_weights

    def correlations(columns: Ints, weights: Floats, y_weight: float) -> Floats:
        residuals = y_weight * y[:, None] - Z.S[:, columns] @ weights.T
        residuals -= np.outer(Z.unit, centre * (Z.unit @ residuals))
        return (Z.S.T @ residuals).T

    y_size = float(np.linalg.norm(sample.y * root_weights))
    norms = live_norms(Z.norms, Z.means, weight)
    return _Data(correlations, norms, np.r_[Z.means, y_mean], y_size, weight, max(Z.S.shape))


def _gram_data(record: Record, G: Data, c: Data) -> _Data:
    gram = read_gram(G, record.variant)
    sides, _ = read_right_sides(c, gram)
    if len(sides) != 1:
        raise ValueError("Certify each path against its own column of c")
    p = len(gram.norms)

    def correlations(columns: Ints, weights: Floats, y_weight: float) -> Floats:
        return y_weight * sides - weights @ gram.unit[columns, :p]

    return _Data(correlations, gram.norms, np.zeros(p + 1), float(np.abs(sides).max()), 1.0, p)
