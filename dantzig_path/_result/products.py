"""The products with the data that the certificate needs, from NumPy and SciPy alone."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._data.gram import read_gram, read_right_sides
from .._data.rounding import Rounding
from .._data.sample import Sample
from .._data.scaling import live_norms
from .._typing import Data, Floats, Ints, Variant


class Residuals(NamedTuple):
    """What is known of m residuals. The squares are NaN for a Gram matrix."""

    correlations: Floats  # with each unit column, in m rows
    squares: Floats
    changes: Floats  # the m - 1 squared distances between neighbours


class Products(NamedTuple):
    # (columns, m rows of weights, a) -> the residuals a y - Z[:, columns] weights
    of_residuals: Callable[[Ints, Floats, float], Residuals]
    norms: Floats
    means: Floats  # of the columns, then of y
    y_size: float  # the norm before centring, which is what rounding is relative to
    weight: float
    width: int  # of the largest temporary, per knot
    rounding: Rounding | None = None  # of a given G


def sample_products(sample: Sample, centre: bool) -> Products:
    return (_sparse_products if sample.layout == "sparse" else _dense_products)(sample, centre)


def _measured(correlations: Floats, residuals: Floats) -> Residuals:
    changes = np.diff(residuals, axis=0)
    return Residuals(correlations, *(np.einsum("ij,ij->i", a, a) for a in (residuals, changes)))


def _dense_products(sample: Sample, centre: bool) -> Products:
    weight, shift = sample.moments(centre)
    shifts = shift, sample.moments(centre, shift).means
    means = shifts[0] + shifts[1]
    norms = np.sqrt(sample.reduce(partial(_block_squares, shifts=shifts), np.add))
    y_size = float(np.hypot(norms[-1], weight**0.5 * means[-1]))
    norms = live_norms(norms[:-1], means[:-1], weight)
    divisors = norms + (norms == 0)

    def of_residuals(columns: Ints, weights: Floats, y_weight: float) -> Residuals:
        coefs = np.c_[-weights / divisors[columns], np.full(len(weights), y_weight)]
        task = partial(_block_products, shifts=shifts, columns=np.r_[columns + 1, -1], coefs=coefs)
        sums = sample.reduce(task, _add)
        return sums._replace(correlations=sums.correlations / divisors)

    return Products(of_residuals, norms, means, y_size, weight, len(norms))


def _add(first: Residuals, second: Residuals) -> Residuals:
    return Residuals(*map(np.add, first, second))


def _block_squares(block: Sample, shifts: tuple[Floats, Floats]) -> Floats:
    centred = block.centred(*shifts)[:, 1:]
    return np.einsum("ij,ij->j", centred, centred)


def _block_products(
    block: Sample, shifts: tuple[Floats, Floats], columns: Ints, coefs: Floats
) -> Residuals:
    centred = block.centred(*shifts)
    residuals = coefs @ centred[:, columns].T
    return _measured(residuals @ centred[:, 1:-1], residuals)


def _sparse_products(sample: Sample, centre: bool) -> Products:
    from .._data.sparse import standardize

    root_weights = sample.root_weights()
    weight = float(root_weights @ root_weights)
    Z = standardize(sample.X, root_weights, centre)
    y_mean = centre * float(Z.unit**2 @ sample.Y[:, 0])
    y = (sample.Y[:, 0] - y_mean) * root_weights

    def of_residuals(columns: Ints, weights: Floats, y_weight: float) -> Residuals:
        residuals = y_weight * y[:, None] - Z.S[:, columns] @ weights.T
        residuals -= np.outer(Z.unit, centre * (Z.unit @ residuals))
        return _measured((Z.S.T @ residuals).T, residuals.T)

    y_size = float(np.linalg.norm(sample.Y[:, 0] * root_weights))
    norms = live_norms(Z.norms, Z.means, weight)
    return Products(of_residuals, norms, np.r_[Z.means, y_mean], y_size, weight, max(Z.S.shape))


def gram_products(G: Data, c: Data, variant: Variant) -> Products:
    gram = read_gram(G, variant)
    sides, _ = read_right_sides(c, gram)
    if len(sides) != 1:
        raise ValueError("Certify each path against its own column of c")
    p, size = len(gram.norms), float(np.abs(sides).max())

    def of_residuals(columns: Ints, weights: Floats, y_weight: float) -> Residuals:
        unknown = np.full(len(weights), np.nan)
        return Residuals(y_weight * sides - weights @ gram.unit[columns, :p], unknown, unknown[1:])

    return Products(of_residuals, gram.norms, np.zeros(p + 1), size, 1.0, p, gram.rounding)
