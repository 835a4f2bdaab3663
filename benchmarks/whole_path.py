"""The path down to 0.01 r_max on each shape, beside every rival."""

import time
from pathlib import Path as File

import numpy as np
from matplotlib.figure import Figure

from dantzig_path import Path

from . import solvers
from .measure import heading, isolated, milliseconds, peak_bytes, row, side_by_side
from .problems import SHAPES, Floats, gaussian
from .solvers import RIVALS, Run

OURS, LARS = "dantzig_path", "lars_path (LASSO)"


def measured(name: str, n: int, p: int, seed: int, cap: float) -> tuple[float, int, Run | None]:
    """Seconds, peak bytes above the input, and a rival's result."""
    X, y = gaussian(n, p, seed)
    before, started, run = peak_bytes(), time.perf_counter(), None
    if name == OURS:
        solvers.our_path(X, y)
    elif name == LARS:
        solvers.lars(X, y, solvers.grid(X, y)[-1])
    else:
        run = RIVALS[name](X, y, cap)
    return time.perf_counter() - started, peak_bytes() - before, run


def violation(X: Floats, y: Floats, run: Run, r_max: float) -> float:
    """The worst violation of a constraint, relative to r_max."""
    correlations = (y - run.coefs @ X.T) @ X
    return max(float((np.abs(correlations).max(axis=1) - run.r).max()) / r_max, 0)


def error(X: Floats, y: Floats, run: Run, path: Path) -> float:
    """The worse of a rival's violation and its objective's distance from the certified one."""
    inside = run.r >= path.r[-1]
    run = Run(run.r[inside], run.coefs[inside])
    norms = np.interp(run.r, path.r[::-1], path.l1_norms[::-1])
    miss = np.abs(np.abs(run.coefs).sum(axis=1) - norms).max() / path.l1_norms[-1]
    return max(violation(X, y, run, path.r[0]), float(miss))


def compare(n: int, p: int, seed: int, cap: float) -> dict[str, tuple[float, str]]:
    """Print the rows of one shape. Returns each solver's time and its mark."""
    X, y = gaussian(n, p, seed)
    path = solvers.our_path(X, y)
    ours, lars = side_by_side(
        lambda: solvers.our_path(X, y), lambda: solvers.lars(X, y, path.r[-1]), budget=3
    )
    times = {}

    def report(
        name: str, seconds: float, mark: str, memory: int | None, wrong: float | None
    ) -> None:
        times[name] = seconds, mark
        cells = mark + milliseconds(seconds), f"{mark}{seconds / ours:,.2f}"
        megabytes = "" if memory is None else f"{memory / 1e6:,.0f}"
        row(f"{n} x {p}", name, *cells, megabytes, "" if wrong is None else f"{wrong:.0e}")

    lars_error = violation(X, y, solvers.lars(X, y, path.r[-1]), path.r[0])
    for name, seconds, wrong in (
        (OURS, ours, max(path.certify(X, y)[:3])),
        (LARS, lars, lars_error),
    ):
        report(name, seconds, "", isolated(measured, name, n, p, seed, cap)[1], wrong)
    for name in RIVALS:
        try:
            seconds, memory, run = isolated(measured, name, n, p, seed, cap, timeout=cap + 1)
            mark = "~" if run.share < 1 else ""
            report(name, seconds / run.share, mark, memory, error(X, y, run, path))
        except TimeoutError:
            report(name, cap, ">", None, None)
        except EOFError:
            row(f"{n} x {p}", name, "out of memory", "", "", "")
    row(f"{n} x {p}", f"{len(path.r):,} knots", f"{ours / lars:.2f} of lars_path", "", "", "")
    return times


def run(seed: int, cap: float, picture: File) -> None:
    heading("The whole path", "n x p", "solver", "ms", "over ours", "peak MB", "error")
    results = [compare(n, p, seed, cap) for n, p in SHAPES]
    print("\n~ is extrapolated from part of the grid; > was stopped at the cap.")
    print("PyPI's pyprimal is built without optimisation; an optimised build is far faster.")

    figure = Figure(figsize=(8, 4.2), layout="constrained")
    ax = figure.subplots()
    for i, name in enumerate((OURS, LARS, *RIVALS)):
        ax.plot([], [], "o", color=f"C{i}", label=name)
        for place, times in enumerate(results):
            if name in times:
                seconds, mark = times[name]
                face = "none" if mark else f"C{i}"
                marker = ">" if mark == ">" else "o"
                ax.plot(
                    seconds, place + 0.12 * (i - 2), marker, color=f"C{i}", markerfacecolor=face
                )
    ax.set_yticks(range(len(SHAPES)), [f"{n} x {p:,}" for n, p in SHAPES])
    ax.set(xscale="log", xlabel="seconds (open circle: extrapolated; arrow: stopped at the cap)")
    ax.invert_yaxis()
    ax.grid(axis="x", color="0.9")
    figure.legend(loc="outside upper center", ncols=5, fontsize=8, frameon=False)
    picture.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture, dpi=110)
