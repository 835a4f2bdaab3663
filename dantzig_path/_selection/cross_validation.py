"""Exact cross-validation: each fold's held-out error is a piecewise-quadratic curve in r."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any, NamedTuple, Self

import numpy as np

from .._crossovers import MOST_KEPT_COLUMNS, MOST_KEPT_FOLDS
from .._data.predict import Linear
from .._params import Options
from .._result.record import Record
from .._runtime.parallel import map_tasks
from .._runtime.progress import Progress
from .._solver.driver import Tracer
from .._solver.prepared import Prepared
from .._typing import Floats
from .curve import Curve
from .refit import Model, Refit, Rows
from .search import Reached
from .splits import Split


class Task(NamedTuple):
    """One response, and how to fit it."""

    prepared: Prepared
    options: Options
    penalty_factor: Floats | None
    refit: Refit
    keep_paths: bool = False  # of the folds, for `Folds.models`


class _State(NamedTuple):
    training: Rows
    test: Rows
    tracer: Tracer


@dataclass
class Fold:
    """One split, with its held-out mean squared error as far as the path has been followed."""

    split: Split
    keep: bool
    curve: Curve | None = None  # in the r of the whole data
    finished: bool = False
    cut_short: bool = False  # for lack of accuracy, with more than rounding left to fit
    state: _State | None = None
    record: Record | None = None

    def __getstate__(self) -> dict[str, Any]:
        """The solver stays in its process; another one starts the path again."""
        return self.__dict__ | {"state": None}

    def advance(self, task: Task, until: float) -> Self:
        start = np.inf if self.curve is None else self.curve.breaks[-1]
        if self.finished or start <= until:
            return self
        training, test, tracer = state = self.state or self._start(task)
        unit = self.unit(task.options)
        record = tracer.extend(until * unit)
        rows = test.compress(record) / sqrt(test.sample.total_weight())
        part = Model(record, training, task.refit).curve(rows, max(start * unit, record.r[-1]))
        part = replace(part, breaks=part.breaks / unit)
        self.curve = part if self.curve is None else Curve.join([self.curve, part])
        self.finished, self.cut_short = tracer.finished, tracer.cut_short
        self.state = state if self.keep and not self.finished else None
        self.record = record if task.keep_paths else None
        return self

    def _start(self, task: Task) -> _State:
        training, products = task.prepared.split(self.split.train, self.split.test)
        test = Rows(task.prepared.sample.take(self.split.test), products)
        tracer = Tracer(training.problem(), task.options, task.penalty_factor)
        return _State(Rows.of(training), test, tracer)

    def unit(self, options: Options) -> float:
        """Of r. A column's norm, which the raw variant's r carries, grows as the weight's root."""
        return sqrt(self.split.train_share) if options.variant == "raw" else 1.0


def mean_and_standard_error(folds: Iterable[Floats], shares: Floats) -> tuple[Floats, Floats]:
    """NaN for a single fold. Folds of unequal weight count as fewer, by Kish's formula."""
    shares = shares / shares.sum()
    mean = deviation = np.zeros(1)
    for share, total, errors in zip(shares, shares.cumsum(), folds, strict=True):  # West's updates
        change = errors - mean
        mean = mean + change * share / total
        deviation = np.hypot(deviation, change * sqrt(share * (1 - share / total)))
    pairs = 2 * shares[1:] @ shares.cumsum()[:-1]  # 1 - sum shares^2, accurately
    return mean, deviation * np.sqrt(shares @ shares / (pairs or np.nan))


class Validation:
    """The folds' errors, each weighed by its held-out weight."""

    def __init__(self, folds: list[Curve], shares: Floats, top: float, end: float) -> None:
        self._folds, self._shares = folds, shares / shares.sum()
        end = max(end, *(fold.breaks[-1] for fold in folds))
        self.mean = Curve.mean(folds, self._shares, top, end)

    def standard_error(self, r: Floats) -> Floats:
        return mean_and_standard_error((fold(r) for fold in self._folds), self._shares)[1]

    def at(self, r: float) -> tuple[float, float]:
        """The mean error and its standard error."""
        return float(self.mean(np.array([r]))[0]), float(self.standard_error(np.array([r]))[0])


class Folds:
    """Follows the folds down from `top`, the r_max of all the data."""

    def __init__(
        self, task: Task, splits: list[Split], top: float, n_jobs: int | None, job: Progress | None
    ) -> None:
        self._task, self._top, self._n_jobs, self._job = task, top, n_jobs, job
        keep = len(splits) <= min(MOST_KEPT_FOLDS, MOST_KEPT_COLUMNS / len(task.prepared.norms))
        self._folds = [Fold(split, keep) for split in splits]
        self._shares = np.array([split.test_share for split in splits])

    @property
    def cut_short(self) -> bool:
        return any(fold.cut_short for fold in self._folds)

    def advance(self, edge: float) -> Reached[Validation]:
        """As `search` asks."""
        tasks = [(fold, self._task, edge) for fold in self._folds]
        self._folds = map_tasks(Fold.advance, tasks, self._n_jobs, self._job)
        curves = [fold.curve for fold in self._folds if fold.curve is not None]
        found = Validation(curves, self._shares, self._top, edge)
        best = found.mean.minimizer(self._task.refit.jumps)
        return found, best, found.mean(np.array([best]))[0]

    def models(self, r: float) -> list[Linear]:
        """Each fold's path at this r of the whole data, or at its end."""
        models = []
        for fold in self._folds:
            record = fold.record
            assert record is not None
            coefs = record.used_coefs(max(r * fold.unit(self._task.options), record.r[-1]))
            used = coefs != 0
            models.append(
                Linear(record.features[used], record.means[used], coefs[used], record.y_mean)
            )
        return models
