"""scikit-learn estimators that choose r. docs/selection.md describes the rules."""

from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._data.weights import WeightKind, observations
from .._params import Options, require_choice, require_number
from .._result.plot import plot_selection
from .._runtime.parallel import count_threads, one_blas_thread_each
from .._runtime.progress import Progress
from .._solver.driver import Tracer, warn_if_inaccurate, warn_of_early_end
from .._typing import Data, Floats, ShowProgress, Variant
from .base import PathRegressor
from .choice import choose
from .criteria import EXACT_FIT, Criterion, score_path
from .cross_validation import Search, Task
from .folds import SplitsRows, partition
from .noise import universal_r
from .refit import Model, RefitKind, Rows
from .stopping import is_deep

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DantzigSelector(PathRegressor):
    """The Dantzig selector at one r.

    Parameters
    ----------
    r : float or "auto"
        "auto" takes r = sigma sqrt(2 log p). Without `sigma`, that is estimated from the LASSO of
        least AICc.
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
    weight_kind : {"auto", "counts", "relative"}
        Whether a sample weight of k stands for k observations, or only the weights' ratios
        matter. "auto" takes whole numbers for counts, and refuses them as ambiguous if their mean
        is above 10. It has no effect at a given r.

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
        refit: RefitKind = None,
        threshold: float = 0.0,
        penalty_factor: Data = None,
        r_min: float | None = None,
        r_min_ratio: float | None = None,
        max_features: int | None = None,
        max_knots: int | None = None,
        progress: ShowProgress = "auto",
        weight_kind: WeightKind = "auto",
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
        self._refit()
        with Progress(self.progress, "knots"):
            sample = self._read(X, y, sample_weight)
            r = 0.0 if self.r == "auto" else self.r
            estimated = self.r == "auto" and self.sigma is None
            prepared, tracer = self._start(sample, self._options(r), short=not estimated)
            if self.r == "auto":
                r = universal_r(tracer, observations(sample, self.weight_kind), self.sigma)
            record = tracer.extend(r)
            if record.r[-1] > r and (tracer.cut_short or self.r != "auto"):
                warn_if_inaccurate(record, stacklevel=2)
            self._keep(Model(record, Rows.of(prepared), self._refit()), r, r)
        return self


class DantzigSelectorCV(SplitsRows, PathRegressor):
    """The Dantzig selector with r chosen by cross-validation, exactly and with no grid.

    Parameters
    ----------
    cv : int, array of shape (n,), splitter or iterable of splits
        A number of shuffled folds, which keep `groups` together; or each row's fold, with -1 for
        rows that are never held out; or anything that scikit-learn takes.
    rule : {"min", "1se"}
        The r of least mean held-out error, or the largest r within one standard error of that.
    n_jobs : int, optional
        The number of joblib workers for the folds: threads by default.
    stop_early : bool
        Whether, on large wide data, to stop past the last valley that the LASSO's error shows.
    random_state : int, RandomState or None
        Shuffles the rows for an integer `cv`.

    The other parameters are those of `DantzigSelector`. The limits apply to the path of all the
    data, and r is chosen on what they leave of it.

    Attributes
    ----------
    r_min_, r_1se_ : float
        The choices of the two rules. With a single split, `r_1se_` is NaN.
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
        random_state: int | np.random.RandomState | None = 0,
        variant: Variant = "normalized",
        fit_intercept: bool = True,
        refit: RefitKind = None,
        threshold: float = 0.0,
        penalty_factor: Data = None,
        r_min: float | None = None,
        r_min_ratio: float | None = None,
        max_features: int | None = None,
        max_knots: int | None = None,
        progress: ShowProgress = "auto",
        weight_kind: WeightKind = "auto",
    ) -> None:
        self._store(locals())

    def fit(
        self, X: Data, y: Data, sample_weight: Data = None, groups: Data = None, **params: Any
    ) -> Self:
        """Choose r and fit. `groups` goes to the splitter, as does metadata routed to it."""
        require_choice("rule", self.rule, ("min", "1se"))
        require_choice("stop_early", self.stop_early, (True, False))
        options, refit = self._options(), self._refit()
        with Progress(self.progress, "fold stages") as job:
            X, y, sample_weight, groups, cv = self._paired(X, y, sample_weight, groups)
            sample = self._read(X, y, sample_weight)
            splits = self._split(X, sample, cv, groups, params)
            if self.rule == "1se" and len(splits) == 1:
                raise ValueError('rule="1se" needs a standard error, but cv gives only one split')

            prepared, tracer = self._start(
                sample, options, False, count_threads(self.n_jobs), partition(splits, len(sample.Y))
            )
            knots = tracer.extend(0.0 if options.limited else np.inf).r
            floor = float(knots[-1]) if options.limited else 0.0
            unlimited = Options(options.variant, options.fit_intercept)
            task = Task(prepared, unlimited, tracer.penalty_factor, refit)
            tracer.threads = 1  # from here on, the folds have the cores
            search = Search(task, splits, tracer, float(knots[0]), floor, self.n_jobs, job)
            n = observations(sample, self.weight_kind, needed=False).n
            with one_blas_thread_each(self.n_jobs):
                self._validation = search.run(
                    n, self.stop_early and len(splits) > 1 and is_deep(sample)
                )
                self._choose(
                    tracer, Rows.of(prepared), n, min(sum(s.test_share for s in splits), 1)
                )
            if search.cut_short or tracer.cut_short:
                warn_of_early_end(max(self.cv_r_[-1], self.r_min_ * tracer.cut_short), stacklevel=2)
        return self

    def _choose(self, tracer: Tracer, rows: Rows, n: float, held_out: float) -> None:
        mean, refit = self._validation.mean, self._refit()
        record = tracer.extend(mean.minimizer(refit.jumps))
        model, r = Model(record, rows, refit), mean.minimizers(refit.jumps)
        r = np.append(r[r > record.r[-1]], record.r[-1]) if r[-1] < record.r[-1] else r
        errors = np.maximum(mean(r), EXACT_FIT * mean.above + np.finfo(np.float64).tiny)
        self.cv_r_ = mean.breaks
        self.r_min_ = float(r[choose(model, r, errors, n * held_out * np.log(errors), n)])
        level = sum(self._validation.at(self.r_min_))
        within = level if np.isnan(level) else mean.first_below(level, refit.jumps)
        self.r_1se_ = float(np.maximum(within or 0.0, self.r_min_))
        chosen = self.r_min_ if self.rule == "min" else self.r_1se_
        self._keep(model, chosen, self.r_min_)

    def cv_error(self, r: ArrayLike) -> tuple[Floats, Floats]:
        """The mean of the folds' held-out mean squared errors at each r, and its standard error.

        A fold weighs as much as its held-out rows. A single split has a standard error of NaN.
        """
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
        choices = {"min": self.r_min_} | ({"1se": self.r_1se_} if self.r_1se_ >= 0 else {})
        r = np.union1d(grid.clip(bottom, top), list(choices.values()))
        return plot_selection(ax, r, *self.cv_error(r), choices, "held-out mean squared error", log)


