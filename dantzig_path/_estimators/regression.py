"""scikit-learn estimators that choose r. docs/selection.md describes the rules."""

from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import column_or_1d

from .._data.cluster import fetch
from .._data.labels import require_same_rows, select_columns
from .._data.read import per_response, read_array, read_responses
from .._data.sample import Sample
from .._data.weights import WeightKind, count_observations
from .._params import require_choice, require_number
from .._result.plot import plot_criterion
from .._result.table import Table
from .._result.view import Log
from .._runtime.progress import Progress
from .._selection.criteria import Criterion
from .._selection.fitting import fit_at, fit_by_criterion, fit_by_validation
from .._selection.refit import Refit, RefitKind
from .._selection.splits import partition
from .._solver.routes import route_of_path, route_to_one_r
from .._typing import Data, Floats, ShowProgress, Variant, Vector
from .base import needs_conversion
from .path_estimator import PathEstimator, gathered
from .path_estimator_cv import CrossValidated

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class _Regressor(RegressorMixin, PathEstimator):
    fit_intercept: bool
    refit: RefitKind
    threshold: float

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _refit(self) -> Refit:
        require_choice("refit", self.refit, (None, "truncated", "gauss"))
        require_number("threshold", self.threshold)
        if self.threshold and self.refit != "gauss":
            raise ValueError('threshold applies only with refit="gauss"')
        return Refit(self.refit, self.threshold)

    def _read(self, X: Data, y: Data, sample_weight: Data) -> Sample:
        X = self._checked(X, reset=True)
        self._require_target(y)
        if needs_conversion(y, "y", ndim=1) and np.shape(y := np.asarray(y))[1:] in ((), (1,)):
            y = column_or_1d(y, warn=True)
        sample = Sample.read(X, y, sample_weight)
        self._responses = sample.response_names if sample.Y.shape[1] > 1 else None
        return sample

    def predict(self, X: Data) -> Floats:
        """Predict for X of shape (n, p). The result has shape (n,), or (n, m) for m responses."""
        return self._scores(X)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """R^2 of the predictions, averaged over the responses, with rows paired as in `fit`."""
        require_same_rows(X=X, y=y, sample_weight=sample_weight)
        if sample_weight is not None:
            sample_weight = read_array(sample_weight, "sample_weight")[0].ravel()
        fitted = self.predict(X)
        Y, _ = read_responses(select_columns(y, self._responses, "y"), fitted.shape[0], lazy=True)
        fitted, y, sample_weight = fetch(fitted, Y, sample_weight)
        return r2_score(y, fitted, sample_weight=sample_weight)

    def coef_table(self) -> Table:
        """The intercept and the nonzero entries of `coef_`, after any refit, with their names.

        Its columns are those of `Path.coef_table`, after "response" if there are several.
        """
        numbered = [f"y{k}" for k in range(len(self._paths()))]
        return self._coef_table("response", self._responses or numbered)


