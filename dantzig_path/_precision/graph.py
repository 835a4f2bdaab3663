"""The graph of a precision matrix, as a table and as a picture of the matrix."""

from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse as sp

from .._data.labels import feature_name
from .._result.plot import PLAIN_TEXT, new_axes, shortened
from .._result.table import Table
from .._typing import Floats, Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable

MOST_NAMED = 150  # variables: with more, their names cannot be read
LABEL_POINTS = 8
COLOURS = "#0b3c8c", "#4f93d2", "#e4e4e4", "#e8704f", "#9c0f1c"


def edge_table(partial: sp.csr_array, names: Names) -> Table:
    edges = sp.triu(partial, 1, format="coo")
    order = np.argsort(-np.abs(edges.data), kind="stable")
    first, second = (
        np.array([feature_name(names, j) for j in ends[order].tolist()], object)
        for ends in (edges.row, edges.col)
    )
    return Table({"first": first, "second": second, "partial_correlation": edges.data[order]})


def colour_scale(ax: "Axes", strengths: Floats) -> "ScalarMappable":
    """With its colour bar: positive partial correlations are red, and negative ones blue."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize

    reach = np.abs(strengths).max(initial=0.1)
    scale = ScalarMappable(Normalize(-reach, reach), LinearSegmentedColormap.from_list("", COLOURS))
    ax.figure.colorbar(scale, ax=ax, shrink=0.5, fraction=0.04, label="partial correlation")
    return scale


def size_in_points(ax: "Axes") -> Floats:
    """The width and the height, once the figure is laid out."""
    ax.figure.figure.draw_without_rendering()
    return np.array(ax.get_window_extent().size) * 72 / ax.figure.dpi


def plot_graph(partial: sp.csr_array, names: Names, ax: "Axes | None") -> "Axes":
    """Squares keep a visible size however many variables there are."""
    p, edges = partial.shape[0], partial.tocoo()
    inches = max(6.5, 2 + 0.11 * p * (p <= MOST_NAMED))
    ax = new_axes(ax, (inches + 1, inches))
    scale, order = colour_scale(ax, edges.data), np.argsort(np.abs(edges.data))
    ax.set(xlim=(-0.5, p - 0.5), ylim=(p - 0.5, -0.5), aspect="equal")
    ax.spines[:].set_visible(True)
    if p <= MOST_NAMED:
        labels = [shortened(feature_name(names, j)) for j in range(p)]
        style = {"fontsize": min(LABEL_POINTS, 0.8 * size_in_points(ax).min() / p), **PLAIN_TEXT}
        ax.set_xticks(range(p), labels, rotation=90, **style)
        ax.set_yticks(range(p), labels, **style)
        for lines in (ax.hlines, ax.vlines):
            lines(np.arange(4.5, p - 1, 5), -0.5, p - 0.5, "0.9", linewidth=0.5, zorder=0)
    else:
        ax.set(xlabel="variable", ylabel="variable")
    ax.plot([-0.5, p - 0.5], [-0.5, p - 0.5], color="0.85", linewidth=0.6, zorder=0)
    side, colours = max(0.9 * size_in_points(ax).min() / p, 1.5), scale.to_rgba(edges.data[order])
    ax.scatter(edges.col[order], edges.row[order], side**2, colours, marker="s", linewidths=0)
    return ax
