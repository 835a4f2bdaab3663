"""Speed and memory targets beyond the seven shapes, each as a ratio measured side by side."""

import io
import os
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import lars_path
from threadpoolctl import threadpool_limits

from dantzig_path import DantzigSelector, DantzigSelectorCV, dantzig_path, lasso_path, reference

from . import solvers
from .measure import heading, isolated, peak_bytes, row, side_by_side
from .problems import R_MIN_RATIO, SHAPES, gaussian, real_data

Result = tuple[str, float, float]  # the case, its ratio, and the most that it may be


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
        yield (
            f"lasso_path over lars_path, {n} x {p}",
            ratio(lasso, partial(solvers.lars, X, y, r)),
            0.5,
        )

        spread = X * 10 ** np.random.default_rng(seed).uniform(-1, 1, p)
        solve = partial(dantzig_path, spread, y, fit_intercept=False, r_min_ratio=R_MIN_RATIO)
        for variant in ("standard", "raw"):
            measured = per_knot(partial(solve, variant), solve)
            yield f"{variant} over normalized, per knot, {n} x {p}", measured, 1.3

        with threadpool_limits(os.cpu_count()):
            default = side_by_side(solve)[0]
        yield f"default BLAS threads over one, {n} x {p}", default / side_by_side(solve)[0], 1.1


def on_real_data(seed: int) -> Iterator[Result]:
    for name, (X, y) in real_data().items():
        twin = gaussian(len(y), X.shape[1], seed)
        measured = per_knot(partial(dantzig_path, X, y), partial(dantzig_path, *twin))
        yield f"{name} over Gaussian, per knot", measured, np.inf if name == "meatspec" else 2


def whole_paths(seed: int) -> Iterator[Result]:
    X, y = gaussian(14, 23, seed)
    tiny = partial(dantzig_path, X, y, fit_intercept=False)
    yield "14 x 23 over lars_path", ratio(tiny, partial(lars_path, X, y, method="lasso")), 0.2
    X, y = gaussian(100_000, 200, seed)
    yield "100,000 x 200 over X.T @ X", ratio(partial(dantzig_path, X, y), lambda: X.T @ X, 3), 2

    for n, p in ((72, 256), (1000, 200), (200, 5000), (200, 50_000)):
        path = dantzig_path(*gaussian(n, p, seed))
        r = np.random.default_rng(seed).uniform(0, path.r[0], 1000)
        measured = ratio(partial(path.coef, r), partial(np.full, (1000, p), 1.0))
        yield f"coef at 1,000 r over filling its result, {n} x {p}", measured, 3
        path.save(file := io.BytesIO())
        size = file.getbuffer().nbytes / path.coefs.nnz
        yield f"stored bytes per knot and active coefficient, {n} x {p}", size, 24


def estimators(seed: int) -> Iterator[Result]:
    for n, p in ((72, 256), (1000, 200), (200, 1000)):
        X, y = gaussian(n, p, seed)
        r = DantzigSelector().fit(X, y).r_
        measured = ratio(partial(DantzigSelector(r).fit, X, y), partial(reference.solve, X, y, r))
        yield f"DantzigSelector over one linprog, {n} x {p}", measured, 1 / 20
    X, y = gaussian(200, 2000, seed)
    measured = ratio(partial(DantzigSelectorCV().fit, X, y), partial(dantzig_path, X, y), 3)
    yield "5-fold CV over one whole path, 200 x 2000", measured, 4
    X, y = gaussian(500, 5000, seed)
    two, one = (partial(DantzigSelectorCV(n_jobs=jobs).fit, X, y) for jobs in (2, 1))
    yield "CV with n_jobs=2 over n_jobs=1, 500 x 5000", ratio(two, one, 4), 1 / 1.7
    X, y = gaussian(2000, 10_000, seed)
    shared, alone = (partial(dantzig_path, X, y, r_min_ratio=0.025, n_jobs=jobs) for jobs in (2, 1))
    yield (
        "path to 0.025 r_max with n_jobs=2 over one, 2000 x 10,000",
        ratio(shared, alone, 0.5),
        1 / 1.35,
    )
    X, y = gaussian(50_000, 100, seed)
    measured = ratio(partial(DantzigSelectorCV().fit, X, y), partial(dantzig_path, X, y))
    yield "5-fold CV over one whole path, 50,000 x 100", measured, 3


def genotype_memory(validate: bool, seed: int) -> float:
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 3, (500, 100_000), dtype=np.int8)
    y = X[:, :10].sum(axis=1) + rng.standard_normal(500)
    fit = (
        DantzigSelectorCV(max_features=100).fit
        if validate
        else partial(dantzig_path, max_features=100)
    )
    before = peak_bytes()
    fit(X, y)
    return (peak_bytes() - before) / X.nbytes


def path_memory(seed: int) -> float:
    X, y = gaussian(800, 3000, seed)
    before = peak_bytes()
    path = dantzig_path(X, y)
    peak = peak_bytes() - before
    path.save(file := io.BytesIO())
    return peak / file.getbuffer().nbytes


def memory(seed: int) -> Iterator[Result]:
    for name, validate, most in (("path", False, 2.5), ("CV", True, 3)):
        measured = isolated(genotype_memory, validate, seed)
        yield f"peak memory over X, int8 500 x 100,000, 100 features, {name}", measured, most
    yield "peak memory over the stored size, 800 x 3000", isolated(path_memory, seed), 1.3


def time_and_memory(n: int, p: int, seed: int) -> tuple[float, int]:
    X, y = gaussian(n, p, seed)
    before = peak_bytes()
    dantzig_path(X, y)
    memory = peak_bytes() - before
    if n > p:  # too little to raise the process's peak, so count allocations instead
        tracemalloc.start()
        dantzig_path(X, y)
        memory = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return side_by_side(partial(dantzig_path, X, y))[0], memory


def scaling(seed: int) -> Iterator[Result]:
    for small, large in (((200, 50_000), (200, 500_000)), ((100_000, 200), (1_000_000, 200))):
        first, second = (isolated(time_and_memory, *shape, seed) for shape in (small, large))
        names = ["{:,} x {:,}".format(*shape) for shape in (small, large)]
        yield f"peak memory over X, {names[0]}", first[1] / (8 * small[0] * small[1]), 2
        yield f"time, {names[1]} over {names[0]}", second[0] / first[0], 10
        yield f"memory, {names[1]} over {names[0]}", second[1] / first[1], 10


def run(seed: int) -> None:
    heading("Targets", "case", "measured", "at most", "")
    for group in (on_each_shape, on_real_data, whole_paths, estimators, memory, scaling):
        for case, measured, most in group(seed):
            row(case, f"{measured:.3g}", f"{most:.3g}", "met" if measured <= most else "MISSED")
