"""From CLIME's columns to one matrix: symmetric, refitted, and positive definite."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh

from .._data.errors import describe_column
from .._result.record import Status
from .._runtime.progress import poll
from .._typing import Floats, Names
from .covariance import Covariance

BLOCK_ENTRIES = 2**21
LEAST_RIDGE = 1e-10  # of a variance: it keeps a refit on dependent neighbours finite
# Eigenvalues, on the scale of a unit diagonal. Below the first a matrix is repaired, to the second.
BARELY_DEFINITE, REPAIRED = 1e-4, 1e-3


def require_reach(ends: dict[int, tuple[float, Status]], r: float, names: Names) -> None:
    """Refuse an r that some column's path did not reach."""
    if ends and r < max(ends.values())[0]:
        column = max(ends, key=ends.__getitem__)
        least, why = ends[column]
        cause = "has no solution" if why == Status.INFEASIBLE else "cannot be verified"
        raise ValueError(
            f"At r = {r:.6g}, {describe_column(column, names)} {cause}: the covariance matrix is "
            f"singular, or nearly. The least feasible r is {least:.10g}. "
            "Use that or more, or a ridge."
        )


def symmetrized(columns: sp.csr_array) -> sp.csr_array:
    """Of each pair of entries, the smaller in size (Cai, Liu and Luo, 2011)."""
    upper, lower = (sp.csr_array(sp.triu(part, 1)) for part in (columns, columns.T))
    first = (abs(upper) > abs(lower)).astype(np.float64)
    pairs = upper - upper.multiply(first) + lower.multiply(first)
    return _cleaned(pairs + pairs.T + sp.diags_array(columns.diagonal()))


def _cleaned(matrix: sp.sparray) -> sp.csr_array:
    matrix = sp.csr_array(matrix)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return matrix


def refitted(estimate: sp.csr_array, covariance: Covariance) -> sp.csr_array:
    """The refitted columns, with each pair of entries averaged."""
    columns = refitted_columns(estimate, covariance)
    return _cleaned((columns + columns.T) / 2)


def refitted_columns(estimate: sp.csr_array, covariance: Covariance) -> sp.csr_array:
    """In each row, the exact solution of that column's equations on its neighbours."""
    p = estimate.shape[0]
    graph = _cleaned(abs(estimate) + sp.eye_array(p))
    sizes = np.diff(graph.indptr)
    for size in np.unique(sizes).tolist():
        owners, width = (
            np.flatnonzero(sizes == size),
            max(size, covariance.factored * covariance.source.shape[1]),
        )
        for some in np.array_split(
            owners, min(len(owners) * size * width // BLOCK_ENTRIES + 1, len(owners))
        ):
            poll()
            places = graph.indptr[some, None] + np.arange(size)
            blocks = covariance.blocks(sets := graph.indices[places])
            np.einsum("ijj->ij", blocks)[:] *= 1 + LEAST_RIDGE
            graph.data[places] = np.linalg.solve(blocks, (sets == some[:, None])[..., None] * 1.0)[
                ..., 0
            ]
    return graph


def scaled(matrix: sp.csr_array, factors: Floats) -> sp.csr_array:
    """Both sides times the factors, which keeps it symmetric to the bit."""
    matrix = matrix.copy()
    matrix.data *= np.repeat(factors, np.diff(matrix.indptr)) * factors[matrix.indices]
    return matrix


def partial_correlations(precision: sp.csr_array) -> sp.csr_array:
    """With zeros on the diagonal."""
    diagonal = precision.diagonal()
    if not (diagonal > 0).all():
        raise ValueError("The estimate has no partial correlations: its diagonal is not positive")
    return scaled(_cleaned(sp.diags_array(diagonal) - precision), diagonal**-0.5)


def repaired(estimate: sp.csr_array, covariance: Covariance) -> tuple[sp.csr_array, float]:
    """A positive definite matrix with the same graph, and the factor on its partial correlations.

    Shrunken ones explain less, so the variables' scales are then fitted again, by likelihood.
    """
    if not (positive := estimate.diagonal() > 0).all():
        lacking = np.where(positive, 0, covariance.norms**-2 - estimate.diagonal())
        estimate = _cleaned(estimate + sp.diags_array(lacking))
    partial = partial_correlations(estimate)
    if (largest := _largest_eigenvalue(partial)) <= 1 - BARELY_DEFINITE:
        return estimate, 1.0
    factor = (1 - REPAIRED) / largest
    unit = _cleaned(sp.eye_array(estimate.shape[0]) - factor * partial)
    return scaled(unit, _likeliest_scales(unit, covariance)), factor


def _largest_eigenvalue(partial: sp.csr_array) -> float:
    """Or an upper bound on it that is plainly below 1."""
    p = partial.shape[0]
    if (bound := abs(partial).sum(axis=1).max()) < 0.99:
        return bound
    if p <= 100:
        return np.linalg.eigvalsh(partial.toarray())[-1]
    start = np.random.default_rng(0).standard_normal(p)
    (rough,), vectors = eigsh(partial, 1, which="LA", v0=start, tol=1e-2)
    if rough < 0.9:
        return rough + 0.05
    return eigsh(partial, 1, which="LA", v0=vectors[:, 0] + 1e-3 * start / p**0.5, tol=1e-6)[0][0]


def _likeliest_scales(unit: sp.csr_array, covariance: Covariance) -> Floats:
    """The d that minimizes d'(unit * S) d / 2 - sum log d, by Newton's damped method."""
    from scipy.sparse.linalg import cg

    entries, norms = unit.tocoo(), covariance.norms
    values = entries.data * covariance.entries(entries.row, entries.col)
    A = scaled(sp.csr_array((values, (entries.row, entries.col)), shape=unit.shape), 1 / norms)
    d = np.full(len(norms), (len(norms) / A.sum()) ** 0.5)
    for _ in range(50):
        gradient = d * (A @ d) - 1  # in relative changes of d
        step = cg(scaled(A, d) + sp.eye_array(len(d)), gradient, rtol=1e-10)[0]
        d *= 1 - step / (1 + 2 * np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    return d / norms
