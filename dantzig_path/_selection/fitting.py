"""The model of one response, by each way of choosing r. `map_responses` runs these."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from .._data.weights import WeightKind, each_row_once, observations
from .._params import Options
from .._result.path import Path
from .._runtime.parallel import count_threads
from .._runtime.progress import Progress
from .._solver.dispatch import start_tracer
from .._solver.driver import Tracer
from .._typing import Floats
from .criteria import EXACT_FIT, Criterion, Fits, candidate_fits, score
from .cross_validation import Folds, Task, Validation
from .evidence import choose
from .noise import universal_r
from .refit import Model, Rows
from .search import Reached, Valley, can_stop_early, find_valley, search
from .splits import Split


class Fit(NamedTuple):
    path: Path
    r: float
    coef: Floats
    intercept: float
    early_end: float | None  # the r at which a path ran out of accuracy, if that mattered

    @classmethod
    def of(cls, model: Model, r: float, end: float, early_end: float | None) -> Fit:
        """The model at r, and the path to `end`. A limit may have ended it sooner."""
        last = model.record.r[-1]
        path = Path(model.record.until(max(end, last)), r := float(max(r, last)))
        return cls(path, r, *model.full(r), early_end)


def _start(task: Task, n_jobs: int | None, r: float = 0.0) -> Tracer:
    """A path that ends no lower than r."""
    options = replace(task.options, r_min=max(r, task.options.r_min or 0.0))
    return start_tracer(task.prepared, options, task.penalty_factor, count_threads(n_jobs))


def fit_at(
    task: Task,
    r: float | None,
    sigma: float | None,
    weight_kind: WeightKind,
    n_jobs: int | None,
    _: Progress | None,
) -> tuple[Fit, float | None]:
    """Without r, at the one that the level of the noise suggests. Also gives that level."""
    tracer, given = _start(task, n_jobs, r or 0.0), r is not None
    rows = Rows.of(task.prepared)
    if r is None:
        r, sigma = universal_r(tracer, rows, observations(task.prepared.sample, weight_kind), sigma)
    record = tracer.extend(r)
    early = record.r[-1] > r and record.status == "inaccurate" and (tracer.cut_short or given)
    return Fit.of(Model(record, rows, task.refit), r, r, record.r[-1] if early else None), sigma


def fit_by_criterion(
    task: Task,
    criterion: Criterion,
    multiplicity: float | None,
    weight_kind: WeightKind,
    n_jobs: int | None,
    _: Progress | None,
) -> tuple[Fit, Floats, Floats, Floats | None]:
    """Also gives the candidate values of r, their scores, and where a refit's score jumps."""
    count, tracer = observations(task.prepared.sample, weight_kind), _start(task, n_jobs)
    rows = Rows.of(task.prepared)

    def advance(edge: float) -> Reached[tuple[Model, Fits, Floats, Floats]]:
        model = Model(tracer.extend(edge), rows, task.refit)
        fits = candidate_fits(model, count, tracer)
        scores, deviances = score(fits, criterion, multiplicity)
        least = np.exp(deviances.min() / count.n)
        return (model, fits, scores, deviances), fits.r[scores.argmin()], least

    valley = Valley()
    if can_stop_early(rows.sample, task.refit) and not task.options.limited:
        valley = find_valley(tracer, rows, count, criterion, multiplicity)
    model, fits, scores, deviances = search(advance, valley, 0)
    best = fits.r[choose(model, fits.r, scores, deviances, count.n)]
    fit = Fit.of(model, best, 0, model.record.r[-1] if tracer.cut_short else None)
    return fit, fits.r, scores, fits.jumps


class Plan(NamedTuple):
    """A cross-validation, the same for every response."""

    splits: list[Split]
    rule: Literal["min", "1se"]
    stop_early: bool
    n: float  # the number of observations


class Validated(NamedTuple):
    fit: Fit
    validation: Validation
    r_min: float
    r_1se: float


def fit_by_validation(
    task: Task, plan: Plan, n_jobs: int | None, job: Progress | None
) -> Validated:
    return validate(task, plan, None, n_jobs, job)[0]


def validate(
    task: Task, plan: Plan, r: float | None, n_jobs: int | None, job: Progress | None
) -> tuple[Validated, Folds]:
    """Choose r, or follow the folds as far as a given one."""
    tracer = _start(task, n_jobs, r or 0.0)
    limited = task.options.limited or r is not None
    knots = tracer.extend(0.0 if limited else np.inf).r
    rows, floor, valley = Rows.of(task.prepared), float(knots[-1]) * limited, Valley()
    if plan.stop_early and r is None and can_stop_early(rows.sample, task.refit):
        valley = find_valley(tracer, rows, each_row_once(rows.sample), None, floor=floor)
    unlimited = task._replace(options=Options(task.options.variant, task.options.fit_intercept))
    folds = Folds(unlimited, plan.splits, float(knots[0]), n_jobs, job)
    validation = search(folds.advance, valley, floor)

    model = Model(tracer.extend(validation.mean.minimizer(task.refit.jumps)), rows, task.refit)
    r_min, r_1se = _choices(model, validation, plan) if r is None else (max(r, floor),) * 2
    early_end = None
    if folds.cut_short or tracer.cut_short:
        early_end = max(validation.mean.breaks[-1], r_min * tracer.cut_short)
    fit = Fit.of(model, r_min if plan.rule == "min" else r_1se, r_min, early_end)
    return Validated(fit, validation, r_min, r_1se), folds


def _choices(model: Model, validation: Validation, plan: Plan) -> tuple[float, float]:
    """The r of least error, and the largest within one standard error of that."""
    mean, jumps, end = validation.mean, model.refit.jumps, model.record.r[-1]
    r = mean.minimizers(jumps)
    r = np.append(r[r > end], end) if r[-1] < end else r
    errors = np.maximum(mean(r), EXACT_FIT * mean.above + np.finfo(np.float64).tiny)
    held_out = plan.n * min(sum(split.test_share for split in plan.splits), 1)
    best = float(r[choose(model, r, errors, held_out * np.log(errors), plan.n)])
    level = sum(validation.at(best))
    within = level if np.isnan(level) else mean.first_below(level, jumps)
    return best, float(np.maximum(within or 0.0, best))
