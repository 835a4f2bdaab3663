"""Reads the frames and series of any library that narwhals knows, and Dask's by partition."""

import sys
from numbers import Number
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._typing import Data

PLAIN = (np.ndarray, np.generic, list, tuple, float, int, type(None))


def is_instance(data: Data, module: str, *classes: str) -> bool:
    """Whether data is of one of a library's classes, which it cannot be before their import."""
    if type(data) is np.ndarray or (library := sys.modules.get(module)) is None:
        return False
    return isinstance(data, tuple(getattr(library, name) for name in classes))


def is_pandas(data: Data) -> bool:
    return is_instance(data, "pandas", "DataFrame", "Series")


def is_dask_frame(data: Data) -> bool:
    return is_instance(data, "dask.dataframe", "DataFrame", "Series")


def is_real(item: object) -> bool:
    return isinstance(item, Number | np.bool_) and not isinstance(item, complex)


def as_frame(data: Data, what: str) -> Data | None:
    """The data as a frame, a series being one column, or None if it is no table.

    Those of pandas and Dask are not wrapped, because narwhals refuses repeated names.
    """
    if isinstance(data, PLAIN):
        return None
    if is_pandas(data) or is_dask_frame(data):
        return data.to_frame() if data.ndim == 1 else data
    import narwhals.stable.v2 as nw

    if is_instance(data, "pyarrow", "RecordBatch"):
        return nw.from_arrow(data, backend="pyarrow")
    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise TypeError(
            f"{what} is a lazy frame, whose rows need not come in the same order twice. "
            "Call collect() on it, and take X and y from the result."
        )
    if isinstance(wrapped, nw.Series):
        return wrapped.to_frame()
    return wrapped if isinstance(wrapped, nw.DataFrame) else None


def column_names(frame: Data) -> tuple[str, ...]:
    return tuple(map(str, list(frame.columns)))


def schema_of(frame: Data) -> Data:
    """A local frame of the user's library, with the same columns."""
    if is_dask_frame(frame):
        return frame._meta
    return frame if is_pandas(frame) else frame.to_native()


def frame_values(frame: Data, what: str) -> Data:
    """The frame as a matrix, with NaN for missing values."""
    if is_dask_frame(frame):
        return _partition_values(frame, what)
    import narwhals.stable.v2 as nw

    table = frame
    if is_pandas(frame):  # its blocks convert at once, where narwhals would visit each column
        dtypes = set(frame.dtypes)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            whole = len(dtypes) == 1 or all(dtype.kind in "iu" for dtype in dtypes)
            return frame.to_numpy(np.result_type(*dtypes) if whole else np.float64)
        if all(dtype.kind in "biuf" for dtype in dtypes):
            if all(getattr(dtype, "fill_value", 1) == 0 for dtype in dtypes):
                return frame.sparse.to_coo()
            return frame.to_numpy(np.float64, na_value=np.nan)
        table = nw.from_native(frame.set_axis(range(frame.shape[1]), axis=1))
    elif len(dtypes := set(table.schema.values())) == 1 and all(
        dtype.is_float() or (dtype.is_integer() and dtype != nw.Int128) for dtype in dtypes
    ):
        return table.to_numpy()

    values = np.full(table.shape, np.nan, order="F")
    for name, out, column in zip(column_names(frame), values.T, table.iter_columns(), strict=True):
        known = ~column.is_null()
        out[known.to_numpy()] = _column_values(column.filter(known), name, what)
    return values


def _column_values(column: Any, name: str, what: str) -> NDArray[Any]:
    import narwhals.stable.v2 as nw

    def refuse(cause: str) -> NoReturn:
        raise ValueError(
            f"{what} must hold real numbers, but column {name!r} {cause}. "
            "Encode it as numbers or leave it out."
        )

    if not (column.dtype.is_numeric() or column.dtype in (nw.Boolean, nw.Object, nw.Unknown)):
        refuse(f"has type {column.dtype}")
    values = (column.cast(nw.Float64) if column.dtype == nw.Int128 else column).to_numpy()
    for item in () if values.dtype.kind in "biuf" else values:
        if not is_real(item):
            refuse(f"holds {item!r:.60}")
    return values


def _partition_values(frame: Data, what: str) -> Data:
    """Optimized, two selections from one merged frame would each get a merge of their own, with
    the rows in another order. Left as they are, they share it whenever they are computed together.
    """
    import dask.array
    from dask.delayed import delayed

    parts, width = frame.to_delayed(optimize_graph=False), len(frame.columns)
    heights = delayed(list)([delayed(len)(part) for part in parts]).compute()
    return dask.array.concatenate(
        [
            dask.array.from_delayed(delayed(frame_values)(part, what), (height, width), np.float64)
            for part, height in zip(parts, heights, strict=True)
        ]
    )
