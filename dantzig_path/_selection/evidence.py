"""Takes the best of some candidate models, unless it is extravagant and best only by chance.

A column that is the rounded sum of others gives a path a last stretch with huge coefficients, which
fit the rounding. Very uneven weights give it one with more features than effective observations.
Like any spare degree of freedom, these now and then lower a score.
"""

import numpy as np

from .._typing import Floats
from .curve import first_least
from .refit import Model

MODEST = 10  # a standardized l1 norm of up to this many times the norm of y needs no defence
# Beyond that, the norm may grow by each factor only for this gain in n log(error). Luck gives a few
# spare parameters 20 about once in 10^4. Real, nearly collinear data grows up to 5 times for it.
GROWTHS, GAINS = np.array([2, 10, 1000]), np.array([1, 20, 40])


def choose(model: Model, r: Floats, scores: Floats, deviances: Floats, n: float) -> int:
    """The position of the least score among decreasing r. Deviances are like n log(error).

    A model may be far larger than y, or have over n features, only if it is clearly better than
    every smaller one.
    """
    scores, y_norm = scores.copy(), model.spreads[-1]
    while True:
        best = first_least(scores)
        rivals = [int((deviances <= deviances[best] + gain).argmax()) for gain in GAINS]
        norms, sizes = model.extents(r[[*rivals, best]])
        most_norm = max(MODEST * y_norm, (GROWTHS * norms[:-1].clip(y_norm)).min())
        most_size = max(n, sizes[1])
        if norms[-1] <= most_norm and sizes[-1] <= most_size:
            return best
        doubtful = slice(rivals[-1], best + 1)
        norms, sizes = model.extents(r[doubtful])
        scores[best:] = np.inf
        scores[doubtful][(norms > most_norm) | (sizes > most_size)] = np.inf
