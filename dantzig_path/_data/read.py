"""Turns what users pass into arrays, or into an error that names the cause."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._params import require_number
from .._typing import Data, Floats, Names
from .errors import describe_column
from .frames import as_frame, column_names, frame_values, is_instance, is_real
from .labels import by_position, select_features

LARGEST_DIMENSION = 2**31 - 64  # the core indexes rows and columns with C ints


def is_sparse(data: Data) -> bool:
    return is_instance(data, "scipy.sparse", "sparray", "spmatrix")


def is_dask(data: Data) -> bool:
    return is_instance(data, "dask.array", "Array")


def is_operator(data: Data) -> bool:
    """Whether it is a SciPy LinearOperator, or like one."""
    return hasattr(data, "shape") and callable(getattr(data, "matvec", None))


def refuse_operator(data: Data, what: str) -> None:
    if is_operator(data):
        raise TypeError(
            f"{what} cannot be a LinearOperator here. dantzig_solve and dantzig_path take one as "
            "X, and dantzig_solve_gram and dantzig_path_gram as G."
        )


def read_array(data: Data, what: str) -> tuple[Data, Names]:
    """A real NumPy, SciPy sparse or Dask array, not copied if it is one, and a table's names."""
    if type(data) is np.ndarray and data.dtype.char in "df":
        return data, None
    refuse_operator(data, what)
    names = None
    if (frame := as_frame(data, what)) is not None:
        data, names = frame_values(frame, what), column_names(frame)
    if is_dask(data):
        data = data[...].compute_chunk_sizes() if np.isnan(data.shape).any() else data
    elif not is_sparse(data):
        data = _read_local(data, what)
    if data.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {what} must hold real numbers")
    if data.dtype.kind not in "biuf":
        raise TypeError(f"{what} must hold real numbers, not {data.dtype}")
    return data, names


def _read_local(data: Data, what: str) -> Data:
    if is_instance(data, "numpy.ma", "MaskedArray"):
        data = np.where(np.ma.getmaskarray(data), np.nan, data.data)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{what} is not a rectangular array: {error}") from None
    if array.dtype.kind == "O":
        for item in array.flat:
            if not is_real(item):
                raise TypeError(f"{what} must hold real numbers, but holds {item!r:.60}")
        return array.astype(np.float64)
    # On Windows and Apple Silicon longdouble equals float64, but the core tells them apart.
    return array.view(np.float64) if array.dtype.char == "g" and array.dtype == float else array


def read_matrix(data: Data, what: str = "X", min_rows: int = 1) -> tuple[Data, Names]:
    """Like read_array, for two dimensions. Sparse input comes back as a checked copy."""
    matrix, names = read_array(data, what)
    if matrix.ndim != 2:
        raise ValueError(
            f"{what} must have two dimensions, but has shape {matrix.shape}. "
            "Use reshape(-1, 1) for one feature or reshape(1, -1) for one row."
        )
    require_shape(matrix, what, min_rows)
    if is_sparse(matrix):
        from .sparse import checked_sparse

        matrix = checked_sparse(matrix, what, names)
    return matrix, names


def require_shape(matrix: Data, what: str, min_rows: int = 1) -> None:
    if matrix.shape[0] < min_rows or matrix.shape[1] == 0:
        raise ValueError(f"{what} is empty: its shape is {matrix.shape}")
    if max(matrix.shape[is_dask(matrix) :]) > LARGEST_DIMENSION:
        raise ValueError(
            f"{what} has shape {matrix.shape}, past the limit of {LARGEST_DIMENSION:,} "
            "rows or columns"
        )


def read_vector(data: Data, length: int, what: str, unit: str, lazy: bool = False) -> Data:
    """A float64 copy; with `lazy`, a Dask array stays one. May hold NaN."""
    vector, _ = read_array(data, what)
    if vector.shape not in ((length,), (length, 1)):
        raise ValueError(
            f"{what} must have one value for each of the {length} {unit}, "
            f"but has shape {vector.shape}"
        )
    return _float_copy(vector, lazy).reshape(length)


def read_responses(y: Data, n: int, lazy: bool) -> tuple[Data, Names]:
    """Like read_vector, with a column per response. Also gives a table's names."""
    Y, names = read_array(y, "y")
    if Y.ndim not in (1, 2) or Y.shape[0] != n or 0 in Y.shape:
        raise ValueError(
            f"y must have one value for each of the {n} rows of X, in a column per response, "
            f"but has shape {Y.shape}"
        )
    return _float_copy(Y, lazy).reshape(n, -1), names


def _float_copy(array: Data, lazy: bool) -> Data:
    if lazy and is_dask(array):
        return array.astype(np.float64)
    return np.array(array.toarray() if is_sparse(array) else array, np.float64)


def read_penalty_factor(data: Data, count: int, names: Names) -> Floats | None:
    if data is None:
        return None
    what = "penalty_factor"
    if isinstance(data, Mapping):
        given, data = by_position(data, count, names, what), np.ones(count)
        if given:
            data[list(given)] = read_vector(list(given.values()), len(given), what, "names")
    factor = read_vector(select_features(data, names, what), count, what, "features")
    valid = (factor == 0) | (factor == np.inf) | ((factor >= 1e-30) & (factor <= 1e30))
    if not valid.all():
        j = int(valid.argmin())
        raise ValueError(
            f"{what} must be 0, inf or between 1e-30 and 1e30, "
            f"but is {factor[j]} for {describe_column(j, names)}"
        )
    return factor


def per_response(
    name: str, value: Any, absent: str | bool | None, count: int, names: Names
) -> list[float | None]:
    """An option that is one number, one for each response, or `absent` if that is not False."""
    value = select_features(value, names, name)
    if absent is not False and (value is None or isinstance(value, str)):
        if value != absent:
            raise ValueError(f"{name} must be a number or {absent!r}, not {value!r}")
        return [None] * count
    values = list(value) if np.ndim(value) else [np.asarray(value).item()] * count
    if len(values) != count:
        raise ValueError(f"{name} must be one number, or {count}: one for each response")
    for item in values:
        require_number(name, item)
    return values
