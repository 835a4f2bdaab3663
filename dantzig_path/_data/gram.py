"""Checks and scales a Gram matrix."""

from typing import NamedTuple

import numpy as np

from .._core import ROW_PADDING
from .._typing import Data, Floats, Names, Variant
from .errors import describe_column, require_finite
from .frames import column_names, is_pandas
from .labels import select_features
from .read import is_sparse, read_array, read_matrix
from .rounding import Rounding
from .scaling import in_range, refuse_size

ASYMMETRY = 1e-6  # relative to the diagonal: a few roundings of float32
STRIP = 256  # rows handled at a time, to stay in cache


class Gram(NamedTuple):
    unit: Floats  # G scaled to a unit diagonal, its rows padded with zeros
    norms: Floats  # the roots of the diagonal; see read_gram for zeros
    names: Names
    rounding: Rounding


def unit_gram(G: Floats, divisors: Floats) -> Floats:
    p = len(G)
    unit = np.zeros((p, p + -p % ROW_PADDING))
    reciprocals = 1 / divisors
    np.multiply(G, reciprocals, out=unit[:, :p], casting="same_kind")
    unit *= reciprocals[:, None]
    return unit


def read_gram(G: Data, variant: Variant) -> Gram:
    """A zero on the diagonal is a constant column, except to the raw variant, which divides by
    nothing and so keeps that row's constraint."""
    if is_pandas(G) and G.ndim == 2 and set(G.index) == set(G.columns):
        G = select_features(G, column_names(G), "G")
    G, names = read_matrix(G, "G")
    p = G.shape[1]
    if G.shape[0] != p:
        raise ValueError(f"G must be square, but has shape {G.shape}")
    G = G.toarray() if is_sparse(G) else np.asarray(G)
    require_finite(G, "G", names)
    diagonal = G.diagonal().astype(np.float64)
    if diagonal.min() < 0:
        column = describe_column(int(diagonal.argmin()), names)
        raise ValueError(f"G is no Gram matrix: its diagonal is negative in {column}")
    norms = np.sqrt(diagonal)
    if not (valid := in_range(norms)).all():
        raise refuse_size("the data behind G", int(valid.argmin()), names)
    zero = norms == 0
    if (stray := G[zero].any(axis=1)).any():
        column = describe_column(int(np.flatnonzero(zero)[stray.argmax()]), names)
        raise ValueError(f"G is no Gram matrix: {column} is zero on the diagonal but not off it")
    divisors = np.where(zero, norms.max() or 1, norms)
    unit = unit_gram(G, divisors)
    _symmetrize(unit[:, :p], G)
    return Gram(unit, divisors if variant == "raw" else norms, names, Rounding(unit, G.dtype))


def _symmetrize(unit: Floats, G: Floats) -> None:
    for start in range(0, len(unit), STRIP):
        upper, lower = unit[start : start + STRIP, start:], unit[start:, start : start + STRIP].T
        gap = upper - lower
        if max(gap.max(), -gap.min()) > ASYMMETRY:
            i, j = start + np.array(np.unravel_index(np.abs(gap).argmax(), gap.shape))
            raise ValueError(
                f"G must be symmetric, but G[{i}, {j}] = {G[i, j]} and G[{j}, {i}] = {G[j, i]}"
            )
        upper[:] = lower[:] = (upper + lower) / 2


def read_right_sides(c: Data, gram: Gram) -> tuple[Floats, bool]:
    """The right-hand sides over the norms, one in each row, and whether c was a single vector."""
    array, _ = read_array(select_features(c, gram.names, "c"), "c")
    array = array.toarray() if is_sparse(array) else np.asarray(array)
    p, single = len(gram.norms), len(getattr(c, "shape", array.shape)) == 1
    if array.ndim not in (1, 2) or len(array) != p:
        raise ValueError(f"c must have shape ({p},) or ({p}, m) to match G, not {array.shape}")
    require_finite(array, "c")
    sides, zero = array.reshape(p, -1).T, gram.norms == 0
    if (stray := sides[:, zero].any(axis=0)).any():
        column = describe_column(int(np.flatnonzero(zero)[stray.argmax()]), gram.names)
        raise ValueError(
            f"The problem is infeasible at every r: {column} of G is zero, but c is not"
        )
    sides = np.ascontiguousarray(sides / (gram.norms + zero), np.float64)
    if not in_range(np.abs(sides).max(axis=1)).all():
        raise refuse_size("c / sqrt(diag G)")
    return sides, single
