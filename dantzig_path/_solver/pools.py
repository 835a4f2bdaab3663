"""Where a working set gets its columns: from a dense X, or from an operator for X or for G."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from .. import _core
from .._data.gram import Gram, GramLike, unit_gram
from .._data.operators import CentredOperator
from .._data.sample import Sample
from .._data.scaling import in_range, refuse_size
from .._result.record import Record
from .._typing import Floats, Ints, Variant
from .gram import PreparedGram
from .prepared import Dense, prepare
from .problem import Problem
from .working_set import Pool


class Centred(Protocol):
    """X with its rows weighted and its columns centred."""

    norms: Floats
    means: Floats

    def columns(self, index: Ints) -> Floats:
        """As rows."""

    def products(self, vectors: Floats) -> Floats:
        """Of each row with all columns."""


class DataPool(Pool):
    """y is the sample's one response, centred and weighted like X."""

    def __init__(
        self, X: Centred, sample: Sample, centre: bool, y: Floats, y_mean: float, marginal: Floats
    ) -> None:
        self._X, self._sample, self._centre, self._y, self._y_mean = X, sample, centre, y, y_mean
        self.norms, self.marginal, self.size = X.norms, marginal, float(np.linalg.norm(y))
        self._divisors = X.norms + (X.norms == 0)
        self._parts: list[Floats] = []  # the set's columns as rows, in a part for each round
        self._block, self._c = np.empty((0, 0)), np.empty(0)

    def problem(self, columns: Ints) -> Problem:
        self._parts.append(new := self._X.columns(columns[len(self._block) :]))
        self._block = _bordered(self._block, np.hstack([new @ part.T for part in self._parts]))
        self._c = np.append(self._c, new @ self._y)
        if len(columns) > len(self._y):
            return self._on_columns()
        divisors = (norms := np.sqrt(self._block.diagonal())) + (norms == 0)
        design = _core.GramDesign(unit_gram(self._block, divisors))
        response = _core.Response(design, self._c / divisors, squares := self.size**2)
        known = norms, np.zeros(len(norms)), 0, squares, len(self._y), None
        return Problem("gram", design, response, *known, factored=self._on_columns)

    def _on_columns(self) -> Problem:
        sample = Sample(np.vstack(self._parts).T, self._y[:, None], None)
        return prepare(sample, False, "dense").problem()

    def correlations(self, places: Ints, weights: Floats, y_weights: Floats) -> Floats:
        coefs = np.zeros((len(weights), len(self._block)))
        coefs[:, places] = weights
        residuals, ends = np.outer(y_weights, self._y), np.cumsum([len(p) for p in self._parts])
        for part, end in zip(self._parts, ends, strict=True):
            residuals -= coefs[:, end - len(part) : end] @ part
        return self._X.products(residuals) / self._divisors

    def described(self, record: Record) -> Record:
        return replace(
            record,
            means=self._X.means[record.features],
            y_mean=float(self._y_mean),
            total_weight=self._sample.total_weight(),
            feature_names=self._sample.names,
            fit_intercept=self._centre,
            sample_weight=self._sample.weights,
        )


class _DenseColumns:
    def __init__(self, X: Dense) -> None:
        self._X, self.norms, self.means = X, X.norms, X.means

    def columns(self, index: Ints) -> Floats:
        rows = self._X.unit_columns(index)
        return np.multiply(rows, self.norms[index, None], out=rows)

    def products(self, vectors: Floats) -> Floats:
        return self._X.correlations(vectors) * self.norms


def dense_pool(prepared: Dense) -> DataPool:
    problem, X, y = prepared.problem(), _DenseColumns(prepared), prepared.centred_y()
    marginal = np.asarray(problem.response.marginal)
    return DataPool(X, prepared.sample, prepared.centre, y, problem.y_mean, marginal)


def operator_pools(sample: Sample, centre: bool, variant: Variant) -> list[DataPool]:
    """One for each response."""
    X = CentredOperator(sample.X, root_weights := sample.root_weights(), centre, variant)
    Y, y_means, squares = _core.centre_responses(sample.Y, root_weights, centre)
    if not (valid := in_range(X.norms)).all():
        raise refuse_size("X", int(valid.argmin()))
    if not (in_range(squares**0.5) & in_range(np.abs(sample.Y).max(axis=0))).all():
        raise refuse_size("y")
    marginals = X.products(Y) / (X.norms + (X.norms == 0))
    return [DataPool(X, sample, centre, *own) for own in zip(Y, y_means, marginals, strict=True)]


class Unformed(GramLike, Protocol):
    def block(self, rows: Ints, columns: Ints) -> Floats:
        """G's own entries. The rows are the last of the columns."""


class GramPool(Pool):
    """c is over the norms. Only the set's own block of G is kept."""

    def __init__(self, gram: Unformed, c: Floats, variant: Variant) -> None:
        self._gram, self._variant = gram, variant
        self.norms, self.marginal, self.size = gram.norms, c, float(np.abs(c).max())
        self._block = np.empty((0, 0))

    def problem(self, columns: Ints) -> Problem:
        new = self._gram.block(columns[len(self._block) :], columns)
        self._block, self._columns = _bordered(self._block, new), columns
        gram = Gram(self._block, self._variant)
        c = (self.marginal * self.norms)[columns] / (gram.norms + (gram.norms == 0))
        return PreparedGram(gram, "gram").problem(c)

    def correlations(self, places: Ints, weights: Floats, y_weights: Floats) -> Floats:
        columns = self._columns[places]
        fits = self._gram.combine(columns, weights * self.norms[columns])
        return np.outer(y_weights, self.marginal) - fits

    def described(self, record: Record) -> Record:
        return record


def _bordered(block: Floats, rows: Floats) -> Floats:
    """A symmetric matrix with these further rows, and the columns that mirror them."""
    return np.vstack((np.hstack((block, rows[:, : len(block)].T)), rows))
