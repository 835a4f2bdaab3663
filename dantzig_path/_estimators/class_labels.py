"""Class labels, their weights, and folds that share each class out."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from .._data.errors import refuse_value, require_finite, require_weights
from .._data.frames import as_frame, is_dask_frame, is_pandas, is_real
from .._data.read import is_dask, read_vector
from .._data.weights import WeightKind, are_counts
from .._params import require_number
from .._selection.splits import Split
from .._typing import Data, Floats, Ints


def read_labels(y: Data, n: int) -> NDArray[Any]:
    """A local vector with no missing value. Dask's rows must be in a fixed order."""
    if is_dask_frame(y) or is_dask(y):
        y = y.compute()
    if (frame := as_frame(y, "y")) is not None and frame.shape[1] == 1:
        y = (frame.iloc[:, 0] if is_pandas(frame) else frame[:, 0]).to_numpy()
    _require_known(y, "y")
    labels = column_or_1d(y, warn=True)
    if len(labels) != n:
        raise ValueError(f"y must have one label for each of the {n} rows of X, not {len(labels)}")
    if labels.dtype.kind == "O" and all(map(is_real, labels)):
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f":
        check_classification_targets(labels)
    return labels


def _require_known(labels: Data, what: str) -> None:
    """NumPy would turn a NaN among strings into the text "nan"."""
    values = np.array(labels, object if isinstance(labels, list | tuple) else None).ravel()
    missing: Any = np.ma.getmask(labels)
    if values.dtype.kind == "O":  # pandas.NA is neither equal nor unequal to itself
        missing = np.array([x is None or str(x == x) != "True" for x in values.tolist()])
    if np.any(missing):
        refuse_value(np.nan, what, int(np.argmax(missing)), None, None)
    require_finite(values, what)


def _encoded(labels: Data, what: str) -> tuple[NDArray[Any], Ints]:
    try:
        names, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(
            f"The labels in {what} must be of one kind, and sortable: {error}"
        ) from None
    return names, codes.ravel()


def logits(odds: NDArray[Any]) -> Floats:
    values = np.log(odds)
    return np.diff(values) if len(values) == 2 else values - values.mean()


