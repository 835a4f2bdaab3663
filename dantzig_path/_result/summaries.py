"""The tables that describe a path or a model."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._typing import Floats, Ints
from .record import Event, Record
from .table import Table

LONGEST_LIST = 4  # names in one cell of a summary


def summary(record: Record, events: list[Event], knots: Ints) -> Table:
    at_knots: dict[float, list[Event]] = {r: [] for r in record.r[knots].tolist()}
    for event in events:
        at_knots.get(event.r, []).append(event)
    duplicates, changes, others = _Duplicates([record]), [], []
    for some in at_knots.values():
        changes.append(_cut(["-+"[event.kind == "enter"] + event.name for event in some], " "))
        entering = [event.feature for event in some if event.kind == "enter"]
        others.append(_cut([name for j in entering for name in duplicates.of(j)], ", "))
    total = record.total_squares
    explained = 1 - record.rss[knots] / total if total else np.zeros(len(knots))
    columns = {
        "r": record.r[knots],
        "features": record.n_nonzero()[knots],
        "l1_norm": record.l1_norms()[knots],
        "explained": explained.round(14) + 0.0,
        "events": np.array(changes, object),
    }
    if record.from_gram:  # which has no y
        del columns["explained"]
    return _with_duplicates(columns, others)


def coef_table(
    records: list[Record],
    models: list[tuple[Floats, float]],
    heading: str = "",
    titles: Sequence[object] = (),
) -> Table:
    """Models are coefficients with an intercept. Several get their titles in a first column."""
    record, duplicates = records[0], _Duplicates(records)
    owners, names, values, others = [], [], [], []
    for k, (coef, intercept) in enumerate(models):
        support, lead = np.flatnonzero(coef).tolist(), int(record.fit_intercept)
        owners += [k] * (lead + len(support))
        names += ["(intercept)"] * lead + [record.name(j) for j in support]
        values += [intercept] * lead + coef[support].tolist()
        others += [""] * lead + [", ".join(duplicates.of(j)) for j in support]
    first = {heading: np.array(titles, object)[owners]} if len(models) > 1 else {}
    columns = first | {"feature": np.array(names, object), "coef": np.array(values, np.float64)}
    return _with_duplicates(columns, others)


class _Duplicates:
    def __init__(self, records: list[Record]) -> None:
        self._name = records[0].name
        self._groups: dict[int, tuple[int, ...]] = defaultdict(tuple)
        for record in records:
            self._groups |= {j: group for group in record.duplicates for j in group}

    def of(self, feature: int) -> list[str]:
        return [self._name(j) for j in self._groups[feature] if j != feature]


def _with_duplicates(columns: dict[str, Any], cells: list[str]) -> Table:
    return Table(columns | {"duplicates": np.array(cells, object)} if any(cells) else columns)


def _cut(names: list[str], separator: str) -> str:
    return separator.join(
        names if len(names) <= LONGEST_LIST else [*names[: LONGEST_LIST - 1], "..."]
    )
