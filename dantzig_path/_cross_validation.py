"""Exact cross-validation: each fold's held-out error is a piecewise-quadratic curve in r."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from math import sqrt
from threading import Lock
from typing import Any, Self

import numpy as np

from ._curve import Curve
from ._inputs import is_dask
from ._model import Finish, Model
from ._options import Options
from ._parallel import map_tasks
from ._progress import Progress
from ._record import Status
from ._sample import Sample
from ._solve import start_tracer
from ._tracer import Tracer, warn_if_inaccurate
from ._types import Floats, Ints

STAGE = 4  # between two looks at the curve, r falls by this factor


def subsample(sample: Sample, rows: Ints) -> Sample:
    """Tall data is not copied: the other rows get weight zero."""
    n, p = sample.X.shape
    rows = np.arange(n)[rows]
    if is_dask(sample.X) or (isinstance(sample.X, np.ndarray) and n * p > 2**22 and n > 4 * p):
        counts = np.bincount(rows, minlength=n).astype(np.float64)
        return replace(
            sample, weights=counts if sample.weights is None else counts * sample.weights
        )
    weights = None if sample.weights is None else sample.weights[rows]
    return replace(sample, X=sample.X[rows], y=sample.y[rows], weights=weights)


@dataclass
class Fold:
    """One split, with its held-out mean squared error as far as the path has been followed."""

    train: Ints
    test: Ints
    unit: float  # its r over the r of the whole data
    test_weight: float
    curve: Curve | None = None  # in its own r
    inaccurate: Any = None  # the path, if that ended for lack of accuracy
    state: tuple[Sample, Tracer] | None = None
    lock: AbstractContextManager[Any] = field(default_factory=Lock)

    def __getstate__(self) -> dict[str, Any]:
        """The solver stays in its process; another one starts the path again."""
        return self.__dict__ | {"state": None, "lock": nullcontext()}

    def advance(
        self, sample: Sample, options: Options, factor: Floats | None, finish: Finish, until: float
    ) -> Self:
        with self.lock:
            return self._advance(sample, options, factor, finish, until)

    def _advance(
        self, sample: Sample, options: Options, factor: Floats | None, finish: Finish, until: float
    ) -> Self:
        start = np.inf if self.curve is None else self.curve.breaks[-1]
        if self.inaccurate is not None or start <= until * self.unit:
            return self
        if self.state is None:
            training = subsample(sample, self.train)
            self.state = training, start_tracer(training, options, factor)
        training, tracer = self.state
        path = tracer.extend(until * self.unit)
        if path.status == Status.INACCURATE:
            self.inaccurate = path
        if path.r[-1] < start:
            model = Model(path, training, finish)
            rows = model.compress(subsample(sample, self.test)) / sqrt(self.test_weight)
            part = model.curve(rows, start)
            self.curve = part if self.curve is None else Curve.join([self.curve, part])
        if tracer.finished:
            self.state = None
        return self

    def rescaled(self) -> Curve:
        """The curve in the r of the whole data."""
        assert self.curve is not None
        return replace(self.curve, breaks=self.curve.breaks / self.unit)


@dataclass(frozen=True)
class Validation:
    folds: list[Curve]
    mean: Curve

    def errors(self, r: Floats) -> Floats:
        """One row per fold."""
        return np.array([fold(np.maximum(r, fold.breaks[-1])) for fold in self.folds])

    def standard_error(self, r: Floats) -> Floats:
        return self.errors(r).std(axis=0) / sqrt(max(len(self.folds) - 1, 1))

    def threshold(self, r: float) -> float:
        """The error at r plus its standard error."""
        at = np.array([r])
        return float((self.mean(at) + self.standard_error(at))[0])

    def well_past_minimum(self, jumps: bool) -> bool:
        best, edge = self.mean.minimizer(jumps), self.mean.breaks[-1]
        last, before = self.mean(np.array([edge, 2 * edge]))
        return bool(STAGE * edge <= best and last > self.threshold(best) and last >= before)


def make_folds(sample: Sample, splits: Iterable[tuple[Ints, Ints]], options: Options) -> list[Fold]:
    """Folds with no weight on one side say nothing, and are left out."""
    weights = np.ones(len(sample.y)) if sample.weights is None else np.asarray(sample.weights)
    folds = []
    for train, test in splits:
        share, test_weight = weights[train].sum() / weights.sum(), weights[test].sum()
        if share > 0 and test_weight > 0:
            # A column's norm, which the raw variant's r carries, grows as the root of the weight.
            unit = sqrt(share) if options.variant == "raw" else 1.0
            folds.append(Fold(train, test, unit, test_weight))
    if not folds:
        raise ValueError("cv gives no split with weight in both its training and its test rows")
    return folds


def cross_validate(
    sample: Sample,
    folds: list[Fold],
    options: Options,
    factor: Floats | None,
    finish: Finish,
    span: tuple[float, float],
    stop_early: bool,
    n_jobs: int | None,
    job: Progress,
) -> Validation:
    """Follow the folds down the span of r, in stages if they may stop early."""
    top, floor = span
    options = Options(options.variant, options.fit_intercept)
    edge = max(stop_early * top / STAGE**2, floor)
    while True:
        # The first fold goes in two halves, first and last, to even out the workers' loads.
        stops = [(folds[0], 1.7 * edge)] * (edge > 0) + [(fold, edge) for fold in folds[::-1]]
        tasks = [(fold, sample, options, factor, finish, until) for fold, until in stops]
        folds = map_tasks(Fold.advance, tasks, n_jobs, job)[::-1][: len(folds)]
        curves = [fold.rescaled() for fold in folds]
        end = max(edge, *(curve.breaks[-1] for curve in curves))
        validation = Validation(curves, Curve.mean(curves, top, end))
        inaccurate = [fold.inaccurate for fold in folds if fold.inaccurate is not None]
        if inaccurate:
            warn_if_inaccurate(inaccurate[0], stacklevel=4)
        if edge <= floor or inaccurate or validation.well_past_minimum(finish.jumps):
            return validation
        enough = validation.mean.minimizer(finish.jumps) / STAGE  # should the minimum stay there
        lower = enough if edge / STAGE < enough < 0.9 * edge else edge / STAGE
        edge = max(lower if edge > 1e-4 * top else 0, floor)
