"""One adapter per solver. Columns have unit norm, so all variants and scales of r agree."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import highspy
import numpy as np
import pyprimal
import scipy.sparse as sp
from sklearn.linear_model import lars_path

from dantzig_path import Path, dantzig_path
from dantzig_path.reference import LinearProgram

from .problems import R_MIN_RATIO, Floats

GRID = 100


class Run(NamedTuple):
    r: Floats
    coefs: Any  # one row per r
    share: float = 1.0  # of the work that was done before the cap; the time is extrapolated


Solver = Callable[[Floats, Floats, float], Run]


def grid(X: Floats, y: Floats) -> Floats:
    return np.abs(X.T @ y).max() * np.geomspace(1, R_MIN_RATIO, GRID)


def our_path(X: Floats, y: Floats) -> Path:
    return dantzig_path(X, y, fit_intercept=False, r_min_ratio=R_MIN_RATIO, progress=False)


def lars(X: Floats, y: Floats, r_min: float) -> Run:
    steps = 4 * min(X.shape)  # enough, yet small: it allocates a square matrix of this size
    alphas, _, coefs = lars_path(X, y, method="lasso", alpha_min=r_min / len(y), max_iter=steps)
    if len(alphas) > steps:
        raise RuntimeError("lars_path stopped before the end of the path")
    return Run(alphas * len(y), coefs.T)


def linprog_on_grid(X: Floats, y: Floats, cap: float) -> Run:
    """Takes points in an order that spreads over the grid, until half the cap is used."""
    started = time.perf_counter()
    program, values = LinearProgram(X, y, fit_intercept=False), grid(X, y)
    r, coefs = [], []
    for i in (50 + 37 * np.arange(GRID)) % GRID:
        r.append(values[i])
        coefs.append(program.solve(values[i]).coef)
        if time.perf_counter() - started > cap / 2:
            break
    return Run(np.array(r), np.array(coefs), len(r) / GRID)


def warm_highs(X: Floats, y: Floats, cap: float) -> Run:
    """One model whose bounds change, so that each solve starts from the basis before."""
    program, values = LinearProgram(X, y, fit_intercept=False), grid(X, y)
    A, p = sp.vstack([program.R, program.E], format="csc"), X.shape[1]
    highs: Any = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    highs.setOptionValue("presolve", "off")
    least, most = (np.r_[side, program.e] for side in program.ranges(values[0]))
    highs.addRows(A.shape[0], least, most, 0, [], [], [])
    bounds = program.lower, np.full(A.shape[1], np.inf)
    highs.addCols(A.shape[1], program.cost, *bounds, A.nnz, A.indptr[:-1], A.indices, A.data)
    coefs = []
    for r in values:
        highs.changeRowsBounds(p, np.arange(p, dtype=np.int32), *program.ranges(r))
        highs.run()
        coefs.append(program.solution(np.array(highs.getSolution().col_value)).coef)
    return Run(values, np.array(coefs))


def primal(X: Floats, y: Floats, cap: float) -> Run:
    result = pyprimal.dantzig_solver(
        X, y, max_it=20 * min(X.shape), lambda_threshold=grid(X, y)[-1]
    )
    return Run(result.lambda_, result.beta.T)


RIVALS: dict[str, Solver] = {
    "linprog, 100 r": linprog_on_grid,
    "HiGHS warm, 100 r": warm_highs,
    "pyprimal": primal,
}
