"""Progress bars, and cancellation of work that runs off the main thread."""

import sys
import time
from concurrent.futures import CancelledError
from contextvars import ContextVar
from threading import Event
from typing import Any, Self

from ._options import require_choice
from ._types import ShowProgress

DELAY = 2.0  # seconds before an automatic bar appears

cancellation: ContextVar[Event | None] = ContextVar("cancellation", default=None)


def check_cancelled() -> None:
    """Raise if the caller that started this task has given up on it."""
    if (event := cancellation.get()) is not None and event.is_set():
        raise CancelledError


class Progress:
    """A tqdm bar that costs nothing until it is due."""

    def __init__(self, show: ShowProgress, unit: str, total: int | None = None) -> None:
        require_choice("progress", show, ("auto", True, False))
        self._show, self._unit, self._total = show, unit, total
        self._started = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        if self._show != "auto":
            self.update(0)
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def update(self, done: int, note: str = "") -> None:
        check_cancelled()
        if self._bar is None and self._due():
            from tqdm import tqdm

            self._bar = tqdm(
                total=self._total, initial=done, unit=f" {self._unit}", leave=False, miniters=0
            )
        if self._bar is not None:
            self._bar.set_postfix_str(note, refresh=False)
            self._bar.update(done - self._bar.n)

    def _due(self) -> bool:
        if self._show != "auto":
            return bool(self._show)
        return time.monotonic() - self._started >= DELAY and (
            "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        )
