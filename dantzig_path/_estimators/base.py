"""What all estimators share: reading X as scikit-learn expects."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, validate_data

from .._data.frames import as_frame, schema_of
from .._data.read import is_dask, is_sparse, refuse_operator
from .._data.weights import WeightKind
from .._typing import Data, ShowProgress


def needs_conversion(data: Data, what: str, ndim: int) -> bool:
    """Float arrays, tables, sparse and Dask input go to the package's own reader as they are."""
    if type(data) is np.ndarray:
        return data.dtype.kind != "f" or data.ndim != ndim or data.size == 0
    return as_frame(data, what) is None and not (
        is_sparse(data) or is_dask(data) or np.ma.is_masked(data)
    )


class Estimator(BaseEstimator):
    progress: ShowProgress
    weight_kind: WeightKind

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep the constructor's arguments as attributes, unchanged."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _checked(self, X: Data, reset: bool) -> Data:
        refuse_operator(X, "X")
        if needs_conversion(X, "X", ndim=2):
            X = check_array(X, ensure_all_finite=False, estimator=self, input_name="X")
        elif is_dask(X) and np.isnan(X.shape).any():
            X = X[...].compute_chunk_sizes()
        frame = as_frame(X, "X")
        validate_data(
            self, X if frame is None else schema_of(frame), reset=reset, skip_check_array=True
        )
        return X
