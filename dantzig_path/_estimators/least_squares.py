"""Least squares on many subsets of the same columns."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack, lstsq

from .._runtime.progress import beat
from .._typing import Floats

LEAST_PIVOT = 1e-3  # of the Cholesky factor: above it, normal equations refined once lose nothing


class SubsetFits:
    def __init__(self, rows: Floats) -> None:
        """The last column is the response."""
        self._norms = np.linalg.norm(rows[:, :-1], axis=0)
        self._columns = np.ascontiguousarray((rows[:, :-1] / self._norms).T)
        self._y = rows[:, -1]
        self._gram = self._columns @ self._columns.T
        self._known: dict[bytes, Floats] = {}

    def __call__(self, supports: NDArray[np.bool_]) -> Floats:
        """One row of coefficients per row of supports."""
        fits = np.zeros(supports.shape)
        for fit, support in zip(fits, supports, strict=True):
            key, chosen = np.packbits(support).tobytes(), np.flatnonzero(support)
            if key not in self._known and len(chosen):
                beat()
                self._known[key] = self._fit(chosen) / self._norms[chosen]
            fit[chosen] = self._known.get(key, 0)
        return fits

    def _fit(self, chosen: NDArray[np.intp]) -> Floats:
        Z = self._columns[chosen]
        factor, failed = lapack.dpotrf(self._gram[chosen].take(chosen, axis=1).T, overwrite_a=True)
        if failed or factor.diagonal().min() < LEAST_PIVOT:
            return lstsq(Z.T, self._y, check_finite=False, lapack_driver="gelsy")[0]
        theta = lapack.dpotrs(factor, Z @ self._y)[0]
        return theta + lapack.dpotrs(factor, Z @ (self._y - theta @ Z))[0]
