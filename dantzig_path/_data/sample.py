"""The rows of a regression, local or on a Dask cluster, and reductions over blocks of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from .._runtime.progress import beat
from .._typing import Data, Floats, Names
from .labels import require_same_rows
from .read import (
    is_dask,
    is_sparse,
    read_array,
    read_matrix,
    read_vector,
    require_finite,
    require_weights,
)

BLOCK_ENTRIES = 2**18


class Moments(NamedTuple):
    weight: float
    means: Floats  # of the columns of X, then of y


@dataclass(frozen=True)
class Sample:
    """X with its y and weights. Values in a dense X are checked only by `require_finite`."""

    X: Data
    y: Data
    weights: Data | None
    names: Names
    first_row: int = 0

    @classmethod
    def read(cls, X: Data, y: Data, sample_weight: Data = None) -> Self:
        require_same_rows(X=X, y=y, sample_weight=sample_weight)
        X, names = read_matrix(X)
        n, p = X.shape
        y = read_vector(y, n, "y", "rows of X", lazy=is_dask(X))
        if sample_weight is not None:
            sample_weight = read_vector(sample_weight, n, "sample_weight", "rows of X", is_dask(X))
        if is_dask(X) and n <= p:
            X, y, sample_weight = fetch(X, y, sample_weight)
        sample = cls(X, y, sample_weight, names)
        if not is_dask(X):
            sample._require_vectors()
        if sample_weight is not None and not sample_weight.any():
            raise ValueError("sample_weight is zero for every row")
        return sample

    def _require_vectors(self) -> None:
        require_finite(self.y, "y", first_row=self.first_row)
        if self.weights is not None:
            require_weights(self.weights, self.first_row)

    def require_finite(self) -> None:
        """Raise for the first NaN, inf or negative weight."""
        if not is_sparse(self.X):
            self.reduce(_require_finite, max)

    def root_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else np.sqrt(self.weights)

    def moments(self, centre: bool, shift: Floats | None = None) -> Moments:
        """The total weight, and the means less `shift` (zeros without centring)."""
        if not centre:
            weight = len(self.y) if self.weights is None else self.weights.sum()
            return Moments(float(weight), np.zeros(self.X.shape[1] + 1))
        totals = self.reduce(partial(_totals, shift=shift), np.add)
        return Moments(float(totals[0]), totals[1:] / totals[0])

    def centred(self, *shifts: Floats) -> Floats:
        """[1, X, y] for a local dense block, less each shift in turn, times the root weights."""
        block = np.empty((len(self.y), self.X.shape[1] + 2))
        block[:, 0] = 1
        np.subtract(self.X, shifts[0][:-1], out=block[:, 1:-1], casting="same_kind")
        block[:, -1] = self.y - shifts[0][-1]
        for shift in shifts[1:]:
            block[:, 1:] -= shift
        if self.weights is not None:
            require_weights(self.weights, self.first_row)
            block *= self.root_weights()[:, None]
        return block

    def reduce(self, function: Callable[["Sample"], Any], merge: Callable[[Any, Any], Any]) -> Any:
        """Merge the function's results on small local blocks, in pairs to limit rounding."""
        if is_dask(self.X):
            return self._reduce_on_cluster(function, merge)
        n, p = self.X.shape
        if n > max(BLOCK_ENTRIES // (p + 2), min(p, 1024)):
            halves = self._slice(0, n // 2), self._slice(n // 2, n)
            return merge(*(half.reduce(function, merge) for half in halves))
        beat()
        with np.errstate(over="ignore", invalid="ignore"):  # callers inspect the result
            return function(self)

    def _slice(self, start: int, stop: int) -> "Sample":
        weights = None if self.weights is None else self.weights[start:stop]
        X, y = self.X[start:stop], self.y[start:stop]
        return replace(self, X=X, y=y, weights=weights, first_row=self.first_row + start)

    def _reduce_on_cluster(
        self, function: Callable[["Sample"], Any], merge: Callable[[Any, Any], Any]
    ) -> Any:
        import dask.array
        from dask.delayed import delayed

        heights = tuple(height for height in self.X.chunks[0] if height)

        def blocks(array: Data) -> Any:
            if array is None:
                return [None] * len(heights)
            chunks = (heights, *array.shape[1:])
            array = dask.array.asarray(array).rechunk(chunks)
            return array.to_delayed(optimize_graph=False).ravel()  # keeps frames paired

        starts = np.cumsum((0, *heights[:-1])).tolist()
        task = partial(_reduce_chunk, function, merge, self.names)
        parts = [
            delayed(task)(*chunk)
            for chunk in zip(*map(blocks, (self.X, self.y, self.weights)), starts, strict=True)
        ]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=False)
            parts = [delayed(merge)(*pair) for pair in pairs] + parts[len(parts) // 2 * 2 :]
        return parts[0].compute()


def dense_chunk(chunk: Data) -> Data:
    """A chunk of a Dask array as a plain array, with NaN where it is masked."""
    return chunk.toarray() if is_sparse(chunk) else read_array(chunk, "A chunk")[0]


def fetch(*arrays: Data) -> list[Data]:
    """Compute the Dask arrays among these together, which keeps their rows paired."""
    if not any(map(is_dask, arrays)):
        return list(arrays)
    from dask.delayed import delayed

    blocks = [a.to_delayed(optimize_graph=False).tolist() if is_dask(a) else None for a in arrays]
    return [
        array if found is None else np.block(_dense_chunks(found))
        for array, found in zip(arrays, delayed(list)(blocks).compute(), strict=True)
    ]


def _dense_chunks(chunks: Data) -> Data:
    return list(map(_dense_chunks, chunks)) if isinstance(chunks, list) else dense_chunk(chunks)


def _reduce_chunk(
    function: Callable[[Sample], Any],
    merge: Callable[[Any, Any], Any],
    names: Names,
    X: Data,
    y: Floats,
    weights: Floats | None,
    first_row: int,
) -> Any:
    weights = None if weights is None else dense_chunk(weights)
    return Sample(dense_chunk(X), dense_chunk(y), weights, names, first_row).reduce(function, merge)


def _require_finite(block: Sample) -> int:
    require_finite(block.X, "X", block.names, block.first_row)
    block._require_vectors()
    return 0


def _totals(block: Sample, shift: Floats | None) -> Floats:
    if shift is not None:
        centred = block.centred(shift)
        return centred[:, 0] @ centred
    weights = np.ones(len(block.y)) if block.weights is None else block.weights
    sums = np.einsum("i,ij->j", weights, block.X, dtype=np.float64, casting="same_kind")
    return np.concatenate(([weights.sum()], sums, [np.einsum("i,i", weights, block.y)]))
