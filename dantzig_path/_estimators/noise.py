"""Chooses r from the level of the noise: r = sigma sqrt(2 log p)."""

from math import log, sqrt

import numpy as np
from scipy.special import erfc

from .._data.weights import Observations
from .._params import Options
from .._solver.driver import Tracer
from .._typing import Floats
from .criteria import knot_fits

GRAM_RESOLUTION = 1e-8  # of the total: a smaller RSS found from a Gram matrix has too few digits
SIGNAL = 6  # a smaller gain in AICc over the null model is common in pure noise
LOOK_AHEAD = 1000  # features that the LASSO may add to twice its best model, in search of a better


def universal_r(tracer: Tracer, sample: Observations, sigma: float | None) -> float:
    """The r at which noise passes as many bounds as it would bounds of sigma sqrt(2 log p).

    Features that are clearly more than noise do not count, so that adaptive factors work.
    """
    v, level = tracer.bounds().v, sqrt(2 * log(max(tracer.penalised().sum(), 2)))
    live = (v > 0) & (v < np.inf)
    even = not live.any() or v[live].min() == v[live].max()
    if sigma is None or not even:
        estimate, theta = _lasso_of_least_aicc(tracer, sample)
    sigma = estimate if sigma is None else sigma * sqrt(sample.unit)
    if even:
        return sigma * level / (v[live][0] if live.any() else 1)
    doubtful = live & (np.abs(theta) <= sigma * level)
    return sigma * _equivalent_level(v[doubtful if doubtful.any() else live], level)


def _equivalent_level(v: Floats, level: float) -> float:
    from scipy.optimize import brentq

    def surplus(exponent: float) -> float:
        return erfc(np.exp(exponent) * v / sqrt(2)).mean() - erfc(level / sqrt(2))

    return np.exp(brentq(surplus, log(level / v.max() / 2), log(2 * level / v.min())))


def _lasso_of_least_aicc(tracer: Tracer, sample: Observations) -> tuple[float, Floats]:
    """Its residual deviation and its standardized coefficients. It costs far less than our path."""
    limit, p = tracer.options.max_features, int(tracer.penalised().sum())
    options = Options(
        fit_intercept=tracer.options.fit_intercept,
        max_features=None if limit is None else 2 * limit + 10,
        lasso=True,
    )
    lasso = Tracer(tracer.problem, options, tracer.penalty_factor)
    until = np.inf if min(sample.n, p) > LOOK_AHEAD else 0.0
    while True:
        fits = knot_fits(path := lasso.extend(until), sample, p)
        scores = fits.corrected(2)
        best = int(scores.argmin()) if scores.min() < scores[0] - SIGNAL else 0
        if fits.rss[best] < GRAM_RESOLUTION * fits.total_squares and lasso.leave_gram():
            tracer.problem = lasso.problem
        elif lasso.finished or fits.sizes[-1] > 2 * fits.sizes[best] + LOOK_AHEAD:
            return sqrt(fits.variance(best)), path.coef(fits.r[best]) * tracer.problem.norms
        else:
            until = 0.8 * fits.r[-1]
