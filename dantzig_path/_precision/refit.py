"""From CLIME's symmetrized estimate to a positive definite matrix with the same graph."""

from typing import Literal

import numpy as np
import scipy.sparse as sp

from .._typing import Ints
from .covariance import LEAST_RIDGE, Covariance
from .gauss import refitted
from .likelihood import maximum_likelihood
from .matrix import (
    block,
    cleaned,
    components,
    partial_correlations,
    row_numbers,
    scaled,
    with_blocks,
)
from .repair import largest_eigenvalue, repaired
from .variances import exact_variances, simulated_variances

type PrecisionRefit = Literal["likelihood", "gauss"] | None

SOUND = 0.2  # the relative error in a variance up to which the Gauss refit stands
LARGEST_DENSE = 5000  # variables in a component: 200 MB
LEAST_EIGENVALUE = 0.02  # of a larger component, on a unit diagonal
FITTED_TOGETHER = 100  # variables: small components share the overhead of one fit


def refit(
    estimate: sp.csr_array, covariance: Covariance, kind: PrecisionRefit
) -> tuple[sp.csr_array, float]:
    """Also gives the least factor by which a component's partial correlations were shrunk."""
    if kind != "likelihood":
        return repaired(refitted(estimate, covariance) if kind else estimate, covariance)
    norms = covariance.norms
    gauss = scaled(refitted(estimate, covariance), norms)  # for variances of 1
    large = components(gauss, np.ones(len(norms), bool), LARGEST_DENSE + 1)
    small = np.delete(np.arange(len(norms)), np.concatenate([np.zeros(0, int), *large]))
    unsound = np.zeros(len(norms), bool)
    if len(small):
        unsound[small] = ~(
            abs(exact_variances(block(gauss, small) if large else gauss) - 1) <= SOUND
        )
    blocks = [
        (members, _likeliest(block(gauss, members), covariance, members))
        for members in _packed(components(gauss, unsound))
    ]
    factors = [1.0]
    for members in large:
        precision, factor = _matching_variances(block(gauss, members))
        blocks, factors = [*blocks, (members, precision)], [*factors, factor]
    return scaled(with_blocks(gauss, blocks), 1 / norms), min(factors)


def _packed(parts: list[Ints]) -> list[Ints]:
    packs: list[Ints] = []
    for members in parts:
        if packs and len(packs[-1]) + len(members) <= FITTED_TOGETHER:
            members = np.r_[packs.pop(), members]
        packs.append(members)
    return packs


def _likeliest(graph: sp.csr_array, covariance: Covariance, members: Ints) -> sp.csr_array:
    """For variances of 1."""
    S, first, second = graph.copy(), members[row_numbers(graph)], members[graph.indices]
    S.data = covariance.entries(first, second) / (
        covariance.norms[first] * covariance.norms[second]
    )
    shares = covariance.ridge[first] / covariance.norms[first] ** 2
    S.data += (first == second) * (LEAST_RIDGE - shares).clip(0)
    return maximum_likelihood(S)


def _matching_variances(gauss: sp.csr_array) -> tuple[sp.csr_array, float]:
    """Shrunk until it is safely definite, and then scaled to variances of 1."""
    partial = partial_correlations(gauss)
    largest = largest_eigenvalue(partial)
    factor = min((1 - LEAST_EIGENVALUE) / largest, 1)
    variances = simulated_variances(factor * partial, 1 - factor * largest)
    unit = cleaned(sp.eye_array(gauss.shape[0]) - factor * partial)
    return scaled(unit, np.sqrt(variances)), factor
