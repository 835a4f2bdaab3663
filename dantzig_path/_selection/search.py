"""How far a search over r must go.

A score can rise and then fall far lower, so its past does not tell where to stop. The LASSO has its
valleys where the Dantzig selector has, for a tenth of the work, so one LASSO path goes ahead.
"""

from collections.abc import Callable
from math import sqrt
from typing import NamedTuple

import numpy as np

from .._crossovers import NARROW_COLUMNS, SHALLOW_RANK
from .._data.sample import Sample
from .._data.weights import Observations
from .._params import Options
from .._result.record import Record
from .._solver.driver import Tracer
from .._typing import Variant
from .criteria import Criterion, Fits, knot_fits, score
from .refit import GRAM_RESOLUTION, Refit, Rows

LOOK_AHEAD = 1000  # features that the LASSO may add to twice its best model, in search of a better
SATURATED = 0.85  # of the rows: the LASSO's last features are its dearest, and no score wants them
CONTENDER = 0.3  # standard errors from the LASSO's least score
STEP, PAST_MINIMUM = 1.3, 1.2  # factors in r
SHORTFALL = 1.35  # times the least error of the LASSO: with more, the valley is still to come
FAR_BELOW = 0.03  # of the LASSO's contender: from here the rest of a path is one more step

# A score down to some r, the r of its least value, and the error there.
type Reached[Score] = tuple[Score, float, float]


class Valley(NamedTuple):
    """The defaults have a search go to its end."""

    contender: float = 0.0  # the lowest r at which the LASSO scores nearly its best
    least: float = 0.0  # its least error


def can_stop_early(sample: Sample, refit: Refit) -> bool:
    """Whether whole paths cost enough for a search to be worth cutting short.

    Truncation keeps a feature only far below the r at which the LASSO takes it.
    """
    n, p = sample.shape
    deep = min(n, p) > SHALLOW_RANK and (p > NARROW_COLUMNS or 2 * p > n)
    return deep and refit.kind != "truncated"


def guiding_lasso(
    tracer: Tracer,
    n: int,
    count: Observations,
    variant: Variant,
    floor: float = 0.0,
    ahead: int | None = None,
    saturated: float = SATURATED,
) -> tuple[Record, Fits]:
    """The LASSO's path on n rows, as far as a better model than its best by AICc is conceivable."""
    limit, p = tracer.options.max_features, len(tracer.problem.norms)
    most = None if limit is None else 2 * limit + 10
    lasso = tracer.lasso(Options(variant, tracer.options.fit_intercept, floor, max_features=most))
    size = ahead = ahead or LOOK_AHEAD
    largest = int(saturated * n) if p >= n else p + 1
    while True:
        fits = knot_fits(record := lasso.extend(0, min(size, largest)), count, tracer)
        best = int(fits.corrected(2).argmin())
        if fits.rss[best] < GRAM_RESOLUTION * fits.total_squares and lasso.leave_gram():
            continue
        if lasso.finished or size >= min(size := 2 * int(fits.sizes[best]) + ahead, largest):
            return record, fits


def find_valley(
    tracer: Tracer,
    rows: Rows,
    count: Observations,
    criterion: Criterion | None,
    multiplicity: float | None = 0.0,
    floor: float = 0.0,
) -> Valley:
    """The LASSO's, by a criterion, or without one by what cross-validation should find."""
    _, fits = guiding_lasso(tracer, len(rows.sample.Y), count, tracer.options.variant, floor)
    _, deviances = score(fits, criterion or "aicc", 0)
    near = deviances <= deviances.min() + CONTENDER * sqrt(2 * count.n)
    contender = float(fits.r[near].min())
    if criterion is None:
        return Valley(contender, fits.error_bounds().min())
    return Valley(contender, np.exp(score(fits, criterion, multiplicity)[1].min() / count.n))


def search[Score](
    advance: Callable[[float], Reached[Score]], valley: Valley, floor: float
) -> Score:
    """Have `advance(r)` take a score down to r, until its minimum cannot be far below that."""
    edge = max(valley.contender / STEP, floor)
    while True:
        found, best, least = advance(edge)
        settled = best >= PAST_MINIMUM * edge and least <= SHORTFALL * valley.least
        if settled or edge == floor:
            return found
        share = (edge / valley.contender) ** 2
        edge = max(share * valley.contender * (share > FAR_BELOW), floor)
