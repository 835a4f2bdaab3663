"""Progress bars, and cancellation of work that runs off the main thread."""

import sys
import threading
import time
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import Any, Self

from .._params import require_choice
from .._typing import ShowProgress

DELAY = 2.0  # seconds before an automatic bar appears


class Progress:
    """The job that the code inside `with` works on. Its bar costs nothing until it is due.

    Leaving the block cancels the job's threads at their next `poll`.
    """

    def __init__(self, show: ShowProgress, unit: str, total: int | None = None) -> None:
        require_choice("progress", show, ("auto", True, False))
        self.unit, self.done, self.note = unit, 0, ""
        self._show, self._total = show, total
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self.closed = False
        self._bar: Any = None

    def __reduce__(self) -> tuple[type, tuple[bool, str]]:
        """Another process gets a silent job; joblib stops those itself."""
        return Progress, (False, "")

    def __enter__(self) -> Self:
        self._token = current_job.set(self)
        if self._show != "auto":
            self.show()
        return self

    def __exit__(self, *_: object) -> None:
        current_job.reset(self._token)
        with self._lock:
            self.closed = True
            if self._bar is not None:
                self._bar.close()

    def count(self, unit: str, total: int) -> None:
        """Count something else, now that the input is known."""
        self.unit, self._total = unit, total
        if self._bar is not None:
            self._bar.unit, self._bar.total = f" {unit}", total

    def advance(self, done: int) -> None:
        self.done = done
        self.show()

    def show(self) -> None:
        with self._lock:
            if self.closed:
                return
            if self._bar is None and self._due():
                from tqdm import tqdm

                unit = f" {self.unit}"
                self._bar = tqdm(total=self._total, initial=self.done, unit=unit, miniters=0)
            if self._bar is not None:
                self._bar.set_postfix_str(self.note, refresh=False)
                self._bar.update(self.done - self._bar.n)

    def _due(self) -> bool:
        if self._show != "auto":
            return bool(self._show)
        return time.monotonic() - self._started >= DELAY and (
            "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        )


current_job: ContextVar[Progress | None] = ContextVar("current_job", default=None)


def poll(knots: int = 0, r: float = 0.0) -> None:
    """Long computations call this often. It raises if their job was given up."""
    if (job := current_job.get()) is not None:
        if job.closed:
            raise CancelledError
        if knots and job.unit == "knots":
            job.done, job.note = knots, f"r = {r:.4g}"
        job.show()
