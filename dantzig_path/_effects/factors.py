"""Reads a table of factors as experimenters type it, and codes each factor."""

import math
import re
from collections.abc import Iterable, Mapping
from itertools import count, islice, product
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np

from .._data.frames import as_frame, column_names, is_dask_frame, is_pandas, is_real
from .._data.read import is_sparse
from .._typing import Data, Floats

LEVEL_WORDS = {
    word: code
    for code, words in enumerate(
        (
            "low lo l - \N{MINUS SIGN}",
            "mid middle medium med m centre center 0",
            "high hi h +",
        ),
        start=-1,
    )
    for word in words.split()
}
CODE_DECIMALS = 9  # settings that differ by less, as a share of their range, are one level
FEWEST_RUNS = 4


class Factor(NamedTuple):
    name: str
    coding: dict[Any, Any]  # each level's code, or the name of its indicator
    linear: dict[str, Floats]  # its one linear term, or its indicators
    quadratic: dict[str, Floats]


class TypedColumn(NamedTuple):
    name: str
    values: list[Any]
    categories: list[Any] | None  # of a categorical, in their order if they have one


def read_factors(table: Data) -> list[Factor]:
    columns = _typed_columns(table)
    if not columns:
        raise ValueError("factors has no columns")
    if len(lengths := {len(column.values) for column in columns}) > 1:
        raise ValueError(f"The factors differ in their number of runs: {sorted(lengths)}")
    if (n := lengths.pop()) < FEWEST_RUNS:
        raise ValueError(f"Too few runs: screening needs at least {FEWEST_RUNS}, but there are {n}")
    return list(map(_coded, columns))


def _typed_columns(table: Data) -> list[TypedColumn]:
    if isinstance(table, Mapping):
        return [_typed(str(name), values) for name, values in table.items()]
    if (frame := as_frame(table.compute() if is_dask_frame(table) else table, "factors")) is None:
        array: Data = np.ma.array(table.toarray() if is_sparse(table) else table, object)
        if array.ndim != 2:
            raise ValueError(
                "factors must be a table with a row for each run and a column for each factor, "
                f"but has shape {array.shape}"
            )
        return list(map(_typed, _letters(array.shape[1]), array.T, strict=True))
    if is_pandas(frame):
        return list(
            map(_typed, column_names(frame), (column for _, column in frame.items()), strict=True)
        )
    return [_typed(column.name, column.to_native()) for column in frame.iter_columns()]


def _letters(number: int) -> list[str]:
    """A to Z, then AA, AB and so on."""
    words = (word for size in count(1) for word in product(ascii_uppercase, repeat=size))
    return list(map("".join, islice(words, number)))


def _typed(name: str, column: Data) -> TypedColumn:
    if is_pandas(column) or (frame := as_frame(column, name)) is None:
        array: Data = np.ma.array(column, object)
        if array.ndim != 1:
            raise ValueError(f"Factor {name!r} must have one value for each run")
        values, order = array.tolist(), getattr(getattr(column, "dtype", None), "categories", None)
    else:
        import narwhals.stable.v2 as nw

        series = frame[:, 0]
        values, order = series.to_list(), [] if series.dtype == nw.Categorical else None
        if nw.is_ordered_categorical(series):
            order = series.cat.get_categories()
    return TypedColumn(name, _tidied(values), None if order is None else _tidied(order))


def _tidied(values: Iterable[Any]) -> list[Any]:
    """Text without the spaces around it, and None for pandas's missing values."""
    known = (None if type(value).__name__ in ("NAType", "NaTType") else value for value in values)
    return [value.strip() if isinstance(value, str) else value for value in known]


def _number(level: Any) -> float | None:
    try:
        if isinstance(level, str):
            return float(level.replace("\N{MINUS SIGN}", "-"))
        return float(level) if is_real(level) else None
    except ValueError:
        return None


def _natural_order(level: Any) -> list[str | float]:
    """Alphabetical, but with "5%" before "10%"."""
    parts = re.split(r"(\d+(?:\.\d+)?)", str(level))
    return [float(part) if i % 2 else part for i, part in enumerate(parts)]


def _settings(levels: list[Any], categorical: bool) -> list[float] | None:
    """A number for each level, unless there are more than two and they have no distances."""
    numbers = [None if categorical and len(levels) > 2 else _number(level) for level in levels]
    words = [LEVEL_WORDS.get(str(level).casefold()) for level in levels]
    for settings in (numbers, words):
        if len(known := [float(x) for x in settings if x is not None]) == len(levels):
            return known
    return [0, 1] if len(levels) == 2 else None


def _levels(column: TypedColumn) -> list[Any]:
    """In a categorical's own order, or else sorted as text."""
    for value in (used := dict.fromkeys(column.values)):
        if value is None or value == "" or not math.isfinite(_number(value) or 0):
            raise ValueError(
                f"Factor {column.name!r} has a missing or infinite value, {value!r}, in row "
                f"{column.values.index(value)}. Fill in the setting that was run, or drop that run."
            )
    own = [level for level in dict.fromkeys(column.categories or ()) if level in used]
    return own or sorted(used, key=_natural_order)


def _coded(column: TypedColumn) -> Factor:
    name, levels = column.name, _levels(column)
    settings = _settings(levels, column.categories is not None)
    if len(set(settings or levels)) == 1:
        raise ValueError(
            f"Factor {name!r} is constant, at {levels[0]!r}, so it can show no effect. Drop it."
        )
    position = {level: i for i, level in enumerate(levels)}
    runs = np.array([position[value] for value in column.values])
    if settings is None:
        if len(levels) == len(runs):
            raise ValueError(f"{name!r} has another label in every run: it is no factor. Drop it.")
        names = [f"{name}[{level}]" for level in levels]
        indicators = {term: 1.0 * (runs == i) for i, term in enumerate(names)}
        return Factor(name, dict(zip(levels, names, strict=True)), indicators, {})
    codes = np.interp(settings, [min(settings), max(settings)], [-1, 1]).round(CODE_DECIMALS) + 0
    coding = {levels[i]: codes[i].item() for i in np.argsort(codes, kind="stable")}
    x, quadratic = codes[runs], {}
    if len(set(codes)) > 2:
        quadratic[f"{name}^2"] = x**2 - np.polyval(np.polyfit(x, x**2, 1), x)
    return Factor(name, coding, {name: x}, quadratic)
