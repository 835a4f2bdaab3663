"""Compresses any number of rows into their cross-products, or into a few rows with the same."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._typing import Floats, Ints
from .sample import Sample


class CrossProducts(NamedTuple):
    shift: Floats
    gram: Floats  # of [1, X, Y] less the shift, weighted
    response: int = 0  # the column of Y that is meant

    @classmethod
    def of(cls, sample: Sample, shift: Floats) -> CrossProducts:
        return cls(shift, sample.reduce_checking(partial(_block_gram, shift=shift), np.add))

    def row_factor(self, columns: Ints, shift: Floats) -> Floats:
        """Like `row_factor` for these columns of [X, Y], at the cost of half the digits."""
        from scipy.linalg.lapack import dpstrf

        used = np.r_[0, columns + 1]
        gram = self.gram[np.ix_(used, used)]
        norms = np.sqrt(gram.diagonal().clip(0))
        norms += norms == 0
        R, order, rank, _ = dpstrf(gram / norms / norms[:, None])
        R = np.triu(R[:rank])[:, np.argsort(order)] * norms
        return R[:, 1:] - np.outer(R[:, 0], shift - self.shift[columns])


def row_factor(sample: Sample, shift: Floats, centre: bool) -> Floats:
    """Few rows R with |R a| = |([X, Y] - shift) a| for all a, weighted.

    With `centre`, the columns are centred exactly: R is that of [1, X, Y] less its first row.
    """
    R = sample.reduce(partial(_block_rows, shift=shift, centre=centre), _merge)
    return _triangular(R)[1:, 1:] if centre else R


def _block_gram(block: Sample, shift: Floats) -> Floats:
    centred = block.centred(shift)
    return centred.T @ centred


def _block_rows(block: Sample, shift: Floats, centre: bool) -> Floats:
    rows = block.centred(shift)
    return _merge(rows[rows[:, 0] > 0, int(not centre) :])


def _merge(*parts: Floats) -> Floats:
    rows = np.vstack(parts)
    return _triangular(rows) if len(rows) > rows.shape[1] else rows


def _triangular(rows: Floats) -> Floats:
    from scipy.linalg.lapack import dgeqrt

    packed, _, _ = dgeqrt(min(32, *rows.shape), rows)
    return np.triu(packed[: rows.shape[1]])
