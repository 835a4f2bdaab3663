"""Chooses r from the level of the noise: r = sigma sqrt(2 log p)."""

from math import log, sqrt

import numpy as np

from ._criteria import knot_fits
from ._options import Options
from ._tracer import Tracer

GRAM_RESOLUTION = 1e-8  # of the total: a smaller RSS found from a Gram matrix has too few digits
SIGNAL = 6  # a smaller gain in AICc over the null model is common in pure noise
LOOK_AHEAD = 1000  # features that the LASSO may add to twice its best model, in search of a better


def r_per_sigma(tracer: Tracer) -> float:
    """sqrt(2 log p) with p at least 2, in the units that the variant and the factors give r."""
    penalised, unit = tracer.penalised(), 1.0
    live = penalised & (tracer.problem.norms > 0)
    if live.any() and tracer.options.variant == "raw":
        unit = float(np.linalg.norm(tracer.problem.norms[live])) / sqrt(live.sum())
    if live.any() and tracer.penalty_factor is not None:
        unit /= float(np.median(tracer.penalty_factor[live]))
    return unit * sqrt(2 * log(max(penalised.sum(), 2)))


def noise_level(tracer: Tracer, n: float) -> float:
    """The residual deviation of the LASSO of least AICc, which costs far less than our path."""
    limit = tracer.options.max_features
    options = Options(
        fit_intercept=tracer.options.fit_intercept,
        max_features=None if limit is None else 2 * limit + 10,
        lasso=True,
    )
    lasso = Tracer(tracer.problem, options, tracer.penalty_factor)
    until = np.inf if min(n, len(tracer.problem.norms)) > LOOK_AHEAD else 0.0
    while True:
        fits = knot_fits(lasso.extend(until), n)
        scores = fits.corrected(2)
        best = int(scores.argmin()) if scores.min() < scores[0] - SIGNAL else 0
        if fits.rss[best] < GRAM_RESOLUTION * fits.total_squares and lasso.leave_gram():
            tracer.problem = lasso.problem
        elif lasso.finished or fits.sizes[-1] > 2 * fits.sizes[best] + LOOK_AHEAD:
            return sqrt(fits.variance(best))
        else:
            until = 0.8 * fits.r[-1]
