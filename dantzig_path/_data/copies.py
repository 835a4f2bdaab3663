"""Rows that are copies of others, as oversampling and the bootstrap make them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._typing import Floats, Ints
from .cluster import fetch
from .sample import Sample

FEW_PAIRS = 0.01  # a share of the equal pairs that is too small to explain the rest
SMALL_DESIGN = 32  # distinct rows
MOST_COUNTED = 1000  # rows, among which the values of each column are counted
PROBES = 2, 64  # columns that are compared first, since they tell most rows apart

Keys = NDArray[np.uint64]


class Repeats(NamedTuple):
    """The rows with weight, numbered so that equal ones share a number."""

    rows: Ints
    whole: Ints  # by x and y, in order of first appearance
    by_x: Ints

    def replicated(self) -> bool:
        """Whether rows with the same x often differ in y, as repeated measurements do."""
        return _pairs(self.by_x) - _pairs(self.whole) > FEW_PAIRS * _pairs(self.by_x)

    def firsts(self) -> Ints:
        return self.rows[np.unique(self.whole, return_index=True)[1]]


def find_repeats(sample: Sample) -> Repeats | None:
    """None if no two rows with weight are equal in both X and y."""
    (Y, weights), p = fetch(sample.Y, sample.weights), sample.shape[1]
    rows = np.arange(len(Y)) if weights is None else np.flatnonzero(weights)
    y_keys = _keys(Y[rows])
    if _all_differ(y_keys):
        return None
    for count in PROBES if sample.layout == "dense" else ():
        some = sample.select(np.arange(count) * p // count)
        if count < p and _all_differ(y_keys + _row_keys(some)[rows]):
            return None
    if _all_differ(y_keys + (x_keys := _row_keys(sample)[rows])):
        return None
    _, firsts, whole = np.unique(y_keys + x_keys, return_index=True, return_inverse=True)
    return Repeats(
        rows, firsts.argsort().argsort()[whole], np.unique(x_keys, return_inverse=True)[1]
    )


def find_copies(sample: Sample) -> Ints | None:
    """For each row, a number that it shares with its copies, or -1 if it has no weight.

    None if there are no copies. Rows that are equal since X has few possible values are none.
    """
    if (repeats := find_repeats(sample)) is None or repeats.replicated():
        return None
    firsts, counts, n = repeats.firsts(), np.bincount(repeats.whole), len(repeats.rows)
    chance, most_values = _agreement(sample, firsts[:: len(firsts) // MOST_COUNTED + 1])
    if chance * n * (n - 1) / 2 >= FEW_PAIRS * _pairs(repeats.by_x):
        return None
    if 2 * most_values <= len(counts) <= SMALL_DESIGN and 4 * (counts == 1).sum() < len(counts):
        return None  # a replicated factorial, whose columns may be products of each other
    copies = np.full(len(sample.Y), -1)
    copies[repeats.rows] = repeats.whole
    return copies


def _agreement(sample: Sample, rows: Ints) -> tuple[float, int]:
    """The chance that two of the rows are equal if the columns are independent, and the most values
    in a column. Once the chance is nil, further columns are not read."""
    chance, most_values = 1.0, 0
    for start in range(0, sample.shape[1], PROBES[-1] ** 2):
        part = sample.X[:, start : start + PROBES[-1] ** 2][rows]
        values = np.sort(part.toarray() if sample.layout == "sparse" else fetch(part)[0], axis=0).T
        starts = np.flatnonzero(np.c_[np.ones(len(values), bool), values[:, 1:] != values[:, :-1]])
        columns, shares = starts // len(rows), np.diff(starts, append=values.size) / len(rows)
        chance *= np.bincount(columns, shares**2).prod()
        most_values = max(most_values, int(np.bincount(columns).max()))
        if chance == 0:
            break
    return chance, most_values


def _pairs(labels: Ints) -> float:
    counts = np.bincount(labels)
    return float(counts @ (counts - 1.0) / 2)


def _all_differ(keys: Keys) -> bool:
    ordered = np.sort(keys)
    return bool((ordered[1:] != ordered[:-1]).all())


def _row_keys(sample: Sample) -> Keys:
    if sample.layout != "sparse":
        return sample.reduce(_block_keys, np.append)
    X = sample.matrix().tocsr()
    terms = _mixed(X.data) * _multipliers(X.shape[1], 1)[X.indices]
    return np.diff(np.append(np.uint64(0), terms.cumsum())[X.indptr])


def _block_keys(block: Sample) -> Keys:
    return _keys(block.X, 1)


def _keys(rows: Floats, seed: int = 0) -> Keys:
    """A hash of each row. Its sums wrap round, so they are exact in any order."""
    return np.einsum("ij,j->i", _mixed(rows), _multipliers(rows.shape[1], seed))


def _mixed(values: Floats) -> Keys:
    """Every bit of a value reaches the low ones. Zeros of either sign give 0."""
    bits = np.add(values, 0, dtype=np.float64, casting="same_kind").view(np.uint64)
    bits ^= bits >> 32
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> 32
    return bits


def _multipliers(count: int, seed: int) -> Keys:
    return np.random.default_rng(seed).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
