"""Drives the core, and moves to the next attempt whenever it cannot vouch for its result."""

import sys
import warnings
from dataclasses import replace
from operator import add

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._crossovers import TEAM_COLUMNS
from .._data.scaling import Bounds, variant_bounds
from .._params import Options
from .._result.record import Record, Stats, Status
from .._runtime.parallel import helpers_of
from .._runtime.progress import poll
from .._typing import Floats
from .attempts import (
    FALSE_INFEASIBILITY,
    ILL_CONDITIONED,
    TINY_RESIDUAL,
    first_attempt,
    next_attempt,
    objection,
)
from .problem import Problem
from .twins import interchangeable, without_twins

NEGLIGIBLE = 1e-6  # of y: correlations this small are what rounding in a derived column leaves


class AccuracyWarning(RuntimeWarning):
    """A path or a refit ends early, because its columns are too nearly dependent to go on."""


def warn_of_early_end(r: float, stacklevel: int) -> None:
    warnings.warn(
        f"The path ends at r = {r:.6g}: below that, the active columns are too nearly dependent "
        "for the solution to be verified. The part returned is verified.",
        AccuracyWarning,
        stacklevel=stacklevel + 1,
    )


def warn_if_inaccurate(record: Record, stacklevel: int) -> None:
    if record.status == Status.INACCURATE:
        warn_of_early_end(record.r[-1], stacklevel + 1)


class _Callback:
    """Reports the core's progress. It holds the core only during a run, to avoid a cycle."""

    core: _core.Homotopy | None = None

    def __call__(self) -> None:
        if self.core is not None:
            poll(self.core.knots, self.core.r)


