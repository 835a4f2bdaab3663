"""CLIME beside the graphical lasso, and its time and memory on wide data."""

import time
import warnings
from functools import partial

import numpy as np
from sklearn.covariance import GraphicalLassoCV

from dantzig_path import CLIME, CLIMECV, clime_path, dantzig_path_gram

from .external import run_r
from .measure import heading, isolated, milliseconds, peak_bytes, row, side_by_side
from .problems import Floats, real_data

GRAPHS = ("band", "hub", "random")
MOST_COLUMNS = 500


def graph(kind: str, n: int, p: int, seed: int) -> tuple[Floats, Floats]:
    """Gaussian rows of unit variance, and their precision matrix.

    Edges join neighbours, or each of 20 variables to the first of them, or 3 / p of the pairs. They
    weigh 0.3, and the diagonal makes the least eigenvalue 0.2 before the variances are scaled.
    """
    rng, (i, j) = np.random.default_rng(seed), np.indices((p, p))
    upper = {"band": j == i + 1, "hub": (i % 20 == 0) & (j // 20 == i // 20)}
    edges = 0.3 * np.triu(upper.get(kind, rng.random((p, p)) < 3 / p), 1)
    precision = edges + edges.T
    precision += (0.2 - np.linalg.eigvalsh(precision)[0]) * np.eye(p)
    deviations = np.sqrt(np.linalg.inv(precision).diagonal())
    precision *= np.outer(deviations, deviations)
    rows = np.linalg.solve(np.linalg.cholesky(precision).T, rng.standard_normal((p, n))).T
    return np.ascontiguousarray(rows), precision


def column_by_column(X: Floats, r: float) -> Floats:
    """The same estimate through `dantzig_path_gram`."""
    paths = dantzig_path_gram(np.corrcoef(X.T), np.eye(X.shape[1]), "raw", r_min=r)
    columns = np.column_stack([path.coef(r) for path in paths])
    return np.where(abs(columns) <= abs(columns.T), columns, columns.T)


def time_and_peak(X: Floats) -> tuple[float, int]:
    started = time.perf_counter()
    CLIME().fit(X)
    return time.perf_counter() - started, peak_bytes()


def standardized(X: Floats, most: int | None = MOST_COLUMNS) -> Floats:
    """The first columns that vary."""
    X = X[:, X.std(axis=0) > 0][:, :most].astype(float)
    return np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0))


def real_sets() -> None:
    sets = {name: standardized(X) for name, (X, _) in real_data().items()}
    titles = "CLIME, ms", "glassoFast over that", "unrefitted over plain", "clime_path over plain"
    heading("One r, real data", "data", "n x p", *titles)
    for name, X in sets.items():
        (n, p), path = X.shape, clime_path(X)
        S, r = X.T @ X / n + np.diag(path.ridge), 2 * path.r_min
        plain = [partial(dantzig_path_gram, S, np.eye(p), "raw", r_min=end) for end in (r, r / 2)]
        fits = partial(CLIME().fit, X), partial(CLIME(refit=None).fit, X), partial(clime_path, X)
        default, ours, whole, short, long = side_by_side(*fits, *plain, budget=0.5)
        ratios = run_r("glasso", X=X, r=r)[0] / default, ours / short, whole / long
        row(name, f"{n} x {p}", milliseconds(default), *(f"{ratio:.2f}" for ratio in ratios))

    columns = "CLIMECV, ms", "GraphicalLassoCV over that", "held-out log-likelihoods"
    heading("Cross-validation, real data", "data", *columns)
    for name in sorted(sets.keys() & {"crime", "diabetes64", "eyedata", "hitters"}):
        test = np.arange(len(X := sets[name])) % 4 == 0
        models = CLIMECV(), GraphicalLassoCV()
        with warnings.catch_warnings(action="ignore"):
            ours, theirs = side_by_side(*(partial(m.fit, X[~test]) for m in models), budget=0.3)
        scores = "; ".join(f"{model.score(X[test]):.1f}" for model in models)
        row(name, milliseconds(ours), f"{theirs / ours:.1f}", scores)


def run(seed: int) -> None:
    columns = "Frobenius error", "false edges", "missed edges", "ms"
    heading("Graphs: CLIMECV; GraphicalLassoCV", "graph", "n x p", *columns)
    for n, p, kinds in ((200, 60, GRAPHS), (100, 150, GRAPHS[:1])):
        for kind in kinds:
            (X, truth), results = graph(kind, n, p, seed), []
            for model in (CLIMECV(), GraphicalLassoCV()):
                started = time.perf_counter()
                with warnings.catch_warnings(action="ignore"):
                    estimate = model.fit(X).precision_
                seconds, found, edges = time.perf_counter() - started, estimate != 0, truth != 0
                counts = (found & ~edges).sum() // 2, (edges & ~found).sum() // 2
                results.append(
                    (f"{np.linalg.norm(estimate - truth):.2f}", *counts, milliseconds(seconds))
                )
            row(kind, f"{n} x {p}", *(f"{a}; {b}" for a, b in zip(*results, strict=True)))

    titles = "CLIME, ms", "glassoFast over that", "unrefitted, ms", "column by column over that"
    heading("One r, band graph", "n x p", *titles, "those differ by")
    for p in (200, 500, 1000, 2000):
        X, r = graph("band", 200, p, seed)[0], (np.log(p) / 200) ** 0.5
        model, rival = CLIME(r, ridge=0, refit=None), partial(column_by_column, X, r)
        fits = partial(CLIME().fit, X), partial(model.fit, X), rival
        (default, plain, theirs), glasso = (
            side_by_side(*fits, budget=0.3),
            run_r("glasso", X=X, r=r),
        )
        gap = abs(model.precision_ * np.outer(X.std(axis=0), X.std(axis=0)) - rival()).max()
        cells = milliseconds(default), f"{glasso[0] / default:.2f}", milliseconds(plain)
        row(f"200 x {p}", *cells, f"{theirs / plain:.1f}", f"{gap:.0e}")
    real_sets()

    heading("CLIME() on many variables", "data", "n x p", "seconds", "peak of the process, MB")
    noise = np.random.default_rng(seed).standard_normal((200, 20_001))
    wide = {
        name: standardized(X, None) for name, (X, _) in real_data().items() if X.shape[1] > 4000
    }
    for name, X in ({"band": noise[:, 1:] + 0.5 * noise[:, :-1]} | wide).items():
        seconds, peak = isolated(time_and_peak, X)
        row(name, "{} x {:,}".format(*X.shape), f"{seconds:.1f}", f"{peak / 1e6:.0f}")
