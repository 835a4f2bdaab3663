"""The exact solution path of the Dantzig selector.

Start with `dantzig_path`, which gives a `Path` for every r, or with `DantzigSelectorCV`, which also
chooses r. `dantzig_solve` is for a single r, `DantzigClassifier` for classes, and `CLIMECV` for
precision matrices. `confidence_intervals` and `screen_effects` say which effects are real.
"""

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
from ._result.path import Path, load_path, plot_comparison
from ._result.record import Event, Stats, Status
from ._result.solution import DantzigSolution
from ._result.table import Table
from ._runtime.extras import import_extra
from ._solver.driver import AccuracyWarning
from ._solver.functions import dantzig_path, dantzig_path_gram, lasso_path
from ._solver.one_r import dantzig_solve, dantzig_solve_gram

if TYPE_CHECKING:
    from ._effects.intervals import ConfidenceIntervals as ConfidenceIntervals
    from ._effects.intervals import confidence_intervals as confidence_intervals
    from ._effects.screening import screen_effects as screen_effects
    from ._effects.screening_result import EffectModel as EffectModel
    from ._effects.screening_result import EffectScreening as EffectScreening
    from ._estimators.classification import DantzigClassifier as DantzigClassifier
    from ._estimators.covariance import CLIME as CLIME
    from ._estimators.covariance import CLIMECV as CLIMECV
    from ._estimators.regression import DantzigSelector as DantzigSelector
    from ._estimators.regression import DantzigSelectorCV as DantzigSelectorCV
    from ._estimators.regression import DantzigSelectorIC as DantzigSelectorIC
    from ._precision.path import PrecisionPath as PrecisionPath
    from ._precision.path import clime_path as clime_path

__version__ = "0.3.0"

# These load on first use, and so stay out of `import *`. The estimators need scikit-learn.
_LAZY = {
    "CLIME": "._estimators.covariance",
    "CLIMECV": "._estimators.covariance",
    "ConfidenceIntervals": "._effects.intervals",
    "DantzigClassifier": "._estimators.classification",
    "DantzigSelector": "._estimators.regression",
    "DantzigSelectorCV": "._estimators.regression",
    "DantzigSelectorIC": "._estimators.regression",
    "EffectModel": "._effects.screening_result",
    "EffectScreening": "._effects.screening_result",
    "PrecisionPath": "._precision.path",
    "clime_path": "._precision.path",
    "confidence_intervals": "._effects.intervals",
    "screen_effects": "._effects.screening",
}
_SUBMODULES = ("reference", "theory")

__all__ = [
    "AccuracyWarning",
    "Certificate",
    "DantzigSolution",
    "Event",
    "Path",
    "Stats",
    "Status",
    "Table",
    "dantzig_path",
    "dantzig_path_gram",
    "dantzig_solve",
    "dantzig_solve_gram",
    "lasso_path",
    "load_path",
    "plot_comparison",
]


def __dir__() -> list[str]:
    """`help` loads all that is listed, so the estimators are listed only with scikit-learn."""
    lazy = [name for name in _LAZY if find_spec("sklearn") or not _needs_sklearn(name)]
    dunders = [name for name in globals() if name.startswith("__")]
    return sorted([*__all__, *lazy, *_SUBMODULES, *dunders])


def _needs_sklearn(name: str) -> bool:
    return _LAZY[name].startswith("._estimators")


def __getattr__(name: str) -> object:
    if module := _LAZY.get(name):
        if _needs_sklearn(name):
            import_extra("sklearn.base", "sklearn", name)
        return getattr(import_module(module, __name__), name)
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
