"""From the `cv` that a user gives to the rows of each fold."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, check_cv
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from .._data.copies import find_copies
from .._data.frames import is_dask_frame, is_pandas
from .._data.labels import in_fixed_order, require_same_rows
from .._data.read import is_dask
from .._data.sample import Sample
from .._params import require_number
from .._selection.splits import Split
from .._typing import Data, Ints

RUNS = 4  # in each interleaved fold


def make_splitter(cv: Any, n: int, grouped: bool, random_state: Any) -> Any:
    if isinstance(cv, Integral):
        return (GroupKFold if grouped else KFold)(cv, shuffle=True, random_state=random_state)
    if (labels := _fold_labels(cv)) is None:
        return check_cv(cv)
    if labels.shape not in ((n,), (n, 1)) or (labels != labels).any():
        raise ValueError(f"cv must give a fold, and no missing value, for each of the {n} rows")
    folds = np.unique(labels := labels.ravel(), return_inverse=True)[1]
    return PredefinedSplit(np.where(labels == -1, -1, folds))


def shuffled_folds(units: Ints, count: int, random_state: Any) -> Ints:
    """Each row's fold, from the number of its unit. Rows of unit -1 are never held out."""
    order = check_random_state(random_state).permutation(units.max() + 1)
    return np.append(order % count, -1)[units]


def interleaved_folds(units: Ints, count: int) -> Ints:
    """Runs of consecutive units, dealt to the folds in turn.

    Shuffled rows of a time series leak between folds, and whole blocks fail on sorted rows.
    """
    total = int(units.max()) + 1
    return np.append(np.arange(total) * min(RUNS * count, total) // total % count, -1)[units]


def _fold_labels(cv: Any) -> NDArray[Any] | None:
    """cv as an array, unless it is a splitter or holds pairs of training and test rows."""
    if isinstance(cv, list | tuple | range):
        return np.array(cv) if cv and not isinstance(cv[0], list | tuple | np.ndarray) else None
    if hasattr(cv, "__array__") and np.ndim((labels := np.asarray(cv)).flat[0]) == 0:
        return labels if labels.ndim < 3 else None
    return None


def read_splits(cv: Any, pairs: Iterable[tuple[Data, Data]], sample: Sample) -> list[Split]:
    """Splits with no weight on one side say nothing, and are left out."""
    rows = np.arange(len(sample.Y))
    shares = np.ones(len(rows)) if sample.weights is None else np.asarray(sample.weights)
    shares, splits, given = shares / shares.sum(), [], False
    for train, test in pairs:
        train, test, given = rows[train], rows[test], True
        split = Split(test, train, shares[train].sum(), shares[test].sum())
        if (np.bincount(np.r_[train, test], minlength=len(rows)) == 1).all():
            split = split._replace(train=None)
        if split.train_share > 0 and split.test_share > 0:
            splits.append(split)
    if not given and isinstance(cv, Iterator):
        raise ValueError(
            "cv is a generator of splits that is used up, as it is after one fit. "
            "Pass the splitter itself, or a list of its splits."
        )
    if not splits:
        raise ValueError("cv gives no split with weight in both its training and its test rows")
    return splits


class SplitsRows(BaseEstimator):
    """For estimators with `cv` and `random_state`."""

    cv: Any
    random_state: int | np.random.RandomState | None

    __metadata_request__fit: ClassVar = {"groups": True}

    def _paired(self, X: Data, y: Data, sample_weight: Data, groups: Data) -> list[Data]:
        """The same and `cv`, with rows whose numbers keep their meaning."""
        require_same_rows(X=X, y=y, sample_weight=sample_weight, groups=groups, cv=self.cv)
        return in_fixed_order(X, y, sample_weight, groups, 5 if self.cv is None else self.cv)

    def _default_folds(self, cv: Any, sample: Sample, groups: Data, in_runs: bool = False) -> Any:
        """For a number of folds without groups, folds that keep the copies of a row together."""
        if not isinstance(cv, Integral) or groups is not None or int(cv) > len(sample.Y):
            return cv
        require_number("cv", cv, Integral, 2)
        copies = find_copies(sample)
        if in_runs:
            return interleaved_folds(sample.row_numbers() if copies is None else copies, int(cv))
        return cv if copies is None else shuffled_folds(copies, int(cv), self.random_state)

    def _split(
        self, X: Data, sample: Sample, cv: Any, groups: Data, params: dict[str, Any], y: Data = None
    ) -> list[Split]:
        """The splitter sees y, or else the sample's responses."""
        splitter = make_splitter(cv, len(sample.Y), groups is not None, self.random_state)
        metadata = {
            "groups": np.asarray(groups) if is_dask_frame(groups) or is_dask(groups) else groups
        }
        if get_config()["enable_metadata_routing"]:
            router, metadata = self._route_to(splitter), metadata | params
            metadata["sample_weight"] = sample.weights
            wanted = {name: metadata[name] for name in router.consumes("fit", metadata) | {*params}}
            metadata = process_routing(router, "fit", **wanted).splitter.split
        elif params:
            raise TypeError(f"fit got {', '.join(params)}, which needs enable_metadata_routing")
        rows = X if sample.layout == "dense" and is_pandas(X) else sample.X
        if y is None and (count := sample.Y.shape[1]):
            y = np.asarray(sample.Y[:, 0] if count == 1 else sample.Y)
        return read_splits(cv, splitter.split(rows, y, **metadata), sample)

    def _route_to(self, splitter: Any) -> MetadataRouter:
        mapping = MethodMapping().add(caller="fit", callee="split")
        return MetadataRouter(type(self).__name__).add(splitter=splitter, method_mapping=mapping)

    def get_metadata_routing(self) -> MetadataRouter:
        """Routes to this estimator, which asks for `groups` by default, and to its splitter."""
        splitter = self.cv if hasattr(self.cv, "split") else None
        return self._route_to(splitter).add_self_request(self)


def require_standard_error(rule: str, splits: list[Split]) -> None:
    if rule == "1se" and len(splits) == 1:
        raise ValueError('rule="1se" needs a standard error, but cv gives only one split')
