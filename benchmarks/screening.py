"""The power and false discoveries of `screen_effects`, beside `DantzigSelectorIC`'s."""

from collections.abc import Iterator
from itertools import combinations
from time import perf_counter

import numpy as np

from dantzig_path import DantzigSelectorIC, screen_effects

from .measure import heading, milliseconds, row
from .problems import Floats

DRAWS = 400
SIZES = 1.5, 3, 10, 30


def plackett_burman(runs: int) -> Floats:
    """Paley's constructions: runs - 1 is a prime, or else runs / 2 - 1 is."""
    q = runs - 1 if all((runs - 1) % d for d in range(2, runs - 1)) else runs // 2 - 1
    steps = np.arange(q)
    signs = np.where(np.isin(np.subtract.outer(steps, steps) % q, steps**2 % q), 1.0, -1.0)
    if q == runs - 1:
        return np.vstack((signs, -np.ones(q)))
    C = np.pad(signs, ((1, 0), (1, 0)), constant_values=1) - (unit := np.eye(q + 1))
    H = np.block([[C + unit, C - unit], [C - unit, -C - unit]])
    return (H * H[:, :1])[:, 1:]


def supersaturated(runs: int, factors: int) -> Floats:
    """The half of a Plackett-Burman design in which its last column is high (Lin, 1993)."""
    whole = plackett_burman(2 * runs)
    return whole[whole[:, -1] > 0, :factors]


def designs() -> dict[str, Floats]:
    return {
        "Plackett-Burman 12 x 7": plackett_burman(12)[:, :7],
        "Plackett-Burman 12 x 11": plackett_burman(12),
        "Plackett-Burman 24 x 16": plackett_burman(24)[:, :16],
        "supersaturated 14 x 23": supersaturated(14, 23),
        "supersaturated 24 x 46": supersaturated(24, 46),
    }


def all_terms(design: Floats) -> dict[str, Floats]:
    terms = {f"f{j}": column for j, column in enumerate(design.T)}
    pairs = list(combinations(terms, 2)) if len(terms) < len(design) else []
    return terms | {f"{a}:{b}": terms[a] * terms[b] for a, b in pairs}


def responses(design: Floats, draws: int, seed: int) -> Iterator[tuple[set[str], Floats]]:
    """The active terms and a response, with noise of variance 1.

    1 to 5 effects are active, or 6 to 10 in 24 runs. Their sizes are 1 to 1.5 times one of SIZES.
    Where the design has interactions, up to half of the effects are such, each with an active
    parent.
    """
    rng, terms, (n, count) = np.random.default_rng(seed), all_terms(design), design.shape
    for draw in range(draws):
        effects = 1 + draw % 5 + 5 * (n == 24)
        products = rng.integers(effects // 2 + 1) if len(terms) > count else 0
        active = [f"f{j}" for j in rng.choice(count, effects - products, replace=False)]
        children = [name for name in list(terms)[count:] if set(name.split(":")) & set(active)]
        active += rng.choice(children, products, replace=False).tolist()
        beta = SIZES[draw % 4] * rng.uniform(1, 1.5, effects) * rng.choice([-1, 1], effects)
        yield set(active), beta @ np.array([terms[name] for name in active]) + rng.normal(size=n)


def rates(found: set[str], active: set[str]) -> tuple[float, float]:
    return len(found & active) / len(active), len(found - active) / max(len(found), 1)


def run(seed: int) -> None:
    titles = "power", "false discoveries", "DantzigSelectorIC: power", "false discoveries"
    noise = "noise: p_nothing <= 0.25", "<= 0.05"
    heading(f"Screening, % of {DRAWS} draws", "design", *titles, *noise, "ms: mean", "most")
    rng = np.random.default_rng(seed)
    for name, design in designs().items():
        terms, figures, times = all_terms(design), [], []
        factors, X = dict(zip(terms, design.T, strict=False)), np.array(list(terms.values())).T
        for active, y in responses(design, DRAWS, seed):
            start = perf_counter()
            ours = set(screen_effects(factors, y).candidates)
            times.append(perf_counter() - start)
            theirs = np.array(list(terms))[DantzigSelectorIC(refit="gauss").fit(X, y).coef_ != 0]
            p = screen_effects(factors, rng.standard_normal(len(y))).p_nothing
            figures.append(
                [*rates(ours, active), *rates(set(theirs), active), p <= 0.25, p <= 0.05]
            )
        shares = (f"{100 * share:.1f}" for share in np.mean(figures, axis=0))
        row(name, *shares, milliseconds(float(np.mean(times))), milliseconds(max(times)))
