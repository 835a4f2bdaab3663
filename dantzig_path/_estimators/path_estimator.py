"""What the estimators of a linear model share: a path for each response, and its coefficients."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, get_args

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._data.predict import Linear, predict
from .._data.read import read_penalty_factor
from .._data.sample import Sample
from .._data.weights import WeightKind
from .._params import Options, require_choice, require_number
from .._result.path import Path, models_table
from .._result.table import Table
from .._runtime.parallel import map_responses, one_blas_thread_each
from .._runtime.progress import Progress
from .._selection.cross_validation import Task
from .._selection.fitting import Fit
from .._selection.refit import Refit
from .._solver.driver import warn_of_early_end
from .._solver.prepared import prepare
from .._solver.routes import route_of_path
from .._typing import Data, Floats, Ints, Route, Variant
from .base import Estimator


def gathered(values: list[Any], container: Callable[[Any], Any] = np.array) -> Any:
    """The attribute for one response or for several."""
    return values[0] if len(values) == 1 else container(values)


class PathEstimator(Estimator):
    variant: Variant
    penalty_factor: Data
    r_min: float | None
    r_min_ratio: float | None
    max_features: int | None
    max_knots: int | None
    n_jobs: int | None

    penalty = "l1"  # tells SelectFromModel to keep the nonzero coefficients, as it does Lasso's

    def _options(self, fit_intercept: bool) -> Options:
        require_choice("weight_kind", self.weight_kind, get_args(WeightKind.__value__))
        limits = self.r_min, self.r_min_ratio, self.max_features, self.max_knots
        return Options(self.variant, fit_intercept, *limits)

    def _require_target(self, y: Data) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )

    def _tasks(
        self,
        sample: Sample,
        options: Options,
        refit: Refit,
        route: Route | None = None,
        parts: Sequence[Ints] = (),
    ) -> list[Task]:
        """One for each response, by default on the route of a whole path. See `prepare`."""
        factor = read_penalty_factor(self.penalty_factor, sample.shape[1], sample.names)
        prepared = prepare(
            sample, bool(options.fit_intercept), route or route_of_path(sample), parts
        )
        return [Task(response, options, factor, refit) for response in prepared.responses()]

    def _map[Result](
        self, rule: Callable[..., Result], tasks: list[tuple[Any, ...]], job: Progress
    ) -> list[Result]:
        with one_blas_thread_each(self.n_jobs):
            return map_responses(rule, tasks, self.n_jobs, job)

    def _keep(self, fits: list[Fit]) -> None:
        """Set the fitted attributes. Only `fit` itself calls this, for the warnings' sake."""
        self.path_ = gathered([fit.path for fit in fits], list)
        self.r_ = gathered([fit.r for fit in fits])
        self.coef_ = gathered([fit.coef for fit in fits])
        self.intercept_ = gathered([fit.intercept for fit in fits])
        for fit in fits:
            if fit.early_end is not None:
                warn_of_early_end(fit.early_end, stacklevel=3)

    def _paths(self) -> list[Path]:
        check_is_fitted(self, "coef_")
        return self.path_ if isinstance(self.path_, list) else [self.path_]

    def _position(self, response: int | None) -> int:
        count = len(self._paths())
        if response is None and count > 1:
            raise ValueError(
                f"The model has {count} paths. Pass response=k, from 0 to {count - 1}."
            )
        require_number("response", response := response or 0, Integral, 0, count - 1)
        return response

    def _scores(self, X: Data) -> Floats:
        """Of shape (n,) for one path, and (n, m) for m."""
        path, *others = self._paths()
        coefs = np.atleast_2d(self.coef_)
        support = np.flatnonzero(coefs.any(axis=0))
        used = coefs[:, support].T if others else coefs[0, support]
        model = Linear(support, np.zeros(len(support)), used, self.intercept_)
        return predict(model, self._checked(X, False), path.feature_names, path.n_features)

    def _coef_table(self, heading: str, titles: Sequence[object]) -> Table:
        """With several paths, a first column says which row of `coef_` is meant."""
        rows = zip(np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_), strict=True)
        return models_table(self._paths(), list(rows), heading, titles)
