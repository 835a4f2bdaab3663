"""The Gaussian maximum likelihood on a given graph (Dempster, 1972), by Newton's method.

K minimizes tr(S K) - log det K among the matrices that are zero off the graph. There its inverse W
equals S on the diagonal and the edges. Every iterate has the graph, and is positive definite.
Vectors hold the entries of such matrices, in the order of the graph's CSR arrays.
"""

import warnings
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.linalg.lapack import dpotrf, dpotri

from .._core import ROW_PADDING, sandwich
from .._runtime.progress import poll
from .._solver.driver import AccuracyWarning
from .._typing import Floats, Ints
from .matrix import row_numbers

# Of the squared Newton decrement, which bounds the squared relative error in any variance. The step
# that falls below it is still taken.
CONVERGED = 1e-9
SAFE = 0.1  # below this squared decrement, a whole step is known to improve the fit
FORCING = 0.02  # the share of a step's gain that conjugate gradients may leave
MOST_STEPS, MOST_PRODUCTS = 100, 1000  # the second in one step
STACKED_ENTRIES = 2**21  # of the blocks that are inverted at a time
MIRRORED_ROWS = 256  # rows that are mirrored at a time


def maximum_likelihood(S: sp.csr_array) -> sp.csr_array:
    """For the stored entries of S, which must be those of a positive definite matrix."""
    graph = _Graph(S)
    K = (graph.rows == graph.columns) / S.diagonal()[graph.rows]
    loss = graph.factorize(K)
    for _ in range(MOST_STEPS):
        step, decrement = graph.newton_step()
        while not (new := graph.factorize(K + step)) <= loss - decrement / 10:
            if decrement < SAFE and new < np.inf:  # where rounding may hide the gain
                break
            step, decrement = step / 2, decrement / 2
        K, loss = K + step, new
        if decrement < CONVERGED:
            break
    if decrement > SAFE:
        warnings.warn(
            "The refit stopped short of the maximum likelihood, because some variables are nearly "
            "dependent. A larger ridge avoids that.",
            AccuracyWarning,
            stacklevel=2,
        )
    return sp.csr_array((K, S.indices, S.indptr), S.shape)


class _Graph:
    """S on its graph, and the one dense matrix: the Cholesky factor of an iterate, and then W."""

    def __init__(self, S: sp.csr_array) -> None:
        self.S, self.rows, self.columns = S, row_numbers(S), S.indices.astype(np.intc)
        self._starts, p = S.indptr.astype(np.intc), S.shape[0]
        self._mirror = np.lexsort((self.rows, self.columns))  # the place of each transposed entry
        self._lower = np.maximum(np.arange(S.nnz), self._mirror)
        self._dense = np.zeros((p + -p % ROW_PADDING,) * 2)

    def factorize(self, K: Floats) -> float:
        """Returns the loss, or inf if K is not positive definite."""
        poll()
        self._dense[:] = 0
        np.fill_diagonal(self._dense, 1)  # for the padding
        self._dense[self.rows, self.columns] = K
        factor, failed = dpotrf(self._dense.T, clean=False, overwrite_a=True)
        return np.inf if failed else _dot(self.S.data, K) - 2 * np.log(factor.diagonal()).sum()

    def newton_step(self) -> tuple[Floats, float]:
        """The D with W D W = W - S on the graph, by conjugate gradients, and its decrement."""
        W = self._invert()
        stars, residual = self._stars(W), W[self.rows, self.columns] - self.S.data
        step, direction = np.zeros((2, len(residual)))
        decrement, size = 0.0, 1.0
        for count in range(1, MOST_PRODUCTS):
            poll()
            local = stars @ residual
            local += local[self._mirror]
            direction = local + direction * (new := _dot(local, residual)) / size
            product = sandwich(W, self._starts, self.columns, direction)[self._lower]
            if not (curvature := _dot(direction, product)) > 0 < (size := new):
                break
            step += size / curvature * direction
            residual -= size / curvature * product
            decrement += (gain := size * size / curvature)
            if count * gain < min(FORCING, decrement**0.5) * decrement:  # Nash and Sofer's rule
                break
        return step, decrement

    def _invert(self) -> Floats:
        W = dpotri(self._dense.T, overwrite_c=True)[0].T
        for start in range(0, len(W), MIRRORED_ROWS):
            strip, rest = slice(start, start + MIRRORED_ROWS), slice(start + MIRRORED_ROWS, None)
            W[strip, strip] = np.tril(W[strip, strip]) + np.tril(W[strip, strip], -1).T
            W[strip, rest] = W[rest, strip].T
        return W

    def _stars(self, W: Floats) -> sp.csr_array:
        """The preconditioner solves for the entries of each variable, with all others fixed.

        That takes in collinear groups, on which steps for single entries would hardly move.
        """
        sizes = np.diff(self.S.indptr)[self.rows]
        starts = np.append(0, sizes.cumsum())
        values, columns = np.empty(starts[-1]), np.empty(starts[-1], np.intc)
        for owners, places in _neighbourhoods(self.S):
            sets = self.columns[places]
            own = W[owners[:, None], sets]
            blocks = W[sets[:, :, None], sets[:, None, :]] * W[owners, owners][:, None, None]
            targets = starts[places][:, :, None] + np.arange(places.shape[1])
            values[targets] = np.linalg.inv(blocks + own[:, :, None] * own[:, None, :])
            columns[targets] = places[:, None, :]
        return sp.csr_array((values, columns, starts), (len(sizes),) * 2)


def _neighbourhoods(graph: sp.csr_array) -> Iterator[tuple[Ints, Ints]]:
    """Batches of rows with equally many entries, and their places in the graph's arrays."""
    sizes = np.diff(graph.indptr)
    for size in np.unique(sizes).tolist():
        owners = np.flatnonzero(sizes == size)
        step = max(STACKED_ENTRIES // size**2, 1)
        for start in range(0, len(owners), step):
            poll()
            some = owners[start : start + step]
            yield some, graph.indptr[some, None] + np.arange(size)


def _dot(a: Floats, b: Floats) -> float:
    """Without NumPy's BLAS, whose threads would contend with those of SciPy's."""
    return float(np.einsum("i,i", a, b))
