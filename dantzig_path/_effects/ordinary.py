"""Ordinary least squares, with the larger of the classical and the HC3 variance."""

from functools import partial

import numpy as np

from .._data.factor import row_factor
from .._data.sample import Sample
from .._data.scaling import ROUNDING, live_norms
from .._selection.criteria import EXACT_FIT
from .._typing import Floats, Ints
from .estimates import Estimates, row_variances


def least_squares(sample: Sample, features: Ints) -> Estimates:
    """A few passes over blocks of rows, so X may be sparse or on a cluster."""
    n, p = sample.shape
    with np.errstate(over="ignore", invalid="ignore"):
        shift = sample.moments(centre=True).means
        shifts = shift, sample.moments(True, shift).means
        sample.require_finite()
        R = row_factor(sample, means := shifts[0] + shifts[1], centre=True)
        sample.require_sizes(norms := np.linalg.norm(R, axis=0))
    norms = live_norms(norms, means, n)
    divisors = np.where(norms > 0, norms, np.inf)[:p]
    y = R[:, p] * (norms[p] > 0)

    U, singular, V = np.linalg.svd(R[:, :p] / divisors)
    # A column's rounding is relative to its size before centring.
    rounding = ROUNDING * np.linalg.norm(np.hypot(1, n**0.5 * means[:p] / divisors))
    rank = int(np.count_nonzero(singular > rounding))
    aliased = np.linalg.norm(V[rank:], axis=0) > rounding / singular[:rank].min(initial=1)
    root, along = V[:rank].T / singular[:rank], y @ U  # the inverse of Z'Z is root root'
    coefs, freedom = root @ along[:rank], n - rank - 1
    noise = max(along[rank:] @ along[rank:], EXACT_FIT * norms[p] ** 2) / freedom

    own = root[features]
    known = shifts, root / divisors[:, None], coefs / divisors, own, noise, n
    robust = sample.reduce(partial(_sandwich, *known), np.add)
    variances = np.maximum(noise * np.einsum("ij,ij->i", own, own), robust)
    unknown = np.where(aliased[features], np.nan, 0)
    return Estimates(coefs[features] + unknown, variances + unknown, norms[features], freedom)


def _sandwich(
    shifts: tuple[Floats, Floats],
    root: Floats,
    coefs: Floats,
    own: Floats,
    noise: float,
    n: int,
    block: Sample,
) -> Floats:
    centred = block.centred(*shifts)
    X, y = centred[:, 1:-1], centred[:, -1]
    basis = X @ root
    rest = 1 - 1 / n - np.einsum("ij,ij->i", basis, basis)
    return row_variances(y - X @ coefs, rest, noise) @ (basis @ own.T) ** 2
