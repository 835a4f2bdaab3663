"""Repeated columns: unit columns that are equal up to sign and rounding."""

import numpy as np

from .._core import DenseMatrix
from .._crossovers import TWIN_COLUMNS
from .._data.scaling import ROUNDING, Bounds
from .._typing import Floats, Ints
from .problem import Problem


def without_twins(matrix: DenseMatrix | None, bounds: Bounds) -> Bounds:
    """Exclude each column that equals another whose weight and bound are no larger.

    The core copes with them, but must look at each at every pivot.
    """
    if matrix is None or len(bounds.v) < TWIN_COLUMNS:
        return bounds
    if not _repeats(matrix.signatures):
        return bounds
    order = np.argsort(matrix.signatures).astype(np.intc)
    groups = np.cumsum(~(np.diff(matrix.signatures[order], prepend=-1) <= ROUNDING))
    order = order[np.lexsort((order, bounds.v[order], bounds.w[order], groups))]
    leaders = order[np.searchsorted(groups, groups)]
    covered = (order != leaders) & (bounds.v[leaders] <= bounds.v[order])
    twins = order[covered][matrix.twins(leaders[covered], order[covered])]
    w, v = bounds.w.copy(), bounds.v.copy()
    w[twins] = v[twins] = np.inf
    return bounds._replace(w=w, v=v)


def interchangeable(problem: Problem, bounds: Bounds, used: Ints) -> tuple[tuple[int, ...], ...]:
    """Each used column with the twins that the problem cannot tell from it, if there are any."""
    if not len(used) or not _repeats(keys := problem.design.signatures(used.astype(np.intc))):
        return ()
    order, c = np.argsort(keys), np.abs(problem.response.marginal)
    lows, highs = np.searchsorted(keys[order], keys[used] + [[-ROUNDING], [ROUNDING]])
    groups: set[tuple[int, ...]] = set()
    for i in np.flatnonzero(highs - lows > 1).tolist():
        j, near = used[i], np.sort(order[lows[i] : highs[i]])
        same = np.abs(c[near] - c[j]) <= ROUNDING * problem.response.size
        for bound in (bounds.w, bounds.v):
            same &= np.abs(bound[near] - bound[j]) <= ROUNDING * bound[j]
        if same.sum() > 1:
            groups.add(tuple(near[same].tolist()))
    return tuple(sorted(groups))


def _repeats(signatures: Floats) -> bool:
    ordered = np.sort(signatures)
    return bool(np.count_nonzero(ordered[1:] - ordered[:-1] <= ROUNDING))
