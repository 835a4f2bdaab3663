"""The matrix that CLIME inverts. For large wide data it is kept as a factor, and never formed."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log, sqrt
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse as sp
from scipy.linalg.lapack import dpotrf

from .._core import ROW_PADDING, InverseColumns
from .._crossovers import FORMED_VARIABLES
from .._data.errors import describe_column
from .._data.factor import CrossProducts
from .._data.gram import Gram, unit_gram
from .._data.rounding import FLOAT64_ROUNDING, Rounding
from .._data.sample import Sample
from .._data.scaling import live_norms
from .._params import require_choice, require_number_or_auto
from .._runtime.progress import poll
from .._typing import Data, Floats, Ints, Names

LEAST_RIDGE = 1e-8  # of a variance: with less, float64 cannot resolve exactly dependent columns
BARELY_INDEFINITE = 1e-5  # an eigenvalue of a unit G above minus this may be the rounding of a zero


@dataclass(frozen=True, eq=False)
class Covariance:
    """S + diag(ridge) = diag(norms) G diag(norms), on the scale on which CLIME is solved.

    G has a unit diagonal. It is `source`, whose rows are padded, or if that is `factored`, the
    products of those rows off the diagonal.
    """

    source: Floats
    factored: bool
    norms: Floats
    ridge: Floats
    scales: Floats  # the units of the variables that were divided out
    means: Floats
    n: float | None
    names: Names
    given_as: np.dtype[Any] | None = None  # the type of S, if it was given

    @classmethod
    def of(cls, sample: Sample, n: float, centre: bool = True) -> Self:
        """With divisor n, and neither standardized nor ridged. Constant columns have norm 0."""
        rows, p = sample.shape
        with np.errstate(over="ignore", invalid="ignore"):
            weight, means = sample.moments(centre)
            means = means + sample.moments(centre, means).means
            if factored := rows < p:
                Z = sample.reduce_checking(lambda block: block.centred(means)[:, 1:], _stack)
                squares = np.einsum("ij,ij->j", Z, Z)
            else:
                gram = CrossProducts.of(sample, means).gram[1:, 1:]
                squares = gram.diagonal()
        sample.require_sizes(norms := live_norms(np.sqrt(squares), means, weight))
        divisors = np.where(norms > 0, norms, np.inf)
        if factored:
            source = np.zeros((p, rows + -rows % ROW_PADDING))
            np.divide(Z.T, divisors[:, None], out=source[:, :rows])
        else:
            source = unit_gram(gram, divisors)
        deviations = norms / sqrt(weight)
        return cls(source, factored, deviations, np.zeros(p), np.ones(p), means, n, sample.names)

    @classmethod
    def given(cls, S: Data, n: float | None) -> Self:
        gram = Gram(S, "normalized", "X")
        zeros, ones = np.zeros(p := len(gram.norms)), np.ones(p)
        return cls(gram.unit, False, gram.norms, zeros, ones, zeros, n, gram.names, gram.dtype)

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
        require_number_or_auto("ridge", ridge)
        if isinstance(ridge, str):
            n = self._known_n('ridge="auto"')
            added = variances * max(min(1, p / n) ** 2 / sqrt(n), LEAST_RIDGE)
        else:
            added = np.full(p, float(ridge))
        source = self.source * (shares := np.sqrt(variances / (variances + added)))[:, None]
        factored = self.factored and p > FORMED_VARIABLES
        if not self.factored:
            source[:, :p] *= shares
        elif not factored:
            source = np.pad(source, ((0, -p % ROW_PADDING), (0, 0)))
            source = (source @ source.T)[:p]
        if not factored:
            np.fill_diagonal(source, 1)
        norms = np.sqrt(variances + added)
        return replace(
            self, source=source, factored=factored, norms=norms, ridge=added, scales=scales
        )

    def require_definite(self) -> Self:
        """Correlations that were estimated one pair at a time need not fit together."""
        G = self.source[:, : (p := len(self.norms))]
        if dpotrf(G + BARELY_INDEFINITE * np.eye(p), overwrite_a=True)[1]:
            S = G * np.outer(self.norms, self.norms) - np.diag(self.ridge)
            least = np.linalg.eigvalsh(S)[0]
            raise ValueError(
                f"The matrix is not positive semidefinite: its least eigenvalue is {least:.3g}, so "
                f"no Gaussian model has it. Pass a ridge well above {-least:.3g}, such as "
                f"ridge={-2 * least:.2g}, or first replace it by the nearest valid matrix."
            )
        return self

    def _known_n(self, what: str) -> float:
        if self.n is None:
            raise ValueError(f"With a covariance matrix, {what} needs n_samples")
        return self.n

    def universal_r(self, what: str = 'r="auto"') -> float:
        """sqrt(log p / n)."""
        return sqrt(log(len(self.norms)) / self._known_n(what))

    @cached_property
    def rounding(self) -> Rounding:
        if self.factored:
            return FLOAT64_ROUNDING
        return Rounding(self.source[:, : len(self.norms)], np.dtype(self.given_as or float))

    def suspected_rounding(self) -> Rounding | None:
        """None if no rounding can have hidden that S is singular, because a ridge outweighs it."""
        ridged = (self.ridge >= LEAST_RIDGE / 2 * self.norms**2).all()
        return None if ridged and self.given_as is None else self.rounding

    def solver(self) -> InverseColumns:
        # Arrays that came from another process may lie at odd addresses.
        source, norms = (np.require(a, requirements="A") for a in (self.source, self.norms))
        return InverseColumns(source, self.factored, norms, self.suspected_rounding(), poll)

    def block(self, rows: Ints, columns: Ints) -> Floats:
        """Of S + diag(ridge), from the factor."""
        G = np.where(rows[:, None] == columns, 1, self.source[rows] @ self.source[columns].T)
        return G * self.norms[rows, None] * self.norms[columns]

    def products(self, V: sp.csr_array) -> Floats:
        """V G. It may be wrong where V is not zero, and have further columns."""
        return (V @ self.source) @ self.source.T if self.factored else V @ self.source

    def combine(self, columns: Ints, weights: Floats) -> Floats:
        """weights G[columns]."""
        rows = self.source[columns]
        if not self.factored:
            return weights @ rows[:, : len(self.norms)]
        products = (weights @ rows) @ self.source.T
        products[:, columns] += weights * (1 - np.einsum("ij,ij->i", rows, rows))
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
