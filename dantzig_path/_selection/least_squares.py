"""Least squares on many subsets of the same columns."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lstsq

from .. import _core
from .._crossovers import FEWEST_UPDATED
from .._data.gram import unit_gram
from .._runtime.progress import poll
from .._typing import Floats


class SubsetFits:
    def __init__(self, rows: Floats) -> None:
        """The last column is the response."""
        self._norms = np.linalg.norm(rows[:, :-1], axis=0)
        self._columns, self._y = rows[:, :-1] / self._norms, rows[:, -1]
        self._solver: _core.SubsetSolver | None = None
        self._known: dict[bytes, Floats] = {}

    def __call__(self, supports: NDArray[np.bool_]) -> Floats:
        """One row of coefficients per row of supports. Neighbours that differ little are cheap."""
        fits, unsolved = np.zeros(supports.shape), supports.any(axis=1)
        if unsolved.sum() >= FEWEST_UPDATED:
            unsolved = self._updater().solve(np.ascontiguousarray(supports).view(np.uint8), fits)
        for i in np.flatnonzero(unsolved):
            fits[i, supports[i]] = self._fit(supports[i])
        return fits / self._norms

    def _updater(self) -> _core.SubsetSolver:
        if self._solver is None:
            Z = self._columns
            design = _core.GramDesign(unit_gram(Z.T @ Z, np.ones(Z.shape[1])))
            self._solver = _core.SubsetSolver(design, self._y @ Z, poll)
        return self._solver

    def _fit(self, support: NDArray[np.bool_]) -> Floats:
        if (key := np.packbits(support).tobytes()) not in self._known:
            poll()
            Z = self._columns[:, support]
            self._known[key] = lstsq(Z, self._y, check_finite=False, lapack_driver="gelsy")[0]
        return self._known[key]
