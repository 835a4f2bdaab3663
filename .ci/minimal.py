"""With only the required dependencies: paths are computed, and extras say what to install."""

import os
from importlib.metadata import version
from typing import Any

import dantzig_path as dp

X, Y = [[1, 0], [0, 1], [1, 1], [2, 0]], [[1, 0], [2, 1], [4, 0], [2, 5]]
assert dp.__file__.startswith(os.getcwd()) and dp.__version__ == version("dantzig_path")
paths: Any = dp.dantzig_path(X, Y, n_jobs=2)
first, _ = paths
assert first.certify(X, [row[0] for row in Y]).ok
assert dp.clime_path(X, n_jobs=2).certify(X).ok
for extra, use in (("sklearn", lambda: dp.DantzigClassifier), ("plot", first.plot)):
    try:
        use()
    except ImportError as error:
        assert f"dantzig_path[{extra}]" in str(error)
    else:
        raise AssertionError(f"The extra {extra} is installed")
print(first)
