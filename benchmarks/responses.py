"""Several responses in one call, beside a loop over them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from dantzig_path import DantzigSelector, DantzigSelectorCV, dantzig_path

from .measure import heading, milliseconds, row, side_by_side
from .problems import Floats, gaussian, sparse_response


def loop(solve: Callable[[Floats, Floats], Any], X: Floats, Y: Floats) -> list[Any]:
    return [solve(X, y) for y in Y.T]


def run(seed: int) -> None:
    heading("Responses", "entry", "n x p", "responses", "ms", "loop over that")
    short = partial(dantzig_path, max_features=20)
    cases: list[tuple[str, Callable[[Floats, Floats], Any], int, int, int]] = [
        ("`dantzig_path`, `max_features=20`", short, 500, 20_000, 50),
        ("`dantzig_path`", dantzig_path, 20_000, 100, 50),
        ("`DantzigSelector`", DantzigSelector().fit, 200, 20_000, 10),
        ("`DantzigSelectorCV`", DantzigSelectorCV().fit, 200, 5000, 10),
        ("`DantzigSelectorCV`", DantzigSelectorCV().fit, 20_000, 100, 50),
    ]
    for name, solve, n, p, m in cases:
        X, rng = gaussian(n, p, seed)[0], np.random.default_rng(seed + 1)
        Y = np.column_stack([sparse_response(X, rng) for _ in range(m)])
        ours, looped = side_by_side(partial(solve, X, Y), partial(loop, solve, X, Y), budget=0.4)
        row(name, f"{n:,} x {p:,}", m, milliseconds(ours), f"{looped / ours:.1f}")