class Classes(NamedTuple):
    """A change in the classes' shares moves only the intercepts of a logistic model.

    So each class is fitted at its own number of observations, whatever its weight. `offsets` then
    lead to the shares that were asked for.
    """

    names: NDArray[Any]  # sorted; a class without weight is left out
    codes: Ints  # each row's position among them; any for a row without weight
    weights: Floats | None  # of each row in the fit
    sizes: Floats  # the number of observations in each class
    totals: Floats  # each class's sample weight, times its class weight
    copies: Ints | None = None  # see `find_copies`

    @classmethod
    def read(
        cls, labels: NDArray[Any], sample_weight: Data, class_weight: Any, kind: WeightKind
    ) -> Self:
        names, codes = _encoded(labels, "y")
        weights = np.ones(len(codes))
        if sample_weight is not None:
            weights = read_vector(sample_weight, len(codes), "sample_weight", "rows of y")
            require_weights(weights)
            if not weights.any():
                raise ValueError("sample_weight is zero for every row")
        kind = "counts" if are_counts(weights, kind, needed=True) else "relative"
        totals: Any = np.bincount(codes, weights)
        totals *= _class_weights(class_weight, names, totals)
        if (present := totals > 0).sum() < 2:
            raise ValueError(
                f"y needs at least two classes with weight, but has {present.sum()} class: "
                f"{names[present].tolist()}"
            )
        weights, codes = weights * present[codes], (np.cumsum(present) - 1).clip(0)[codes]
        sizes: Any = np.bincount(codes, weights)
        if kind == "relative":
            sizes = 1 / np.bincount(codes, (weights / sizes[codes]) ** 2)
        return cls(names[present], codes, weights, sizes, totals[present])._at(sizes)

    def _at(self, sizes: Floats) -> Self:
        """The weights keep their sum, on which r depends, and their ratios within a class."""
        weights = self.row_weights()
        factors = sizes / np.bincount(self.codes, weights) * (weights.sum() / sizes.sum())
        weights = weights * factors[self.codes]
        return self._replace(weights=None if (weights == 1).all() else weights, sizes=sizes)

    def with_copies(self, copies: Ints | None) -> Self:
        """Copies of a row are one observation, unless that would leave no class to validate."""
        if copies is None:
            return self
        rows = np.flatnonzero(copies >= 0)
        distinct = np.bincount(self.codes[rows[np.unique(copies[rows], return_index=True)[1]]])
        if distinct.max() == 1:
            return self
        sizes = self.sizes * distinct / np.bincount(self.codes[rows])
        return self._at(sizes)._replace(copies=copies)

    def offsets(self) -> Floats:
        """For the logits: one for two classes, else one for each."""
        return logits(self.totals / self.sizes)

    def distinct_rows(self) -> Ints:
        """Those with weight, and of any copies only the first."""
        if self.copies is None:
            return np.flatnonzero(self.row_weights())
        numbers, firsts = np.unique(self.copies, return_index=True)
        return firsts[numbers >= 0]

    def row_weights(self) -> Floats:
        return np.ones(len(self.codes)) if self.weights is None else self.weights

    def indicators(self) -> Floats:
        """A column for each class, or for the second of two."""
        count = len(self.names)
        return np.equal.outer(self.codes, np.arange(count == 2, count)).astype(np.float64)

    def folds(self, most: int, groups: Data, random_state: Any) -> Ints:
        """Each row's fold, with no more folds than any class has rows, or groups.

        A class with only one is never held out, since no fold could learn it.
        """
        require_number("cv", most, Integral, 2)
        n = len(self.codes)
        units = np.arange(n)
        if groups is not None:
            _require_known(groups, "groups")
            units = _encoded(groups, "groups")[1]
        if len(units) != n:
            raise ValueError(f"groups must have one value for each of the {n} rows of X")
        rows = self.distinct_rows()
        while True:
            owners = np.unique(self.codes[rows] * n + units[rows]) // n
            sizes = np.bincount(owners)[self.codes[rows]]
            if not (sizes == 1).any():
                break
            rows = rows[~np.isin(units[rows], units[rows[sizes == 1]])]
        if not len(rows):
            unit = "rows" if groups is None else "groups"
            raise ValueError(f"No fold can be held out: the classes of y are in too few {unit}")
        count, folds = min(most, int(sizes.min())), np.full(n, -1)
        kind = StratifiedKFold if groups is None else StratifiedGroupKFold
        splitter = kind(count, shuffle=True, random_state=random_state)
        grouping = None if groups is None else units[rows]
        for fold, (_, test) in enumerate(splitter.split(rows, self.codes[rows], grouping)):
            folds[rows[test]] = fold
        if self.copies is None:
            return folds
        return np.append(folds[self.distinct_rows()], -1)[self.copies]

    def learnable(self, splits: list[Split]) -> Iterator[tuple[Ints, Ints]]:
        """Training and test rows, less the test rows of classes that the training rows lack."""
        weights, left = self.row_weights(), 0
        for split in splits:
            train = split.training_rows(len(weights))
            known = np.bincount(self.codes[train], weights[train], len(self.names)) > 0
            test = split.test[known[self.codes[split.test]]]
            left += len(test)
            yield train, test
        if not left:
            raise ValueError("cv holds out only classes that its training rows lack. Stratify it.")


def _class_weights(class_weight: Any, names: NDArray[Any], totals: NDArray[Any]) -> Floats:
    if class_weight is None:
        return np.ones(len(names))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f'class_weight must be None, "balanced" or a mapping from class to weight, '
            f"not {class_weight!r}"
        )
    labels = names.tolist()
    unknown = [key for key in class_weight if key not in labels]
    if unknown and not all(label in class_weight for label in labels):  # else a subset lacks them
        raise ValueError(f"class_weight names {unknown[0]!r}, which is not a class of y: {labels}")
    for weight in class_weight.values():
        require_number("Each class_weight", weight)
    return np.array([class_weight.get(label, 1) for label in labels], np.float64)
