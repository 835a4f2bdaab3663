"""The same problems at one r through `scipy.optimize.linprog`: slow, plain and independent.

It is for tests and benchmarks, and makes every input dense.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog

from ._params import VARIANTS, require_choice, require_number
from ._typing import Data, Floats, Variant

__all__ = ["LinearProgram", "Solution", "solve", "solve_gram"]

OPTIONS = {
    "presolve": False,  # it finds nothing to remove here, and can take most of the time
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}


class Solution(NamedTuple):
    """`coef` of shape (p,), the `intercept`, and the variant's `objective`, sum_j w_j abs(b_j)."""

    coef: Floats
    intercept: float
    objective: float


class LinearProgram:
    """The problem of `dantzig_path` for X of shape (n, p) and y of shape (n,), as an LP.

    It is ``min cost'x s.t. E x = e and |R x - c| <= r v``, in the better formulation for the shape.
    x holds the positive and negative parts of theta. Wide data adds the residuals as free
    variables, instead of forming a Gram matrix.
    """

    def __init__(
        self,
        X: Data,
        y: Data,
        variant: Variant = "normalized",
        fit_intercept: bool = True,
        *,
        sample_weight: Data = None,
        penalty_factor: Data = None,
        gram: bool = False,
    ) -> None:
        """With `gram`, X and y are G and c."""
        require_choice("variant", variant, VARIANTS)
        X, y = _dense(X), _dense(y).ravel()
        n, p = X.shape
        self._means, self._y_mean = np.zeros(p), 0.0
        if gram:
            norms = np.sqrt(X.diagonal())
            norms = np.where((norms == 0) & (variant == "raw"), 1, norms)
        else:
            weights = np.ones(n) if sample_weight is None else _dense(sample_weight)
            if fit_intercept:
                self._means, self._y_mean = weights @ X / weights.sum(), weights @ y / weights.sum()
            sizes = np.sqrt(weights @ X**2)
            X, y = (X - self._means) * np.sqrt(weights)[:, None], (y - self._y_mean) * weights**0.5
            norms = np.linalg.norm(X, axis=0)
            norms[norms <= 100 * np.finfo(float).eps * sizes] = 0
        factor = np.ones(p) if penalty_factor is None else _dense(penalty_factor)
        self._live = live = (norms > 0) & np.isfinite(factor)
        self._norms = d = norms[live]
        self._w = factor[live] / (1 if variant == "normalized" else d)
        self._v = factor[live] / (d if variant == "raw" else 1)

        Z, p = X[:, live] / d, len(d)
        c = y[live] / d if gram else Z.T @ y
        self._unit = np.abs(c).max(initial=0) or 1.0  # the LP solver's tolerances are absolute
        if gram or n >= p:
            G = Z[live] / d[:, None] if gram else Z.T @ Z
            self.R, self.c = sp.csc_array(np.hstack([G, -G])), c / self._unit
            self.E, self.e = sp.csc_array((0, 2 * p)), np.zeros(0)
        else:
            self.R, self.c = sp.hstack([sp.csc_array((p, 2 * p)), sp.csc_array(Z.T)]), np.zeros(p)
            self.E, self.e = sp.csc_array(np.hstack([Z, -Z, np.eye(n)])), y / self._unit
        positive = self._w[self._w > 0]
        cost = self._w / (np.median(positive) if len(positive) else 1)
        self.cost = np.r_[cost, cost, np.zeros(len(self.e))]
        self.lower = np.r_[np.zeros(2 * p), np.full(len(self.e), -np.inf)]

    def ranges(self, r: float) -> tuple[Floats, Floats]:
        """The least and the greatest value of R x, each of shape (p,) less the excluded columns."""
        return self.c - r / self._unit * self._v, self.c + r / self._unit * self._v

    def solution(self, x: Floats) -> Solution:
        """The `Solution` that a solver's x stands for."""
        p = len(self._norms)
        theta = (x[:p] - x[p : 2 * p]) * self._unit
        coef = np.zeros(len(self._live))
        coef[self._live] = theta / self._norms
        return Solution(coef, float(self._y_mean - self._means @ coef), float(self._w @ abs(theta)))

    def solve(self, r: float) -> Solution:
        """The `Solution` at r. Raises ValueError if there is none, or the LP solver fails."""
        require_number("r", r)
        if not len(self._norms):
            return self.solution(np.zeros(0))
        least, most = self.ranges(r)
        cost, bounds = self.cost, np.column_stack([self.lower, np.full(len(self.cost), np.inf)])
        if len(self.e):  # linprog has no ranges, and each shape is faster with another stand-in
            A, b = sp.vstack([self.R, -self.R]), np.r_[most, -least]
            rows = {"A_ub": A, "b_ub": b, "A_eq": self.E, "b_eq": self.e}
        else:
            rows = {"A_eq": sp.hstack([self.R, -sp.eye_array(len(least))]), "b_eq": 0 * least}
            cost, bounds = np.r_[cost, 0 * least], np.vstack([bounds, np.c_[least, most]])
        result = linprog(cost, **rows, bounds=bounds, options=OPTIONS)
        if not result.success:
            raise ValueError(f"linprog found no solution at r = {r}: {result.message}")
        return self.solution(result.x)


def solve(
    X: Data,
    y: Data,
    r: float,
    variant: Variant = "normalized",
    fit_intercept: bool = True,
    **options: Any,
) -> Solution:
    """Solve the problem of `dantzig_path` at one r, for X of shape (n, p) and y of shape (n,).

    It takes `sample_weight` and `penalty_factor` too, as arrays.
    """
    return LinearProgram(X, y, variant, fit_intercept, **options).solve(r)


def solve_gram(
    G: Data, c: Data, r: float, variant: Variant = "normalized", *, penalty_factor: Data = None
) -> Solution:
    """Solve the problem of `dantzig_path_gram` at one r, for shapes (p, p) and (p,)."""
    return LinearProgram(G, c, variant, penalty_factor=penalty_factor, gram=True).solve(r)


def _dense(data: Data) -> Floats:
    return np.asarray(data.toarray() if sp.issparse(data) else data, np.float64)
