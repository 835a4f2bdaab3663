"""Chooses r from the level of the noise: r = sigma sqrt(2 log p)."""

from math import log, sqrt

import numpy as np

from ._curve import Curve
from ._path import Path
from ._tracer import Tracer
from ._types import Variant

# Shares of the total sum of squares.
EXACT_FIT = 1e-22  # a residual this small is rounding, not noise
GRAM_RESOLUTION = 1e-8  # below this, a residual found from a Gram matrix has too few digits


def r_per_sigma(tracer: Tracer, variant: Variant) -> float:
    """sqrt(2 log p) with p at least 2; the raw variant's r also carries the columns' units."""
    norms = tracer.problem.norms[tracer.penalised()]
    live = norms[norms > 0]
    unit = float(np.linalg.norm(live)) / sqrt(len(live)) if variant == "raw" and len(live) else 1
    return unit * sqrt(2 * log(max(len(norms), 2)))


def self_consistent_r(tracer: Tracer, per_sigma: float) -> tuple[float, Path]:
    """The largest r with r = per_sigma sqrt(RSS(r) / n), or else the end of the path."""
    factor = per_sigma**2 / tracer.problem.weight
    path = tracer.extend(np.inf)
    record = path._record
    if (r := sqrt(factor * record.rss[0])) >= path.r[0]:
        return r, path
    while True:
        total = record.total_squares
        rss = np.where(record.rss > EXACT_FIT * total, record.rss, 0)
        surplus = path.r**2 - factor * rss
        (crossed,) = np.nonzero(surplus <= 0)
        if rss[-1] < GRAM_RESOLUTION * total and tracer.leave_gram():
            path = tracer.extend(np.inf)
        elif len(crossed):
            bend = np.diff(path.r) ** 2 - factor * record.bend[1:]
            curve = Curve(path.r, surplus[:-1], surplus[1:], bend, surplus[0])
            noisy = rss[crossed[0]] > 0
            return (curve.first_below(0, jumps=False) or 0.0) if noisy else 0.0, path
        elif tracer.finished:
            return float(path.r[-1]), path
        else:
            path = tracer.extend(0.95 * sqrt(factor * rss[-1]))
        record = path._record
