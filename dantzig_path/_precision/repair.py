"""Makes an estimate positive definite, by shrinking the components that are not."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import cg, eigsh

from .._runtime.progress import poll
from .._typing import Floats, Ints
from .covariance import Covariance
from .matrix import (
    block,
    cleaned,
    components,
    partial_correlations,
    row_numbers,
    scaled,
    with_blocks,
)

# Eigenvalues, on the scale of a unit diagonal. Below the first a matrix is repaired, to the second.
BARELY_DEFINITE, REPAIRED = 1e-4, 1e-3


def repaired(estimate: sp.csr_array, covariance: Covariance) -> tuple[sp.csr_array, float]:
    """A positive definite matrix with the same graph, and the least factor of any component.

    Shrunken partial correlations explain less, so the scales are then fitted again, by likelihood.
    """
    if not (positive := estimate.diagonal() > 0).all():
        lacking = np.where(positive, 0, covariance.norms**-2 - estimate.diagonal())
        estimate = cleaned(estimate + sp.diags_array(lacking))
    partial, blocks, least = partial_correlations(estimate), [], 1.0
    for members in components(partial, abs(partial).sum(axis=1) > 1 - BARELY_DEFINITE):
        poll()
        part = block(partial, members)
        if (largest := largest_eigenvalue(part)) > 1 - BARELY_DEFINITE:
            least = min(least, factor := (1 - REPAIRED) / largest)
            unit = cleaned(sp.eye_array(len(members)) - factor * part)
            blocks.append((members, scaled(unit, likeliest_scales(unit, covariance, members))))
    return with_blocks(estimate, blocks), least


def largest_eigenvalue(partial: sp.csr_array) -> float:
    """Or an upper bound on it that is below 0.9."""
    p = partial.shape[0]
    if p <= 100:
        return np.linalg.eigvalsh(partial.toarray())[-1]
    start = np.random.default_rng(0).standard_normal(p)
    (rough,), vectors = eigsh(partial, 1, which="LA", v0=start, tol=1e-2)
    if rough < 0.85:
        return rough + 0.05
    return eigsh(partial, 1, which="LA", v0=vectors[:, 0] + 1e-3 * start / p**0.5, tol=1e-6)[0][0]


def likeliest_scales(unit: sp.csr_array, covariance: Covariance, members: Ints) -> Floats:
    """The d that minimizes d'(unit * S) d / 2 - sum log d, by Newton's damped method."""
    A, norms = unit.copy(), covariance.norms[members]
    A.data *= covariance.entries(members[row_numbers(A)], members[A.indices])
    A = scaled(A, 1 / norms)
    d = np.full(len(norms), (len(norms) / A.sum()) ** 0.5)
    for _ in range(50):
        gradient = d * (A @ d) - 1  # in relative changes of d
        step = cg(scaled(A, d) + sp.eye_array(len(d)), gradient, rtol=1e-10)[0]
        d *= 1 - step / (1 + 2 * np.abs(step).max())
        if np.abs(step).max() < 1e-10:
            break
    return d / norms