class Tracer:
    """One path in the making. `extend` it as far as needed, in one call or several."""

    def __init__(
        self,
        problem: Problem,
        options: Options,
        penalty_factor: Floats | None = None,
        sample_weight: Floats | None = None,
        threads: int = 1,
        reported: bool = False,
    ) -> None:
        """Users see the records of a `reported` path, so those name its duplicate columns."""
        self.problem, self.options, self.penalty_factor = problem, options, penalty_factor
        self._sample_weight, self._reported = sample_weight, reported
        self.threads = threads if len(problem.norms) >= TEAM_COLUMNS else 1
        unpenalised = 0 if penalty_factor is None else int((penalty_factor == 0).sum())
        if options.max_features is not None and unpenalised > options.max_features:
            raise ValueError(
                f"max_features is {options.max_features}, but it counts the {unpenalised} "
                "features with penalty_factor 0 too"
            )
        self._attempt = first_attempt(problem, options.crosses_over)
        self._final: Record | None = None
        self._given_up: tuple[tuple[str, str], ...] = ()
        self._counts = 0, 0, 0, 0  # of the attempts that were given up
        self._callback = _Callback()
        self._bounds: Bounds | None = None
        self._core: _core.Homotopy | None = None
        self._longest: Record | None = None  # the best of the attempts that were given up

    def lasso(self, options: Options) -> Tracer:
        """The LASSO of the same problem, to be run on the same thread."""
        options = replace(options, lasso=True)
        return Tracer(self.problem, options, self.penalty_factor, threads=self.threads)

    def penalised(self) -> NDArray[np.bool_]:
        """Which features are neither unpenalised nor excluded."""
        factor = self.penalty_factor
        if factor is None:
            return np.ones(len(self.problem.norms), bool)
        return (factor > 0) & (factor < np.inf)

    def bounds(self) -> Bounds:
        if self._bounds is None:
            variant, lasso = self.options.variant, self.options.lasso
            self._bounds = variant_bounds(self.problem.norms, variant, self.penalty_factor, lasso)
        return self._bounds

    @property
    def finished(self) -> bool:
        return self._final is not None

    @property
    def cut_short(self) -> bool:
        """Whether the path ended for lack of accuracy, with more than rounding left to fit."""
        if self._final is None or self._final.status != Status.INACCURATE:
            return False
        v = self.bounds().v
        left = self._final.r[-1] * v.max(where=v < np.inf, initial=0)
        return bool(left > NEGLIGIBLE * self.problem.y_size)

    def leave_gram(self) -> bool:
        """Start again from the data, if the problem is a Gram matrix made from them."""
        if on_gram := self._attempt.on_gram:
            self._core = self._final = None
            self._escalate(TINY_RESIDUAL)
        return on_gram

    def extend(self, until: float = 0.0, size: int = sys.maxsize) -> Record:
        """The path to its end, or to its first knot at or below `until` or with `size` features.

        One that could go on has the status "r_min".
        """
        try:
            while self._final is None:
                core = self._run(until, size)
                if (reason := objection(self._attempt, core, self.problem)) is not None:
                    self._keep_verified_part(core, reason)
                    self._escalate(reason)
                elif core.status is None:
                    return self._record(core, Status.R_MIN)
                else:
                    self._final, self._core = self._record(core, Status(core.status)), None
            return self._final
        except MemoryError as error:
            if self._core is None or not self._core.knots:
                raise
            place = f"r = {self._core.r:.6g}, after {self._core.knots:,} knots"
            self._core = core = None
            raise MemoryError(
                f"Out of memory at {place}. Stop the path sooner with r_min, r_min_ratio, "
                "max_features or max_knots."
            ) from error.with_traceback(None)

    def _new_core(self) -> _core.Homotopy:
        problem = self.problem
        w, v, divisors, dual_units = without_twins(problem.dense, self.bounds())
        return _core.Homotopy(
            *(problem.design, problem.response, w, v, 1 / divisors, dual_units, self._callback),
            lasso=self.options.lasso,
            extended=self._attempt.extended,
            exact_ties=self._attempt.exact_ties,
            y_norm=problem.y_norm,
            rounding=problem.rounding,
            crossover=self._attempt.crossover,
        )

    def _run(self, until: float, size: int) -> _core.Homotopy:
        fresh = self._core is None
        self._callback.core = self._core = core = self._core or self._new_core()
        try:
            if fresh:
                core.start(*self.options.limits())
            if self.threads == 1:
                core.run(until, size, _core.ALONE)
            else:
                with helpers_of(team := _core.Team(self.threads)):
                    core.run(until, size, team)
        finally:
            self._callback.core = None
        return core

    def _keep_verified_part(self, core: _core.Homotopy, reason: str) -> None:
        lost_rss = self._attempt.on_gram and reason == ILL_CONDITIONED
        if core.knots and not (self._attempt.crossover or lost_rss):
            record = self._record(core, Status.INACCURATE)
            if record.r[-1] == 0 < record.r[0]:  # which would pass for least squares
                record = replace(record.until(record.r[-2]), status=Status.INACCURATE)
            if self._longest is None or record.r[-1] <= self._longest.r[-1]:
                self._longest = record

    def _escalate(self, reason: str) -> None:
        crossover = self._attempt.crossover
        self._given_up += (("crossover" if crossover else self._attempt.name, reason),)
        self._counts, core, self._core = self._total_counts(), self._core, None
        if crossover:
            self._attempt = self._attempt._replace(crossover=False)
            return
        if (attempt := next_attempt(self._attempt, reason, core)) is None:
            self._final = self._verified_part()
            return
        self._attempt = attempt
        if self.problem.factored is not None:
            self.problem, self._bounds = self.problem.factored(), None

    def _verified_part(self) -> Record:
        if self._longest is not None and (own := self._longest.stats):
            stats = Stats(*self._counts, own.arithmetic, self._given_up, own.route)
            return replace(self._longest, stats=stats)
        if self.problem.from_gram and self._given_up[-1][1] == FALSE_INFEASIBILITY:
            raise ValueError(
                "The problem is infeasible at every r: the entries of c with penalty_factor 0 "
                "are outside the range of their block of G"
            )
        raise ValueError("The columns with penalty_factor 0 are too nearly dependent to be fitted")

    def _total_counts(self) -> tuple[int, int, int, int]:
        if self._core is None:
            return self._counts
        a, b, c, d = map(add, self._counts, self._core.counts(), strict=True)
        return a, b, c, d

    def _record(self, core: _core.Homotopy, status: Status) -> Record:
        problem, options, arrays = self.problem, self.options, core.arrays()
        used, attempt = arrays["features"], self._attempt
        return Record(
            **arrays,
            means=problem.means[used],
            norms=problem.norms[used],
            y_mean=float(problem.y_mean),
            total_squares=float(problem.total_squares),
            total_weight=float(problem.weight),
            n_features=len(problem.norms),
            feature_names=problem.names,
            method="lasso" if options.lasso else "dantzig",
            variant=options.variant,
            fit_intercept=bool(options.fit_intercept),
            from_gram=problem.from_gram,
            status=status,
            penalty_factor=self.penalty_factor,
            sample_weight=self._sample_weight,
            stats=Stats(
                *self._total_counts(),
                attempt.name,
                self._given_up,
                problem.route,
                attempt.crossover,
            ),
            top=core.r_max if attempt.crossover else None,
            duplicates=interchangeable(problem, self.bounds(), used) if self._reported else (),
        )
