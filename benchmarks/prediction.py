"""DantzigSelectorCV against LassoCV on real wide data, by nested cross-validation."""

import time
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold, RepeatedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dantzig_path import DantzigSelectorCV

from .measure import heading, milliseconds, row
from .problems import real_data


def run(seed: int) -> None:
    heading("Prediction", "data", "estimator", "held-out MSE", "features", "ms per fit")
    inner = KFold(5, shuffle=True, random_state=seed)
    models = {
        "DantzigSelectorCV": make_pipeline(DantzigSelectorCV(inner)),
        "LassoCV": make_pipeline(StandardScaler(), LassoCV(cv=inner)),
    }
    for data, (X, y) in real_data().items():
        if data not in ("riboflavin", "eyedata", "gasoline"):
            continue
        for name, model in models.items():
            results: list[tuple[float, float, float]] = []
            for train, test in RepeatedKFold(n_splits=5, n_repeats=2, random_state=seed).split(X):
                started = time.perf_counter()
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    model.fit(X[train], y[train])
                seconds = time.perf_counter() - started
                error = np.mean((y[test] - model.predict(X[test])) ** 2)
                results.append((error, (model[-1].coef_ != 0).sum(), seconds))
            (error, size, seconds), spread = np.mean(results, axis=0), np.std(results, axis=0)[0]
            row(data, name, f"{error:.3g} ± {spread:.2g}", f"{size:.0f}", milliseconds(seconds))
