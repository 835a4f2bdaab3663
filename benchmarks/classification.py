"""DantzigClassifier beside cross-validated l1 logistic regression, on held-out real data."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dantzig_path import DantzigClassifier

from .external import run_r
from .measure import heading, milliseconds, row, side_by_side
from .problems import Floats, fold_labels, real_data

SPLIT_AT_THE_MEDIAN = "eyedata", "gasoline", "riboflavin", "wheat"
MOST_CLASSES = 5  # distinct values of a y that holds classes


def labelled_data() -> dict[str, tuple[Floats, Any]]:
    names = "breast_cancer", "iris", "wine"
    problems = {name: getattr(datasets, f"load_{name}")(return_X_y=True) for name in names}
    for name, (X, y) in real_data().items():
        if name in SPLIT_AT_THE_MEDIAN:
            problems[f"{name}, split"] = X, (y > np.median(y)).astype(int)
        elif len(np.unique(y)) <= MOST_CLASSES:
            problems[name] = X, np.unique(y, return_inverse=True)[1]
    return problems


def in_python(model: Any, X: Floats, y: Any, new: Floats) -> tuple[float, Floats]:
    with warnings.catch_warnings(action="ignore"):
        (seconds,) = side_by_side(partial(model.fit, X, y), budget=0.01)
    return seconds, model.predict_proba(new)


def glmnet(X: Floats, y: Any, new: Floats) -> tuple[float, Floats]:
    folds = fold_labels(StratifiedKFold(5, shuffle=True, random_state=0), y)
    seconds, result = run_r("logistic", X=X, y=y, new=new, folds=folds)
    found = result.reshape(-1, len(new)).T
    return seconds, found if found.shape[1] > 1 else np.c_[1 - found, found]


def run(seed: int) -> None:
    logistic = LogisticRegressionCV(
        Cs=np.geomspace(0.01, 100, 10), l1_ratios=[1], solver="liblinear", scoring="neg_log_loss"
    )
    methods = (
        partial(in_python, DantzigClassifier()),
        glmnet,
        partial(in_python, make_pipeline(StandardScaler(), OneVsRestClassifier(logistic))),
    )
    columns = "n x p", "accuracy", "log loss", "ours, ms", "glmnet", "scikit-learn"
    heading("Classes: ours; cv.glmnet; LogisticRegressionCV", "data", *columns)
    means = []
    for name, (X, y) in labelled_data().items():
        results = []
        outer = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=seed)
        for train, test in outer.split(X, y):
            for method in methods:
                seconds, found = method(X[train], y[train], X[test])
                accuracy = np.mean(found.argmax(axis=1) == y[test])
                results.append((accuracy, log_loss(y[test], found), seconds))
        *quality, times = np.reshape(results, (-1, len(methods), 3)).mean(axis=0).T
        means.append(quality)
        ratios = (f"{time / times[0]:.1f}" for time in times[1:])
        row(
            name, "{} x {}".format(*X.shape), *map(joined, quality), milliseconds(times[0]), *ratios
        )
    row("mean", "", *map(joined, np.mean(means, axis=0)), "", "", "")


def joined(figures: Floats) -> str:
    return "; ".join(f"{figure:.3f}" for figure in figures)
