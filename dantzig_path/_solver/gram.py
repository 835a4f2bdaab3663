"""The problems of a G that the user gave."""

from typing import Any

import numpy as np

from .. import _core
from .._data.gram import Gram
from .._data.scaling import ROUNDING
from .._runtime.progress import poll
from .._typing import Floats, Route
from .problem import Problem


class PreparedGram:
    """The route "factor" has columns that can be screened. It is open only to a G of low rank."""

    def __init__(self, gram: Gram, route: Route) -> None:
        self._factor = Z = gram.factor() if route == "factor" else None
        self._gram, self._route = gram, "gram" if Z is None else route
        if Z is None:
            # Arrays that came from another process may lie at odd addresses.
            self._unit, self._rounding = np.require(gram.unit, requirements="A"), gram.rounding
        else:
            self._matrix = _core.DenseMatrix(Z, np.ones(len(Z)), False, np.zeros((0, len(Z))), poll)
            self._cholesky = np.linalg.cholesky(Z @ Z.T)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._gram, self._route)

    def problem(self, c: Floats) -> Problem:
        """For a right-hand side over the norms."""
        known = self._gram.norms, np.zeros(len(c)), 0, np.nan, np.nan, self._gram.names
        if self._factor is None:
            design: _core.Design = _core.GramDesign(self._unit)
            response = _core.Response(design, c.copy(), np.nan)
            return Problem(
                "gram", design, response, *known, from_gram=True, rounding=self._rounding
            )
        design, (y, offset) = _core.DenseDesign(self._matrix), self._split(self._factor, c)
        response = _core.Response(design, y, np.nan, c.copy(), offset)
        dense = self._matrix if offset is None else None  # twin columns may differ in the offset
        return Problem("factor", design, response, *known, from_gram=True, dense=dense)

    def _split(self, Z: Floats, c: Floats) -> tuple[Floats, Floats | None]:
        """c as Z'y + offset, with no offset if c is in the range of G to rounding."""
        from scipy.linalg import cho_solve

        y = np.zeros(len(Z))
        for _ in range(2):
            y += cho_solve((self._cholesky, True), Z @ (c - y @ Z))
        offset, size = c - y @ Z, np.abs(c).max()
        if np.abs(offset).max() <= ROUNDING * size:
            return y, None
        return 0 * y, c.copy()
