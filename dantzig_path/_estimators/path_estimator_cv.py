"""What the estimators that cross-validate a path share."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._params import require_choice
from .._result.plot import plot_selection
from .._selection.fitting import Plan, Validated
from .._selection.splits import Split
from .._typing import Floats
from .folds import SplitsRows, require_standard_error
from .path_estimator import PathEstimator, gathered

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class CrossValidated(SplitsRows, PathEstimator):
    rule: Literal["min", "1se"]
    stop_early: bool

    def _plan(self, splits: list[Split], n: float) -> Plan:
        require_choice("rule", self.rule, ("min", "1se"))
        require_choice("stop_early", self.stop_early, (True, False))
        require_standard_error(self.rule, splits)
        return Plan(splits, self.rule, self.stop_early, n)

    def _keep_errors(self, results: list[Validated]) -> None:
        self._errors = [result[1:] for result in results]
        self.cv_r_ = gathered([result.validation.mean.breaks for result in results], list)
        self.r_min_ = gathered([result.r_min for result in results])
        self.r_1se_ = gathered([result.r_1se for result in results])

    def cv_error(self, r: ArrayLike, *, response: int | None = None) -> tuple[Floats, Floats]:
        """The mean of the folds' held-out mean squared errors, and its standard error.

        Both have the shape of r. A fold weighs as much as its held-out rows, and a single split has
        a standard error of NaN. Of several responses or classes, `response` gives the position.
        """
        position = self._position(response)
        validation, values = self._errors[position][0], np.asarray(r, np.float64)
        if not (values >= (end := validation.mean.breaks[-1])).all():
            raise ValueError(f"The error is known only for r of at least {end}")
        flat, shape = values.ravel(), values.shape
        mean, spread = validation.mean(flat), validation.standard_error(flat)
        return mean.reshape(shape)[()], spread.reshape(shape)[()]

    def plot(
        self, ax: "Axes | None" = None, *, log: bool = True, response: int | None = None
    ) -> "Axes":
        """Draw `cv_error` against r, with its band and both choices."""
        position = self._position(response)
        validation, r_min, r_1se = self._errors[position]
        top, end = validation.mean.breaks[[0, -1]]
        bottom = max(end, min(top / 1000, (r_min or top) / 10))
        grid = np.geomspace(top, bottom, 600) if log and top else np.linspace(top, bottom, 600)
        choices = {"min": r_min, "1se": r_1se}
        r = np.union1d(grid.clip(bottom, top), [r_min, np.fmax(r_1se, r_min)])
        errors = self.cv_error(r, response=response)
        return plot_selection(ax, r, *errors, choices, "held-out mean squared error", log)
