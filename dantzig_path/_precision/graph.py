"""The graph of a precision matrix, as a table and as a picture."""

from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from .._data.labels import feature_name
from .._result.plot import PLAIN_TEXT, new_axes, shortened
from .._result.table import Table
from .._typing import Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED = 50


def edge_table(partial: sp.csr_array, names: Names) -> Table:
    edges = sp.triu(partial, 1, format="coo")
    order = np.argsort(-np.abs(edges.data), kind="stable")
    first, second = (
        np.array([feature_name(names, j) for j in ends[order].tolist()], object)
        for ends in (edges.row, edges.col)
    )
    return Table({"first": first, "second": second, "partial_correlation": edges.data[order]})


def plot_graph(partial: sp.csr_array, names: Names, ax: "Axes | None") -> "Axes":
    """Squares keep a visible size however many variables there are."""
    ax, p, edges = new_axes(ax, (7.5, 6.5)), partial.shape[0], partial.tocoo()
    order, reach = np.argsort(np.abs(edges.data)), np.abs(edges.data).max(initial=0.1)
    side = max(0.6 * min(ax.get_window_extent().size) * 72 / ax.figure.dpi / p, 1.5)
    ax.plot([-0.5, p - 0.5], [-0.5, p - 0.5], color="0.85", linewidth=0.6, zorder=0)
    squares = ax.scatter(
        *(edges.col[order], edges.row[order], side**2, edges.data[order]),
        **{"marker": "s", "linewidths": 0, "cmap": "coolwarm", "vmin": -reach, "vmax": reach},
    )
    ax.set(xlim=(-0.5, p - 0.5), ylim=(p - 0.5, -0.5), aspect="equal")
    ax.spines[:].set_visible(True)
    if p <= MOST_NAMED:
        labels = [shortened(feature_name(names, j)) for j in range(p)]
        ax.set_xticks(range(p), labels, rotation=90, fontsize=7, **PLAIN_TEXT)
        ax.set_yticks(range(p), labels, fontsize=7, **PLAIN_TEXT)
    else:
        ax.set(xlabel="variable", ylabel="variable")
    ax.figure.colorbar(squares, ax=ax, shrink=0.7, label="partial correlation")
    return ax
