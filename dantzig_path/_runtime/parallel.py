"""Runs independent tasks through joblib."""

import sys
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, TypeVar

from .._params import require_number
from .progress import Progress, beat, current_job

Result = TypeVar("Result")


def _run(function: Callable[..., Result], job: Progress, *arguments: Any) -> Result:
    token = current_job.set(job)
    try:
        beat()
        return function(*arguments)
    finally:
        current_job.reset(token)


def map_tasks(
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    job: Progress,
) -> list[Result]:
    """Call the function on each tuple of arguments, in threads unless joblib is set otherwise."""
    if n_jobs is not None:
        require_number("n_jobs", n_jobs, Integral, -sys.maxsize)
    if n_jobs in (None, 1) and not sys.modules.get("joblib"):  # so no backend can have been set
        results = []
        for arguments in tasks:
            results.append(function(*arguments))
            job.advance(job.done + 1)
        return results

    from joblib import Parallel, delayed

    before = job.done

    class Reporting(Parallel):  # not every backend can return its results one by one
        def print_progress(self) -> None:
            job.advance(before + self.n_completed_tasks)

    return Reporting(n_jobs=n_jobs, prefer="threads")(
        delayed(_run)(function, job, *arguments) for arguments in tasks
    )
