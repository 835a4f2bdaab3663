"""A sparse linear discriminant. docs/classes.md describes it."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin

from .._data.cluster import fetch
from .._data.copies import find_copies
from .._data.frames import is_dask_frame
from .._data.labels import in_fixed_order, require_same_rows
from .._data.predict import Linear, predict
from .._data.read import per_response, read_vector
from .._data.sample import Sample
from .._data.weights import WeightKind
from .._result.table import Table
from .._runtime.progress import Progress
from .._selection.cross_validation import Task
from .._selection.fitting import Plan, Validated, validate
from .._selection.refit import Refit
from .._selection.splits import partition
from .._typing import Data, Floats, ShowProgress, Variant, Vector
from .calibration import HeldOut, calibrate
from .class_labels import Classes, read_labels
from .folds import read_splits
from .path_estimator_cv import CrossValidated


class DantzigClassifier(ClassifierMixin, CrossValidated):
    """The Dantzig selector on class indicators, with calibrated probabilities.

    It is a linear discriminant, not the logistic Dantzig selector. Each class's indicator, or that
    of the second of two classes, is regressed on X. A small logistic model, fitted to the scores of
    held-out rows, turns the scores into probabilities. The parameters that are not described here
    are those of `DantzigSelectorCV`.

    Parameters
    ----------
    r : "cv", float, or array of shape (K,) for K > 2 classes
        "cv" chooses each indicator's r by exact cross-validation of its squared error.
    cv : int, array of shape (n,), splitter or iterable of splits
        As for `DantzigSelectorCV`, but a number of folds is stratified, and lowered to the size of
        the smallest class of two or more rows. The calibration needs folds at a given r too.
    class_weight : "balanced" or mapping from class to weight, optional
        Multiplies each class's share. That moves only the intercepts, so that the probabilities are
        those of a population with the weighted shares.

    Attributes
    ----------
    classes_ : array of shape (K,)
    coef_ : array of shape (1, p) for two classes, else (K, p)
    intercept_ : array of shape (1,) or (K,)
        `decision_function` is ``X @ coef_.T + intercept_``.
    r_ : float for two classes, else array of shape (K,)
    path_ : Path, or list of K
        That of each indicator, before the calibration.
    r_min_, r_1se_, cv_r_, n_features_in_, feature_names_in_
        As for `DantzigSelectorCV`. At a given r, the first two equal it.

    References
    ----------
    E. Candès and T. Tao, "The Dantzig selector: statistical estimation when p is much larger than
    n", Annals of Statistics 35 (2007), 2313-2351.

    J. Platt, "Probabilistic outputs for support vector machines and comparisons to regularized
    likelihood methods", Advances in Large Margin Classifiers (1999), 61-74. It has the calibration
    on held-out scores.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
    >>> DantzigClassifier().fit(X, y).predict([[1], [8]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        r: float | Vector | Literal["cv"] = "cv",
        cv: Any = 5,
        *,
        class_weight: Any = None,
        rule: Literal["min", "1se"] = "min",
        n_jobs: int | None = None,
        stop_early: bool = True,
        random_state: int | np.random.RandomState | None = 0,
        variant: Variant = "normalized",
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
        """Fit to X of shape (n, p) and n labels of any kind. `groups` stay in one fold each."""
        options = self._options(fit_intercept=True)
        with Progress(self.progress, "fold stages") as job:
            X, y, sample_weight, groups, cv = self._paired(X, y, sample_weight, groups)
            X = self._checked(X, reset=True)
            self._require_target(y)
            labels = read_labels(y, len(X) if is_dask_frame(X) else X.shape[0])
            classes = Classes.read(labels, sample_weight, self.class_weight, self.weight_kind)
            sample = Sample.read(X, classes.indicators(), classes.weights)
            if isinstance(cv, Integral):
                classes = classes.with_copies(find_copies(sample) if groups is None else None)
                sample = replace(sample, weights=classes.weights)
                cv, groups = classes.folds(int(cv), groups, self.random_state), None
            splits = self._split(X, sample, cv, groups, params, labels)
            plan = self._plan(
                read_splits(cv, classes.learnable(splits), sample), classes.sizes.sum()
            )
            titles = tuple(map(str, classes.names[-sample.Y.shape[1] :]))
            given = per_response("r", self.r, "cv", len(titles), titles)
            parts = partition(plan.splits, len(labels))
            tasks = self._tasks(sample, options, Refit(None, 0), parts=parts)
            held_out = HeldOut.of(classes, plan)
            each = [(task, plan, r, held_out) for task, r in zip(tasks, given, strict=True)]
            results, scores = zip(*self._map(_fit_indicator, each, job), strict=True)
        self.classes_ = classes.names
        self._keep_errors(list(results))
        self._keep([result.fit for result in results])
        self._calibrate(np.column_stack(scores), classes, held_out)
        return self

    def _calibrate(self, scores: Floats, classes: Classes, held_out: HeldOut) -> None:
        slopes, offsets = calibrate(scores, classes.codes[held_out.rows], held_out.weights)
        # The scores are centred, so the indicators' means come out of their intercepts.
        means = np.average(classes.indicators(), axis=0, weights=classes.weights)
        self.coef_ = slopes.T @ np.atleast_2d(self.coef_) + 0.0
        self.intercept_ = (self.intercept_ - means) @ slopes + offsets + classes.offsets()

    def decision_function(self, X: Data) -> Floats:
        """The log odds of the second of two classes, of shape (n,); else the (n, K) logits."""
        return fetch(self._scores(X))[0]

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`, of shape (n, K)."""
        return log_softmax(self._logits(X), axis=1)

    def predict_proba(self, X: Data) -> Floats:
        """The probability of each of `classes_`, of shape (n, K)."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Data) -> NDArray[Any]:
        """The most probable class of each row, of shape (n,)."""
        best = self._logits(X).argmax(axis=1)
        return self.classes_[best]

    def _logits(self, X: Data) -> Floats:
        scores = self.decision_function(X)
        return scores if scores.ndim == 2 else np.column_stack((np.zeros(len(scores)), scores))

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The accuracy of `predict`, with rows paired as in `fit`."""
        require_same_rows(X=X, y=y, sample_weight=sample_weight)
        X, y, weights = in_fixed_order(X, y, sample_weight)
        predicted = self.predict(X)
        if weights is not None:
            weights = read_vector(weights, len(predicted), "sample_weight", "rows of X")
        return float(np.average(predicted == read_labels(y, len(predicted)), weights=weights))

    def coef_table(self) -> Table:
        """The intercept and the nonzero entries of `coef_`, with their names.

        Its columns are those of `Path.coef_table`, after "class" if there are more than two.
        """
        self._paths()
        return self._coef_table("class", self.classes_.tolist())


def _fit_indicator(
    task: Task,
    plan: Plan,
    r: float | None,
    held_out: HeldOut,
    n_jobs: int | None,
    job: Progress | None,
) -> tuple[Validated, Floats]:
    """Also gives the held-out scores, each less the mean of its fold's training rows.

    Those means fall where the held-out indicators rise, which would pass for a signal.
    """
    result, folds = validate(task._replace(keep_paths=True), plan, r, n_jobs, job)
    if not result.fit.coef.any():
        return result, np.zeros(len(held_out.rows))
    models, means = folds.models(result.fit.r), task.prepared.means
    columns = np.unique(np.concatenate([model.columns for model in models]))
    coefs, offsets = np.zeros((len(columns), len(models))), np.zeros(len(models))
    for fold, model in enumerate(models):
        coefs[np.searchsorted(columns, model.columns), fold] = model.coefs
        offsets[fold] = (means[model.columns] - model.means) @ model.coefs
    together = Linear(columns, means[columns], coefs, offsets)
    (scores,) = fetch(predict(together, task.prepared.sample.X, None, len(means)))
    return result, scores[held_out.rows, held_out.folds]
