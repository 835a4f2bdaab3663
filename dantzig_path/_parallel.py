"""Runs independent tasks through joblib, with progress and prompt cancellation."""

import sys
import threading
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, TypeVar

from ._options import require_number
from ._progress import Progress, cancellation

Result = TypeVar("Result")


class _Cancellation(threading.Event):
    """Reaches threads. A task sent to another process gets a fresh one; joblib stops those."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()


def _run(function: Callable[..., Result], event: threading.Event, *arguments: Any) -> Result:
    token = cancellation.set(event)
    try:
        return function(*arguments)
    finally:
        cancellation.reset(token)


def map_tasks(
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    progress: Progress,
) -> list[Result]:
    """Call the function on each tuple of arguments, in threads unless joblib is set otherwise."""
    event = _Cancellation()
    results: list[Result] = []
    if n_jobs is not None:
        require_number("n_jobs", n_jobs, Integral, -sys.maxsize)
    if n_jobs in (None, 1) and "joblib" not in sys.modules:  # so no backend can have been set
        outputs = (function(*arguments) for arguments in tasks)
    else:
        from joblib import Parallel, delayed

        outputs = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")(
            delayed(_run)(function, event, *arguments) for arguments in tasks
        )
    try:
        for output in outputs:
            results.append(output)
            progress.update(len(results))
    finally:
        event.set()
    return results
