"""The standardized problem that the core solves."""

from collections.abc import Callable
from math import hypot
from typing import NamedTuple

import numpy as np

from .. import _core
from .._data.rounding import Rounding
from .._typing import Floats, Names, Route


class Problem(NamedTuple):
    """One response on one design, for one thread at a time."""

    route: Route
    design: _core.Design
    response: _core.Response
    norms: Floats  # of the centred columns; zero for constant ones
    means: Floats
    y_mean: float
    total_squares: float  # of the centred y; NaN if unknown
    weight: float  # the sum of the sample weights; NaN if unknown
    names: Names
    dense: _core.DenseMatrix | None = None  # behind the design
    # If the design is a Gram matrix made from data: the same problem on a factor of the data,
    # which does not square the condition number.
    factored: Callable[[], Problem] | None = None
    from_gram: bool = False  # the user gave G and c
    rounding: Rounding | None = None  # of that G, if it is the design

    @property
    def y_size(self) -> float:
        """The norm of y before centring, which its rounding is relative to."""
        if self.from_gram:
            return self.response.size
        return hypot(self.total_squares**0.5, self.weight**0.5 * self.y_mean)

    @property
    def y_norm(self) -> float:
        """That of the centred y, or the least that a given c allows."""
        if self.from_gram:
            return float(np.abs(self.response.marginal).max())
        return self.total_squares**0.5
