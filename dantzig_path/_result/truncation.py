"""The two thresholds of the paper's truncated estimator.

Coefficients have a column per label and a row per value of r.
"""

import numpy as np

from .._typing import Floats
from .record import Record


def _bounds(record: Record) -> Floats:
    """Each feature's bound on its correlation with the residual, per unit of r."""
    bounds = 1 / record.norms if record.variant == "raw" else np.ones(len(record.norms))
    factor = record.penalty_factor
    return bounds if factor is None else bounds * factor[record.features]


def margins(record: Record, coefs: Floats, r: Floats, stretch: Floats | float = 1.0) -> Floats:
    """How far each |theta| is above its threshold, 3 r stretch."""
    return np.abs(coefs) * record.norms - np.outer(3 * r * stretch, _bounds(record))


def second_stretch(record: Record, coefs: Floats, r: Floats) -> Floats:
    """sqrt(max(|S0|, 1)), where S0 has the penalised features that pass the first threshold."""
    passed = (margins(record, coefs, r) >= 0) & (_bounds(record) > 0)
    return np.sqrt(np.maximum(passed.sum(axis=1), 1))


def truncate(record: Record, coefs: Floats, r: Floats) -> Floats:
    r = np.minimum(r, record.r[0])
    return np.where(margins(record, coefs, r, second_stretch(record, coefs, r)) >= 0, coefs, 0)
