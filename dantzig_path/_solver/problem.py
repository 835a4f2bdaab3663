"""From a sample to the standardized problem that the core solves."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import hypot

import numpy as np

from .. import _core
from .._data.factor import row_factor
from .._data.gram import unit_gram
from .._data.read import is_dask, is_sparse
from .._data.rounding import Rounding
from .._data.sample import Sample
from .._data.scaling import EPSILON, LARGEST_NORM, SMALLEST_NORM, in_range, live_norms, refuse_size
from .._runtime.progress import beat
from .._typing import Floats, Ints, Names

MEASURE_ENTRIES = 2**23  # standardized between two chances for Ctrl-C


@dataclass(frozen=True)
class Problem:
    design: _core.Design
    norms: Floats  # of the centred columns; zero for constant ones
    means: Floats
    y_mean: float
    total_squares: float  # of the centred y; NaN if unknown
    weight: float  # the sum of the sample weights; NaN if unknown
    names: Names
    # The same problem in a form that copes with worse conditioning, if there is one.
    sturdier: Callable[[], "Problem"] | None = None
    rounding: Rounding | None = None  # of a G that the user gave

    @property
    def from_gram(self) -> bool:
        return self.rounding is not None

    @property
    def y_size(self) -> float:
        """The norm of y before centring, which its rounding is relative to."""
        if self.from_gram:
            return self.design.response_size
        return hypot(self.total_squares**0.5, self.weight**0.5 * self.y_mean)


def build_problem(sample: Sample, centre: bool, short: bool) -> Problem:
    """`short` says that few knots are expected, so that a Gram matrix is less likely to pay."""
    n, p = sample.X.shape
    tall = n > p and (p <= 500 or n >= 4 * p)
    if short and n < 10 * p and n * p <= MEASURE_ENTRIES:
        tall = False
    with np.errstate(over="ignore", invalid="ignore"):
        if is_sparse(sample.X):
            problem = _sparse(sample, centre)
        elif is_dask(sample.X) or tall:
            problem = _tall(sample, centre)
        else:
            problem = _dense(sample, centre)
    _check_sizes(problem, sample)
    return problem


def _check_sizes(problem: Problem, sample: Sample) -> None:
    """Refuse NaN, inf and sizes past the limits, all of which show in the norms."""
    norms, y_norm = problem.norms, problem.total_squares**0.5
    if SMALLEST_NORM <= norms.min() <= norms.max() <= LARGEST_NORM >= y_norm >= SMALLEST_NORM:
        return
    valid = in_range(np.append(norms, y_norm))
    if not valid.all():
        sample.require_finite()
    elif len(zero := np.flatnonzero(norms == 0)) or y_norm == 0:
        # The squares of tiny values underflow to zero, so look at the values themselves.
        if is_sparse(sample.X):
            sizes = np.append(abs(sample.X[:, zero]).sum(axis=0), abs(sample.y).max())
        else:
            sizes = sample.reduce(partial(_block_sizes, columns=zero), np.maximum)
        valid[np.append(zero, -1)] = in_range(sizes.clip(max=1))
    if not valid[:-1].all():
        raise refuse_size("X", int(valid.argmin()), sample.names)
    if not valid[-1]:
        raise refuse_size("y")


def _is_constant(squares: float, mean: float, weight: float) -> bool:
    return bool(squares**0.5 < EPSILON * weight**0.5 * abs(mean))


def _response(sample: Sample, root_weights: Floats, centre: bool) -> tuple[Floats, float, float]:
    """The centred and weighted y, its mean and the total weight."""
    y, mean = sample.y, 0.0
    weights = root_weights if sample.weights is None else sample.weights
    weight = float(weights.sum())
    for _ in range(2 * centre):  # the second pass removes the rounding of the first mean
        shift = float(weights.dot(y)) / weight
        y, mean = y - shift, mean + shift
    y = y * root_weights
    return y * 0 if _is_constant(y.dot(y), mean, weight) else y, mean, weight


def _dense(sample: Sample, centre: bool) -> Problem:
    n, p = sample.X.shape
    root_weights = sample.root_weights()
    y, y_mean, weight = _response(sample, root_weights, centre)
    design = _core.DenseDesign(np.require(sample.X, np.float64, "A"), y, root_weights, centre)
    width = max(32, MEASURE_ENTRIES // n)
    for start in range(0, p, width):
        beat()
        design.measure(start, min(start + width, p))
    norms = live_norms(design.norms, design.means, weight)
    return Problem(design, norms, design.means, y_mean, y.dot(y), weight, sample.names)


def _sparse(sample: Sample, centre: bool) -> Problem:
    from .._data.sparse import standardize, with_offset_row

    root_weights = sample.root_weights()
    y, y_mean, weight = _response(sample, root_weights, centre)
    Z = standardize(sample.X, root_weights, centre)
    design = _core.SparseDesign(*with_offset_row(Z), Z.unit, y)
    norms = live_norms(Z.norms, Z.means, weight)
    return Problem(design, norms, Z.means, y_mean, y.dot(y), weight, sample.names)


def _tall(sample: Sample, centre: bool) -> Problem:
    """Reduce the rows to the Gram matrix of [1, X, y], shifted by their means."""
    weight, shift = sample.moments(centre)
    products = sample.reduce(partial(_block_gram, shift=shift), np.add)
    errors = products[0, 1:] * (centre / weight)
    gram = products[1:, 1:] - np.outer(errors * weight, errors) if centre else products[1:, 1:]
    means = shift + errors
    squares = np.maximum(gram.diagonal(), 0)
    varies = not _is_constant(squares[-1], means[-1], weight)
    norms = live_norms(np.sqrt(squares[:-1]), means[:-1], weight)
    total_squares = float(squares[-1] * varies)
    divisors = np.where(norms > 0, norms, 1)
    c = gram[-1, :-1] / divisors * varies
    design = _core.GramDesign(unit_gram(gram[:-1, :-1], divisors), c, total_squares)
    problem = Problem(design, norms, means[:-1], means[-1], total_squares, weight, sample.names)
    return replace(problem, sturdier=partial(_triangular, sample, shift, centre, problem))


def _triangular(sample: Sample, shift: Floats, centre: bool, problem: Problem) -> Problem:
    """Reduce the rows to their R factor, which does not square the condition number."""
    R = row_factor(sample, shift, centre)
    y = R[:, -1] * (problem.total_squares > 0)
    reduced = _dense(Sample(R[:, :-1], y, None, None), centre=False)
    norms = live_norms(reduced.norms, problem.means, problem.weight)
    return replace(problem, design=reduced.design, norms=norms)


def _block_sizes(block: Sample, columns: Ints) -> Floats:
    return np.abs(np.column_stack((block.X[:, columns], block.y))).max(axis=0)


def _block_gram(block: Sample, shift: Floats) -> Floats:
    centred = block.centred(shift)
    return centred.T @ centred
