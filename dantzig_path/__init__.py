"""The exact solution path of the Dantzig selector."""

from importlib.util import find_spec

if find_spec("dantzig_path._core") is None:
    raise ImportError(
        f"The compiled core of dantzig_path is missing from {__path__[0]}: this is a checkout "
        "that has not been built. Build it in place with `pip install -e .`, or start Python "
        "in another directory to use an installed copy."
    )

from ._certify import Certificate
from ._path import Event, Path, load_path
from ._record import Status
from ._solve import dantzig_path, dantzig_path_gram, lasso_path
from ._table import Table
from ._tracer import AccuracyWarning

__all__ = [
    "AccuracyWarning",
    "Certificate",
    "Event",
    "Path",
    "Status",
    "Table",
    "dantzig_path",
    "dantzig_path_gram",
    "lasso_path",
    "load_path",
]
