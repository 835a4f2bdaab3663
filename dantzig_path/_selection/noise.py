"""Chooses r from the level of the noise: r = sigma sqrt(2 log p)."""

from math import log, sqrt

import numpy as np
from scipy.special import erfc

from .._data.weights import Observations
from .._solver.driver import Tracer
from .._typing import Floats
from .evidence import LUCKY_GAIN
from .refit import Rows
from .search import guiding_lasso


def universal_r(
    tracer: Tracer, rows: Rows, sample: Observations, sigma: float | None
) -> tuple[float, float]:
    """The r at which noise passes as many bounds as it would of sigma sqrt(2 log p), and sigma.

    Features that are clearly more than noise do not count, so that adaptive factors work.
    """
    v, level = tracer.bounds().v, sqrt(2 * log(max(int(tracer.penalised().sum()), 2)))
    live = (v > 0) & (v < np.inf)
    even = not live.any() or v[live].min() == v[live].max()
    if sigma is None or not even:
        estimate, theta = _lasso_of_least_aicc(tracer, rows, sample)
    sigma = estimate / sqrt(sample.unit) if sigma is None else float(sigma)
    noise = sigma * sqrt(sample.unit)  # in a correlation, which the weights scale
    if even:
        return noise * level / (v[live][0] if live.any() else 1), sigma
    doubtful = live & (np.abs(theta) <= noise * level)
    return noise * _equivalent_level(v[doubtful if doubtful.any() else live], level), sigma


def _equivalent_level(v: Floats, level: float) -> float:
    from scipy.optimize import brentq

    def surplus(exponent: float) -> float:
        return erfc(np.exp(exponent) * v / sqrt(2)).mean() - erfc(level / sqrt(2))

    return np.exp(brentq(surplus, log(level / v.max() / 2), log(2 * level / v.min())))


def _lasso_of_least_aicc(tracer: Tracer, rows: Rows, sample: Observations) -> tuple[float, Floats]:
    """Its residual deviation and its standardized coefficients. It costs far less than our path."""
    record, fits = guiding_lasso(tracer, len(rows.sample.Y), sample, "normalized")
    scores, theta = fits.corrected(2), np.zeros(record.n_features)
    best = int(scores.argmin()) if scores.min() < scores[0] - LUCKY_GAIN else 0
    theta[record.features] = record.used_coefs(record.r[best]) * record.norms
    return sqrt(fits.variance(best)), theta
