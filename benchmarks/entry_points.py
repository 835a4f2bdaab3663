"""The time of every public entry, on small, tall, large and correlated data."""

import io
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib.figure import Figure

import dantzig_path as dp

from .measure import heading, milliseconds, row, side_by_side
from .problems import Floats, gaussian, real_data, sparse_response


def entries(X: Floats, y: Floats) -> dict[str, Callable[[], Any]]:
    n, p = X.shape
    rng = np.random.default_rng(0)
    path = dp.dantzig_path(X, y)
    r = np.geomspace(1, 0.01, 100) * path.r[0]
    path.save(saved := io.BytesIO())
    thinned = sp.csr_array(X * (rng.random(X.shape) < 0.1))
    solve = partial(dp.dantzig_path, X, y)
    Y = np.column_stack([y, *(sparse_response(X / X.std(axis=0), rng) for _ in range(3))])
    two, three = (np.digitize(y, np.quantile(y, cuts)) for cuts in ([1 / 2], [1 / 3, 2 / 3]))

    def draw() -> None:
        figure = Figure()
        path.plot(figure.subplots())
        figure.savefig(io.BytesIO())

    return {
        "normalized": solve,
        "standard": partial(solve, "standard"),
        "raw": partial(solve, "raw"),
        "lasso_path": partial(dp.lasso_path, X, y),
        "Gram": partial(dp.dantzig_path_gram, X.T @ X, X.T @ y),
        "sparse, 10% of X": partial(dp.dantzig_path, thinned, y),
        "Fortran order": partial(dp.dantzig_path, np.asfortranarray(X), y),
        "float32": partial(dp.dantzig_path, X.astype(np.float32), y),
        "int8": partial(
            dp.dantzig_path, np.digitize(X, np.quantile(X, [0.4, 0.8])).astype(np.int8), y
        ),
        "pandas": partial(dp.dantzig_path, pd.DataFrame(X), pd.Series(y)),
        "sample_weight": partial(solve, sample_weight=rng.uniform(0.5, 2, n)),
        "penalty_factor": partial(solve, penalty_factor=np.r_[0, 0, rng.uniform(0.5, 2, p - 2)]),
        "4 responses": partial(dp.dantzig_path, X, Y),
        "DantzigSelector": partial(dp.DantzigSelector().fit, X, y),
        "DantzigSelectorCV": partial(dp.DantzigSelectorCV().fit, X, y),
        "CV, Gauss refit": partial(dp.DantzigSelectorCV(refit="gauss").fit, X, y),
        "CV, 4 responses": partial(dp.DantzigSelectorCV().fit, X, Y),
        "DantzigClassifier": partial(dp.DantzigClassifier().fit, X, two),
        "the same, 3 classes": partial(dp.DantzigClassifier().fit, X, three),
        "DantzigSelectorIC": partial(dp.DantzigSelectorIC().fit, X, y),
        "IC, Gauss refit": partial(dp.DantzigSelectorIC(refit="gauss").fit, X, y),
        "coef, 100 r": partial(path.coef, r),
        "predict, 100 r": partial(path.predict, X, r),
        "r_at, uncertainty": partial(path.r_at, noise=0.01 * path.r[0], uncertainty=0.01),
        "summary": path.summary,
        "certify": partial(path.certify, X, y),
        "plot, to PNG": draw,
        "save": lambda: path.save(io.BytesIO()),
        "load_path": lambda: dp.load_path(io.BytesIO(saved.getvalue())),
    }


def run(seed: int) -> None:
    problems = {
        f"{n} x {p}": gaussian(n, p, seed) for n, p in ((30, 60), (20_000, 100), (200, 4000))
    }
    problems["200 x 4000, correlation 0.9"] = gaussian(200, 4000, seed, 0.9)
    problems |= {name: data for name, data in real_data().items() if name in ("riboflavin", "ames")}
    heading("Entry points, in ms, whole paths", "entry", *problems)
    columns = [entries(*problem) for problem in problems.values()]
    for name in columns[0]:
        row(name, *(milliseconds(side_by_side(c[name], budget=0.2)[0]) for c in columns))

    commands = ([sys.executable, "-c", f"import {module}"] for module in ("dantzig_path", "numpy"))
    ours, numpy = side_by_side(*(partial(subprocess.run, c, check=True) for c in commands))
    print(
        f"\nStarting Python and importing: {ours * 1e3:.0f} ms; NumPy alone: {numpy * 1e3:.0f} ms."
    )
