"""The data that every benchmark uses."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

R_MIN_RATIO = 0.01
SHAPES = (72, 256), (1000, 200), (200, 1000), (200, 5000), (200, 50_000), (500, 2000), (500, 10_000)


def gaussian(n: int, p: int, seed: int, correlation: float = 0.0) -> tuple[Floats, Floats]:
    """Unit columns, of which neighbours have the given correlation, and a `sparse_response`."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    for j in range(1, p if correlation else 0):
        X[:, j] = correlation * X[:, j - 1] + (1 - correlation**2) ** 0.5 * X[:, j]
    X /= np.sqrt(np.einsum("ij,ij->j", X, X))
    return X, sparse_response(X, rng)


def sparse_response(X: Floats, rng: np.random.Generator) -> Floats:
    """Ten coefficients +-U(1, 2), and a signal with five times the noise's variance."""
    n, p = X.shape
    count = min(10, p)
    beta = rng.uniform(1, 2, count) * rng.choice([-1, 1], count)
    signal = X[:, rng.choice(p, count, replace=False)] @ beta
    return signal + rng.standard_normal(n) * (signal.var() / 5) ** 0.5


def real_data() -> dict[str, tuple[Floats, Floats]]:
    """Every .npz with X and y in the folder that DANTZIG_PATH_DATA names, if it is set."""
    folder = os.environ.get("DANTZIG_PATH_DATA")
    files = sorted(Path(folder).glob("*.npz")) if folder else []
    return {file.stem: (data["X"], data["y"]) for file in files for data in [np.load(file)]}


def fold_labels(splitter: Any, y: Floats) -> Floats:
    labels = np.empty(len(y))
    for fold, (_, test) in enumerate(splitter.split(y, y)):
        labels[test] = fold
    return labels
