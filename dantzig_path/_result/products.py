"""The products with the data that the certificate needs, from NumPy and SciPy alone."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._crossovers import MOST_KEPT_ENTRIES, SCREENED_COLUMNS
from .._data.gram import GramLike, read_right_sides
from .._data.operators import CentredOperator
from .._data.rounding import Rounding
from .._data.sample import Sample
from .._data.scaling import live_norms
from .._typing import Data, Floats, Ints, Variant

SCREEN_BLOCK = 512  # columns


class Residuals(NamedTuple):
    """What is known of m residuals. The squares are NaN for a Gram matrix."""

    correlations: Floats  # with the unit columns that were asked for, in m rows
    squares: Floats
    changes: Floats  # the m - 1 squared distances between neighbours


class Products(NamedTuple):
    # (columns, m rows of weights, a, watched) -> the residuals a y - Z[:, columns] weights.
    # The watched columns increase, and include the others.
    of_residuals: Callable[[Ints, Floats, float, Ints], Residuals]
    norms: Floats
    means: Floats  # of the columns, then of y
    y_size: float  # the norm before centring, which is what rounding is relative to
    y_norm: float  # after centring
    weight: float
    width: int  # of the largest temporary, per knot
    rounding: Rounding | None = None  # of a given G
    # (columns, weights, a, m levels, p bounds) -> all columns whose correlation with one of the
    # residuals may pass its bound times that level. None if it does not pay to find out.
    near_bounds: Callable[[Ints, Floats, float, Floats, Floats], Ints] | None = None
    cancellation: float = 1.0  # what centring after a product, not before, multiplies rounding by


def sample_products(sample: Sample, centre: bool, variant: Variant) -> Products:
    if sample.layout == "operator":
        return _operator_products(sample, centre, variant)
    return (_sparse_products if sample.layout == "sparse" else _dense_products)(sample, centre)


def _measured(correlations: Floats, residuals: Floats) -> Residuals:
    changes = np.diff(residuals, axis=0)
    return Residuals(correlations, *(np.einsum("ij,ij->i", a, a) for a in (residuals, changes)))


def _dense_products(sample: Sample, centre: bool) -> Products:
    weight, shift = sample.moments(centre)
    shifts = shift, sample.moments(centre, shift).means
    means = shifts[0] + shifts[1]
    norms = np.sqrt(sample.reduce(partial(_block_squares, shifts=shifts), np.add))
    y_sizes = float(np.hypot(norms[-1], weight**0.5 * means[-1])), float(norms[-1])
    norms = live_norms(norms[:-1], means[:-1], weight)
    divisors, (n, p) = norms + (norms == 0), sample.shape

    def reduce(
        function: Callable[..., Any], merge: Callable[..., Any], columns: Ints, **more: Any
    ) -> Any:
        own = tuple(shift[np.append(columns, p)] for shift in shifts)
        part = sample if len(columns) == p else sample.select(columns)
        return part.reduce(partial(function, shifts=own, **more), merge)

    def of_residuals(columns: Ints, weights: Floats, y_weight: float, watched: Ints) -> Residuals:
        coefs = np.c_[-weights / divisors[columns], np.full(len(weights), y_weight)]
        places = np.append(np.searchsorted(watched, columns) + 1, -1)
        sums = reduce(_block_products, _add, watched, places=places, coefs=coefs)
        return sums._replace(correlations=sums.correlations / divisors[watched])

    def standardized(columns: Ints) -> Floats:
        """With y as one more column."""
        rows = reduce(_block_rows, lambda *parts: np.vstack(parts), columns)
        return rows / np.append(divisors[columns], 1)

    if sample.layout == "dask" or p < max(2 * n, SCREENED_COLUMNS):
        return Products(of_residuals, norms, means, *y_sizes, weight, p)
    screen = _Screen(standardized, n, p)
    return Products(of_residuals, norms, means, *y_sizes, weight, 4 * n, None, screen.near_bounds)


class _Screen:
    """Products in float32, which are twice as fast, with a margin for all their rounding."""

    def __init__(self, standardized: Callable[[Ints], Floats], n: int, p: int) -> None:
        self._standardized, self._margin = standardized, (n + 8) * float(np.finfo(np.float32).eps)
        self._blocks = np.array_split(np.arange(p), -(-p // SCREEN_BLOCK))
        self._single = cache(self._convert) if n * p <= MOST_KEPT_ENTRIES else self._convert

    def _convert(self, block: int) -> NDArray[np.float32]:
        return self._standardized(self._blocks[block])[:, :-1].astype(np.float32)

    def near_bounds(
        self, columns: Ints, weights: Floats, y_weight: float, levels: Floats, bounds: Floats
    ) -> Ints:
        order = np.argsort(columns)
        residuals = np.c_[-weights[:, order], np.full(len(weights), y_weight)]
        residuals = residuals @ self._standardized(columns[order]).T
        if not ((levels > 0).all() and np.isfinite(residuals).all()):
            return np.arange(len(bounds))
        residuals /= levels[:, None]
        size = np.linalg.norm(residuals, axis=1).max() or 1
        unit = (residuals / size).astype(np.float32)
        largest = [
            np.maximum((products := unit @ self._single(block)).max(axis=0), -products.min(axis=0))
            for block in range(len(self._blocks))
        ]
        return np.flatnonzero(~((np.concatenate(largest) + self._margin) * size < bounds))


def _block_rows(block: Sample, shifts: tuple[Floats, Floats]) -> Floats:
    return block.centred(*shifts)[:, 1:]


def _add(first: Residuals, second: Residuals) -> Residuals:
    return Residuals(*map(np.add, first, second, strict=True))


def _block_squares(block: Sample, shifts: tuple[Floats, Floats]) -> Floats:
    centred = block.centred(*shifts)[:, 1:]
    return np.einsum("ij,ij->j", centred, centred)


def _block_products(
    block: Sample, shifts: tuple[Floats, Floats], places: Ints, coefs: Floats
) -> Residuals:
    centred = block.centred(*shifts)
    residuals = coefs @ centred[:, places].T
    return _measured(residuals @ centred[:, 1:-1], residuals)


def _sparse_products(sample: Sample, centre: bool) -> Products:
    from .._data.sparse import standardize

    root_weights = sample.root_weights()
    weight = float(root_weights @ root_weights)
    Z = standardize(sample.X, root_weights, centre)
    y_mean = centre * float(Z.unit**2 @ sample.Y[:, 0])
    y = (sample.Y[:, 0] - y_mean) * root_weights

    def of_residuals(columns: Ints, weights: Floats, y_weight: float, watched: Ints) -> Residuals:
        residuals = y_weight * y[:, None] - Z.S[:, columns] @ weights.T
        residuals -= np.outer(Z.unit, centre * (Z.unit @ residuals))
        return _measured((Z.S.T @ residuals).T[:, watched], residuals.T)

    y_sizes = float(np.linalg.norm(sample.Y[:, 0] * root_weights)), float(np.linalg.norm(y))
    norms = live_norms(Z.norms, Z.means, weight)
    return Products(of_residuals, norms, np.r_[Z.means, y_mean], *y_sizes, weight, max(Z.S.shape))


def _operator_products(sample: Sample, centre: bool, variant: Variant) -> Products:
    X = CentredOperator(sample.X, root_weights := sample.root_weights(), centre, variant)
    y_mean = centre * float(root_weights**2 @ sample.Y[:, 0]) / X.weight
    y, divisors = X.centred(sample.Y[:, 0]), X.norms + (X.norms == 0)

    def of_residuals(columns: Ints, weights: Floats, y_weight: float, watched: Ints) -> Residuals:
        fits = sample.X.combine(columns, weights / divisors[columns])
        residuals = y_weight * y - X.centred(fits)
        return _measured((X.products(residuals) / divisors)[:, watched], residuals)

    y_sizes = float(np.linalg.norm(sample.Y[:, 0] * root_weights)), float(np.linalg.norm(y))
    means = np.append(X.means, y_mean)
    offset = (X.weight**0.5 * np.abs(X.means) / divisors).max(where=X.norms > 0, initial=0)
    products = Products(of_residuals, X.norms, means, *y_sizes, X.weight, max(sample.shape))
    return products._replace(cancellation=1 + offset)


def gram_products(gram: GramLike, c: Data) -> Products:
    sides, _ = read_right_sides(c, gram)
    if len(sides) != 1:
        raise ValueError("Certify each path against its own column of c")
    p, size = len(gram.norms), float(np.abs(sides).max())

    def of_residuals(columns: Ints, weights: Floats, y_weight: float, watched: Ints) -> Residuals:
        unknown = np.full(len(weights), np.nan)
        correlations = y_weight * sides - gram.combine(columns, weights)
        return Residuals(correlations[:, watched], unknown, unknown[1:])

    return Products(of_residuals, gram.norms, np.zeros(p + 1), size, size, 1.0, p, gram.rounding)
