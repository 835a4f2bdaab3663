"""What variants, real data, estimators and threads cost, each beside a yardstick."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import lars_path
from threadpoolctl import threadpool_limits

from dantzig_path import DantzigSelector, DantzigSelectorCV, dantzig_path, lasso_path, reference

from . import solvers
from .measure import heading, row, side_by_side, span
from .problems import R_MIN_RATIO, SHAPES, gaussian, real_data

Result = tuple[str, float]  # a case and its ratio; those of one case are given as a range


def ratio(first: Callable[[], Any], second: Callable[[], Any], budget: float = 1) -> float:
    a, b = side_by_side(first, second, budget=budget)
    return a / b


def per_knot(first: Callable[[], Any], second: Callable[[], Any]) -> float:
    return ratio(first, second) * len(second().r) / len(first().r)


def on_each_shape(seed: int) -> Iterator[Result]:
    for n, p in SHAPES:
        X, y = gaussian(n, p, seed)
        r = solvers.grid(X, y)[-1]
        lasso = partial(lasso_path, X, y, fit_intercept=False, r_min=r)
        measured = ratio(lasso, partial(solvers.lars, X, y, r))
        yield "`lasso_path` over `lars_path`, on the shapes of the whole path", measured

        spread = X * 10 ** np.random.default_rng(seed).uniform(-1, 1, p)
        solve = partial(dantzig_path, spread, y, fit_intercept=False, r_min_ratio=R_MIN_RATIO)
        for variant in ("standard", "raw"):
            measured = per_knot(partial(solve, variant), solve)
            yield "standard and raw over normalized, per knot, norms over two decades", measured

        with threadpool_limits(os.cpu_count()):
            default = side_by_side(solve)[0]
        yield "default BLAS threads over one, on the same", default / side_by_side(solve)[0]


def on_real_data(seed: int) -> Iterator[Result]:
    for X, y in real_data().values():
        solve, twin = partial(dantzig_path, X, y), gaussian(len(y), X.shape[1], seed)
        case = "real data over Gaussian of the same shape, per knot"
        extended = "double-double" in solve().stats.arithmetic  # type: ignore[union-attr]
        yield case + ", in double-double" * extended, per_knot(solve, partial(dantzig_path, *twin))


def whole_paths(seed: int) -> Iterator[Result]:
    X, y = gaussian(14, 23, seed)
    tiny, lars = partial(dantzig_path, X, y, fit_intercept=False), partial(lars_path, X, y)
    yield "14 x 23, whole path, over `lars_path`", ratio(tiny, partial(lars, method="lasso"))
    X, y = gaussian(100_000, 200, seed)
    measured = ratio(partial(dantzig_path, X, y), lambda: X.T @ X, 3)
    yield "100,000 x 200, whole path, over `X.T @ X`", measured


def estimators(seed: int) -> Iterator[Result]:
    for n, p in ((72, 256), (1000, 200), (200, 1000)):
        X, y = gaussian(n, p, seed)
        r = DantzigSelector().fit(X, y).r_
        measured = ratio(partial(DantzigSelector(r).fit, X, y), partial(reference.solve, X, y, r))
        yield (
            "`DantzigSelector` over one linprog solve, 72 x 256, 1000 x 200 and 200 x 1000",
            measured,
        )
    for n, p in ((200, 2000), (50_000, 100)):
        X, y = gaussian(n, p, seed)
        measured = ratio(partial(DantzigSelectorCV().fit, X, y), partial(dantzig_path, X, y), 2)
        yield f"5-fold CV over one whole path, {n:,} x {p}", measured
    X, y = gaussian(500, 5000, seed)
    two, one = (partial(DantzigSelectorCV(n_jobs=jobs).fit, X, y) for jobs in (2, 1))
    yield "`n_jobs=2` over one, CV at 500 x 5000", ratio(two, one, 4)
    X, y = gaussian(2000, 10_000, seed)
    shared, alone = (partial(dantzig_path, X, y, r_min_ratio=0.025, n_jobs=jobs) for jobs in (2, 1))
    yield "`n_jobs=2` over one, a path to 0.025 r_max at 2000 x 10,000", ratio(shared, alone, 0.5)


def run(seed: int) -> None:
    heading("Relative costs", "case", "ratio")
    cases: dict[str, list[float]] = {}
    for group in (on_each_shape, on_real_data, whole_paths, estimators):
        for case, measured in group(seed):
            cases.setdefault(case, []).append(measured)
    for case, ratios in cases.items():
        row(case, span(ratios))
