"""Optional dependencies."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'{purpose} needs the extra {extra!r}. Run pip install ".[{extra}]" in a clone of '
            f'dantzig_path, or pip install "dantzig_path[{extra}]" to add it to this installation.'
        ) from error
