"""Finds the r at which a path meets a condition."""

import numpy as np

from .._data.scaling import variant_bounds
from .._typing import Floats, Ints
from .record import Record

END_ROUNDING = 1e-10  # a path that was cut at the answer may miss it by this share


def at_size(record: Record, n_features: int) -> float:
    return float(record.r[_first_to_reach("n_features", n_features, record.n_nonzero())])


def at_norm(record: Record, l1_norm: float) -> float:
    if (knot := _first_to_reach("l1_norm", l1_norm, record.l1_norms())) == 0:
        return float(record.r[0])
    # On a segment, the norm bends only where an unpenalised coefficient changes sign.
    above, below = record.used_coefs(record.r[knot - 1 : knot + 1])
    flips = np.sign(above) * np.sign(below) < 0
    shares = np.sort(np.r_[0, above[flips] / (above - below)[flips], 1])
    norms = np.abs(above + shares[:, None] * (below - above)).sum(axis=1)
    lowest = int(norms.argmin())
    return _towards(record, knot, np.interp(l1_norm, norms[lowest:], shares[lowest:]))


def at_uncertainty(record: Record, noise: float, uncertainty: float) -> float:
    """r less uncertainty times the objective rises with r, and is linear on each segment."""
    if record.method != "dantzig":
        raise ValueError("The matrix uncertainty selector lies on a Dantzig path, not the LASSO's")
    if noise >= record.r[0]:
        return float(noise)
    surplus = record.r - noise - uncertainty * _objectives(record)
    if surplus[-1] > END_ROUNDING * record.r[-1]:
        raise ValueError(
            f"The r for noise = {noise} and uncertainty = {uncertainty} is below the end of the "
            f"path, r = {record.r[-1]} (status {record.status.value!r})"
        )
    if surplus[-1] >= 0:
        return float(record.r[-1])
    knot = int((surplus <= 0).argmax())
    above, below = surplus[knot - 1 : knot + 1]
    return _towards(record, knot, above / (above - below))


def _objectives(record: Record) -> Floats:
    """sum_j w_j |b_j| at each knot, with the penalty factors in w."""
    factor = None if record.penalty_factor is None else record.penalty_factor[record.features]
    bounds = variant_bounds(record.norms, record.variant, factor, lasso=False)
    return record.row_sums(np.abs(record.coefs) * (bounds.w * bounds.divisors)[record.coef_labels])


def _towards(record: Record, knot: int, share: float) -> float:
    """This share of the way down to a knot from the one above."""
    top, bottom = record.r[knot - 1 : knot + 1]
    return float(np.clip((1 - share) * top + share * bottom, bottom, top))


def _first_to_reach(name: str, target: float, sizes: Floats | Ints) -> int:
    if sizes.max() < target:
        raise ValueError(f"The path never reaches {name} = {target}, only {sizes.max():g}")
    return int((sizes >= target).argmax())
