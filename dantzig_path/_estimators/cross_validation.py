"""Exact cross-validation: each fold's held-out error is a piecewise-quadratic curve in r."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from math import sqrt
from threading import Lock
from typing import Any, NamedTuple, Self

import numpy as np

from .._data.sample import Sample
from .._params import Options
from .._runtime.parallel import map_tasks
from .._runtime.progress import Progress
from .._solver.driver import Tracer
from .._solver.functions import start_tracer
from .._typing import Floats
from .curve import Curve
from .folds import Split, subsample
from .refit import Finish, Model

# The search over r passes every r at which the LASSO's error is within CONTENDER standard errors
# of its least by the factor PAST_LASSO, and its own minimum by PAST_MINIMUM.
CONTENDER, PAST_LASSO, PAST_MINIMUM = 0.3, 1.3, 1.5
MOST_KEPT = 10  # folds: of more, none keeps its data and its solver between stages


def is_deep(sample: Sample) -> bool:
    """Whether whole paths cost enough for the search to be worth cutting short."""
    n, p = sample.X.shape
    return min(n, p) > 80 and (p > 500 or 2 * p > n)


class Task(NamedTuple):
    """What all folds share."""

    sample: Sample
    options: Options
    penalty_factor: Floats | None
    finish: Finish


@dataclass
class Fold:
    """One split, with its held-out mean squared error as far as the path has been followed."""

    split: Split
    keep: bool
    curve: Curve | None = None  # in the r of the whole data
    finished: bool = False
    cut_short: bool = False  # for lack of accuracy, with more than rounding left to fit
    state: tuple[Sample, Tracer] | None = None
    lock: AbstractContextManager[Any] = field(default_factory=Lock)

    def __getstate__(self) -> dict[str, Any]:
        """The solver stays in its process; another one starts the path again."""
        return self.__dict__ | {"state": None, "lock": nullcontext()}

    def scout(self, task: Task, until: float) -> Curve:
        """The error of the LASSO, which has its valleys where ours has, for a tenth of the work."""
        training, tracer = self._start(task)
        lasso = Tracer(tracer.problem, replace(task.options, lasso=True), task.penalty_factor)
        plain_refit = task.finish == Finish("gauss", 0)  # dear, and least at a larger r
        finish = Finish(None, 0) if plain_refit else task.finish
        return self._errors(task._replace(finish=finish), training, lasso, np.inf, until)

    def advance(self, task: Task, until: float) -> Self:
        with self.lock:
            start = np.inf if self.curve is None else self.curve.breaks[-1]
            if not self.finished and start > until:
                training, tracer = self._start(task)
                part = self._errors(task, training, tracer, start, until)
                self.curve = part if self.curve is None else Curve.join([self.curve, part])
                self.finished, self.cut_short = tracer.finished, tracer.cut_short
                self.state = None if self.finished else self.state
        return self

    def _start(self, task: Task) -> tuple[Sample, Tracer]:
        if (state := self.state) is None:
            training = self.split.training(task.sample)
            state = training, start_tracer(training, task.options, task.penalty_factor)
        self.state = state if self.keep else None
        return state

    def _errors(
        self, task: Task, training: Sample, tracer: Tracer, start: float, until: float
    ) -> Curve:
        # A column's norm, which the raw variant's r carries, grows as the root of the weight.
        unit = sqrt(self.split.train_share) if task.options.variant == "raw" else 1.0
        path = tracer.extend(until * unit)
        model, test = Model(path, training, task.finish), subsample(task.sample, self.split.test)
        rows = model.compress(test) / sqrt(test.moments(centre=False).weight)
        curve = model.curve(rows, max(start * unit, path.r[-1]))
        return replace(curve, breaks=curve.breaks / unit)


class Validation:
    """The folds' errors, each weighed by its held-out weight."""

    def __init__(self, folds: list[Curve], shares: Floats, top: float, end: float) -> None:
        self._folds, self._shares = folds, shares / shares.sum()
        end = max(end, *(fold.breaks[-1] for fold in folds))
        self.mean = Curve.mean(folds, self._shares, top, end)

    def standard_error(self, r: Floats) -> Floats:
        """NaN for a single fold. Folds of unequal weight count as fewer, by Kish's formula."""
        if len(self._folds) == 1:
            return np.full(len(r), np.nan)
        mean, variance = self.mean(r), np.zeros(len(r))
        for share, fold in zip(self._shares, self._folds, strict=True):
            variance += share * (fold(r) - mean) ** 2
        pairs = 2 * self._shares[1:] @ self._shares.cumsum()[:-1]  # 1 - sum shares^2, accurately
        return np.sqrt(variance * (self._shares @ self._shares) / pairs)

    def at(self, r: float) -> tuple[float, float]:
        """The mean error and its standard error."""
        return float(self.mean(np.array([r]))[0]), float(self.standard_error(np.array([r]))[0])


class Search:
    """Follows the folds down from `top`, at most to `floor`."""

    def __init__(
        self,
        task: Task,
        splits: list[Split],
        top: float,
        floor: float,
        n_jobs: int | None,
        job: Progress,
    ) -> None:
        self._task, self._top, self._floor = task, top, floor
        self._n_jobs, self._job = n_jobs, job
        self._folds = [Fold(split, len(splits) <= MOST_KEPT) for split in splits]
        self._shares = np.array([split.test_share for split in splits])

    @property
    def cut_short(self) -> bool:
        return any(fold.cut_short for fold in self._folds)

    def whole(self) -> Validation:
        return self._advance(self._floor)

    def past_minimum(self, n: float) -> Validation:
        """A curve can rise and then fall far lower, so its past says nothing of where to stop."""
        jumps = self._task.finish.jumps
        tasks = [(fold, self._task, self._floor) for fold in self._folds]
        curves = map_tasks(Fold.scout, tasks, self._n_jobs, self._job)
        lasso = Validation(curves, self._shares, self._top, self._floor)
        least, spread = lasso.at(lasso.mean.minimizer(jumps))
        spread = max(spread, least * sqrt(2 / n))  # a few folds can agree by chance
        edge = lasso.mean.last_below(least + CONTENDER * spread) / PAST_LASSO
        while True:
            edge = max(edge * (edge > 1e-4 * self._top), self._floor)
            validation = self._advance(edge)
            best = validation.mean.minimizer(jumps)
            if edge == self._floor or validation.mean.breaks[-1] > edge:
                return validation
            if best < PAST_MINIMUM * edge:
                edge = min(best / PAST_MINIMUM, 0.9 * edge)
            elif validation.at(best)[0] > least + spread:  # the LASSO's valley is still to come
                edge /= PAST_MINIMUM
            else:
                return validation

    def _advance(self, edge: float) -> Validation:
        # The first fold goes in two halves, first and last, to even out the workers' loads.
        first, count = self._folds[0], len(self._folds)
        stops = [(first, 1.7 * edge)] * (edge > 0) + [(fold, edge) for fold in self._folds[::-1]]
        tasks = [(fold, self._task, until) for fold, until in stops]
        self._folds = map_tasks(Fold.advance, tasks, self._n_jobs, self._job)[::-1][:count]
        curves = [fold.curve for fold in self._folds if fold.curve is not None]
        return Validation(curves, self._shares, self._top, edge)
