"""What cross-validation loses on new rows by stopping early."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from dantzig_path import DantzigSelectorCV

from .measure import heading, row
from .problems import Floats

SHAPES = (120, 100), (150, 400), (100, 1500), (250, 300)
SIGNALS = "sparse", "dense", "weak", "noise", "correlated", "hidden valley", "two valleys"
SETTINGS = "plain", "weights", "groups", "gauss", "threshold", "truncated"
NEW_ROWS = 2000


def draw(signal: str, n: int, p: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A hidden valley is a signal in the difference of two nearly equal columns."""
    X, noise = rng.standard_normal((n, p)), rng.standard_normal(n)
    if signal == "correlated":
        X += rng.standard_normal((n, p // 20)).repeat(20, axis=1)
    if "valley" in signal:
        difference, X[:, 1] = X[:, 1].copy(), X[:, 0] + rng.uniform(0.1, 0.35) * X[:, 1]
        return X, difference + 0.1 * noise + (signal == "two valleys") * X[:, 2]
    count, size = {"dense": (40, 0.4), "weak": (10, 0.25), "noise": (1, 0)}.get(signal, (8, 1))
    return X, X[:, rng.choice(p, count, replace=False)] @ rng.normal(0, size, count) + noise


def excesses(seed: int) -> Iterator[tuple[str, float, float]]:
    """Each problem's signal, and the errors over var y with and without the early stop."""
    rng = np.random.default_rng(seed)
    for (n, p), signal, setting in product(SHAPES, SIGNALS, SETTINGS):
        X, y = draw(signal, n + NEW_ROWS, p, rng)
        model, more = DantzigSelectorCV(), dict[str, Any]()
        if setting == "weights":
            more["sample_weight"] = rng.lognormal(0, 0.7, n)
        elif setting == "groups":
            more["groups"] = np.arange(n) // 5
            y[:n] += rng.normal(0, 0.3, n // 5).repeat(5)
        elif setting != "plain":
            refit = "truncated" if setting == "truncated" else "gauss"
            model.set_params(refit=refit, threshold=0.1 * (setting == "threshold"))
        early, whole = (
            clone(model).set_params(stop_early=stop).fit(X[:n], y[:n], **more).score(X[n:], y[n:])
            for stop in (True, False)
        )
        yield signal, 1 - early, 1 - whole


def run(seed: int) -> None:
    heading("Stopping early", "signal", "problems", "error", "on the whole curve", "worst excess")
    results = list(excesses(seed))
    for signal in (*SIGNALS, "all"):
        early, whole = np.array([errors for name, *errors in results if signal in (name, "all")]).T
        row(
            signal,
            len(early),
            *(f"{x:.3f}" for x in (early.mean(), whole.mean(), max(early - whole))),
        )
