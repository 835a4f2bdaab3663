"""How near a pivot is to the speed at which this machine can read the bytes that it needs."""

from functools import partial

import numpy as np

from . import solvers
from .measure import heading, row, side_by_side
from .problems import gaussian


def bandwidth(size: int) -> float:
    """Bytes per second for BLAS reading a buffer of this size over and over."""
    buffer = np.ones(size // 8 + 8)
    buffer = buffer[-buffer.ctypes.data % 64 // 8 :][: size // 8]  # aligned, as the core's are
    repeats = 10**9 // size
    return size * repeats / side_by_side(lambda: [buffer.dot(buffer) for _ in range(repeats)])[0]


def run(seed: int) -> None:
    columns = "mean k", "kB per pivot", "kB in use", "bandwidth, GB/s", "µs to read", "our µs"
    heading("Bandwidth", "n x p", *columns, "reading over ours")
    for n, p in ((200, 5000), (500, 2000)):
        X, y = gaussian(n, p, seed)
        path = solvers.our_path(X, y)
        k = path.n_nonzero.astype(float)
        # A pivot reads the active and the tight columns, the inverse once on average, and an
        # eighth of the inverse twice for the batched update. The two sets share most columns.
        moved = np.mean(16 * n * k + 10 * k**2)
        resident = int(np.mean(8 * 4 / 3 * n * k + 8 * k**2))
        speed = bandwidth(resident)
        least, ours = (
            moved / speed,
            side_by_side(partial(solvers.our_path, X, y), budget=3)[0] / len(k),
        )
        figures = k.mean(), moved / 1e3, resident / 1e3, speed / 1e9, least * 1e6, ours * 1e6
        row(f"{n} x {p}", *(f"{figure:,.0f}" for figure in figures), f"{least / ours:.0%}")
