"""How coarsely a Gram matrix was rounded, as far as its type and its eigenvalues show."""

from typing import Any

import numpy as np

from .._typing import Floats
from .scaling import EPSILON, ROUNDING

TYPE_ROUNDINGS = 4  # a product computed in float32 carries a few of its roundings
PLAINLY_INDEFINITE = 1e-2  # an eigenvalue of a unit G below minus this is no rounding
SMALLEST_BLOCK = 128
DOUBT = 1e-7  # a direction that G shrinks this much is worth a look at all of G


class Rounding:
    """Eigenvalues of a G with unit diagonal that are no larger than its rounding may be zero.

    They cost p^3, so they are found only when asked for, and first in a principal block: that has
    a negative one if it is larger than the rank, and never has one unless G does.
    """

    def __init__(self, unit: Floats, dtype: np.dtype[Any]) -> None:
        self._unit = unit
        coarse = TYPE_ROUNDINGS * float(np.finfo(dtype).eps) if dtype.kind == "f" else 0
        self._least = max(coarse, ROUNDING)
        self._shown: dict[int, float] = {}

    def __call__(self, suspected: float, rank: int) -> float:
        """The rounding, sought as hard as a null vector that is off by `suspected` warrants."""
        p = len(self._unit)
        found = self._in_block(min(max(SMALLEST_BLOCK, 1 << (2 * rank).bit_length()), p))
        return self.whole() if found < suspected <= DOUBT else found

    def whole(self) -> float:
        """What all of G shows, or any of the blocks that may be asked about."""
        p = len(self._unit)
        sizes = (1 << bits for bits in range(SMALLEST_BLOCK.bit_length() - 1, p.bit_length() + 1))
        return max(self._in_block(min(size, p)) for size in (*sizes, p))

    def _in_block(self, size: int) -> float:
        if size not in self._shown:
            rows = np.linspace(0, len(self._unit) - 1, size).round().astype(int)
            self._shown[size] = _shown_by_eigenvalues(self._unit[np.ix_(rows, rows)])
        return max(self._least, self._shown[size])


FLOAT64_ROUNDING = Rounding(np.ones((1, 1)), np.dtype(float))  # for a G that is never formed


def _shown_by_eigenvalues(block: Floats) -> float:
    try:
        np.linalg.cholesky(block + len(block) * EPSILON * np.eye(len(block)))
    except np.linalg.LinAlgError:
        values = np.linalg.eigvalsh(block)
    else:
        return 0
    if not 0 < (negative := -values[0]) < PLAINLY_INDEFINITE:
        return 0
    # Of a few zeros, rounding may have pushed some much further up than any down. A gap shows them.
    below_gap = (values[:-1] <= 1000 * negative) & (values[1:] >= 100 * values[:-1])
    return 2 * float(values[:-1][below_gap].max(initial=negative))
