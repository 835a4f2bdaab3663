"""Exact cross-validation: each fold's held-out error is a piecewise-quadratic curve in r."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from math import sqrt
from threading import Lock
from typing import Any, NamedTuple, Self

import numpy as np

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
from .search import CONTENDER, Reached, Valley, edges, lasso_refit
from .splits import Split

MOST_KEPT = 200_000  # folds times columns: beyond that, no fold keeps its solver between stages
MOST_KEPT_FOLDS = 10
# The LASSO's last quarter of features takes three quarters of its time. On data with this many rows
# one fold goes there first, and the others only if it finds something.
SHALLOW, FEWEST_SHALLOW = 0.75, 300


class Task(NamedTuple):
    """One response, and how to fit it."""

    prepared: Prepared
    options: Options
    penalty_factor: Floats | None
    refit: Refit
    keep_paths: bool = False  # of the folds, for `Search.models`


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
    lock: AbstractContextManager[Any] = field(default_factory=Lock)

    def __getstate__(self) -> dict[str, Any]:
        """The solver stays in its process; another one starts the path again."""
        return self.__dict__ | {"state": None, "lock": nullcontext()}

    def lasso_curve(self, task: Task, until: float, size: int) -> Curve:
        state = self._start(task)
        state = state._replace(tracer=state.tracer.lasso(task.options))
        return self._errors(state, lasso_refit(task.refit), np.inf, until, size)[0]

    def advance(self, task: Task, until: float) -> Self:
        with self.lock:
            start = np.inf if self.curve is None else self.curve.breaks[-1]
            if not self.finished and start > until:
                state = self._start(task)
                part, record = self._errors(state, task.refit, start, until)
                self.record = record if task.keep_paths else None
                self.curve = part if self.curve is None else Curve.join([self.curve, part])
                self.finished, self.cut_short = state.tracer.finished, state.tracer.cut_short
                self.state = None if self.finished else self.state
        return self

    def _start(self, task: Task) -> _State:
        if (state := self.state) is None:
            training, products = task.prepared.split(self.split.train, self.split.test)
            test = Rows(task.prepared.sample.take(self.split.test), products)
            tracer = Tracer(training.problem(), task.options, task.penalty_factor)
            state = _State(Rows.of(training), test, tracer)
        self.state = state if self.keep else None
        return state

    def _errors(
        self, state: _State, refit: Refit, start: float, until: float, size: int = sys.maxsize
    ) -> tuple[Curve, Record]:
        unit = self.unit(state.tracer.options)
        record = state.tracer.extend(until * unit, size)
        rows = state.test.compress(record) / sqrt(state.test.sample.total_weight())
        curve = Model(record, state.training, refit).curve(rows, max(start * unit, record.r[-1]))
        return replace(curve, breaks=curve.breaks / unit), record

    def unit(self, options: Options) -> float:
        """Of r. A column's norm, which the raw variant's r carries, grows as the weight's root."""
        return sqrt(self.split.train_share) if options.variant == "raw" else 1.0


@dataclass
class WholePath:
    """The path of all the data, which a worker thread can take towards the likely choice."""

    tracer: Tracer | None

    def __getstate__(self) -> dict[str, None]:
        return {"tracer": None}

    def advance(self, _: Task, until: float) -> None:
        if self.tracer is not None:
            self.tracer.extend(until)


def _advance(path: Fold | WholePath, task: Task, until: float) -> Any:
    return path.advance(task, until)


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


class Search:
    """Follows the folds down from `top`, at most to `floor`."""

    validation: Validation

    def __init__(
        self,
        task: Task,
        splits: list[Split],
        whole: Tracer,
        top: float,
        floor: float,
        n_jobs: int | None,
        job: Progress | None,
    ) -> None:
        self._task, self._top, self._floor = task, top, floor
        self._n_jobs, self._job = n_jobs, job
        self._whole, self._likely = WholePath(whole), np.inf
        keep = len(splits) <= min(MOST_KEPT_FOLDS, MOST_KEPT / len(task.prepared.norms))
        self._folds = [Fold(split, keep) for split in splits]
        self._shares = np.array([split.test_share for split in splits])

    @property
    def cut_short(self) -> bool:
        return any(fold.cut_short for fold in self._folds)

    def run(self, n: float, stop_early: bool) -> Validation:
        """n is the number of observations."""
        stages = [self._floor]
        for edge in (
            edges(self._valley(n), self._top, self._floor, self._reached) if stop_early else stages
        ):
            self._advance(edge)
        return self.validation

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

    def _reached(self) -> Reached:
        mean = self.validation.mean
        best = mean.minimizer(self._task.refit.jumps)
        return Reached(mean.breaks[-1], best, self.validation.at(best)[0])

    def _valley(self, n: float) -> Valley:
        rows = len(self._task.prepared.sample.Y)
        sizes = [int(SHALLOW * len(fold.split.training_rows(rows))) for fold in self._folds]
        if rows < FEWEST_SHALLOW:
            sizes = [sys.maxsize] * len(sizes)
        curves = self._lasso_curves(self._folds, [sys.maxsize, *sizes[1:]])
        valley, end = self._lasso_valley(curves, n), max(curve.breaks[-1] for curve in curves)
        first = curves[0]
        least = first(np.array([first.minimizer(jumps=False)]))[0]
        margin = CONTENDER * valley.spread
        if (
            end > first.breaks[-1]
            and min(valley.last_contender, first.last_below(least + margin)) <= end
        ):
            curves[1:] = self._lasso_curves(self._folds[1:], [sys.maxsize] * len(sizes[1:]))
            return self._lasso_valley(curves, n)
        return valley

    def _lasso_curves(self, folds: list[Fold], sizes: list[int]) -> list[Curve]:
        tasks = [
            (fold, self._task, self._floor, size) for fold, size in zip(folds, sizes, strict=True)
        ]
        return map_tasks(Fold.lasso_curve, tasks, self._n_jobs, self._job)

    def _lasso_valley(self, curves: list[Curve], n: float) -> Valley:
        lasso = Validation(curves, self._shares, self._top, self._floor)
        self._likely = lasso.mean.minimizer(self._task.refit.jumps)
        least, spread = lasso.at(self._likely)
        spread = max(spread, least * sqrt(2 / n))  # a few folds can agree by chance
        return Valley(least, spread, lasso.mean.last_below(least + CONTENDER * spread))

    def _advance(self, edge: float) -> None:
        tasks: list[tuple[Fold | WholePath, Task, float]]
        tasks = [(fold, self._task, edge) for fold in self._folds]
        if self._n_jobs not in (None, 1) and edge > 0:
            # To even out the workers' loads, one fold goes in two parts, and a short task is last.
            halfway = max(1.2 * edge, sqrt(edge * min(self._likely, 4 * edge)))
            tasks = [(self._folds[-1], self._task, halfway)] * self._folds[-1].keep + tasks
            tasks.append((self._whole, self._task, self._likely))
        done = map_tasks(_advance, tasks, self._n_jobs, self._job)
        self._folds = [fold for fold in done if fold is not None][-len(self._folds) :]
        curves = [fold.curve for fold in self._folds if fold.curve is not None]
        self.validation = Validation(curves, self._shares, self._top, edge)
