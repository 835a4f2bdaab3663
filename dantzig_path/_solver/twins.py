"""Leaves out repeated columns. The core copes with them, but must look at each at every pivot."""

import numpy as np

from .._core import DenseMatrix
from .._data.scaling import ROUNDING, Bounds

FEWEST_COLUMNS = 200  # below this, the search costs more than it can save


def without_twins(matrix: DenseMatrix | None, bounds: Bounds) -> Bounds:
    """Exclude each column that equals another whose weight and bound are no larger."""
    if matrix is None or len(bounds.v) < FEWEST_COLUMNS:
        return bounds
    if not (np.diff(np.sort(matrix.signatures)) <= ROUNDING).any():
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
