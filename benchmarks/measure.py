"""Timing, peak memory and tables."""

import multiprocessing
import platform
import resource
import sys
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any

from threadpoolctl import threadpool_info, threadpool_limits

from dantzig_path._core import kernel_builds

MEMORY_CAP = 8 * 2**30  # bytes of address space for a process of its own


def side_by_side(*functions: Callable[[], Any], budget: float = 1.0) -> list[float]:
    """The best time of each, taken in turns for at least three rounds and the budget in seconds."""
    best, rounds, started = [float("inf")] * len(functions), 0, time.perf_counter()
    while rounds < 3 or time.perf_counter() - started < budget:
        for i, function in enumerate(functions):
            start = time.perf_counter()
            function()
            best[i] = min(best[i], time.perf_counter() - start)
        rounds += 1
        if time.perf_counter() - started > 20 * budget:
            break
    return best


def peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _limit_process() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    threadpool_limits(1)


def _send(connection: Any, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    _limit_process()
    connection.send(None)  # the imports are done, so the clock may start
    try:
        connection.send(function(*arguments))
    except MemoryError:
        connection.close()


def isolated(function: Callable[..., Any], *arguments: Any, timeout: float | None = None) -> Any:
    """Call it in a fresh process. Raises TimeoutError, or EOFError if the process dies."""
    context = multiprocessing.get_context("forkserver")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_send, args=(sender, function, arguments))
    process.start()
    sender.close()
    try:
        receiver.recv()
        if not receiver.poll(timeout):
            raise TimeoutError
        return receiver.recv()
    finally:
        process.kill()
        process.join()


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def span(figures: Iterable[float]) -> str:
    """The least and the greatest, or the only one."""
    ordered = sorted(figures)
    return " to ".join(dict.fromkeys(f"{figure:.3g}" for figure in (ordered[0], ordered[-1])))


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def describe_machine() -> str:
    blas = {f"BLAS {pool['architecture']}" for pool in threadpool_info() if "architecture" in pool}
    packages = ("numpy", "scipy", "scikit-learn", "celer", "highspy", "pyprimal")
    return (
        f"{platform.machine()}, {kernel_builds()[0]} kernels, {', '.join(sorted(blas))}; "
        f"Python {platform.python_version()}, " + ", ".join(f"{p} {version(p)}" for p in packages)
    )
