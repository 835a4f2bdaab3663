"""Errors that say where in the data a bad value is."""

from typing import NoReturn

import numpy as np

from .._typing import Data, Floats, Names


def describe_column(column: int, names: Names) -> str:
    return f"column {column}" if names is None else f"column {names[column]!r}"


def refuse_value(value: float, what: str, row: int, column: int | None, names: Names) -> NoReturn:
    kind = "NaN (a missing value)" if np.isnan(value) else str(value)
    place = "" if column is None else f", {describe_column(column, names)}"
    raise ValueError(f"{what} contains {kind} at row {row}{place}")


def require_finite(array: Data, what: str, names: Names = None, first_row: int = 0) -> None:
    """Check a local vector or matrix whose first row has the given number."""
    if array.dtype.kind == "f" and np.count_nonzero(finite := np.isfinite(array)) < array.size:
        row, *column = map(int, np.unravel_index(finite.argmin(), array.shape))
        value = array[(row, *column)]
        refuse_value(value, what, first_row + row, column[0] if column else None, names)


def require_weights(weights: Floats, first_row: int = 0) -> None:
    require_finite(weights, "sample_weight", first_row=first_row)
    if weights.min(initial=0) < 0:
        row = int(weights.argmin())
        raise ValueError(f"sample_weight is negative at row {first_row + row}: {weights[row]}")
