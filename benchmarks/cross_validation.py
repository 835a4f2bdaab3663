"""Five-fold cross-validation beside the fastest packages that do it for the LASSO."""

import os
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import celer
import numpy as np
from sklearn.model_selection import KFold

from dantzig_path import DantzigSelectorCV

from .measure import heading, milliseconds, row, side_by_side
from .problems import Floats, gaussian, real_data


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


def time_adelie(X: Floats, y: Floats) -> tuple[float, float]:
    """Seconds and the least error, from the interpreter that ADELIE_PYTHON names."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "data.npz", X=X, y=y)
        command = [
            os.environ["ADELIE_PYTHON"],
            str(Path(__file__).with_name("adelie_cv.py")),
            str(file),
        ]
        threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
        seconds, error = map(
            float, subprocess.check_output(command, env=os.environ | threads).split()
        )
    return seconds, error


def run(seed: int) -> None:
    columns = "ours, ms", "celer", "adelie", "least error over var y: ours; celer; adelie"
    heading("Cross-validation", "data", *columns)
    problems = {name: data for name, data in real_data().items() if name in ("riboflavin", "wheat")}
    problems |= {f"{n} x {p:,}": gaussian(n, p, seed) for n, p in ((200, 5000), (1000, 10_000))}
    for name, (X, y) in problems.items():
        model = DantzigSelectorCV()
        ours, theirs = side_by_side(partial(model.fit, X, y), partial(fit_celer, X, y), budget=0.5)
        adelie, adelie_error = time_adelie(X, y)
        errors = model.cv_error(model.r_)[0], fit_celer(X, y), adelie_error
        shares = "; ".join(f"{error / y.var():.3f}" for error in errors)
        row(name, milliseconds(ours), f"{theirs / ours:.2f}", f"{adelie / ours:.2f}", shares)
