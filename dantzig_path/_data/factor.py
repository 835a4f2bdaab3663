"""Compresses any number of rows into a triangular factor with the same cross-products."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._typing import Floats, Ints
from .read import is_sparse
from .sample import Sample


def row_factor(sample: Sample, shift: Floats, centre: bool, columns: Ints | None = None) -> Floats:
    """R with |R a| = |([X, y] - shift) a| for all a, weighted, for these columns of X or all.

    With `centre`, the columns are centred exactly: R is that of [1, X, y] less its first row.
    """
    if is_sparse(sample.X):
        sample, columns = replace(sample, X=sample.X[:, columns].tocsr()), None
    task = partial(_block_factor, shift=shift, centre=centre, columns=columns)
    R = sample.reduce(task, _merge_factors)
    return R[1:, 1:] if centre else R


def _block_factor(block: Sample, shift: Floats, centre: bool, columns: Ints | None) -> Floats:
    X = block.X.toarray() if is_sparse(block.X) else block.X
    rows = replace(block, X=X if columns is None else X[:, columns]).centred(shift)
    return _factor(rows[rows[:, 0] > 0, int(not centre) :])


def _merge_factors(upper: Floats, lower: Floats) -> Floats:
    return _factor(np.vstack((upper, lower)))


def _factor(rows: Floats) -> Floats:
    from scipy.linalg.lapack import dgeqrt

    if len(rows) == 0:
        return rows
    packed, _, _ = dgeqrt(min(32, *rows.shape), rows)
    return np.triu(packed[: rows.shape[1]])
