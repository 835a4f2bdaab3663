"""Which part of a path a profile plot shows, and on what kind of axis."""

from typing import Literal, NamedTuple

import numpy as np

from .._params import require_choice
from .._typing import Floats
from .record import Record

type Log = bool | Literal["auto"]

TELLING_SIZE = 10  # features: a plot shows at least how a model of this size comes about
CRAMPED = 0.02  # of r_max: a linear axis has no room for what happens below
CHANGED = 0.25  # of the l1 norm: if less changes there, it needs no room
FLAT = 0.2  # of the plot's height: two thirds of a linear axis must show more than this
LAST_STRETCH = 0.05  # of r_max
# Times the largest coefficient above the last stretch: that is cut if it passes OUTGROWN, from
# where it passes GROWN.
OUTGROWN, OUTGROWN_BY_NORM, GROWN = 1.3, 4, 1.05
BEYOND = 4  # the factor by which an automatic logarithmic axis passes what it is there to show
INTO_THE_LAST = 30  # a logarithmic axis has no 0, and stops this far below the last knot before it
LEAST_RISE = 20  # of a criterion past its minimum, that a plot shows


class View(NamedTuple):
    end: float
    log: bool


def view(path: Record, chosen: float | None, log: Log, trim: bool, by_norm: bool = False) -> View:
    """Towards r = 0, correlated features get coefficients that would flatten all others.

    An axis `by_norm` gives them room, so it can show more of them, and needs no logarithm.
    """
    require_choice("log", log, ("auto", True, False))
    require_choice("trim", trim, (True, False))
    r, sizes = path.r, path.n_nonzero()
    telling = r[(sizes >= min(sizes[0] + TELLING_SIZE, sizes.max())).argmax()]
    telling = min(telling, np.inf if chosen is None else chosen)
    shown = max(telling, r[r > 0].min(initial=r[0]))
    free = log == "auto" and trim and not by_norm
    cramped = free and shown < CRAMPED * r[0] and _changes(path, CRAMPED * r[0], shown)
    end = r[-1]
    if trim and len(r) > 1:
        needed = max(min(np.inf if chosen is None else chosen, LAST_STRETCH * r[0]), end)
        end = _before_blow_up(path, min(needed, shown) if cramped else needed, by_norm)
        end = max(end, telling / BEYOND) if cramped else end
        if free and end > 0:
            cramped = cramped or _height(path, max(r[0] / 3, end)) < FLAT * _height(path, end)
    log = bool(cramped if log == "auto" else log)
    if log and end == 0 < r[0]:
        end = min(r[-2] / INTO_THE_LAST, chosen or np.inf)
    return View(float(end), log)


def criterion_view(r: Floats, scores: Floats, chosen: float, log: Log) -> View:
    """A criterion rises without bound towards a saturated fit, which would flatten its valley."""
    require_choice("log", log, ("auto", True, False))
    above = scores[(r >= chosen) & np.isfinite(scores)]
    ceiling = above.min() + max(2 * np.ptp(above), LEAST_RISE) if len(above) else np.inf
    too_high = (r < chosen) & (scores > ceiling)
    end = r[too_high.argmax()] if too_high.any() else r[-1]
    log = bool(0 < chosen < LAST_STRETCH * r[0] if log == "auto" else log)
    return View(float(max(end, log * chosen / 100)), log)


def _changes(path: Record, top: float, bottom: float) -> bool:
    above, below = path.used_coefs([top, bottom]) * path.norms
    return np.abs(below - above).sum() > CHANGED * np.abs(below).sum()


def _heights(path: Record) -> Floats:
    """The largest standardized coefficient at each knot."""
    sizes = np.append(np.abs(path.coefs) * path.norms[path.coef_labels], 0)
    return np.maximum.reduceat(sizes, path.starts[:-1]) * (np.diff(path.starts) > 0)


def _height(path: Record, r: float) -> float:
    """The largest of all, down to r."""
    return _heights(path.until(r)).max()


def _before_blow_up(path: Record, needed: float, by_norm: bool) -> float:
    """The last knot before the standardized coefficients outgrow those down to the needed r."""
    heights, usual = _heights(path), _height(path, needed)
    if heights.max() <= (OUTGROWN_BY_NORM if by_norm else OUTGROWN) * usual:
        return path.r[-1]
    return min(needed, path.r[(heights > GROWN * usual).argmax() - 1])
