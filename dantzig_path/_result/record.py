"""What a path consists of."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import blend_rows
from .._data.labels import feature_name
from .._data.read import read_array
from .._typing import Floats, Ints, Names, Variant


class Status(StrEnum):
    """Why a path ends. Each member equals its lower-case name.

    It is complete at r = 0, or has met one of three limits, or has no solution below its end
    ("infeasible"), or none that could be verified ("inaccurate").
    """

    COMPLETE = "complete"
    R_MIN = "r_min"
    MAX_FEATURES = "max_features"
    MAX_KNOTS = "max_knots"
    INFEASIBLE = "infeasible"
    INACCURATE = "inaccurate"


class Event(NamedTuple):
    """At `r`, a coefficient becomes nonzero ("enter") or returns to zero ("leave").

    Attributes
    ----------
    r : float
    kind : {"enter", "leave"}
    feature : int
        The column's position.
    name : str
    """

    r: float
    kind: Literal["enter", "leave"]
    feature: int
    name: str


class Stats(NamedTuple):
    """What the solver did for a path. The counts include the attempts that it gave up.

    Attributes
    ----------
    pivots : int
        Exchanges of the basis. Those that take no step give no knot.
    scans : int
        Ratio tests that looked at all columns, where screening could not narrow them down.
    refinements : int
        Directions that were improved by iterative refinement.
    reinversions : int
        Times that the basis was inverted afresh.
    arithmetic : str
        The attempt that gave the path: "gram", "float64", "double-double" or
        "lenient double-double".
    given_up : tuple of (str, str)
        The arithmetic of each attempt that was given up, with the reason.
    route : str
        The form in which the solver had the data: "dense" or "sparse" columns, their "gram"
        matrix, a "factor" of that with few rows, or a "working set" of the columns.
    crossover : bool
        Whether a single r was reached from the LASSO's solution, instead of along the path.
    """

    pivots: int
    scans: int
    refinements: int
    reinversions: int
    arithmetic: str
    given_up: tuple[tuple[str, str], ...]
    route: str
    crossover: bool = False

    @property
    def reason(self) -> str | None:
        """Why the solver changed to this arithmetic, or None if the first one served."""
        return self.given_up[-1][1] if self.given_up else None


@dataclass(eq=False)  # never changed, but freezing it would cost 3% of a small path
class Record:
    """Row i, entries starts[i] to starts[i + 1], is the basis of the segment above knot i.

    It holds the coefficients at the knot, some of them zero, and the multipliers on the segment.
    A label is a position in `features`, the columns that the path ever uses.
    """

    r: Floats
    rss: Floats
    squared_changes: Floats  # of the fitted values over the segment above each knot
    starts: Ints
    coefs: Floats
    coef_labels: NDArray[Any]
    duals: Floats
    dual_labels: NDArray[Any]
    features: Ints
    means: Floats  # per label
    norms: Floats  # per label
    y_mean: float
    total_squares: float
    total_weight: float
    n_features: int
    feature_names: Names
    method: Literal["dantzig", "lasso"]
    variant: Variant
    fit_intercept: bool
    from_gram: bool
    status: Status
    penalty_factor: Floats | None
    sample_weight: Floats | None
    stats: Stats | None = None
    duplicates: tuple[
        tuple[int, ...], ...
    ] = ()  # sets of interchangeable columns, one of them used
    top: float | None = None  # r_max, if the knots above the last one are left out

    @property
    def r_max(self) -> float:
        return float(self.r[0]) if self.top is None else self.top

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickled arrays may lie at odd addresses, which the core must not read."""
        for name, value in state.items():
            aligned = np.require(value, requirements="A") if type(value) is np.ndarray else value
            setattr(self, name, aligned)

    def locate(self, r: ArrayLike) -> tuple[Ints, Floats, bool]:
        """For each r, the first knot at or below it and the share of the knot above in a blend.

        Also says whether r was a scalar.
        """
        values = np.asarray(read_array(r, "r")[0], np.float64)
        values = values[:, 0] if np.ndim(r) == 1 and values.ndim == 2 else values  # a series
        scalar, values = values.ndim == 0, np.atleast_1d(values)
        if values.ndim > 1:
            raise ValueError(f"r must be a number or a vector, but has shape {values.shape}")
        if not (least := values.min(initial=np.inf)) >= 0:
            raise ValueError(f"r must be at least 0, not {least}")
        if least < self.r[-1]:
            raise ValueError(
                f"r = {least} is below the end of the path, r = {self.r[-1]} "
                f"(status {self.status.value!r})"
            )
        rows = len(self.r) - np.searchsorted(self.r[::-1], values, "right")
        below, shares = self.r[rows], np.zeros(len(rows))
        np.divide(values - below, self.r[rows - 1] - below, out=shares, where=rows > 0)
        return rows.astype(np.int64, copy=False), shares, scalar

    def coefs_at(self, rows: Ints, shares: Floats, by_label: bool = False) -> Floats:
        """Dense coefficients, with a column per feature or per label."""
        return self._blend(self.coefs, self.coef_labels, rows, shares, by_label)

    def used_coefs(self, r: ArrayLike) -> Floats:
        """The coefficients with a column per label, and a row per r unless that is a scalar."""
        rows, shares, scalar = self.locate(r)
        coefs = self.coefs_at(rows, shares, by_label=True)
        return coefs[0] if scalar else coefs

    def duals_at(self, rows: Ints, by_label: bool = False) -> Floats:
        return self._blend(self.duals, self.dual_labels, rows, np.zeros(len(rows)), by_label)

    def _blend(
        self, values: Floats, labels: NDArray[Any], rows: Ints, shares: Floats, by_label: bool
    ) -> Floats:
        used = len(self.features)
        out = np.zeros((len(rows), used if by_label else self.n_features))
        columns = np.arange(used, dtype=np.int64) if by_label else self.features
        blend_rows(self.starts, values, labels, columns, rows, shares, out)
        return out

    def rss_at(self, rows: Ints, shares: Floats) -> Floats:
        chord = (1 - shares) * self.rss[rows] + shares * self.rss[rows - 1]
        return np.maximum(chord - shares * (1 - shares) * self.squared_changes[rows], 0)

    def row_sums(self, values: NDArray[Any]) -> Floats:
        """Sum one value per entry over each row."""
        sums = np.zeros(len(self.r))
        filled = np.flatnonzero(np.diff(self.starts))
        sums[filled] = np.add.reduceat(values, self.starts[filled], dtype=np.float64)
        return sums

    def n_nonzero(self) -> Ints:
        return self.row_sums(self.coefs != 0).astype(np.int64)

    def l1_norms(self) -> Floats:
        return self.row_sums(np.abs(self.coefs))

    def name(self, feature: int) -> str:
        return feature_name(self.feature_names, feature)

    def until(self, r: float) -> Record:
        """The part from r_max down to r."""
        rows, shares, _ = self.locate(r)
        count, stop = rows[0] + 1, self.starts[rows[0] + 1]
        if count == len(self.r) and shares[0] == 0:
            return self
        knots, rss, squared_changes = (
            self.r[:count].copy(),
            self.rss[:count].copy(),
            self.squared_changes[:count].copy(),
        )
        knots[-1], rss[-1] = min(r, self.r[0]), self.rss_at(rows, shares)[0]
        squared_changes[-1] *= (1 - shares[0]) ** 2
        coefs, last = self.coefs[:stop].copy(), slice(self.starts[rows[0]], stop)
        coefs[last] = self.coefs_at(rows, shares, by_label=True)[0, self.coef_labels[last]]
        return replace(
            self,
            r=knots,
            rss=rss,
            squared_changes=squared_changes,
            starts=self.starts[: count + 1].copy(),
            coefs=coefs,
            coef_labels=self.coef_labels[:stop].copy(),
            duals=self.duals[:stop].copy(),
            dual_labels=self.dual_labels[:stop].copy(),
            status=Status.R_MIN,
        )

    def end(self) -> Record:
        """The last knot alone."""
        if len(self.r) == 1:
            return self
        last = slice(self.starts[-2], None)
        end = object.__new__(Record)  # `replace` would cost a tenth of a small problem
        end.__dict__ = self.__dict__ | {"top": self.r_max}
        end.r, end.rss, end.squared_changes = self.r[-1:], self.rss[-1:], np.zeros(1)
        end.starts = self.starts[-2:] - self.starts[-2]
        end.coefs, end.coef_labels = self.coefs[last].copy(), self.coef_labels[last].copy()
        end.duals, end.dual_labels = self.duals[last].copy(), self.dual_labels[last].copy()
        return end
