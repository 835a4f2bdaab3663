"""Pairs the rows and the features of several inputs, by label where they have labels."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from .._typing import Data, Names
from .frames import PLAIN, as_frame, column_names, is_dask_frame, is_instance, is_pandas

NO_NAMES = (
    " X has no column names. In a Pipeline, the earlier steps keep them if you call "
    'set_output(transform="pandas") on it.'
)


def feature_name(names: Names, feature: int) -> str:
    return f"x{feature}" if names is None else names[feature]


def require_same_rows(**inputs: Data) -> None:
    """Rows go by position, which is surely a mistake if their labels say otherwise."""
    if all(isinstance(data, PLAIN) for data in inputs.values()):
        return
    _require_one_shuffle(inputs)
    indexes = [(what, data.index) for what, data in inputs.items() if is_pandas(data)]
    for (first, a), (second, b) in combinations(indexes, 2):
        if len(a) != len(b) or a.equals(b):
            continue
        a, b = a.to_flat_index(), b.to_flat_index()
        if a.isin(b).all() and b.isin(a).all() and not a.astype(object).equals(b.astype(object)):
            raise ValueError(
                f"The index of {second} has the labels of the index of {first} in another order. "
                f"To pair the rows by label, pass {second}.loc[{first}.index]; to pair them by "
                f"position, {second}.to_numpy()."
            )


def _shuffles(data: Data) -> set[str]:
    """The names of the Dask tasks behind it whose rows may come in another order each time."""
    if not (is_dask_frame(data) or is_instance(data, "dask.array", "Array")):
        return set()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in data.__dask_graph__()}
    return {name for name in names if "shuffle" in name or "hash-join" in name}


def _require_one_shuffle(inputs: dict[str, Data]) -> None:
    """Dask gives each array that it makes from a merged frame a merge of its own."""
    if not any(is_instance(data, "dask.array", "Array") for data in inputs.values()):
        return
    shuffled = [(what, names) for what, data in inputs.items() if (names := _shuffles(data))]
    for (first, a), (second, b) in combinations(shuffled, 2):
        if a != b:
            raise ValueError(
                f"{first} and {second} each come from a Dask merge or shuffle of their own, so "
                "their rows need not be in the same order. Pass columns of one Dask frame, not "
                "arrays made from them, or persist that frame first."
            )


def in_fixed_order(*inputs: Data) -> list[Data]:
    """Persist Dask frames and shuffled arrays together, so that row numbers keep their meaning."""
    lazy = {i: data for i, data in enumerate(inputs) if _shuffles(data) or is_dask_frame(data)}
    if lazy:
        from dask.base import persist

        lazy = dict(zip(lazy, persist(*lazy.values(), optimize_graph=False), strict=True))
    return [lazy.get(i, data) for i, data in enumerate(inputs)]


def positions_of(names: tuple[str, ...], given: tuple[str, ...], what: str) -> list[int]:
    """Where each name stands among the given ones."""
    position = {name: j for j, name in enumerate(given)}
    if missing := [name for name in names if name not in position]:
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        raise ValueError(f"{what} lacks the features {missing[:5]}{more}")
    counts = Counter(names) | Counter(given)
    if repeated := [name for name in names if counts[name] > 1]:
        raise ValueError(f"{what} cannot be matched by name, because {repeated[0]!r} is repeated")
    return [position[name] for name in names]


def select_columns(data: Data, names: Names, what: str) -> Data:
    """A table's columns in the order of the names. Anything else is matched by position."""
    if names is None:
        return data
    if (frame := as_frame(data, what)) is None:
        foreign = getattr(data, "column_names", getattr(data, "columns", names))
        if tuple(map(str, foreign)) != names:
            raise ValueError(
                f"The columns of {what} are not those of the fit, in order, and a "
                f"{type(data).__name__} cannot be matched by name"
            )
        return data
    if (given := column_names(frame)) == names:
        return data
    return (frame.iloc if hasattr(frame, "iloc") else frame)[:, positions_of(names, given, what)]


def select_features(data: Data, names: Names, what: str) -> Data:
    """Per-feature values in the order of the features, if a pandas index labels them.

    An index of 0, 1, 2, ... says nothing. Features without names go by their numbers.
    """
    if not is_pandas(data) or np.array_equal(data.index, np.arange(len(data))):
        return data
    labels = tuple(map(str, data.index))
    if names is None:
        names = tuple(map(str, range(len(data))))
        if set(labels) != set(names):
            return data
    return data if labels == names else data.iloc[positions_of(names, labels, what)]


def by_position(values: Mapping[Any, Any], count: int, names: Names, what: str) -> dict[int, Any]:
    """Keys are the features' names. Features without names go by their numbers too."""
    labels = tuple(feature_name(names, j) for j in range(count))
    keys = tuple(
        f"x{key}" if names is None and not isinstance(key, str) else str(key) for key in values
    )
    known = set(labels)
    if unknown := [key for key, label in zip(values, keys, strict=True) if label not in known]:
        lost = names is None and isinstance(unknown[0], str)
        raise ValueError(
            f"{what} names {unknown[0]!r}, which is not a feature of X. "
            f"Those are {labels[0]!r} to {labels[-1]!r}." + NO_NAMES * lost
        )
    return dict(zip(positions_of(keys, labels, what), values.values(), strict=True))
