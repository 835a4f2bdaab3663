from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._typing import Floats, Ints, SparseRows

ROW_PADDING: int
ELEMENT_TYPES: tuple[np.dtype[Any], ...]
GRAM_CONDITION_LIMIT: float
FLOAT64_CONDITION_LIMIT: float
RESIDUAL_CORRELATION_LIMIT: float

def kernel_builds() -> list[str]: ...
def use_kernels(name: str) -> None: ...
def centre_responses(
    Y: Floats, root_weights: Floats, centre: bool
) -> tuple[Floats, Floats, Floats]: ...
def varies(squares: float, weight: float, mean: float) -> bool: ...
def blend_rows(
    starts: Ints,
    values: Floats,
    labels: NDArray[np.unsignedinteger[Any]],
    columns: Ints,
    rows: Ints,
    shares: Floats,
    out: Floats,
) -> None: ...
def inverse_diagonal(
    starts: NDArray[np.intc],
    rows: NDArray[np.intc],
    lower: Floats,
    pivots: Floats,
    callback: Callable[[], None],
) -> Floats: ...
def sandwich(
    W: Floats, starts: NDArray[np.intc], columns: NDArray[np.intc], D: Floats
) -> Floats: ...

class Team:
    helpers: int
    def __init__(self, threads: int) -> None: ...
    def serve(self, helper: int) -> None: ...
    def dismiss(self) -> None: ...

ALONE: Team

class DenseMatrix:
    means: Floats
    norms: Floats
    signatures: Floats
    marginals: Floats
    parent: DenseMatrix | None
    plain_counts: bool
    def __init__(
        self,
        X: NDArray[Any],
        root_weights: Floats,
        centre: bool,
        responses: Floats,
        callback: Callable[[], None],
        rows: NDArray[np.intc] | None = None,
    ) -> None: ...
    def unit_columns(self, index: Ints) -> Floats: ...
    def products(self, vectors: Floats, callback: Callable[[], None]) -> Floats: ...
    def twins(self, first: NDArray[np.intc], second: NDArray[np.intc]) -> NDArray[np.bool_]: ...

class Design:
    columns: int
    def signatures(self, used: NDArray[np.intc]) -> Floats: ...

class GramDesign(Design):
    def __init__(self, gram: Floats) -> None: ...

class DenseDesign(Design):
    def __init__(self, matrix: DenseMatrix) -> None: ...

class SparseDesign(Design):
    def __init__(
        self, values: Floats, indices: NDArray[np.intc], starts: Ints, unit: Floats
    ) -> None: ...

class Response:
    size: float
    marginal: memoryview
    def __init__(
        self,
        design: Design,
        y: Floats,
        total_squares: float,
        marginal: Floats | None = None,
        offset: Floats | None = None,
    ) -> None: ...

class SubsetSolver:
    def __init__(self, design: GramDesign, c: Floats, callback: Callable[[], None]) -> None: ...
    def solve(self, subsets: NDArray[np.uint8], out: Floats) -> NDArray[np.bool_]: ...

class WorkingSet:
    columns: Ints
    def __init__(self, columns: Ints) -> None: ...
    def admit(self, correlations: Floats, scales: Floats, most: int) -> int: ...

class InverseColumns:
    def __init__(
        self,
        source: Floats,
        factored: bool,
        norms: Floats,
        rounding: Callable[[float, int], float] | None,
        callback: Callable[[], None],
    ) -> None: ...
    def solve(
        self,
        target: int,
        columns: Ints | None,
        stops: Floats,
        start: tuple[float, SparseRows] | None,
    ) -> SparseRows | None: ...
    def refit(
        self, starts: NDArray[np.intc], columns: NDArray[np.intc], jitter: float
    ) -> Floats: ...

class Homotopy:
    def __init__(
        self,
        design: Design,
        response: Response,
        w: Floats,
        v: Floats,
        coef_units: Floats,
        dual_units: Floats,
        callback: Callable[[], None],
        *,
        lasso: bool,
        extended: bool,
        exact_ties: bool,
        y_norm: float,
        rounding: Callable[[float, int], float] | None,
        crossover: bool = False,
    ) -> None: ...
    def start(
        self, r_min: float, r_min_ratio: float, max_features: int, max_knots: int
    ) -> None: ...
    def run(self, until: float, size: int, team: Team) -> None: ...
    @property
    def status(self) -> str | None: ...
    @property
    def knots(self) -> int: ...
    @property
    def r(self) -> float: ...
    @property
    def r_max(self) -> float: ...
    def counts(self) -> tuple[int, int, int, int]: ...
    def residual_correlation(self) -> float: ...
    def condition(self) -> float: ...
    def arrays(self) -> dict[str, Any]: ...