class DantzigSelector(_Regressor):
    """The Dantzig selector at one r.

    Parameters
    ----------
    r : float, array of shape (m,) or "auto"
        "auto" takes r = sigma sqrt(2 log p). Without `sigma`, that is estimated from the LASSO of
        least AICc.
    variant, fit_intercept
        As for `dantzig_path`.
    sigma : float or array of shape (m,), optional
        The standard deviation of the noise, if known. Only for r="auto".
    refit : {None, "truncated", "gauss"}
        "truncated" is `Path.truncated`; "gauss" is least squares on the support.
    threshold : float
        With "gauss", coefficients of at most this size are dropped before the refit.
    penalty_factor, r_min, r_min_ratio, max_features, max_knots, progress, n_jobs
        As for `dantzig_path`. If a limit ends the path above r, its end is used.
    weight_kind : {"auto", "counts", "relative"}
        Whether a sample weight of k stands for k observations, or only the weights' ratios
        matter. "auto" takes whole numbers for counts, and refuses them as ambiguous if their mean
        is above 10. It has no effect at a given r.

    Attributes
    ----------
    r_ : float, or array of shape (m,) for m responses
    sigma_ : float, or array of shape (m,)
        The standard deviation that r="auto" used, given or estimated. None for a given r.
    coef_ : array of shape (p,) or (m, p)
    intercept_ : float, or array of shape (m,)
    path_ : Path, or list of m
        The path down to `r_`, before any refit.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    References
    ----------
    E. Candès and T. Tao, "The Dantzig selector: statistical estimation when p is much larger than
    n", Annals of Statistics 35 (2007), 2313-2351. It has the rule for r and the Gauss refit.

    J. Mielniczuk and H. Szymanowski, "Normalized and standard Dantzig estimators: Two approaches",
    Electronic Journal of Statistics 9 (2015), 1335-1356.

    Examples
    --------
    >>> DantzigSelector(r=1, fit_intercept=False).fit([[1, 0], [0, 1]], [3, 0.5]).coef_
    array([2., 0.])
    """

    def __init__(
        self,
        r: float | Vector | Literal["auto"] = "auto",
        variant: Variant = "normalized",
        fit_intercept: bool = True,
        *,
        sigma: float | Vector | None = None,
        refit: RefitKind = None,
        threshold: float = 0.0,
        penalty_factor: Data = None,
        r_min: float | None = None,
        r_min_ratio: float | None = None,
        max_features: int | None = None,
        max_knots: int | None = None,
        progress: ShowProgress = "auto",
        weight_kind: WeightKind = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Follow the path as far as r, for X of shape (n, p) and y of shape (n,) or (n, m)."""
        options, refit = self._options(self.fit_intercept), self._refit()
        with Progress(self.progress, "knots") as job:
            sample = self._read(X, y, sample_weight)
            r = per_response("r", self.r, "auto", sample.Y.shape[1], self._responses)
            sigma = per_response("sigma", self.sigma, None, len(r), self._responses)
            if None not in (r[0], sigma[0]):
                raise ValueError('sigma applies only with r="auto"')
            route = route_of_path if r[0] is sigma[0] is None else route_to_one_r
            tasks = self._tasks(sample, options, refit, route(sample))
            each = [(*some, self.weight_kind) for some in zip(tasks, r, sigma, strict=True)]
            fits, sigmas = zip(*self._map(fit_at, each, job), strict=True)
            self._keep(list(fits))
        self.sigma_ = None if r[0] is not None else gathered(list(sigmas))
        return self


class DantzigSelectorCV(_Regressor, CrossValidated):
    """The Dantzig selector with r chosen by cross-validation, exactly and with no grid.

    It also takes the parameters of `DantzigSelector` from `variant` on, except `sigma`; see there
    for the sources. A limit such as `max_features` shortens the path of all the data, and r is
    chosen on the part that is left. Each of m responses gets its own r, on the same folds.

    Parameters
    ----------
    cv : int, array of shape (n,), splitter or iterable of splits
        A number of shuffled folds, which keep `groups`, or else copies of a row, together; or
        each row's fold, with -1 for rows that are never held out; or anything that scikit-learn
        takes.
    rule : {"min", "1se"}
        The r of least mean held-out error, or the largest r within one standard error of that.
    n_jobs : int, optional
        The number of joblib workers for the folds, or for several responses: threads by default.
    stop_early : bool
        Whether to save time on large wide data by not searching far below the r that is best for
        the LASSO. The minimum is then exact over the r that were searched, which `cv_r_` spans.
    random_state : int, RandomState or None
        Shuffles the rows for an integer `cv`.

    Attributes
    ----------
    r_min_, r_1se_ : float, or array of shape (m,)
        The choices of the two rules. With a single split, `r_1se_` is NaN.
    cv_r_ : vector, or list of m
        The decreasing values of r between which the error is quadratic. See `cv_error`.
    r_, coef_, intercept_, n_features_in_, feature_names_in_
        As for `DantzigSelector`.
    path_ : Path, or list of m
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
        """Choose r and fit, for X of shape (n, p) and y of shape (n,) or (n, m).

        `groups`, of shape (n,), goes to the splitter, as does metadata routed to it.
        """
        options, refit = self._options(self.fit_intercept), self._refit()
        with Progress(self.progress, "fold stages") as job:
            X, y, sample_weight, groups, cv = self._paired(X, y, sample_weight, groups)
            sample = self._read(X, y, sample_weight)
            n, _ = count_observations(len(sample.Y), sample.weights, self.weight_kind, needed=False)
            cv = self._default_folds(cv, sample, groups)
            plan = self._plan(self._split(X, sample, cv, groups, params), n)
            tasks = self._tasks(sample, options, refit, parts=partition(plan.splits, len(sample.Y)))
            results = self._map(fit_by_validation, [(task, plan) for task in tasks], job)
        self._keep_errors(results)
        self._keep([result.fit for result in results])
        return self


class DantzigSelectorIC(_Regressor):
    """The Dantzig selector with r chosen by an information criterion.

    It also takes the parameters of `DantzigSelector` from `variant` on, except `sigma`.

    Parameters
    ----------
    criterion : {"bic", "aic", "aicc"}
        Each with the correction of AICc for small samples, so that one formula serves all shapes.
    multiplicity : float or "auto"
        The weight of the term 2 log C(p, k), which pays for choosing k of p features. "auto" is 0
        without a refit. With one, it raises the price of a feature to about 2 log p.

    Attributes
    ----------
    criterion_r_, criterion_ : vectors of one length, or lists of m
        The candidate values of r, decreasing, and their scores; inf for models that are too large.
    r_, coef_, intercept_, n_features_in_, feature_names_in_
        As for `DantzigSelector`.
    path_ : Path, or list of m
        The path before any refit: whole, or on large wide data until well past the least score.

    References
    ----------
    G. Schwarz, "Estimating the dimension of a model", Annals of Statistics 6 (1978), 461-464.

    C. M. Hurvich and C.-L. Tsai, "Regression and time series model selection in small samples",
    Biometrika 76 (1989), 297-307.

    J. Chen and Z. Chen, "Extended Bayesian information criteria for model selection with large
    model spaces", Biometrika 95 (2008), 759-771.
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
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Keep the model of least score, for X of shape (n, p) and y of shape (n,) or (n, m)."""
        require_choice("criterion", self.criterion, ("bic", "aic", "aicc"))
        options, refit = self._options(self.fit_intercept), self._refit()
        if self.multiplicity == "auto":
            weight = None if refit.kind else 0.0
        else:
            require_number("multiplicity", weight := self.multiplicity)
        with Progress(self.progress, "knots") as job:
            tasks = self._tasks(self._read(X, y, sample_weight), options, refit)
            each = [(task, self.criterion, weight, self.weight_kind) for task in tasks]
            results = self._map(fit_by_criterion, each, job)
        self._curves = [result[1:] for result in results]
        self.criterion_r_ = gathered([r for r, _, _ in self._curves], list)
        self.criterion_ = gathered([scores for _, scores, _ in self._curves], list)
        self._keep([result[0] for result in results])
        return self

    def plot(
        self, ax: "Axes | None" = None, *, log: Log = "auto", response: int | None = None
    ) -> "Axes":
        """Draw the criterion against r, until it is well past its minimum, with the choice.

        A refit is drawn in steps, at the least score of each support. Of several responses,
        `response` gives the position.
        """
        k = self._position(response)
        name = {"aic": "AIC", "aicc": "AICc", "bic": "BIC"}[self.criterion]
        (r, scores, jumps), chosen = self._curves[k], np.atleast_1d(self.r_)[k]
        return plot_criterion(ax, r, scores, jumps, chosen, name, log)
