"""Drives the core, and starts again with sturdier arithmetic if it cannot vouch for its result."""

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.scaling import Bounds, variant_bounds
from .._params import Options
from .._result.path import Path
from .._result.record import Record, Status
from .._runtime.progress import beat
from .._typing import Floats
from .problem import Problem
from .twins import without_twins

# Past this entry of the basis inverse, a Gram matrix formed from data costs digits that the data
# still hold.
GRAM_CONDITION_LIMIT = 1e6
FLOAT64_CONDITION_LIMIT = 1e8  # and past this one, so does float64 in a least-squares fit
LEFTOVER_LIMIT = 16  # roundings: more is a part of the least-squares fit that was passed over
NEGLIGIBLE = 1e-6  # of y: correlations this small are what rounding in a derived column leaves
OVERSIZED = "oversized"  # the next knot's coefficients are too large to be certified
GREATEST_EFFORT = 2  # see _core.Homotopy


class AccuracyWarning(RuntimeWarning):
    """The path ends early, because float64 data cannot determine the rest of it."""


def warn_of_early_end(r: float, stacklevel: int) -> None:
    warnings.warn(
        f"The path ends at r = {r:.6g}: below that, the active columns are too nearly dependent "
        "for the solution to be verified. The part returned is verified.",
        AccuracyWarning,
        stacklevel=stacklevel + 1,
    )


def warn_if_inaccurate(path: Path, stacklevel: int) -> None:
    if path.status == Status.INACCURATE:
        warn_of_early_end(path.r[-1], stacklevel + 1)


class _Heartbeat:
    """The core's callback. It holds the core only during a run, to avoid a reference cycle."""

    core: _core.Homotopy | None = None

    def __call__(self) -> None:
        if self.core is not None:
            beat(self.core.knots, self.core.r)


class Tracer:
    """One path in the making. `extend` it as far as needed, in one call or several."""

    def __init__(
        self,
        problem: Problem,
        options: Options,
        penalty_factor: Floats | None = None,
        sample_weight: Floats | None = None,
    ) -> None:
        self.problem, self.options = problem, options
        self.penalty_factor, self._sample_weight = penalty_factor, sample_weight
        unpenalised = 0 if penalty_factor is None else int((penalty_factor == 0).sum())
        if options.max_features is not None and unpenalised > options.max_features:
            raise ValueError(
                f"max_features is {options.max_features}, but it counts the {unpenalised} "
                "features with penalty_factor 0 too"
            )
        self._effort, self._given_up = 0, False
        self._heartbeat = _Heartbeat()
        self._core: _core.Homotopy | None = None
        self._longest: Path | None = None  # the best of the attempts that were given up

    def penalised(self) -> NDArray[np.bool_]:
        """Which features are neither unpenalised nor excluded."""
        factor = self.penalty_factor
        if factor is None:
            return np.ones(len(self.problem.norms), bool)
        return (factor > 0) & (factor < np.inf)

    @property
    def finished(self) -> bool:
        return self._given_up or (self._core is not None and self._core.status is not None)

    @property
    def cut_short(self) -> bool:
        """Whether the path ended for lack of accuracy, with more than rounding left to fit."""
        if not self._given_up or self._longest is None:
            return False
        v = self.bounds().v
        left = self._longest.r[-1] * v.max(where=v < np.inf, initial=0)
        return bool(left > NEGLIGIBLE * self.problem.y_size)

    def bounds(self) -> Bounds:
        options = self.options
        return variant_bounds(
            self.problem.norms, options.variant, self.penalty_factor, options.lasso
        )

    def leave_gram(self) -> bool:
        """Start again from the data, if the problem is a Gram matrix made from them."""
        if self.problem.sturdier is None:
            return False
        self.problem, self._core = self.problem.sturdier(), None
        return True

    def extend(self, until: float = 0.0) -> Path:
        """The path to its end, or to its first knot at or below `until` (status "r_min")."""
        try:
            while not self._given_up:
                core = self._run(until)
                if self._trusts(core):
                    return self._path(core, Status(core.status or Status.R_MIN))
                self._given_up = not self._escalate(core)
            return self._verified_part()
        except MemoryError as error:
            if self._core is None or not self._core.knots:
                raise
            place = f"r = {self._core.r:.6g}, after {self._core.knots:,} knots"
            self._core = core = None
            raise MemoryError(
                f"Out of memory at {place}. Stop the path sooner with r_min, r_min_ratio, "
                "max_features or max_knots."
            ) from error.with_traceback(None)

    def _run(self, until: float) -> _core.Homotopy:
        options, fresh = self.options, self._core is None
        if self._core is None:
            w, v, divisors, dual_units = without_twins(self.problem.design, self.bounds())
            self._core = _core.Homotopy(
                self.problem.design,
                w,
                v,
                1 / divisors,
                dual_units,
                self._heartbeat,
                lasso=options.lasso,
                effort=self._effort,
                y_size=self.problem.y_size,
                rounding=self.problem.rounding,
            )
        self._heartbeat.core = self._core
        try:
            if fresh:
                self._core.start(*options.limits())
            self._core.run(until)
        finally:
            self._heartbeat.core = None
        return self._core

    def _trusts(self, core: _core.Homotopy) -> bool:
        if core.status == Status.INFEASIBLE:  # which a problem made from data never is
            return self.problem.from_gram and core.knots > 0
        if core.status in (Status.INACCURATE, OVERSIZED):
            return False
        if self.problem.from_gram:
            return True
        if self.problem.sturdier is not None and core.condition() > GRAM_CONDITION_LIMIT:
            return False
        if core.status != Status.COMPLETE or (leftover := core.leftover()) == 0:
            return True
        return leftover <= LEFTOVER_LIMIT and (
            self._effort > 0 or core.condition() <= FLOAT64_CONDITION_LIMIT
        )

    def _escalate(self, core: _core.Homotopy) -> bool:
        """Keep what the attempt verified, and set up the next one if there is any."""
        if core.knots:
            path = self._path(core, Status.INACCURATE)
            if path.r[-1] == 0 < path.r[0]:  # which would pass for least squares
                path = Path(replace(path.until(path.r[-2])._record, status=Status.INACCURATE))
            if self._longest is None or path.r[-1] <= self._longest.r[-1]:
                self._longest = path
        if self._effort == GREATEST_EFFORT or (self._effort > 0 and core.status == OVERSIZED):
            return False
        self._core = None
        if not self.leave_gram() or core.condition() > FLOAT64_CONDITION_LIMIT:
            self._effort += 1
        return True

    def _verified_part(self) -> Path:
        if self._longest is not None:
            return self._longest
        if self.problem.from_gram and self._core and self._core.status == Status.INFEASIBLE:
            raise ValueError(
                "The problem is infeasible at every r: the entries of c with penalty_factor 0 "
                "are outside the range of their block of G"
            )
        raise ValueError("The columns with penalty_factor 0 are too nearly dependent to be fitted")

    def _path(self, core: _core.Homotopy, status: Status) -> Path:
        problem, options = self.problem, self.options
        arrays = core.arrays()
        record = Record(
            **arrays,
            means=problem.means[arrays["features"]],
            norms=problem.norms[arrays["features"]],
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
        )
        return Path(record)
