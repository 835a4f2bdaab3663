"""Reads pandas, Polars and Dask tables without importing those libraries."""

import sys
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ._types import Data, Names


def is_instance(data: Data, module: str, *classes: str) -> bool:
    """Whether data is of one of a library's classes, which it cannot be before their import."""
    if type(data) is np.ndarray or (library := sys.modules.get(module)) is None:
        return False
    return isinstance(data, tuple(getattr(library, name) for name in classes))


def as_frame(data: Data) -> Data | None:
    """The data as a frame, a series being one column, or None if it is no table."""
    if type(data) is not np.ndarray:
        for library in ("pandas", "polars", "dask.dataframe"):
            if is_instance(data, library, "Series"):
                return data.to_frame()
            if is_instance(data, library, "DataFrame"):
                return data
    return None


def column_names(frame: Data) -> tuple[str, ...]:
    return tuple(map(str, list(frame.columns)))


def frame_values(frame: Data, what: str) -> Data:
    """The frame as a matrix, with NaN for missing values."""
    if is_instance(frame, "polars", "DataFrame"):
        polars = sys.modules["polars"]
        dtypes = frame.dtypes
        numeric = {t for t in set(dtypes) if t.is_numeric() or t in (polars.Boolean, polars.Null)}
        _require_numeric(frame, dtypes, numeric, what)
        return (frame if numeric == {polars.Float64} else frame.cast(polars.Float64)).to_numpy()

    local = is_instance(frame, "pandas", "DataFrame")
    dtypes = list(frame.dtypes)
    if local and any(dtype.kind == "O" for dtype in set(dtypes)):
        frame = frame.convert_dtypes()  # finds the object columns that hold numbers or booleans
        dtypes = list(frame.dtypes)
    numeric = {dtype for dtype in set(dtypes) if dtype.kind in "biuf"}
    _require_numeric(frame, dtypes, numeric, what)
    if not local:
        return frame.map_partitions(frame_values, what, meta=np.empty((0, len(dtypes))))
    if numeric and all(getattr(dtype, "fill_value", 1) == 0 for dtype in numeric):
        return frame.sparse.to_coo()
    if all(isinstance(dtype, np.dtype) for dtype in numeric):
        return frame.to_numpy(None if len(numeric) == 1 else np.float64)
    return frame.to_numpy(np.float64, na_value=np.nan)


def _require_numeric(frame: Data, dtypes: Sequence[Data], numeric: set[Data], what: str) -> None:
    if len(numeric) < len(set(dtypes)):
        j = next(j for j, dtype in enumerate(dtypes) if dtype not in numeric)
        raise ValueError(
            f"{what} must hold real numbers, but column {column_names(frame)[j]!r} has type "
            f"{dtypes[j]}. Encode it as numbers or leave it out."
        )


def positions_of(names: tuple[str, ...], given: tuple[str, ...], what: str) -> list[int]:
    """Where each name stands among the given ones."""
    position = {name: j for j, name in enumerate(given)}
    if missing := [name for name in names if name not in position]:
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        raise ValueError(f"{what} lacks the features {missing[:5]}{more}")
    counts = Counter(names) | Counter(given)
    if repeated := [name for name in names if counts[name] > 1]:
        raise ValueError(f"{what} cannot be matched by name, because {repeated[0]!r} is repeated")
    return [position[name] for name in names]


def select_columns(data: Data, names: Names, what: str) -> Data:
    """A table's columns in the order of the names. Anything else is matched by position."""
    frame = as_frame(data)
    if frame is None and names is not None:
        foreign = getattr(data, "column_names", getattr(data, "columns", names))
        if tuple(map(str, foreign)) != names:
            raise ValueError(
                f"The columns of {what} are not those of the fit, in order, and only pandas, "
                "Polars and Dask tables are matched by name"
            )
    if frame is None or names is None or column_names(frame) == names:
        return data
    positions = positions_of(names, column_names(frame), what)
    return (frame.iloc if hasattr(frame, "iloc") else frame)[:, positions]


def select_rows(data: Data, names: Names, what: str) -> Data:
    """Per-feature values in the order of the names, if pandas labels them with those names."""
    if names is None or not is_instance(data, "pandas", "Series", "DataFrame"):
        return data
    labels = tuple(map(str, data.index))
    if labels == names or (data.index.dtype.kind in "iu" and set(labels) != set(names)):
        return data
    return data.iloc[positions_of(names, labels, what)]
