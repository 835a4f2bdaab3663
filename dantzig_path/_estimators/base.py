"""What the estimators share: reading input as scikit-learn expects, and predicting."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from .._data.cluster import fetch
from .._data.frames import as_frame, schema_of
from .._data.labels import require_same_rows
from .._data.predict import Linear, predict
from .._data.read import is_dask, is_sparse, read_array, read_penalty_factor
from .._data.sample import Sample
from .._data.weights import WeightKind
from .._params import Options, require_choice, require_number
from .._result.path import Path
from .._solver.driver import Tracer
from .._solver.functions import start_tracer
from .._solver.prepared import Prepared, prepare
from .._typing import Data, Floats, Ints, ShowProgress, Variant
from .refit import Model, Refit, RefitKind


def _needs_conversion(data: Data, what: str, ndim: int) -> bool:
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
        if _needs_conversion(X, "X", ndim=2):
            X = check_array(X, ensure_all_finite=False, estimator=self, input_name="X")
        elif is_dask(X) and np.isnan(X.shape).any():
            X = X[...].compute_chunk_sizes()
        frame = as_frame(X, "X")
        validate_data(
            self, X if frame is None else schema_of(frame), reset=reset, skip_check_array=True
        )
        return X


class PathRegressor(RegressorMixin, Estimator):
    variant: Variant
    fit_intercept: bool
    refit: RefitKind
    threshold: float
    penalty_factor: Data
    r_min: float | None
    r_min_ratio: float | None
    max_features: int | None
    max_knots: int | None

    penalty = "l1"  # tells SelectFromModel to keep the nonzero coefficients, as it does Lasso's

    def _options(self, r: float = 0.0) -> Options:
        """The path's options, ending no lower than r."""
        limits = self.r_min, self.r_min_ratio, self.max_features, self.max_knots
        options = Options(self.variant, self.fit_intercept, *limits)
        return replace(options, r_min=max(r, self.r_min or 0.0))

    def _refit(self) -> Refit:
        require_choice("refit", self.refit, (None, "truncated", "gauss"))
        require_number("threshold", self.threshold)
        if self.threshold and self.refit != "gauss":
            raise ValueError('threshold applies only with refit="gauss"')
        return Refit(self.refit, self.threshold)

    def _read(self, X: Data, y: Data, sample_weight: Data) -> Sample:
        require_choice("weight_kind", self.weight_kind, get_args(WeightKind))
        X = self._checked(X, reset=True)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        if _needs_conversion(y, "y", ndim=1):
            y = column_or_1d(y, warn=True)
        return Sample.read(X, y, sample_weight)

    def _start(
        self,
        sample: Sample,
        options: Options,
        short: bool = False,
        threads: int = 1,
        parts: Sequence[Ints] = (),
    ) -> tuple[Prepared, Tracer]:
        factor = read_penalty_factor(self.penalty_factor, sample.shape[1], sample.names)
        prepared = prepare(sample, bool(options.fit_intercept), short, parts)
        return prepared, start_tracer(prepared, options, factor, threads)

    def _keep(self, model: Model, r: float, end: float) -> None:
        """Set the fitted attributes, and the path to `end`. A limit may have ended it sooner."""
        last = model.record.r[-1]
        self.path_, self.r_ = Path(model.record.until(max(end, last))), float(max(r, last))
        self.coef_, self.intercept_ = model.full(self.r_)

    def predict(self, X: Data) -> Floats:
        """Predict with the chosen model."""
        check_is_fitted(self, "coef_")
        support = np.flatnonzero(self.coef_)
        model = Linear(support, np.zeros(len(support)), self.coef_[support], self.intercept_)
        return predict(model, self._checked(X, False), self.path_.feature_names, len(self.coef_))

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """R^2 of the predictions, with rows paired as in `fit`."""
        require_same_rows(X=X, y=y, sample_weight=sample_weight)
        if sample_weight is not None:
            sample_weight = read_array(sample_weight, "sample_weight")[0].ravel()
        fitted, y, sample_weight = fetch(self.predict(X), read_array(y, "y")[0], sample_weight)
        return r2_score(y, fitted, sample_weight=sample_weight)
