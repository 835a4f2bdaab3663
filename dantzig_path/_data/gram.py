"""Checks and scales a Gram matrix."""

from functools import cached_property, partial
from typing import Protocol

import numpy as np

from .._core import ROW_PADDING
from .._crossovers import FACTORED_COLUMNS
from .._typing import Data, Floats, Ints, Names, Variant
from .errors import describe_column, require_finite
from .frames import column_names, is_pandas
from .labels import select_features
from .operators import Operator
from .read import is_sparse, read_array, read_matrix
from .rounding import FLOAT64_ROUNDING, Rounding
from .scaling import EPSILON, in_range, refuse_size

ASYMMETRY = 1e-6  # relative to the diagonal: a few roundings of float32
LARGEST_BLOCK = 1024  # columns
FACTOR_ROUNDING = 32 * EPSILON  # a few roundings in each entry, and the worst of p sums
MAGNIFICATION = 1000  # of the rounding: that keeps it far below the certificate's 1e-9
STRIP_ROWS = 256  # rows handled at a time, to stay in cache


def unit_gram(G: Data, divisors: Floats) -> Floats:
    """G over the divisors on both sides, its rows padded with zeros."""
    p, reciprocals = len(divisors), 1 / divisors
    shape = p, p + -p % ROW_PADDING
    if is_sparse(G):
        G = G.tocsr()
        unit = type(G)((G.data, G.indices, G.indptr), shape).toarray()
        unit[:, :p] *= reciprocals
    else:
        unit = np.zeros(shape)
        np.multiply(G, reciprocals, out=unit[:, :p], casting="same_kind")
    unit *= reciprocals[:, None]
    return unit


class GramLike(Protocol):
    """A G with the norms that scale it to a unit diagonal, formed or not."""

    @property
    def norms(self) -> Floats: ...
    @property
    def names(self) -> Names: ...
    @property
    def rounding(self) -> Rounding: ...

    def combine(self, columns: Ints, weights: Floats) -> Floats:
        """A row for each row of weights: that combination of these columns of the unit G."""


