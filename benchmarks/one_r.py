"""The solution at one r, beside HiGHS with row and column generation, the path, and SPGL1."""

import time
from functools import partial
from itertools import product
from typing import Any

import highspy
import numpy as np
from scipy.fft import dct, idct
from scipy.sparse import csc_array
from scipy.sparse.linalg import LinearOperator
from spgl1 import spg_bpdn

from dantzig_path import dantzig_path, dantzig_solve

from .measure import heading, isolated, milliseconds, peak_bytes, row, side_by_side
from .problems import Floats, gaussian, real_data

BATCH = 50  # rows and columns that are added at a time
NOISE = 0.02


def worst(excess: Floats, taken: list[int]) -> list[int]:
    excess[taken] = 0
    return [j for j in np.argsort(-excess)[:BATCH].tolist() if excess[j] > 1e-7]


def entries(block: Any) -> tuple[Any, ...]:
    """A dense block, a line per row of it, in the compressed form that HiGHS takes."""
    count, length = block.shape
    return block.size, np.arange(count) * length, np.tile(np.arange(length), count), block.ravel()


def generate(X: Floats, y: Floats, ratio: float) -> float:
    """The least l1 norm for unit columns. Each solve starts from the basis before."""
    c = y @ X
    r = ratio * np.abs(c).max()
    highs: Any = highspy.Highs()
    for option, value in (("output_flag", False), ("threads", 1), ("presolve", "off")):
        highs.setOptionValue(option, value)
    rows: list[int] = []
    columns: list[int] = []
    new_columns: list[int] = []
    new_rows = worst(np.abs(c) - r, [])
    while new_rows or new_columns:
        # A row's own column keeps the problem feasible. Each has a positive and a negative part.
        new_columns = sorted({*new_rows, *new_columns} - {*columns})
        block = np.kron(X[:, new_columns].T @ X[:, rows], [[1], [-1]])
        ones = np.ones(len(block))
        highs.addCols(len(block), ones, 0 * ones, np.inf * ones, *entries(block))
        columns += new_columns
        block = np.kron(X[:, new_rows].T @ X[:, columns], [[1, -1]])
        highs.addRows(len(block), c[new_rows] - r, c[new_rows] + r, *entries(block))
        rows += new_rows
        highs.run()
        solution = highs.getSolution()
        beta = np.reshape(solution.col_value, (-1, 2)) @ [1, -1]
        new_rows = worst(np.abs((y - X[:, columns] @ beta) @ X) - r, rows)
        new_columns = worst(np.abs((X[:, rows] @ solution.row_dual) @ X) - 1, columns)
    return np.abs(beta).sum()


def beside_highs(seed: int) -> None:
    titles = "ours, ms", "ours over y @ X", "HiGHS", "objectives differ by"
    heading("One r", "n x p", "r / r_max", *titles)
    for (n, p), ratio in product(((1000, 5000), (2000, 10_000)), (0.1, 0.05)):
        X, y = gaussian(n, p, seed)
        solve = partial(dantzig_solve, X, y, ratio * np.abs(y @ X).max(), fit_intercept=False)
        rival = partial(generate, X, y, ratio)
        ours, one_pass, theirs = side_by_side(solve, partial(np.matmul, y, X), rival, budget=0.4)
        gap = abs(rival() / np.abs(solve().coef).sum() - 1)
        cells = milliseconds(ours), f"{ours / one_pass:.1f}", f"{theirs / ours:.2f}", f"{gap:.0e}"
        row(f"{n} x {p:,}", ratio, *cells)


def beside_the_path(seed: int) -> None:
    ratios = 0.5, 0.1, 0.05, 0.01
    heading("The path to r over one r", "data", *(f"{ratio} r_max" for ratio in ratios))
    shapes = (14, 23), (1000, 200), (200, 5000), (500, 2000)
    problems = {f"{n} x {p}": gaussian(n, p, seed) for n, p in shapes}
    X, y = problems["200 x 5000"]
    problems["200 x 5000, 10% nonzero"] = csc_array(X * (abs(X) > np.quantile(abs(X), 0.9))), y
    names = "crime", "eyedata", "mice_chr1", "riboflavin", "wheat"
    problems |= {name: data for name, data in real_data().items() if name in names}
    for name, (X, y) in problems.items():
        cells = []
        for r in dantzig_path(X, y, max_knots=1).r[0] * np.array(ratios):
            path, solve = partial(dantzig_path, X, y, r_min=r), partial(dantzig_solve, X, y, r)
            theirs, ours = side_by_side(path, solve, budget=0.2)
            assert solve().certify(X, y).ok
            cells.append(f"{theirs / ours:.2f}")
        row(name, *cells)


def partial_dct(n: int, p: int, seed: int) -> tuple[LinearOperator, Floats, Floats]:
    """Scaled rows of a cosine transform, their measurements, and the signal of 300 spikes."""
    rng = np.random.default_rng(seed)
    rows, scale, signal = rng.choice(p, n, replace=False), (p / n) ** 0.5, np.zeros(p)
    A = LinearOperator(
        (n, p),
        lambda x: scale * dct(x, norm="ortho")[rows],
        lambda u: scale * idct(np.bincount(rows, u, p), norm="ortho"),
        dtype=float,
    )
    spikes = rng.choice([-1, 1], 300) * (1 + abs(rng.standard_normal(300)))
    signal[rng.choice(p, 300, replace=False)] = spikes
    return A, A @ signal + NOISE * rng.standard_normal(n), signal


def recover(how: str, n: int, p: int, seed: int) -> tuple[float, int, float]:
    """The time, the peak memory of the process, and the relative error in the signal."""
    (A, y, signal), r = partial_dct(n, p, seed), NOISE * (2 * np.log(p)) ** 0.5
    if how == "dense":
        X = np.fromiter((A.rmatvec(np.eye(1, n, i)[0]) for i in range(n)), (float, (p,)), n)
    started = time.perf_counter()
    if how == "dense":
        coef = dantzig_path(X, y, "raw", False, r_min=r).coef(r)
    elif how == "SPGL1":
        A.imag = np.zeros(1)  # SPGL1 calls np.isreal(A).all(), which needs an array
        coef = spg_bpdn(A, y, NOISE * n**0.5)[0]
    else:
        coef = (solution := dantzig_solve(A, y, r, "raw", False)).coef
    seconds, peak = time.perf_counter() - started, peak_bytes()
    assert how != "operator" or solution.certify(A, y).ok
    return seconds, peak, float(np.linalg.norm(coef - signal) / np.linalg.norm(signal))


def on_operators(seed: int) -> None:
    heading("A partial DCT", "n x p", "solver", "seconds", "MB", "error in the signal")
    for n, p in ((4096, 65_536), (16_384, 1_048_576)):
        for how in ("operator", "dense", "SPGL1")[:: 1 if p < 10**6 else 2]:
            seconds, peak, error = isolated(recover, how, n, p, seed)
            row(f"{n:,} x {p:,}", how, f"{seconds:.3g}", f"{peak / 1e6:,.0f}", f"{error:.3f}")


def run(seed: int) -> None:
    beside_highs(seed)
    beside_the_path(seed)
    on_operators(seed)
