"""Where a search over r may stop.

A score can rise and then fall far lower, so its past says nothing. The LASSO's score has its
valleys where ours has, for a tenth of the work, so that is followed further and shows the way.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from .._data.sample import Sample
from .refit import Refit

# The search passes every r at which the LASSO's score is within CONTENDER standard errors of its
# least by the factor PAST_LASSO, and its own minimum by PAST_MINIMUM.
CONTENDER, PAST_LASSO, PAST_MINIMUM = 0.3, 1.3, 1.5
NEARLY_ZERO = 1e-4  # of r_max: from here the rest of a path is short


class Valley(NamedTuple):
    least: float  # the LASSO's least score
    spread: float  # its standard error
    last_contender: float  # the lowest r with a score that is within CONTENDER of those


class Reached(NamedTuple):
    end: float  # how far the search has come
    best: float  # the r of least score so far
    least: float


def is_deep(sample: Sample) -> bool:
    """Whether whole paths cost enough for a search to be worth cutting short."""
    n, p = sample.shape
    return min(n, p) > 80 and (p > 500 or 2 * p > n)


def lasso_refit(refit: Refit) -> Refit:
    """Least squares on the whole support is dear, and is best at a larger r than the path."""
    return Refit(None, 0) if refit == Refit("gauss", 0) else refit


def edges(
    valley: Valley, top: float, floor: float, reached: Callable[[], Reached]
) -> Iterator[float]:
    """The falling values of r to which to take the search, which `reached` then describes."""
    edge = valley.last_contender / PAST_LASSO
    while True:
        yield (edge := max(edge * (edge > NEARLY_ZERO * top), floor))
        end, best, least = reached()
        if edge == floor or end > edge:
            return
        if best < PAST_MINIMUM * edge:
            edge = min(best / PAST_MINIMUM, 0.9 * edge)
        elif least > valley.least + valley.spread:  # the LASSO's valley is still to come
            edge /= PAST_MINIMUM
        else:
            return
