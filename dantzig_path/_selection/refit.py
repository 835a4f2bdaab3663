"""The model that an estimator returns at each r: the path itself, truncated, or refitted."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from .._data.factor import CrossProducts, row_factor
from .._data.sample import Sample
from .._result.record import Record
from .._result.truncation import margins, second_stretch, truncate
from .._runtime.progress import poll
from .._solver.prepared import Prepared
from .._typing import Floats
from .curve import Curve
from .least_squares import SubsetFits

type RefitKind = Literal["truncated", "gauss"] | None
KNOTS_AT_ONCE = 256  # knots
GRAM_RESOLUTION = 1e-6  # of the total: a smaller RSS found from a Gram matrix has too few digits


class Refit(NamedTuple):
    kind: RefitKind
    threshold: float

    @property
    def jumps(self) -> bool:
        """Whether the model is discontinuous in r."""
        return self.kind is not None


class Rows(NamedTuple):
    """Some rows, with their cross-products if those are at hand."""

    sample: Sample
    products: CrossProducts | None

    @classmethod
    def of(cls, prepared: Prepared) -> Rows:
        return cls(prepared.sample, prepared.products)

    def compress(self, record: Record, centre: bool = False) -> Floats:
        """A few rows [X, y] that give every model of the path the same squared error as these."""
        shift = np.append(record.means, record.y_mean)
        if self.products is not None and not centre and resolved_by_gram(record):
            columns = np.append(record.features, record.n_features + self.products.response)
            return self.products.row_factor(columns, shift)
        return row_factor(self.sample.select(record.features), shift, centre)


def resolved_by_gram(record: Record) -> bool:
    """Whether a Gram matrix gave the path, and has enough digits for all its residuals."""
    on_gram = record.stats is not None and record.stats.arithmetic == "gram"
    return on_gram and record.rss[-1] > GRAM_RESOLUTION * record.total_squares


class Model:
    """Coefficients have a column per feature that the path uses, and a row per value of r."""

    def __init__(self, record: Record, training: Rows, refit: Refit) -> None:
        self.record, self.training, self.refit = record, training, refit

    @cached_property
    def rows(self) -> Floats:
        """The compressed training rows."""
        return self.training.compress(self.record)

    @cached_property
    def _least_squares(self) -> SubsetFits:
        return SubsetFits(self.rows)

    def coefs(self, r: Floats) -> Floats:
        coefs = self._selected(r)
        return self._least_squares(coefs != 0) if self.refit.kind == "gauss" else coefs

    def sizes(self, r: Floats) -> Floats:
        """The number of selected features at each r."""
        batches = np.array_split(r, len(r) // KNOTS_AT_ONCE + 1)
        return np.concatenate([(self._selected(batch) != 0).sum(axis=1) for batch in batches])

    @cached_property
    def spreads(self) -> Floats:
        """The centred norms of the columns and of y, leaving out what is fitted at every r."""
        record = self.record
        spreads = np.append(record.norms, record.rss[0] ** 0.5)
        if not record.fit_intercept:
            centred = np.linalg.norm(self.training.compress(record, centre=True), axis=0)
            spreads = np.minimum(spreads, centred)
        if record.penalty_factor is not None:
            spreads[:-1] *= record.penalty_factor[record.features] > 0
        return spreads

    def extents(self, r: Floats) -> tuple[Floats, Floats]:
        """At each r, the l1 norm of the coefficients times their spreads, and their number."""
        batches = np.array_split(r, len(r) // KNOTS_AT_ONCE + 1)
        norms = np.concatenate([np.abs(self.coefs(b)) @ self.spreads[:-1] for b in batches])
        return norms, self.sizes(r)

    def full(self, r: float) -> tuple[Floats, float]:
        """All p coefficients, and the intercept."""
        record, (used,) = self.record, self.coefs(np.array([r]))
        coef = np.zeros(record.n_features)
        coef[record.features] = used
        return coef, float(record.y_mean - record.means @ used)

    def squared_errors(self, rows: Floats, r: Floats) -> Floats:
        batches = np.array_split(r, len(r) // KNOTS_AT_ONCE + 1)
        return np.concatenate([_squares(_residuals(rows, self.coefs(b))) for b in batches])

    def curve(self, rows: Floats, start: float = np.inf) -> Curve:
        """The squared error on compressed rows, from `start` to the end of the path."""
        knots = self.record.r
        knots = np.append(min(start, knots[0]), knots[knots < min(start, knots[0])])
        above = float(self.squared_errors(rows, knots[:1])[0])
        none = np.zeros(0)
        parts = [Curve(knots[:1], none, none, none, above)]
        for first in range(0, len(knots) - 1, KNOTS_AT_ONCE):
            poll()
            breaks = self.breaks(knots[first : first + KNOTS_AT_ONCE + 1])
            top, bottom = self._residuals_at_ends(rows, breaks)
            parts.append(
                Curve(breaks, _squares(top), _squares(bottom), _squares(top - bottom), above)
            )
        return Curve.join(parts)

    def breaks(self, knots: Floats) -> Floats:
        """Consecutive knots, with the values of r between them where a threshold is crossed."""
        record, (kind, threshold) = self.record, self.refit
        if kind == "truncated":
            knots = self._split(knots, lambda coefs, r: margins(record, coefs, r))
            middles = middle(knots)
            stretch = second_stretch(record, record.used_coefs(middles), middles)
            return self._split(knots, lambda coefs, r: margins(record, coefs, r, stretch))
        if threshold > 0:
            return self._split(knots, lambda coefs, _: np.abs(coefs) - threshold)
        return knots

    def _split(self, breaks: Floats, margin: Callable[[Floats, Floats], Floats]) -> Floats:
        """Add the zeros of margins that are linear on each piece."""
        coefs = self.record.used_coefs(breaks)
        top, bottom = margin(coefs[:-1], breaks[:-1]), margin(coefs[1:], breaks[1:])
        crossing = np.sign(top) * np.sign(bottom) < 0
        pieces = np.nonzero(crossing)[0]
        shares = bottom[crossing] / (bottom - top)[crossing]
        zeros = breaks[pieces + 1] + shares * (breaks[pieces] - breaks[pieces + 1])
        return np.union1d(breaks, zeros.clip(breaks[-1], breaks[0]))[::-1]

    def _residuals_at_ends(self, rows: Floats, breaks: Floats) -> tuple[Floats, Floats]:
        """Their limits from inside each piece, at its top and its bottom."""
        if self.refit.kind == "gauss":
            residuals = _residuals(rows, self.coefs(middle(breaks)))
            return residuals, residuals
        coefs = self.record.used_coefs(breaks)
        if self.refit.kind is None:
            residuals = _residuals(rows, coefs)
            return residuals[:-1], residuals[1:]
        kept = self._selected(middle(breaks)) != 0
        return _residuals(rows, coefs[:-1] * kept), _residuals(rows, coefs[1:] * kept)

    def _selected(self, r: Floats) -> Floats:
        record, (kind, threshold) = self.record, self.refit
        coefs = record.used_coefs(r)
        if kind == "truncated":
            return truncate(record, coefs, r)
        if threshold > 0:
            factor = record.penalty_factor
            free = False if factor is None else factor[record.features] == 0
            coefs[(np.abs(coefs) <= threshold) & np.logical_not(free)] = 0
        return coefs


def middle(breaks: Floats) -> Floats:
    return (breaks[:-1] + breaks[1:]) / 2


def _residuals(rows: Floats, coefs: Floats) -> Floats:
    return rows[:, -1] - coefs @ rows[:, :-1].T


def _squares(residuals: Floats) -> Floats:
    return np.einsum("ij,ij->i", residuals, residuals)
