"""Peak memory, the size of a saved path, and how time and memory grow with the data."""

import io
import tracemalloc
from functools import partial

import numpy as np

from dantzig_path import DantzigSelectorCV, dantzig_path

from .measure import heading, isolated, peak_bytes, row, side_by_side, span
from .problems import gaussian


def genotype_memory(validate: bool, seed: int) -> float:
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 3, (500, 100_000), dtype=np.int8)
    y = X[:, :10].sum(axis=1) + rng.standard_normal(500)
    fit = (
        DantzigSelectorCV(max_features=100).fit
        if validate
        else partial(dantzig_path, max_features=100)
    )
    before = peak_bytes()
    fit(X, y)
    return (peak_bytes() - before) / X.nbytes


def path_memory(seed: int) -> float:
    X, y = gaussian(800, 3000, seed)
    before = peak_bytes()
    path = dantzig_path(X, y)
    peak = peak_bytes() - before
    path.save(file := io.BytesIO())
    return peak / file.getbuffer().nbytes


def time_and_memory(n: int, p: int, seed: int) -> tuple[float, int]:
    X, y = gaussian(n, p, seed)
    before = peak_bytes()
    dantzig_path(X, y)
    memory = peak_bytes() - before
    if n > p:  # too little to raise the process's peak, so count allocations instead
        tracemalloc.start()
        dantzig_path(X, y)
        memory = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return side_by_side(partial(dantzig_path, X, y))[0], memory


def stored_bytes(n: int, p: int, seed: int) -> float:
    path = dantzig_path(*gaussian(n, p, seed))
    path.save(file := io.BytesIO())
    return file.getbuffer().nbytes / path.coefs.nnz


def run(seed: int) -> None:
    heading("Memory", "case", "ratio")
    for small, large in (((200, 50_000), (200, 500_000)), ((100_000, 200), (1_000_000, 200))):
        first, second = (isolated(time_and_memory, *shape, seed) for shape in (small, large))
        names = ["{:,} x {:,}".format(*shape) for shape in (small, large)]
        row(f"peak memory over X, {names[0]}", span([first[1] / (8 * small[0] * small[1])]))
        growth = "; ".join(span([b / a]) for a, b in zip(first, second, strict=True))
        row(f"{names[1]} over {names[0]}: time; memory", growth)
    peaks = (span([isolated(genotype_memory, validate, seed)]) for validate in (False, True))
    row("peak memory over X, int8 500 x 100,000, `max_features=100`: path; CV", "; ".join(peaks))
    row("peak memory over the stored size, 800 x 3000", span([isolated(path_memory, seed)]))
    sizes = (stored_bytes(*shape, seed) for shape in ((72, 256), (1000, 200), (200, 5000)))
    row("stored bytes per knot and active coefficient", span(sizes))
