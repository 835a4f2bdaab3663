"""Five-fold cross-validation beside the fastest packages that do it for the LASSO."""

import warnings
from functools import partial
from typing import Any

import celer
import numpy as np
from sklearn.model_selection import KFold

from dantzig_path import DantzigSelectorCV

from .external import run_adelie, run_r
from .measure import heading, milliseconds, row, side_by_side
from .problems import Floats, fold_labels, gaussian, real_data


def fit_celer(X: Floats, y: Floats) -> float:
    """The least error. This is what `celer.LassoCV` does, which scikit-learn 1.9 cannot run."""
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    alphas = np.abs(y @ Z).max() / len(y) * np.geomspace(1, 0.01, 100)

    def fit(rows: Any, alphas: Floats) -> tuple[Floats, Floats]:
        part, means, y_mean = np.asfortranarray(Z[rows]), Z[rows].mean(axis=0), y[rows].mean()
        part -= means
        with warnings.catch_warnings(action="ignore"):
            coefs = celer.celer_path(part, y[rows] - y_mean, "lasso", alphas=alphas, tol=1e-4)[1]
        return coefs, y_mean - means @ coefs

    errors = np.zeros(len(alphas))
    for train, test in KFold(5, shuffle=True, random_state=0).split(Z):
        coefs, intercepts = fit(train, alphas)
        errors += ((y[test, None] - Z[test] @ coefs - intercepts) ** 2).sum(axis=0) / len(y)
    fit(np.arange(len(y)), alphas[[errors.argmin()]])
    return errors.min()


def run(seed: int) -> None:
    columns = "ours, ms", "celer", "adelie", "glmnet", "least error over var y, in that order"
    heading("Cross-validation", "data", *columns)
    problems = {name: data for name, data in real_data().items() if name in ("riboflavin", "wheat")}
    problems |= {f"{n} x {p:,}": gaussian(n, p, seed) for n, p in ((200, 5000), (1000, 10_000))}
    for name, (X, y) in problems.items():
        model = DantzigSelectorCV()
        ours, theirs = side_by_side(partial(model.fit, X, y), partial(fit_celer, X, y), budget=0.5)
        adelie, adelie_error = run_adelie(X, y)
        folds = fold_labels(KFold(5, shuffle=True, random_state=0), y)
        glmnet, (glmnet_error,) = run_r("lasso", X=X, y=y, folds=folds)
        errors = model.cv_error(model.r_)[0], fit_celer(X, y), adelie_error, glmnet_error
        shares = "; ".join(f"{error / y.var():.3f}" for error in errors)
        ratios = (f"{seconds / ours:.2f}" for seconds in (theirs, adelie, glmnet))
        row(name, milliseconds(ours), *ratios, shares)
