"""Five-fold cross-validation beside the fastest packages that do it for the LASSO."""

import os
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import celer
import numpy as np
from sklearn.model_selection import KFold

from dantzig_path import DantzigSelectorCV

from .measure import heading, milliseconds, row, side_by_side
from .problems import Floats, gaussian, real_data


def fit_celer(X: Floats, y: Floats) -> float:
    model = celer.LassoCV(eps=0.01, cv=KFold(5, shuffle=True, random_state=0))
    with warnings.catch_warnings(action="ignore"):
        model.fit(np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0)), y)
    return model.mse_path_.mean(axis=1).min()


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
