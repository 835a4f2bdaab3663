"""Type aliases."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray


class SupportsArray(Protocol):
    def __array__(self) -> NDArray[Any]: ...


Vector: TypeAlias = Sequence[float] | SupportsArray  # a list, an array or a series
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
SparseRows: TypeAlias = tuple[Ints, NDArray[np.intc], Floats]  # their sizes, columns and values
Names: TypeAlias = tuple[str, ...] | None
Variant: TypeAlias = Literal["normalized", "standard", "raw"]
Route: TypeAlias = Literal["dense", "sparse", "gram", "factor"]
ShowProgress: TypeAlias = bool | Literal["auto"]
# An array-like, a SciPy sparse array or matrix, a pandas, Polars or Dask table, or a Dask array.
Data: TypeAlias = Any
