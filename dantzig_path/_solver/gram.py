"""The problems of a G that the user gave."""

from typing import Any

import numpy as np

from .. import _core
from .._data.gram import Gram
from .._typing import Floats
from .problem import Problem


class PreparedGram:
    def __init__(self, gram: Gram) -> None:
        self._gram = gram

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._gram,)

    def problem(self, c: Floats) -> Problem:
        """For a right-hand side over the norms."""
        gram = self._gram
        # Arrays that came from another process may lie at odd addresses.
        design = _core.GramDesign(np.require(gram.unit, requirements="A"))
        response, means = _core.Response(design, c.copy(), np.nan), np.zeros(len(c))
        unknown = 0, np.nan, np.nan
        return Problem(
            design, response, gram.norms, means, *unknown, gram.names, rounding=gram.rounding
        )
