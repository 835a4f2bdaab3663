"""Runs independent tasks through joblib, and one path on several threads."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from numbers import Integral
from threading import Lock, Thread
from typing import Any

from .._core import Team
from .._params import require_number
from .progress import Progress, current_job, poll

PATIENCE = 0.1  # seconds: on Windows, Ctrl-C does not interrupt a wait that has no timeout


def _run[Result](function: Callable[..., Result], job: Progress, *arguments: Any) -> Result:
    token = current_job.set(job)
    try:
        poll()
        return function(*arguments)
    finally:
        current_job.reset(token)


def map_tasks[Result](
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    job: Progress | None,
) -> list[Result]:
    """Call the function on each tuple of arguments, in threads unless joblib is set otherwise.

    Without a job, they are parts of a task that has a worker already, and run on that.
    """
    if job is None:
        return [function(*arguments) for arguments in tasks]
    if n_jobs is not None:
        _require_jobs(n_jobs)
    if n_jobs in (None, 1) and not sys.modules.get("joblib"):  # so no backend can have been set
        results = []
        for arguments in tasks:
            results.append(function(*arguments))
            job.advance(job.done + 1)
        return results

    from joblib import Parallel, delayed
    from joblib.parallel import ThreadingBackend, get_active_backend

    before, advance = job.done, job.advance
    backend, configured = get_active_backend(prefer="threads")
    workers = backend.effective_n_jobs(n_jobs or configured or 1)
    if isinstance(backend, ThreadingBackend) and workers > 1:  # joblib would poll them every 10 ms
        pool = ThreadPoolExecutor(workers)
        try:
            futures = [pool.submit(_run, function, job, *arguments) for arguments in tasks]
            pending = set(futures)
            while pending:
                finished, pending = wait(pending, PATIENCE, FIRST_COMPLETED)
                for future in finished:
                    future.result()
                advance(before + len(futures) - len(pending))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return [future.result() for future in futures]

    class Reporting(Parallel):  # not every backend can return its results one by one
        def print_progress(self) -> None:
            advance(before + self.n_completed_tasks)

    return Reporting(n_jobs=n_jobs, prefer="threads")(
        delayed(_run)(function, job, *arguments) for arguments in tasks
    )


def map_responses[Result](
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    job: Progress,
) -> list[Result]:
    """The function also takes `n_jobs` and `job`, which only a single response has to itself."""
    if len(tasks) == 1:
        return [function(*tasks[0], n_jobs, job)]
    job.count("responses", len(tasks))
    return map_tasks(function, [(*arguments, None, None) for arguments in tasks], n_jobs, job)


def count_threads(n_jobs: int | None) -> int:
    """For one path: -1 is all processors, as in joblib, and more than those would only spin."""
    if n_jobs is None:
        return 1
    _require_jobs(n_jobs)
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    return int(min(n_jobs, cores) if n_jobs > 0 else max(cores + 1 + n_jobs, 1))


def _require_jobs(n_jobs: int) -> None:
    require_number("n_jobs", n_jobs, Integral, -sys.maxsize)
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0")


class helpers_of(AbstractContextManager[None]):
    """Threads that serve the team inside the block. None outlives it, so a fork is safe."""

    def __init__(self, team: Team) -> None:
        self._team = team
        self._threads = [
            Thread(target=team.serve, args=(i,), daemon=True) for i in range(team.helpers)
        ]

    def __enter__(self) -> None:
        try:
            for thread in self._threads:
                thread.start()
        except BaseException:
            self._team.dismiss()
            raise

    def __exit__(self, *_: object) -> None:
        self._team.dismiss()
        for thread in self._threads:
            thread.join()


def one_blas_thread_each(n_jobs: int | None) -> AbstractContextManager[Any]:
    """BLAS's threads would take the cores of our workers, even while they wait for more work."""
    return nullcontext() if count_threads(n_jobs) == 1 else _BLAS_LIMIT


class _BlasLimit:
    """The limit is global to the process. The first fit to start sets it, and the last lifts it."""

    def __init__(self) -> None:
        self._lock, self._holders = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._limit = _blas().limit(limits=1, user_api="blas")
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.restore_original_limits()


_BLAS_LIMIT = _BlasLimit()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
