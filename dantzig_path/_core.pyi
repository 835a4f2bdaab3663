from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._typing import Floats, Ints

ROW_PADDING: int

def kernel_builds() -> list[str]: ...
def use_kernels(name: str) -> None: ...
def blend_rows(
    starts: Ints,
    values: Floats,
    labels: NDArray[np.unsignedinteger[Any]],
    columns: Ints,
    rows: Ints,
    shares: Floats,
    out: Floats,
) -> None: ...

class Design:
    columns: int
    response_size: float

class GramDesign(Design):
    def __init__(self, gram: Floats, c: Floats, total_squares: float) -> None: ...

class DenseDesign(Design):
    means: Floats
    norms: Floats
    signatures: Floats
    def __init__(self, X: Floats, y: Floats, root_weights: Floats, centre: bool) -> None: ...
    def measure(self, start: int, stop: int) -> None: ...
    def twins(self, first: NDArray[np.intc], second: NDArray[np.intc]) -> NDArray[np.bool_]: ...

class SparseDesign(Design):
    def __init__(
        self, values: Floats, indices: NDArray[np.intc], starts: Ints, unit: Floats, y: Floats
    ) -> None: ...

class Homotopy:
    def __init__(
        self,
        design: Design,
        w: Floats,
        v: Floats,
        coef_units: Floats,
        dual_units: Floats,
        callback: Callable[[], None],
        *,
        lasso: bool,
        effort: int,
        y_size: float,
        rounding: Callable[[float, int], float] | None,
    ) -> None: ...
    def start(
        self, r_min: float, r_min_ratio: float, max_features: int, max_knots: int
    ) -> None: ...
    def run(self, until: float) -> None: ...
    @property
    def status(self) -> str | None: ...
    @property
    def knots(self) -> int: ...
    @property
    def r(self) -> float: ...
    def leftover(self) -> float: ...
    def condition(self) -> float: ...
    def arrays(self) -> dict[str, Any]: ...
