"""The theoretical objects of Mielniczuk and Szymanowski (2015), by their numbers there.

X has shape (n, p), and is made dense. With `fit_intercept`, its columns are centred first, as in
section 3.4.
"""

from math import log, sqrt
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._data.errors import describe_column, require_finite
from .._data.read import is_sparse, read_matrix
from .._data.scaling import live_norms
from .._params import require_choice, require_number
from .._typing import Data, Floats
from ._kappa import kappa as _kappa
from ._kappa import require_small

__all__ = [
    "Coincidence",
    "ErrorBounds",
    "Rule",
    "coincidence",
    "error_bounds",
    "false_detection_rate",
    "paper_rule",
    "positive_selection_rate",
    "restricted_eigenvalue",
    "support_bound",
]


class Rule(NamedTuple):
    """An `r`, and the least `probability` of the noise event on which the theorems hold."""

    r: float
    probability: float


class ErrorBounds(NamedTuple):
    """`estimation` bounds ``|D (b - beta)|_1``, and `prediction` ``|X (b - beta)|_2^2``."""

    estimation: float
    prediction: float


class Coincidence(NamedTuple):
    """Whether each pair of estimators must be equal at every r.

    The fields are `normalized_and_lasso`, `standard_and_lasso` and `normalized_and_standard`. The
    conditions are only sufficient, so False says nothing.
    """

    normalized_and_lasso: bool
    standard_and_lasso: bool
    normalized_and_standard: bool


def _unit_columns(X: Data, fit_intercept: bool) -> tuple[Floats, Floats]:
    X, names = read_matrix(X)
    X = np.asarray(X.toarray() if is_sparse(X) else X, np.float64)
    require_finite(X, "X", names)
    means = X.mean(axis=0) * fit_intercept
    norms = live_norms(np.linalg.norm(X - means, axis=0), means, len(X))
    if not norms.all():
        column = describe_column(int(norms.argmin()), names)
        raise ValueError(f"X cannot be normalized: {column} has norm zero")
    return (X - means) / norms, norms


def paper_rule(sigma: float, p: int, A: float = 3.0) -> Rule:
    """r = A sigma sqrt(log p), and the probability 1 - p^(1 - A^2/8) that it guarantees.

    This is the choice of r in the theorems. The guarantee needs p >= 2 and A > 2 sqrt(2); otherwise
    the probability is 0.

    Examples
    --------
    >>> rule = paper_rule(sigma=1, p=100, A=4)
    >>> round(rule.r, 2), rule.probability
    (8.58, 0.99)
    """
    require_number("sigma", sigma)
    require_number("p", p, Integral, 1)
    require_number("A", A)
    return Rule(A * sigma * sqrt(log(p)), max(1 - float(p) ** (1 - A**2 / 8), 0.0))


def restricted_eigenvalue(X: Data, s: int, c: float, *, fit_intercept: bool = False) -> float:
    """kappa(s, c) of the paper's (8), exactly.

    It is the least ``|X0 delta|_2 / |delta_J|_2`` over sets J of at most s columns and vectors with
    ``|delta outside J|_1 <= c |delta_J|_1``, where X0 has unit columns. That is not convex, so
    all C(p, s) 2^(s-1) 3^(p-s) faces of the cone are visited. More than 2,500,000 raise
    ValueError at once; every p up to 10 is within that.

    Examples
    --------
    >>> round(restricted_eigenvalue([[1, 0.5], [0, 0.75**0.5]], 1, 1) ** 2, 12)
    0.75
    """
    require_number("s", s, Integral, 1)
    require_number("c", c)
    Z, _ = _unit_columns(X, fit_intercept)
    s = min(int(s), Z.shape[1])
    require_small(Z.shape[1], s)
    return _kappa(Z, s, float(c))


def error_bounds(
    X: Data,
    r: float,
    t: int,
    estimator: Literal["normalized", "standard", "lasso"] = "normalized",
    *,
    kappa: float | None = None,
    fit_intercept: bool = False,
) -> ErrorBounds:
    """The bounds of Theorem 6, Theorem 9 or Remark 4, for a true model with t features.

    They use kappa(t, c), with c = 1, x_max / x_min and 3 for the three estimators. It is computed
    unless you give it, or a lower bound on it.
    """
    require_choice("estimator", estimator, ("normalized", "standard", "lasso"))
    require_number("r", r)
    require_number("t", t, Integral, 1)
    _, norms = _unit_columns(X, fit_intercept)
    c = {"normalized": 1.0, "standard": float(norms.max() / norms.min()), "lasso": 3.0}[estimator]
    if kappa is None:
        kappa = restricted_eigenvalue(X, t, c, fit_intercept=fit_intercept)
    require_number("kappa", kappa)
    first, second = (16, 16) if estimator == "lasso" else (1.5 * (1 + c) ** 2, 2.25 * (1 + c) ** 2)
    if kappa == 0:
        return ErrorBounds(np.inf, np.inf)
    return ErrorBounds(first * r * t / kappa**2, second * r**2 * t / kappa**2)


def support_bound(
    X: Data, r: float, prediction_error: float, *, fit_intercept: bool = False
) -> float:
    """Lemma 3's bound on the number of nonzero coefficients, given ``|mu - X b|_2^2``."""
    require_number("r", r)
    require_number("prediction_error", prediction_error)
    Z, _ = _unit_columns(X, fit_intercept)
    return 4 * float(np.linalg.norm(Z, 2)) ** 2 * prediction_error / r**2 if r else np.inf


def coincidence(X: Data, *, fit_intercept: bool = False) -> Coincidence:
    """Which estimators must coincide on X, of shape (n, p).

    As in Remark 1, by the diagonal dominance of M = D (X'X)^-1 D and D^-1 M.
    """
    Z, norms = _unit_columns(X, fit_intercept)
    if np.linalg.matrix_rank(Z) < Z.shape[1]:
        return Coincidence(False, False, False)
    inverse = np.linalg.pinv(Z)
    M = inverse @ inverse.T
    normalized, standard = (
        bool((2 * A.diagonal() > np.abs(A).sum(axis=0)).all()) for A in (M, M / norms[:, None])
    )
    return Coincidence(normalized, standard, normalized and standard)


def _selections(estimate: ArrayLike, truth: ArrayLike) -> tuple[int, int, int]:
    """How many are selected, relevant, and both."""
    selected, relevant = np.asarray(estimate) != 0, np.asarray(truth) != 0
    if selected.ndim != 1 or selected.shape != relevant.shape:
        raise ValueError(
            f"Give two coefficient vectors of one length, not {selected.shape} and {relevant.shape}"
        )
    return int(selected.sum()), int(relevant.sum()), int((selected & relevant).sum())


def positive_selection_rate(estimate: ArrayLike, truth: ArrayLike) -> float:
    """The share of the true nonzero coefficients that the estimate has; 1 if there are none.

    This is the PSR of section 3.5. Both vectors have shape (p,).
    """
    _, relevant, both = _selections(estimate, truth)
    return both / relevant if relevant else 1.0


def false_detection_rate(estimate: ArrayLike, truth: ArrayLike) -> float:
    """The share of the estimate's nonzero coefficients that are truly zero; 0 if it has none.

    This is the FDR of section 3.5. Both vectors have shape (p,).
    """
    selected, _, both = _selections(estimate, truth)
    return (selected - both) / selected if selected else 0.0
