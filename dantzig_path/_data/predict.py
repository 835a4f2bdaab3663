"""Applies linear models to new rows."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._typing import Data, Floats, Ints, Names
from .cluster import dense_chunk
from .errors import require_finite
from .genotypes import contents, require_called
from .labels import select_columns
from .operators import read_operator
from .read import is_dask, is_sparse, read_matrix
from .sample import BLOCK_ENTRIES


class Linear(NamedTuple):
    """(X[:, columns] - means) @ coefs + offset, with a column of coefs per model or just one."""

    columns: Ints
    means: Floats
    coefs: Floats
    offset: float | Floats


def predict(model: Linear, X: Data, names: Names, n_features: int) -> Floats:
    """A table's columns are matched to the names. A Dask collection gives a Dask array."""
    operator = read_operator(X, "X")
    X, given = (operator, None) if operator else read_matrix(select_columns(X, names, "X"), "X", 0)
    if X.shape[1] != n_features:
        raise ValueError(f"X has {X.shape[1]} features, but the model has {n_features}")
    intercept = model.offset - model.means @ model.coefs
    if operator:
        fits = operator.combine(model.columns, np.atleast_2d(model.coefs.T)).T
        return (fits if model.coefs.ndim == 2 else fits[:, 0]) + intercept
    if is_sparse(X):
        return X[:, model.columns] @ model.coefs + intercept
    if not is_dask(X):
        return _predict_dense(model, given, X)
    shape = model.coefs.shape[1:]
    return X.rechunk({1: -1}).map_blocks(
        partial(_predict_chunk, model, given),
        chunks=(X.chunks[0], *shape),
        drop_axis=() if shape else 1,
        meta=np.empty((0, *shape)),
    )


def _predict_chunk(model: Linear, names: Names, X: Data, block_info: Any = None) -> Floats:
    return _predict_dense(model, names, dense_chunk(X), block_info[0]["array-location"][0][0])


def _predict_dense(model: Linear, names: Names, X: Data, first_row: int = 0) -> Floats:
    out = np.empty((len(X), *model.coefs.shape[1:]))
    height, found = max(BLOCK_ENTRIES // X.shape[1], 32), 0
    for start in range(0, len(X), height):
        rows = slice(start, start + height)
        require_finite(X[rows], "X", names, first_row + start)
        found |= contents(X[rows])
        np.matmul(X[rows].take(model.columns, axis=1) - model.means, model.coefs, out=out[rows])
        out[rows] += model.offset
    require_called(found)
    return out
