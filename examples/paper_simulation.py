"""The experiment of section 3.5 of Mielniczuk and Szymanowski (2015)."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from dantzig_path import dantzig_path
from dantzig_path.theory import false_detection_rate, positive_selection_rate

VARIANTS: tuple[Literal["normalized", "standard"], ...] = ("normalized", "standard")
N, P, SIGMA = 72, 256, 8**0.5
R = SIGMA * np.sqrt(2 * np.log(P))
BETAS = np.zeros((2, P))
BETAS[0, :4] = BETAS[0, -4:] = BETAS[1, :9] = 1


class Results(NamedTuple):
    """Axes: alpha, repetition, coefficient vector, estimator (normalized, standard), feature."""

    alphas: NDArray[Any]
    psr: NDArray[Any]
    fdr: NDArray[Any]
    error: NDArray[Any]
    selected: NDArray[Any]


def repetition(alpha: float, seed: np.random.SeedSequence) -> tuple[NDArray[Any], ...]:
    rng = np.random.default_rng(seed)
    X, X_test = rng.standard_normal((2, N, P)) * np.arange(1, P + 1) ** (alpha / 2)
    noise = SIGMA * rng.standard_normal(N)
    measures, selected = np.empty((3, 2, 2)), np.empty((2, 2, P), bool)
    for i, beta in enumerate(BETAS):
        for j, variant in enumerate(VARIANTS):
            path = dantzig_path(X, X @ beta + noise, variant, False, r_min=R)
            coef = path.coef(R)
            selected[i, j] = coef != 0
            measures[:, i, j] = (
                positive_selection_rate(coef, beta),
                false_detection_rate(coef, beta),
                np.linalg.norm(X_test @ (beta - coef)),
            )
    return (*measures, selected)


def simulate(alphas: NDArray[Any], repetitions: int = 200, seed: int = 2015) -> Results:
    seeds = np.random.SeedSequence(seed).spawn(len(alphas) * repetitions)
    with ThreadPoolExecutor(2) as threads:
        runs = threads.map(repetition, np.repeat(alphas, repetitions), seeds)
        outcomes = list(tqdm(runs, total=len(seeds), unit=" repetitions"))
    stacks = (np.array(part) for part in zip(*outcomes, strict=True))
    return Results(alphas, *(s.reshape(len(alphas), repetitions, *s.shape[1:]) for s in stacks))
