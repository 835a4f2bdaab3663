"""The error rates of `confidence_intervals`, and its time beside hidimstat's."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from dantzig_path import confidence_intervals

from .measure import heading, milliseconds, row, side_by_side
from .problems import Floats, gaussian, real_data

DRAWS, HARD_DRAWS = 720, 300


def designs(seed: int) -> dict[str, Floats]:
    real = {name: X for name, (X, _) in real_data().items()}
    found = {
        "independent": gaussian(100, 500, seed)[0],
        "Toeplitz 0.9": gaussian(100, 500, seed, 0.9)[0],
        "independent, nearly square": gaussian(150, 100, seed)[0],
    }
    found |= {name: real[name] for name in ("eyedata", "gasoline", "crime") if name in real}
    if "wheat" in real:
        found["wheat"] = real["wheat"][:150, :400]
    return {name: X[:, X.std(axis=0) > 0] for name, X in found.items()}


def responses(X: Floats, draws: int, seed: int) -> Iterator[tuple[Floats, Floats]]:
    """Coefficients and a response. The settings take turns.

    0, 3 or 12 features are active, with 5 or 15 marginal standard errors. The noise has variance 1.
    Half the time it is normal, and otherwise t with 4 degrees of freedom, or normal with a variance
    in proportion to 1 plus the square of a standardized column.
    """
    rng, (n, p) = np.random.default_rng(seed), X.shape
    settings = list(product(("normal", "heavy", "normal", "uneven"), (5, 15), (0, 3, 12)))
    for draw in range(draws):
        (kind, size, count), beta = settings[draw % len(settings)], np.zeros(p)
        beta[rng.choice(p, count, replace=False)] = size * rng.choice([-1, 1], count)
        beta /= X.std(axis=0) * n**0.5
        noise: Any = rng.standard_t(4, n) / 2**0.5 if kind == "heavy" else rng.standard_normal(n)
        if kind == "uneven":
            column = X[:, rng.integers(p)]
            noise *= np.sqrt((1 + (column - column.mean()) ** 2 / column.var()) / 2)
        yield beta, X @ beta + noise


def error_rates(X: Floats, draws: int, seed: int) -> tuple[float, float, float, float]:
    """The coverage of zeros and of nonzeros, and by Holm the familywise error and the power."""
    betas, Y = map(np.array, zip(*responses(X, draws, seed), strict=True))
    results: Any = confidence_intervals(X, Y.T, progress=False)
    lower, upper, adjusted = np.array([(a.lower, a.upper, a.p_holm) for a in results]).swapaxes(
        0, 1
    )
    real, inside, picked = betas != 0, (lower <= betas) & (betas <= upper), adjusted <= 0.05
    false = (picked & ~real).any(axis=1)
    return inside[~real].mean(), inside[real].mean(), false.mean(), picked[real].mean()


def confounded(count: int, seed: int) -> tuple[Floats, Floats]:
    """The first column has no effect, and shares a variance of 1 with y through `count` others."""
    X, beta = np.random.default_rng(seed).standard_normal((100, 150)), np.zeros(150)
    beta[1 : count + 1] = count**-0.5
    X[:, 0] += X @ beta
    return X, beta


def alternating(count: int, size: float, correlation: float, seed: int) -> tuple[Floats, Floats]:
    beta = np.pad(np.resize([size, -size], count), (0, 500 - count))
    return gaussian(100, 500, seed, correlation)[0], beta


HARD_CASES = {
    **{f"no effect, {k} confounders, 100 x 150": partial(confounded, k) for k in (4, 10, 30)},
    "two neighbours that cancel, Toeplitz 0.9": partial(alternating, 2, 10, 0.9),
    "40 active features, independent": partial(alternating, 40, 5, 0),
}


def covered(case: Callable[[int], tuple[Floats, Floats]], seed: int) -> bool:
    X, beta = case(seed)
    y = X @ beta + np.random.default_rng([seed, 1]).standard_normal(len(X))
    result = confidence_intervals(X, y, features=0)
    return bool(result.lower[0] <= beta[0] <= result.upper[0])


def run(seed: int) -> None:
    titles = "zeros covered", "nonzeros covered", "familywise error", "power"
    heading(f"Confidence intervals, % of {DRAWS} draws", "design", "n x p", *titles)
    for name, X in designs(seed).items():
        rates = (f"{100 * rate:.1f}" for rate in error_rates(X, DRAWS, seed))
        row(name, "{} x {}".format(*X.shape), *rates)
    heading(f"One coefficient of a hard case, % of {HARD_DRAWS} draws", "case", "covered")
    for name, case in HARD_CASES.items():
        row(name, f"{100 * np.mean([covered(case, seed + i) for i in range(HARD_DRAWS)]):.0f}")
    times(seed)


def times(seed: int) -> None:
    from hidimstat import DesparsifiedLasso

    heading("Intervals for all features", "data", "n x p", "ours, ms", "hidimstat over that")
    real = {name: (X[:, :500], y) for name, (X, y) in real_data().items()}
    sets = {name: real[name] for name in ("riboflavin", "eyedata") if name in real}
    for name, (X, y) in (sets | {"Gaussian": gaussian(200, 500, seed)}).items():
        rival = partial(DesparsifiedLasso().fit_importance, X, y)
        with warnings.catch_warnings(action="ignore"):
            ours, theirs = side_by_side(partial(confidence_intervals, X, y), rival, budget=0.5)
        row(name, "{} x {}".format(*X.shape), milliseconds(ours), f"{theirs / ours:.1f}")
