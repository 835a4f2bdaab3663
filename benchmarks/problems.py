"""The data that every benchmark uses."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

R_MIN_RATIO = 0.01
# The shapes, each with its target as a multiple of lars_path's time.
SHAPES = {
    (72, 256): 0.25,
    (1000, 200): 0.22,
    (200, 1000): 1.0,
    (200, 5000): 0.8,
    (200, 50_000): 0.3,
    (500, 2000): 2.5,
    (500, 10_000): 1.3,
}


def gaussian(n: int, p: int, seed: int, correlation: float = 0.0) -> tuple[Floats, Floats]:
    """Unit columns, ten coefficients +-U(1, 2), and a signal with five times the noise's variance.

    Neighbouring columns have the given correlation.
    """
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    for j in range(1, p if correlation else 0):
        X[:, j] = correlation * X[:, j - 1] + (1 - correlation**2) ** 0.5 * X[:, j]
    X /= np.sqrt(np.einsum("ij,ij->j", X, X))
    count = min(10, p)
    beta = rng.uniform(1, 2, count) * rng.choice([-1, 1], count)
    signal = X[:, rng.choice(p, count, replace=False)] @ beta
    return X, signal + rng.standard_normal(n) * (signal.var() / 5) ** 0.5


def real_data() -> dict[str, tuple[Floats, Floats]]:
    """Every .npz with X and y in the folder that DANTZIG_PATH_DATA names, if it is set."""
    folder = os.environ.get("DANTZIG_PATH_DATA")
    files = sorted(Path(folder).glob("*.npz")) if folder else []
    return {file.stem: (data["X"], data["y"]) for file in files for data in [np.load(file)]}
