"""Leaves out repeated columns. The core copes with them, but must look at each at every pivot."""

import numpy as np

from .._core import DenseDesign, Design
from .._data.scaling import ROUNDING, Bounds

FEWEST_COLUMNS = 200  # below this, the search costs more than it can save


def without_twins(design: Design, bounds: Bounds) -> Bounds:
    """Exclude each column that equals another whose weight and bound are no larger."""
    if not isinstance(design, DenseDesign) or design.columns < FEWEST_COLUMNS:
        return bounds
    if not (np.diff(np.sort(design.signatures)) <= ROUNDING).any():
        return bounds
    order = np.argsort(design.signatures).astype(np.intc)
    groups = np.cumsum(~(np.diff(design.signatures[order], prepend=-1) <= ROUNDING))
    order = order[np.lexsort((order, bounds.v[order], bounds.w[order], groups))]
    leaders = order[np.searchsorted(groups, groups)]
    covered = (order != leaders) & (bounds.v[leaders] <= bounds.v[order])
    twins = order[covered][design.twins(leaders[covered], order[covered])]
    w, v = bounds.w.copy(), bounds.v.copy()
    w[twins] = v[twins] = np.inf
    return bounds._replace(w=w, v=v)
