"""The scale of each column, and what each variant makes of it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._typing import Floats, Names, Variant
from .errors import describe_column

EPSILON = float(np.finfo(np.float64).eps)
ROUNDING = 100 * EPSILON  # relative differences this small are rounding
SMALLEST_NORM, LARGEST_NORM = 1e-100, 1e100  # products of two norms must not overflow


class Bounds(NamedTuple):
    """The problem min sum w |theta| s.t. |Z'(y - Z theta)| <= r v, with theta = divisors * beta."""

    w: Floats
    v: Floats
    divisors: Floats
    dual_units: Floats  # v before the penalty factor


def variant_bounds(
    norms: Floats, variant: Variant, penalty_factor: Floats | None, lasso: bool
) -> Bounds:
    """Columns of norm zero get infinite bounds, which excludes them."""
    dead = norms == 0
    divisors = norms + dead
    factor = np.where(dead, np.inf, 1.0 if penalty_factor is None else penalty_factor)
    units = (1 if variant == "raw" else divisors) / divisors
    v = factor * units
    w = factor / divisors if variant == "standard" and not lasso else v
    return Bounds(w, v, divisors, units)


def live_norms(norms: Floats, means: Floats, weight: float) -> Floats:
    """The centred norms, with zero for columns that are constant up to rounding."""
    return norms * (norms > ROUNDING * weight**0.5 * np.abs(means))


def in_range(sizes: Floats) -> NDArray[np.bool_]:
    return (sizes <= LARGEST_NORM) & ((sizes >= SMALLEST_NORM) | (sizes == 0))


def refuse_size(what: str, column: int | None = None, names: Names = None) -> ValueError:
    subject = what if column is None else f"{describe_column(column, names)} of {what}"
    return ValueError(
        f"The norm of {subject} is outside the limits of {SMALLEST_NORM:g} to {LARGEST_NORM:g}. "
        "Rescale it."
    )
