"""Type aliases."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray


class SupportsArray(Protocol):
    def __array__(self) -> NDArray[Any]: ...


type Vector = Sequence[float] | SupportsArray  # a list, an array or a series
type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type SparseRows = tuple[Ints, NDArray[np.intc], Floats]  # their sizes, columns and values
type Names = tuple[str, ...] | None
type Variant = Literal["normalized", "standard", "raw"]
type Route = Literal["dense", "sparse", "gram", "factor"]
type ShowProgress = bool | Literal["auto"]
# An array-like, a SciPy sparse array or matrix, a pandas, Polars or Dask table, or a Dask array.
type Data = Any
