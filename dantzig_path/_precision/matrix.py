"""Sparse symmetric matrices: from CLIME's columns, rescaled, and by connected component."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from .._data.errors import describe_column
from .._result.record import Status
from .._typing import Floats, Ints, Names
from .columns import Ends


def require_reach(ends: Ends, r: float, names: Names) -> None:
    """Refuse an r that some column's path did not reach."""
    if ends and r < max(ends.values())[0]:
        column = max(ends, key=ends.__getitem__)
        least, why = ends[column]
        cause = "has no solution" if why == Status.INFEASIBLE else "cannot be verified"
        raise ValueError(
            f"At r = {r:.6g}, {describe_column(column, names)} {cause}: the covariance matrix is "
            f"singular, or nearly. The least feasible r is {least:.10g}. "
            "Use that or more, or a ridge."
        )


def symmetrized(columns: sp.csr_array) -> sp.csr_array:
    """Of each pair of entries, the smaller in size (Cai, Liu and Luo, 2011)."""
    columns = cleaned(columns.copy())
    own, other = columns.data, mirrored(columns)
    wins = np.where(
        row_numbers(columns) < columns.indices, abs(own) <= abs(other), abs(own) < abs(other)
    )
    columns.data = np.where(wins, own, other)
    return cleaned(columns)


def mirrored(matrix: sp.csr_array) -> Floats:
    """For each stored entry, that across the diagonal. The indices must be sorted."""
    rows, columns, p = row_numbers(matrix), matrix.indices.astype(np.int64), matrix.shape[0]
    keys, wanted = rows * p + columns, columns * p + rows
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[places] == wanted, matrix.data[places], 0)


def cleaned(matrix: sp.sparray) -> sp.csr_array:
    matrix = matrix.tocsr()
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return matrix


def scaled(matrix: sp.csr_array, factors: Floats) -> sp.csr_array:
    """Both sides times the factors, which keeps it symmetric to the bit."""
    matrix = matrix.copy()
    matrix.data *= factors[row_numbers(matrix)] * factors[matrix.indices]
    return matrix


def partial_correlations(precision: sp.csr_array) -> sp.csr_array:
    """With zeros on the diagonal."""
    diagonal = precision.diagonal()
    if not (diagonal > 0).all():
        raise ValueError("The estimate has no partial correlations: its diagonal is not positive")
    return scaled(cleaned(sp.diags_array(diagonal) - precision), diagonal**-0.5)


def row_numbers(matrix: sp.csr_array) -> Ints:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def components(matrix: sp.csr_array, marked: NDArray[np.bool_], least: int = 1) -> list[Ints]:
    """The variables of each component that has `least` marked ones, the smallest first."""
    if marked.sum() < least:
        return []
    labels = connected_components(matrix, directed=False)[1]
    members = np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])
    wanted = np.flatnonzero(np.bincount(labels, marked) >= least)
    return sorted((members[label] for label in wanted), key=len)


def block(matrix: sp.csr_array, members: Ints) -> sp.csr_array:
    return cleaned(matrix[members][:, members])


def with_blocks(matrix: sp.csr_array, blocks: list[tuple[Ints, sp.csr_array]]) -> sp.csr_array:
    """The matrix with other entries for some whole components."""
    if not blocks:
        return matrix
    changed = np.concatenate([members for members, _ in blocks])
    kept = np.delete(np.arange(matrix.shape[0]), changed)
    joined = sp.block_diag([block(matrix, kept), *(part for _, part in blocks)], "csr")
    return block(sp.csr_array(joined), np.argsort(np.r_[kept, changed]))
