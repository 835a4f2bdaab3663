"""The matrix that CLIME inverts. For wide data it is kept as a factor, and never formed."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log, sqrt
from typing import Literal, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._core import ROW_PADDING
from .._data.errors import describe_column
from .._data.factor import CrossProducts
from .._data.gram import Gram
from .._data.sample import Sample
from .._data.scaling import live_norms
from .._params import require_choice, require_number
from .._typing import Data, Floats, Ints, Names

LEAST_RIDGE = 1e-8  # of a variance: with less, float64 cannot resolve exactly dependent columns


@dataclass(frozen=True, eq=False)
class Covariance:
    """S + diag(ridge) = diag(norms) G diag(norms), on the scale on which CLIME is solved.

    G has a unit diagonal. Off it, G is `source`, or the products of its rows if that is `factored`.
    """

    source: Floats
    factored: bool
    norms: Floats
    ridge: Floats
    scales: Floats  # the units of the variables that were divided out
    means: Floats
    n: float | None
    names: Names
    dtype: type = np.float64  # in which S was given

    @classmethod
    def of(cls, sample: Sample, n: float, centre: bool = True) -> Self:
        """With divisor n, and neither standardized nor ridged. Constant columns have norm 0."""
        rows, p = sample.shape
        with np.errstate(over="ignore", invalid="ignore"):
            weight, means = sample.moments(centre)
            means = means + sample.moments(centre, means).means
            if factored := rows < p:
                Z = sample.reduce_checking(lambda block: block.centred(means)[:, 1:], _stack)
                source = np.zeros((p, rows + -rows % ROW_PADDING))
                source[:, :rows], squares = Z.T, np.einsum("ij,ij->j", Z, Z)
            else:
                source = CrossProducts.of(sample, means).gram[1:, 1:].copy()
                squares = source.diagonal().copy()
        sample.require_sizes(norms := live_norms(np.sqrt(squares), means, weight))
        reciprocals = np.divide(1, norms, out=np.zeros(p), where=norms > 0)
        source *= reciprocals[:, None] if factored else np.outer(reciprocals, reciprocals)
        deviations = norms / sqrt(weight)
        return cls(source, factored, deviations, np.zeros(p), np.ones(p), means, n, sample.names)

    @classmethod
    def given(cls, S: Data, n: float | None) -> Self:
        gram = Gram(S, "normalized")
        p, dtype = len(gram.norms), gram.dtype.type
        unit = np.ascontiguousarray(gram.unit[:, :p])
        return cls(
            unit, False, gram.norms, np.zeros(p), np.ones(p), np.zeros(p), n, gram.names, dtype
        )

    def require_variation(self) -> Self:
        if not self.norms.all():
            column = describe_column(int(self.norms.argmin()), self.names)
            raise ValueError(f"{column} of X is constant, so it has no precision. Leave it out.")
        return self

    def prepared(self, ridge: float | Literal["auto"], standardize: bool) -> Self:
        """A column that is constant, as it may be in a fold, becomes an independent variable."""
        require_choice("standardize", standardize, (True, False))
        deviations, p = self.norms + (self.norms == 0), len(self.norms)
        scales = deviations if standardize else np.ones(p)
        variances = (deviations / scales) ** 2
        if isinstance(ridge, str):
            require_choice("ridge", ridge, ("auto",))
            n = self._known_n('ridge="auto"')
            added = variances * max(min(1, p / n) ** 2 / sqrt(n), LEAST_RIDGE)
        else:
            require_number("ridge", ridge)
            added = np.full(p, float(ridge))
        shares, source = np.sqrt(variances / (variances + added)), self.source
        if added.any():
            source = source * (shares[:, None] if self.factored else np.outer(shares, shares))
        return replace(
            self, source=source, norms=np.sqrt(variances + added), ridge=added, scales=scales
        )

    def _known_n(self, what: str) -> float:
        if self.n is None:
            raise ValueError(f"With a covariance matrix, {what} needs n_samples")
        return self.n

    def universal_r(self, what: str = 'r="auto"') -> float:
        """sqrt(log p / n)."""
        return sqrt(log(len(self.norms)) / self._known_n(what))

    def blocks(self, sets: Ints) -> Floats:
        """The principal blocks of S + diag(ridge) on sets of one size, which are the rows."""
        if self.factored:
            G = self.source[sets] @ self.source[sets].swapaxes(1, 2)
        else:
            G = self.source[sets[:, :, None], sets[:, None, :]]
        np.einsum("ijj->ij", G)[:] = 1
        return G * self.norms[sets][:, :, None] * self.norms[sets][:, None, :]

    def rough_products(self, V: sp.csr_array) -> tuple[NDArray[np.float32], Floats]:
        """V G in float32, wrong where V is not zero, and a bound on each row's error elsewhere."""
        source, V = self._single, V.astype(np.float32)
        terms = np.diff(V.indptr) + 8 + self.factored * source.shape[1]
        margins = terms * np.finfo(np.float32).eps * abs(V).sum(axis=1)
        return (V @ source) @ source.T if self.factored else V @ source, margins

    @cached_property
    def _single(self) -> NDArray[np.float32]:
        return self.source.astype(np.float32)

    def products(self, columns: Ints, weights: Floats) -> Floats:
        """weights G[columns], exactly."""
        rows = self.source[columns]
        diagonal = (
            np.einsum("ij,ij->i", rows, rows) if self.factored else self.source[columns, columns]
        )
        products = (weights @ rows) @ self.source.T if self.factored else weights @ rows
        products[:, columns] += weights * (1 - diagonal)
        return products

    def entries(self, first: Ints, second: Ints) -> Floats:
        """(S + diag(ridge))[first, second]."""
        if self.factored:
            parts = zip(
                *(np.array_split(a, len(a) // 4096 + 1) for a in (first, second)), strict=True
            )
            G = np.concatenate(
                [np.einsum("ij,ij->i", self.source[a], self.source[b]) for a, b in parts]
            )
        else:
            G = self.source[first, second]
        return np.where(first == second, 1, G) * self.norms[first] * self.norms[second]


def _stack(upper: Floats, lower: Floats) -> Floats:
    return np.vstack((upper, lower))
