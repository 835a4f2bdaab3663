"""Calls every public entry on small data, so that two platforms can be compared.

`sweep.py write FOLDER` stores the results, and `sweep.py compare FOLDER` checks against them.
"""

import io
import platform
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.linalg import aslinearoperator

import dantzig_path as dp
from dantzig_path import _core, reference, theory
from dantzig_path._precision import likelihood

type Results = Iterator[tuple[str, Any]]
TOLERANCE = 1e-9  # of a result's largest entry
# Newton's method stops within about 1e-9 of the maximum, at a place that depends on rounding.
likelihood.CONVERGED = 1e-16

rng = np.random.default_rng(0)
X, TALL, LARGE = (rng.standard_normal(shape) for shape in ((40, 90), (300, 20), (260, 4100)))
y, tall_y, large_y = (A[:, :4] @ [3, -2, 2, 1] + rng.normal(size=len(A)) for A in (X, TALL, LARGE))


def certified(path: Any, A: Any, b: Any) -> Any:
    assert path.certify(A, b).ok
    return path.coef(path.r[0] * np.array([0.6, 0.3, 0.1]))


def paths(folder: Path) -> Results:
    for variant in ("normalized", "standard", "raw"):
        yield variant, certified(dp.dantzig_path(X, y, variant), X, y)
    forms = {
        "float32": (X.astype(np.float32), y),
        "genotypes": (np.digitize(LARGE[:, :600], [0, 1]).astype(np.int8), large_y),
        "sparse": (sp.csc_array(X * (abs(X) > 1)), y),
        "table": (pd.DataFrame(X).add_prefix("x"), pd.Series(y)),
        "tall": (TALL, tall_y),
        "operator": (aslinearoperator(X), y),
        "large": (LARGE, large_y),
    }
    for name, (A, b) in forms.items():
        yield name, certified(dp.dantzig_path(A, b, r_min_ratio=0.05), A, b)
    yield "threads", dp.dantzig_path(LARGE, large_y, r_min_ratio=0.03, n_jobs=2).coefs[[-1]].data
    weighted = dp.dantzig_path(X, y, sample_weight=abs(X[:, 9]), penalty_factor={7: 0})
    yield "weights", certified(weighted, X, y)
    yield "LASSO", certified(dp.lasso_path(X, y), X, y)
    yield "Gram", certified(dp.dantzig_path_gram(X.T @ X, y @ X), X.T @ X, y @ X)
    powers = np.vander(np.linspace(0, 1, 40), 11)[:, :-1]
    hard: Any = dp.dantzig_path(powers, y)
    assert hard.certify(powers, y).ok and "double-double" in hard.stats.arithmetic
    yield "double-double", hard.rss(hard.r[0] * 1e-3)
    yield "one r", dp.dantzig_solve(LARGE, large_y, 2.5).coef
    yield "one r, Gram", dp.dantzig_solve_gram(X.T @ X, y @ X, 1.0).coef

    path = dp.dantzig_path(X, y)
    yield "members", [*path.predict(X, 1.0), *path.dual(1.0), *path.truncated(1.0), path.rss(1.0)]
    yield "summary", path.summary()["explained"]
    yield "errors in X", path.r_at(noise=1.0, uncertainty=0.05)
    if not (first := folder / "path.npz").exists():
        path.save(first)
    for _ in range(2):  # the second replaces a file
        dp.load_path(first).save(folder / "again.npz")
    yield "the other platform's file", certified(dp.load_path(folder / "again.npz"), X, y)
    dp.plot_comparison([path, weighted]).figure.figure.savefig(io.BytesIO())
    yield "reference", reference.solve(X, y, r=1.0).coef


def estimators() -> Results:
    for name, model in {
        "auto": dp.DantzigSelector(),
        "validated": dp.DantzigSelectorCV(n_jobs=2),
        "refitted": dp.DantzigSelectorCV(refit="gauss", rule="1se"),
        "criterion": dp.DantzigSelectorIC(refit="truncated"),
    }.items():
        yield name, model.fit(X, y).coef_
    yield "early stop", dp.DantzigSelectorCV().fit(LARGE[:, :700], large_y).coef_
    yield "classes", dp.DantzigClassifier().fit(TALL, np.digitize(tall_y, [-2, 2])).coef_
    chain = TALL.cumsum(axis=1)
    for name, graph in {
        "CLIME": dp.CLIME(refit=None),
        "CLIMECV": dp.CLIMECV(refit="gauss"),
        "StARS": dp.CLIMECV(criterion="stars", n_subsamples=5, refit=None),
        "likelihood": dp.CLIMECV(n_jobs=2),
    }.items():
        yield name, graph.fit(chain).precision_
    graph.plot_network().figure.figure.savefig(io.BytesIO())
    columns = dp.clime_path(X)
    assert columns.certify(X).ok
    yield "CLIME's path", columns.precision(0.3).toarray()


def effects() -> Results:
    for name, A, b in (("least squares", TALL, tall_y), ("debiased", X, y)):
        yield name, dp.confidence_intervals(A, b, n_jobs=2).upper
    screened = dp.screen_effects(X[:16, :5] > 0, y[:16])
    yield "screening", [screened.p_nothing, *screened.factor_probabilities.values()]
    yield "theory", theory.restricted_eigenvalue(TALL[:, :5], 2, 1)


def seconds_to_stop() -> float:
    """After Ctrl-C, for a job whose threads would run for minutes."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    A, start = rng.standard_normal((1000, 2000)), time.monotonic()
    threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
    try:
        dp.dantzig_path(A, rng.standard_normal((1000, 8)), n_jobs=2, progress=False)
    except KeyboardInterrupt:
        return time.monotonic() - start - 1
    raise AssertionError("Ctrl-C was ignored")


def main(action: str, folder: Path) -> None:
    entries = [name for name in dir(dp) if re.match("[a-z]|CLIME|Dantzig(Sel|Cl)", name)]
    source = Path(__file__).read_text("utf-8")
    assert not [name for name in entries if not re.search(rf"\b{name}[(.]", source)]
    results = *paths(folder), *estimators(), *effects()
    found: dict[str, Any] = {name: np.array(value) for name, value in results}
    print(platform.system(), platform.machine(), "with the kernels", *_core.kernel_builds())
    if action == "write":
        np.savez(folder / "results.npz", **found)
        return
    with np.load(folder / "results.npz") as known:
        errors = {key: abs(found[key] - known[key]).max() / abs(known[key]).max() for key in known}
    if wrong := {key: e for key, e in errors.items() if not e <= TOLERANCE}:
        sys.exit(f"These differ from the native results: {wrong}")
    worst = max(errors, key=errors.__getitem__)
    print(f"{len(errors)} results agree, and the worst, {worst}, to {errors[worst]:.0e}.")
    print(f"Ctrl-C stopped two threads in {seconds_to_stop():.1f} s.")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
