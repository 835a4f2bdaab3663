"""The solution at one r, beside HiGHS with row and column generation."""

from functools import partial
from typing import Any

import highspy
import numpy as np

from dantzig_path import dantzig_path

from .measure import heading, milliseconds, row, side_by_side
from .problems import Floats, gaussian

BATCH = 50  # rows and columns that are added at a time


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


def run(seed: int) -> None:
    heading(
        "One r",
        "n x p",
        "r / r_max",
        "ours, ms",
        "ours over y @ X",
        "HiGHS",
        "objectives differ by",
    )
    for n, p, ratios in ((1000, 5000, (0.1, 0.05)), (2000, 10_000, (0.1, 0.05))):
        X, y = gaussian(n, p, seed)
        for ratio in ratios:
            solve = partial(dantzig_path, X, y, fit_intercept=False, r_min_ratio=ratio)
            rival = partial(generate, X, y, ratio)
            ours, product, theirs = side_by_side(solve, partial(np.matmul, y, X), rival, budget=0.4)
            gap = abs(rival() / solve().l1_norms[-1] - 1)
            cells = (
                milliseconds(ours),
                f"{ours / product:.1f}",
                f"{theirs / ours:.2f}",
                f"{gap:.0e}",
            )
            row(f"{n} x {p:,}", ratio, *cells)
