"""The exact solution path of the Dantzig selector."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if find_spec("dantzig_path._core") is None:
    raise ImportError(
        f"The compiled core of dantzig_path is missing from {__path__[0]}: this is a checkout "
        "that has not been built. Build it in place with `pip install -e .`, or start Python "
        "in another directory to use an installed copy."
    )

from ._result.certify import Certificate
from ._result.path import Event, Path, load_path, plot_comparison
from ._result.record import Stats, Status
from ._result.table import Table
from ._runtime.extras import import_extra
from ._solver.driver import AccuracyWarning
from ._solver.functions import dantzig_path, dantzig_path_gram, lasso_path

if TYPE_CHECKING:
    from ._estimators.regression import DantzigSelector as DantzigSelector
    from ._estimators.regression import DantzigSelectorCV as DantzigSelectorCV
    from ._estimators.regression import DantzigSelectorIC as DantzigSelectorIC

# These load on first use, and so stay out of `import *`.
_ESTIMATORS = ("DantzigSelector", "DantzigSelectorCV", "DantzigSelectorIC")
_SUBMODULES = ("reference", "theory")

__all__ = [
    "AccuracyWarning",
    "Certificate",
    "Event",
    "Path",
    "Stats",
    "Status",
    "Table",
    "dantzig_path",
    "dantzig_path_gram",
    "lasso_path",
    "load_path",
    "plot_comparison",
]


def __getattr__(name: str) -> object:
    if name in _ESTIMATORS:
        import_extra("sklearn.base", "sklearn", name)
        return getattr(import_module("._estimators.regression", __name__), name)
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
