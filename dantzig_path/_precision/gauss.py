"""The Gauss refit: each column's equations, solved exactly on its neighbours in the graph."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from .._runtime.progress import poll
from .._typing import Ints
from .covariance import Covariance
from .matrix import cleaned

STACKED_ENTRIES = 2**21
JITTER = 1e-10  # of a variance: it keeps a refit on dependent neighbours finite


def refitted(estimate: sp.csr_array, covariance: Covariance) -> sp.csr_array:
    """The refitted columns, with each pair of entries averaged."""
    columns = refitted_columns(estimate, covariance)
    return cleaned((columns + columns.T) / 2)


def refitted_columns(estimate: sp.csr_array, covariance: Covariance) -> sp.csr_array:
    """Each is a row of the result."""
    graph = cleaned(abs(estimate) + sp.eye_array(estimate.shape[0]))
    for owners, places in neighbourhoods(graph, covariance.factored * covariance.source.shape[1]):
        blocks = covariance.blocks(sets := graph.indices[places])
        np.einsum("ijj->ij", blocks)[:] *= 1 + JITTER
        targets = (sets == owners[:, None])[..., None] * 1.0
        graph.data[places] = np.linalg.solve(blocks, targets)[..., 0]
    return graph


def neighbourhoods(graph: sp.csr_array, width: int = 0) -> Iterator[tuple[Ints, Ints]]:
    """Batches of rows with equally many entries, and the places of those in the graph's arrays.

    A batch leaves room for a square block for each row, and for `width` numbers for each entry.
    """
    sizes = np.diff(graph.indptr)
    for size in np.unique(sizes).tolist():
        owners = np.flatnonzero(sizes == size)
        step = max(STACKED_ENTRIES // (size * max(size, width)), 1)
        for start in range(0, len(owners), step):
            poll()
            some = owners[start : start + step]
            yield some, graph.indptr[some, None] + np.arange(size)
