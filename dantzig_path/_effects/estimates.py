"""What both methods for confidence intervals share."""

from typing import NamedTuple

import numpy as np

from .._data.scaling import EPSILON
from .._typing import Floats


class Estimates(NamedTuple):
    """For the requested features, on columns of unit norm. Both are NaN where there is none."""

    coefs: Floats
    variances: Floats
    norms: Floats
    freedom: int


def row_variances(residuals: Floats, rest: Floats, noise: float) -> Floats:
    """HC3's estimate for each row, where `rest` is 1 minus its leverage.

    A row of leverage 1 has no residual to show its variance, and so gets the common one.
    """
    free = rest > EPSILON**0.5
    return np.where(free, (residuals / np.where(free, rest, 1)) ** 2, noise)
