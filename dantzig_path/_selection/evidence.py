"""How much a model must gain, in n log(error), to be better than chance.

A column that is the rounded sum of others gives a path a last stretch with huge coefficients, which
fit the rounding. Very uneven weights give it one with more features than effective observations.
Like any spare degree of freedom, these now and then lower a score.
"""

import numpy as np

from .._typing import Floats
from .curve import first_least
from .refit import Model

LUCKY_GAIN = 6  # common in pure noise, for a model that was chosen on the same rows
CLEAR_GAIN = 20  # luck gives a few spare parameters this about once in 10^4
EXTRAVAGANT = 10  # times the standardized l1 norm of a model that is not clearly worse


def choose(model: Model, r: Floats, scores: Floats, deviances: Floats, n: float) -> int:
    """The position of the least score among decreasing r. Deviances are like n log(error).

    Beside the first model that is not clearly worse, it may be neither extravagant nor too large.
    """
    best = first_least(scores)
    rival = int((deviances <= deviances[best] + CLEAR_GAIN).argmax())
    for candidates in (np.array([rival, best]), np.arange(rival, best + 1)):
        norms, sizes = model.extents(r[candidates])
        modest = norms <= EXTRAVAGANT * max(norms[0], model.spreads[-1])
        modest &= sizes <= n
        if modest.all():
            return best
    return rival + first_least(np.where(modest, scores[candidates], np.inf))
