"""What both methods for confidence intervals find."""

from typing import NamedTuple

from .._typing import Floats


class Estimates(NamedTuple):
    """For the requested features, on columns of unit norm. Both are NaN where there is none."""

    coefs: Floats
    variances: Floats
    norms: Floats
    freedom: int
