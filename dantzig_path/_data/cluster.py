"""Computes with Dask arrays. No graph is optimized, which keeps a frame's rows paired."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._typing import Data
from .read import is_dask, is_sparse, read_array


def dense_chunk(chunk: Data) -> Data:
    """A chunk of a Dask array as a plain array, with NaN where it is masked."""
    if isinstance(chunk, list):
        return list(map(dense_chunk, chunk))
    return chunk.toarray() if is_sparse(chunk) else read_array(chunk, "A chunk")[0]


def fetch(*arrays: Data) -> list[Data]:
    """Compute the Dask arrays among these together."""
    if not any(map(is_dask, arrays)):
        return list(arrays)
    from dask.delayed import delayed

    blocks = [a.to_delayed(optimize_graph=False).tolist() if is_dask(a) else None for a in arrays]
    return [
        array if found is None else np.block(dense_chunk(found))
        for array, found in zip(arrays, delayed(list)(blocks).compute(), strict=True)
    ]


def reduce_rows(
    function: Callable[..., Any], merge: Callable[[Any, Any], Any], X: Data, *others: Data
) -> Any:
    """Merge function(first row, rows of X, rows of the others) over the chunks of X, in pairs."""
    import dask.array
    from dask.delayed import delayed

    heights = tuple(height for height in X.chunks[0] if height)

    def blocks(array: Data) -> Any:
        if array is None:
            return [None] * len(heights)
        array = dask.array.asarray(array).rechunk((heights, *array.shape[1:]))
        return map(delayed(dense_chunk), array.to_delayed(optimize_graph=False).ravel())

    starts = np.cumsum((0, *heights[:-1])).tolist()
    chunks = zip(starts, *map(blocks, (X, *others)), strict=True)
    parts = [delayed(function)(*chunk) for chunk in chunks]
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=False)
        parts = [delayed(merge)(*pair) for pair in pairs] + parts[len(parts) // 2 * 2 :]
    return parts[0].compute()
