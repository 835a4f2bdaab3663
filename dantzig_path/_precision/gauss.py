"""The Gauss refit: each column's equations, solved exactly on its neighbours in the graph."""

import numpy as np
import scipy.sparse as sp

from .covariance import Covariance
from .matrix import cleaned, mirrored

JITTER = 1e-10  # of a variance: it keeps a refit on dependent neighbours finite


def refitted(estimate: sp.csr_array, covariance: Covariance) -> sp.csr_array:
    """The refitted columns, with each pair of entries averaged."""
    columns = refitted_columns(estimate, covariance)
    columns.data = (columns.data + mirrored(columns)) / 2
    return cleaned(columns)


def refitted_columns(estimate: sp.csr_array, covariance: Covariance) -> sp.csr_array:
    """Each is a row of the result."""
    if estimate.diagonal().all():
        graph = estimate.copy()
    else:
        graph = cleaned(abs(estimate) + sp.eye_array(estimate.shape[0]))
    pattern = graph.indptr.astype(np.intc), graph.indices.astype(np.intc)
    graph.data = covariance.solver().refit(*pattern, JITTER)
    return graph
