"""The debiased LASSO. docs/intervals.md has the formulas."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf

from .._core import Response
from .._crossovers import SHALLOW_RANK
from .._data.scaling import EPSILON, ROUNDING
from .._data.weights import Observations
from .._params import Options
from .._runtime.parallel import map_tasks
from .._runtime.progress import Progress, poll
from .._selection.criteria import EXACT_FIT
from .._selection.search import guiding_lasso
from .._solver.driver import Tracer
from .._solver.prepared import Columnwise
from .._solver.problem import Problem
from .._typing import Floats, Ints
from .estimates import Estimates, row_variances

WIDE_LOOK_AHEAD = 1 / 3  # of the rows: what a column's LASSO adds to twice its best model
MOST_PREDICTORS = 0.5  # of the rows, on wide data: AICc wants more for under 1% of real columns
TASK_FEATURES = 32
LARGEST_RANKED = 5000  # rows: with more, wide data is taken to have full rank
RANKED_COLUMNS = 1024  # at a time


class Pilot(NamedTuple):
    """The LASSO of y, on unit columns."""

    coefs: Floats
    support: Ints
    basis: Floats  # orthonormal rows that span the support's columns
    duals: Floats  # unit rows, each in that span and orthogonal to all of them but its own
    residual: Floats
    rss: float  # at least that of rounding
    freedom: int


def debiased_lasso(
    X: Columnwise, features: Ints, n_jobs: int | None, job: Progress
) -> list[Estimates]:
    """One for each response. Nearly all the work depends on X alone."""
    (n, p), pilots = X.sample.shape, list(map(_pilot, X.responses()))
    rows = _rank(X) + 1 if n <= min(p, LARGEST_RANKED) else n
    batches = np.array_split(features, -(-len(features) // TASK_FEATURES))
    job.count("batches of features", len(batches))
    parts = map_tasks(_batch, [(X, pilots, some, rows) for some in batches], n_jobs, job)
    return [
        Estimates(coefs, variances, X.norms[features], pilot.freedom)
        for pilot, (coefs, variances) in zip(pilots, np.concatenate(parts, axis=2), strict=True)
    ]


def _least_aicc(
    problem: Problem, factor: Floats | None, n: int, **depth: Any
) -> tuple[Ints, Floats]:
    """The support of that knot of the LASSO, and its coefficients on unit columns."""
    tracer, count = Tracer(problem, Options(), factor), Observations(n, 1, n)
    record, fits = guiding_lasso(tracer, n, count, "normalized", 0, **depth)
    entries = slice(*record.starts[fits.corrected(2).argmin() :][:2])
    labels, coefs = record.coef_labels[entries], record.coefs[entries]
    return record.features[labels[coefs != 0]], (coefs * record.norms[labels])[coefs != 0]


def _pilot(X: Columnwise) -> Pilot:
    (n, p), y = X.sample.shape, X.centred_y()
    support, values = _least_aicc(X.problem(), None, n)
    Q, R = np.linalg.qr((columns := X.unit_columns(support)).T)
    duals = np.linalg.solve(R, Q.T)
    duals /= np.linalg.norm(duals, axis=1, keepdims=True)
    coefs, residual = np.bincount(support, values, p).astype(float), y - values @ columns
    rss = max(float(residual @ residual), float(EXACT_FIT * y @ y))
    return Pilot(coefs, support, Q.T, duals, residual, rss, n - len(support) - 1)


def _rank(X: Columnwise) -> int:
    n, p = X.sample.shape
    products = np.zeros((n, n))
    for some in np.array_split(np.arange(p), -(-p // RANKED_COLUMNS)):
        poll()
        columns = X.unit_columns(some[X.norms[some] > 0])
        products += columns.T @ columns
    return int(dpstrf(products, tol=n * ROUNDING * products.diagonal().max())[2])


def _nodewise(
    X: Columnwise, shared: Problem, j: int, column: Floats, correlations: Floats, rows: int
) -> Floats:
    """What least squares leaves of column j, on the others that its LASSO selects.

    The LASSO's own residual would stay correlated with each of them, and take on their effects.
    """
    factor = np.ones(len(correlations))
    factor[j] = np.inf
    response = Response(shared.design, column, 1.0, correlations)
    problem = shared._replace(response=response, y_mean=0.0, total_squares=1.0)
    ahead = int(WIDE_LOOK_AHEAD * rows) + 1 if len(factor) >= rows > SHALLOW_RANK else None
    others = X.unit_columns(
        _least_aicc(problem, factor, rows, ahead=ahead, saturated=MOST_PREDICTORS)[0]
    )
    gram, score = others @ others.T, column
    for _ in range(2):  # the second pass removes the rounding of the normal equations
        score = score - np.linalg.solve(gram, others @ score) @ others
        if score @ score > EPSILON**0.25:  # which then cannot matter
            break
    return score * (score @ score > EXACT_FIT)


def _batch(X: Columnwise, pilots: list[Pilot], features: Ints, rows: int) -> Floats:
    columns, shared = X.unit_columns(features), X.problem()
    correlations, scores = X.correlations(columns), np.zeros(columns.shape)
    for i in np.flatnonzero(X.norms[features] > 0).tolist():
        poll()
        scores[i] = _nodewise(X, shared, features[i], columns[i], correlations[i], rows)
    return np.array([_debias(pilot, features, columns, scores) for pilot in pilots])


def _debias(pilot: Pilot, features: Ints, columns: Floats, scores: Floats) -> Floats:
    """A row of estimates and a row of their variances."""
    projected = scores - scores @ pilot.basis.T @ pilot.basis
    for i, place in np.argwhere(features[:, None] == pilot.support):
        projected[i] += scores[i] @ pilot.duals[place] * pilot.duals[place]
    slopes = np.einsum("ij,ij->i", projected, columns)
    slopes[slopes**2 <= EXACT_FIT * np.einsum("ij,ij->i", scores, scores)] = np.nan
    weights, e = (projected / slopes[:, None]) ** 2, pilot.residual
    n, totals, noise = len(e), weights.sum(axis=1), pilot.rss / pilot.freedom
    # A noisy row hides its noise from its residual: by its leverage in S, and in this estimate.
    rest = (1 - 1 / n - (pilot.basis**2).sum(axis=0)) * (1 - weights / totals[:, None])
    squares = row_variances(e * (pilot.freedom / n) ** 0.5, rest, noise)
    variances = np.maximum(totals * noise, np.einsum("ij,ij->i", weights, squares))
    return np.array([pilot.coefs[features] + scores @ e / slopes, variances])