class Gram:
    """A G that the user gave. Its entries off the diagonal are checked when they are first used.

    A zero on the diagonal is a constant column, except to the raw variant, which divides by
    nothing and so keeps that row's constraint.
    """

    def __init__(self, G: Data, variant: Variant, what: str = "G") -> None:
        if is_pandas(G) and G.ndim == 2 and set(G.index) == set(G.columns):
            G = select_features(G, column_names(G), what)
        (G, self.names), self._what = read_matrix(G, what), what
        if G.shape[0] != G.shape[1]:
            raise ValueError(f"{what} must be square, but has shape {G.shape}")
        self._G = G = G if is_sparse(G) else np.asarray(G)
        self.dtype = G.dtype
        diagonal = G.diagonal().astype(np.float64)
        if not np.isfinite(diagonal).all():
            require_finite(G, what, self.names)
        if diagonal.min() < 0:
            column = describe_column(int(diagonal.argmin()), self.names)
            raise ValueError(f"{what} is no Gram matrix: its diagonal is negative in {column}")
        norms = np.sqrt(diagonal)
        if not (valid := in_range(norms)).all():
            raise refuse_size(f"the data behind {what}", int(valid.argmin()), self.names)
        zero = np.flatnonzero(norms == 0)
        if len(zero) and (stray := abs(G[zero]).sum(axis=1) > 0).any():
            column = describe_column(int(zero[stray.argmax()]), self.names)
            raise ValueError(
                f"{what} is no Gram matrix: {column} is zero on the diagonal but not off it"
            )
        self._divisors = np.where(norms == 0, norms.max() or 1, norms)
        self.norms = self._divisors if variant == "raw" else norms

    @cached_property
    def unit(self) -> Floats:
        """G scaled to a unit diagonal, its rows padded with zeros."""
        if not is_sparse(self._G):
            require_finite(self._G, self._what, self.names)
        unit = unit_gram(self._G, self._divisors)
        _symmetrize(unit[:, : len(unit)], self._G, self._what)
        return unit

    @cached_property
    def rounding(self) -> Rounding:
        return Rounding(self.unit, self.dtype)

    def combine(self, columns: Ints, weights: Floats) -> Floats:
        return weights @ self.unit[columns, : len(self.norms)]

    def factor(self) -> Floats | None:
        """Few rows Z with Z'Z = the unit G to float64's rounding, if it has so low a rank.

        They come from a principal block. Random sums of G's columns show if they explain the rest.
        Where columns i and j are the pivots times a_i and a_j, the rounding in G reaches their
        entry times sqrt((1 + |a_i|^2) (1 + |a_j|^2)), and p of those add up with random signs.
        """
        from scipy.linalg import blas, lapack

        G, d, p = self._G, self._divisors, len(self._divisors)
        if p < FACTORED_COLUMNS or is_sparse(G) or G.dtype != np.float64:
            return None
        some = np.linspace(0, p - 1, min(p // 4, LARGEST_BLOCK)).round().astype(int)
        with np.errstate(all="ignore"):
            R, order, rank, _ = lapack.dpstrf(G[np.ix_(some, some)] / d[some] / d[some, None])
            if not 0 < rank < len(some):
                return None
            pivots = some[order[:rank] - 1]
            rows = G[pivots] / d[pivots, None] / d
            Z = blas.dtrsm(1.0, R[:rank, :rank], rows.T, side=1, overwrite_b=True).T
            rng = np.random.default_rng(0)
            mixes = blas.dtrsm(1.0, R[:rank, :rank], rng.standard_normal((8, rank)), side=1)
            growth = 1 + ((mixes @ Z) ** 2).mean()  # estimates the mean of 1 + |a_j|^2
            for probe in rng.standard_normal((2, p)):
                error = np.abs(G @ (probe / d) / d - (image := Z @ probe) @ Z).max()
                if not error <= FACTOR_ROUNDING * (growth * p**0.5 + np.linalg.norm(image)):
                    return None
        return Z if growth <= MAGNIFICATION else None


class GramOperator:
    """A G that is known by its products. For the raw variant, any one norm serves all columns."""

    names: Names = None

    def __init__(self, G: Operator, variant: Variant) -> None:
        self._G, (height, p) = G, G.shape
        if height != p:
            raise ValueError(f"G must be square, but has shape {G.shape}")
        itself = partial(G.combine, np.arange(p))
        G.require_adjoint(itself, "The operator G is not symmetric")
        if G.given_norms is not None:
            diagonal = G.given_norms**2
        elif variant == "raw":
            probe = np.random.default_rng(0).standard_normal((1, p))
            diagonal = np.full(p, np.vdot(probe, itself(probe)) / p)
        else:
            diagonal = np.array([G.column(j)[j] for j in range(p)])
        self._noise = G.noise(itself, np.abs(diagonal))
        if (diagonal := diagonal * ~self._noise).min() < 0:
            raise ValueError("The operator G is no Gram matrix: v'G v is negative for some v")
        norms = np.sqrt(diagonal)
        self._divisors = np.where(norms == 0, norms.max() or 1, norms)
        self.norms = self._divisors if variant == "raw" else norms
        self.rounding = FLOAT64_ROUNDING

    def combine(self, columns: Ints, weights: Floats) -> Floats:
        return self._G.combine(columns, weights / self._divisors[columns]) / self._divisors

    def block(self, rows: Ints, columns: Ints) -> Floats:
        """G's own entries. The rows must be the last of the columns."""
        block = np.array([self._G.column(j)[columns] for j in rows])
        block *= np.outer(~self._noise[rows], ~self._noise[columns])
        self._G.require_norms(rows, np.sqrt(block[:, -len(rows) :].diagonal().clip(0)))
        return block


def read_gram(G: Data, variant: Variant) -> Gram | GramOperator:
    return GramOperator(G, variant) if isinstance(G, Operator) else Gram(G, variant)


def _symmetrize(unit: Floats, G: Data, what: str) -> None:
    for start in range(0, len(unit), STRIP_ROWS):
        upper, lower = (
            unit[start : start + STRIP_ROWS, start:],
            unit[start:, start : start + STRIP_ROWS].T,
        )
        gap = upper - lower
        if max(gap.max(), -gap.min()) > ASYMMETRY:
            i, j = start + np.array(np.unravel_index(np.abs(gap).argmax(), gap.shape))
            raise ValueError(
                f"{what} must be symmetric, but {what}[{i}, {j}] = {G[i, j]} and "
                f"{what}[{j}, {i}] = {G[j, i]}"
            )
        upper[:] = lower[:] = (upper + lower) / 2


def read_right_sides(c: Data, gram: GramLike) -> tuple[Floats, bool]:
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
