"""A small table that prints well and converts to a data frame."""

from collections.abc import Iterator, KeysView
from dataclasses import dataclass
from html import escape
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns of equal length. ``pandas.DataFrame(table.columns)`` makes it a frame.

    Attributes
    ----------
    columns : dict of str to vector
        ``table[name]`` gives one of them. As for a data frame, `in` and iteration go by their
        names, and `len` counts the rows.
    """

    columns: dict[str, NDArray[Any]]

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def keys(self) -> KeysView[str]:
        """The names of the columns."""
        return self.columns.keys()

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def _cells(self) -> list[list[str]]:
        """The text of each column, heading first."""
        return [
            [name, *(f"{x:.5g}" if isinstance(x, float) else str(x) for x in column.tolist())]
            for name, column in self.columns.items()
        ]

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in cells]
        return "\n".join(
            "  ".join(map(str.rjust, row, widths, strict=True)) for row in zip(*cells, strict=True)
        )

    def _repr_html_(self) -> str:
        rows = []
        for i, row in enumerate(zip(*self._cells(), strict=True)):
            tag = "td" if i else "th"
            rows.append("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row))
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