class DantzigSelectorIC(PathRegressor):
    """The Dantzig selector with r chosen by an information criterion.

    Parameters
    ----------
    criterion : {"bic", "aic", "aicc"}
    multiplicity : float or "auto"
        The weight of the term 2 log C(p, k), which pays for choosing k of p features. "auto" is 0
        without a refit. With one, it raises the price of a feature to about 2 log p.

    The other parameters are those of `DantzigSelector`.

    Attributes
    ----------
    criterion_r_, criterion_ : arrays
        The candidate values of r, decreasing, and their scores; inf for models that are too large.
    r_, coef_, intercept_, n_features_in_, feature_names_in_
    path_ : Path
        The path before any refit: whole, or on large wide data until well past the least score.
    """

    def __init__(
        self,
        criterion: Criterion = "bic",
        *,
        multiplicity: float | Literal["auto"] = "auto",
        variant: Variant = "normalized",
        fit_intercept: bool = True,
        refit: RefitKind = None,
        threshold: float = 0.0,
        penalty_factor: Data = None,
        r_min: float | None = None,
        r_min_ratio: float | None = None,
        max_features: int | None = None,
        max_knots: int | None = None,
        progress: ShowProgress = "auto",
        weight_kind: WeightKind = "auto",
    ) -> None:
        self._store(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Follow the path, and keep the model of least score."""
        require_choice("criterion", self.criterion, ("bic", "aic", "aicc"))
        options, refit = self._options(), self._refit()
        if self.multiplicity == "auto":
            weight = None if refit.kind else 0.0
        else:
            require_number("multiplicity", weight := self.multiplicity)
        with Progress(self.progress, "knots"):
            sample = self._read(X, y, sample_weight)
            size = observations(sample, self.weight_kind)
            prepared, tracer = self._start(sample, options)
            model, r, scores, deviances = score_path(
                tracer, Rows.of(prepared), refit, size, self.criterion, weight
            )
            if tracer.cut_short:
                warn_if_inaccurate(model.record, stacklevel=2)
            self.criterion_r_, self.criterion_ = r, scores
            self._keep(model, r[choose(model, r, scores, deviances, size.n)], 0)
        return self

    def plot(self, ax: "Axes | None" = None, *, log: bool = False) -> "Axes":
        """Draw the criterion against r, with the choice."""
        check_is_fitted(self, "coef_")
        name = {"aic": "AIC", "aicc": "AICc", "bic": "BIC"}[self.criterion]
        choice = {"least": self.r_}
        return plot_selection(ax, self.criterion_r_, self.criterion_, None, choice, name, log)
