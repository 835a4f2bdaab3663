"""scikit-learn estimators that choose r. docs/selection.md describes the rules."""

from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_is_fitted

from ._criteria import Criterion, score_path
from ._cross_validation import cross_validate, make_folds
from ._estimator_base import PathRegressor
from ._frames import is_dask_frame, is_pandas
from ._labels import in_fixed_order, require_same_rows
from ._model import Refit
from ._noise import r_per_sigma, self_consistent_r
from ._options import require_choice, require_number
from ._plot import plot_selection
from ._progress import Progress
from ._solve import start_tracer
from ._types import Data, Floats, ShowProgress, Variant

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DantzigSelector(PathRegressor):
    """The Dantzig selector at one r.

    Parameters
    ----------
    r : float or "auto"
        "auto" takes r = sigma sqrt(2 log p). Without `sigma`, it is the largest r that satisfies
        this with the residual deviation at that r.
    variant, fit_intercept
        As for `dantzig_path`.
    sigma : float, optional
        The deviation of the noise, if known. Only for r="auto".
    refit : {None, "truncated", "gauss"}
        "truncated" is the paper's truncation; "gauss" is least squares on the support.
    threshold : float
        With "gauss", coefficients of at most this size are dropped before the refit.
    penalty_factor, r_min, r_min_ratio, max_features, max_knots, progress
        As for `dantzig_path`. If a limit ends the path above r, its end is used.

    Attributes
    ----------
    r_ : float
    coef_ : array of shape (p,)
    intercept_ : float
    path_ : Path
        The path down to `r_`, before any refit.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> DantzigSelector(r=1, fit_intercept=False).fit([[1, 0], [0, 1]], [3, 0.5]).coef_
    array([2., 0.])
    """

    def __init__(
        self,
        r: float | Literal["auto"] = "auto",
        variant: Variant = "normalized",
        fit_intercept: bool = True,
        *,
        sigma: float | None = None,
        refit: Refit = None,
        threshold: float = 0.0,
        penalty_factor: Data = None,
        r_min: float | None = None,
        r_min_ratio: float | None = None,
        max_features: int | None = None,
        max_knots: int | None = None,
        progress: ShowProgress = "auto",
    ) -> None:
        self._store(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Follow the path as far as r. X and y are anything that `dantzig_path` takes."""
        if isinstance(self.r, str):
            require_choice("r", self.r, ("auto",))
        else:
            require_number("r", self.r)
        if self.sigma is not None:
            require_number("sigma", self.sigma)
            require_choice("With sigma, r", self.r, ("auto",))
        self._finish()
        with Progress(self.progress, "knots"):
            sample = self._read(X, y, sample_weight)
            r = 0.0 if self.r == "auto" else self.r
            tracer = start_tracer(sample, self._options(r), self.penalty_factor, short=True)
            if self.r == "auto" and self.sigma is None:
                self._require_counts(sample, tracer.problem.weight)
                r, path = self_consistent_r(tracer, r_per_sigma(tracer, self.variant))
            else:
                r = r if self.sigma is None else self.sigma * r_per_sigma(tracer, self.variant)
                path = tracer.extend(r)
            self._keep(path.until(max(r, path.r[-1])), sample, r)
        return self


class DantzigSelectorCV(PathRegressor):
    """The Dantzig selector with r chosen by cross-validation, exactly and with no grid.

    Parameters
    ----------
    cv : int, splitter or iterable of splits
    rule : {"min", "1se"}
        The r of least mean held-out error, or the largest r within one standard error of that.
    n_jobs : int, optional
        The number of joblib workers for the folds: threads by default.
    stop_early : bool
        Whether, on wide data, to stop once the curve is well past its minimum.

    The other parameters are those of `DantzigSelector`. The limits apply to the path of all the
    data, and r is chosen on what they leave of it.

    Attributes
    ----------
    r_min_, r_1se_ : float
        The choices of the two rules.
    cv_r_ : array
        The decreasing values of r between which the error is quadratic. See `cv_error`.
    r_, coef_, intercept_, n_features_in_, feature_names_in_
    path_ : Path
        The path down to `r_min_`, before any refit.
    """

    def __init__(
        self,
        cv: Any = 5,
        rule: Literal["min", "1se"] = "min",
        n_jobs: int | None = None,
        *,
        stop_early: bool = True,
        variant: Variant = "normalized",
        fit_intercept: bool = True,
        refit: Refit = None,
        threshold: float = 0.0,
        penalty_factor: Data = None,
        r_min: float | None = None,
        r_min_ratio: float | None = None,
        max_features: int | None = None,
        max_knots: int | None = None,
        progress: ShowProgress = "auto",
    ) -> None:
        self._store(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None) -> Self:
        """Choose r and fit. `groups` goes to the splitter."""
        require_choice("rule", self.rule, ("min", "1se"))
        require_choice("stop_early", self.stop_early, (True, False))
        options, finish = self._options(), self._finish()
        with Progress(self.progress, "fold stages") as job:
            require_same_rows(X=X, y=y, sample_weight=sample_weight, groups=groups)
            X, y, sample_weight, groups = in_fixed_order(X, y, sample_weight, groups)
            sample = self._read(X, y, sample_weight)
            rows = X if isinstance(sample.X, np.ndarray) and is_pandas(X) else sample.X
            splits = check_cv(self.cv).split(
                rows, np.asarray(sample.y), np.asarray(groups) if is_dask_frame(groups) else groups
            )
            folds = make_folds(sample, splits, options)

            tracer = start_tracer(sample, options, self.penalty_factor)
            path = tracer.extend(0.0 if options.limited else np.inf)
            span = float(path.r[0]), float(path.r[-1]) if options.limited else 0.0
            stop_early = self.stop_early and 2 * path.n_features > tracer.problem.weight
            self._validation = cross_validate(
                sample,
                folds,
                options,
                tracer.penalty_factor,
                finish,
                span,
                stop_early,
                self.n_jobs,
                job,
            )
            mean = self._validation.mean
            self.cv_r_, self.r_min_ = mean.breaks, mean.minimizer(finish.jumps)
            within = mean.first_below(self._validation.threshold(self.r_min_), finish.jumps)
            self.r_1se_ = max(within or 0.0, self.r_min_)
            path = tracer.extend(self.r_min_)
            r = self.r_min_ if self.rule == "min" else self.r_1se_
            self._keep(path.until(max(self.r_min_, path.r[-1])), sample, r)
        return self

    def cv_error(self, r: ArrayLike) -> tuple[Floats, Floats]:
        """The mean of the folds' held-out mean squared errors at each r, and its standard error."""
        check_is_fitted(self, "coef_")
        values = np.asarray(r, np.float64)
        if not (values >= self.cv_r_[-1]).all():
            raise ValueError(f"The error is known only for r of at least {self.cv_r_[-1]}")
        flat, shape = values.ravel(), values.shape
        mean, spread = self._validation.mean(flat), self._validation.standard_error(flat)
        return mean.reshape(shape)[()], spread.reshape(shape)[()]

    def plot(self, ax: "Axes | None" = None, *, log: bool = True) -> "Axes":
        """Draw the error against r, with its band and both choices."""
        check_is_fitted(self, "coef_")
        top = self.cv_r_[0]
        bottom = max(self.cv_r_[-1], min(top / 1000, (self.r_min_ or top) / 10))
        grid = np.geomspace(top, bottom, 600) if log and top else np.linspace(top, bottom, 600)
        r = np.union1d(grid.clip(bottom, top), [self.r_min_, self.r_1se_])
        choices = {"min": self.r_min_, "1se": self.r_1se_}
        return plot_selection(ax, r, *self.cv_error(r), choices, "held-out mean squared error", log)


class DantzigSelectorIC(PathRegressor):
    """The Dantzig selector with r chosen by an information criterion.

    Parameters
    ----------
    criterion : {"bic", "aic", "aicc"}
    multiplicity : float or "auto"
        The weight of the term 2 log C(p, k), which pays for choosing k of p features. "auto" is 1
        where the full model would be saturated, and 0 otherwise.

    The other parameters are those of `DantzigSelector`.

    Attributes
    ----------
    criterion_r_, criterion_ : arrays
        The candidate values of r, decreasing, and their scores; inf for models that are too large.
    r_, coef_, intercept_, n_features_in_, feature_names_in_
    path_ : Path
        The whole path, before any refit.
    """

    def __init__(
        self,
        criterion: Criterion = "bic",
        *,
        multiplicity: float | Literal["auto"] = "auto",
        variant: Variant = "normalized",
        fit_intercept: bool = True,
        refit: Refit = None,
        threshold: float = 0.0,
        penalty_factor: Data = None,
        r_min: float | None = None,
        r_min_ratio: float | None = None,
        max_features: int | None = None,
        max_knots: int | None = None,
        progress: ShowProgress = "auto",
    ) -> None:
        self._store(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Follow the path, and keep the model of least score."""
        require_choice("criterion", self.criterion, ("bic", "aic", "aicc"))
        weight = None if self.multiplicity == "auto" else self.multiplicity
        require_number("multiplicity", 0 if weight is None else weight)
        options, finish = self._options(), self._finish()
        with Progress(self.progress, "knots"):
            sample = self._read(X, y, sample_weight)
            tracer = start_tracer(sample, options, self.penalty_factor)
            self._require_counts(sample, tracer.problem.weight)
            path, candidates = tracer.extend(), int(tracer.penalised().sum())
            r, scores = score_path(path, sample, finish, self.criterion, weight, candidates)
            self.criterion_r_, self.criterion_ = r, scores
            self._keep(path, sample, r[scores.argmin()])
        return self

    def plot(self, ax: "Axes | None" = None, *, log: bool = False) -> "Axes":
        """Draw the criterion against r, with the choice."""
        check_is_fitted(self, "coef_")
        name = {"aic": "AIC", "aicc": "AICc", "bic": "BIC"}[self.criterion]
        choice = {"least": self.r_}
        return plot_selection(ax, self.criterion_r_, self.criterion_, None, choice, name, log)
