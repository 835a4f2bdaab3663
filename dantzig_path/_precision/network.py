"""The graph of a precision matrix as a network: for networkx, and drawn through its layouts."""

from collections import Counter
from collections.abc import Callable, Mapping
from textwrap import TextWrapper
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from .._data.labels import feature_name
from .._params import require_number
from .._result.plot import PLAIN_TEXT, new_axes, shortened
from .._runtime.extras import import_extra
from .._typing import Floats, Names
from .graph import LABEL_POINTS, MOST_NAMED, colour_scale, size_in_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

type NetworkLayout = Callable[[Any], Mapping[str, Any]] | Mapping[str, Any] | None

WRAPPER = TextWrapper(14, break_long_words=False)
CELLS_PER_NODE = 3  # at least, so that the grid keeps the layout's shape
BENDS = np.array([0.08, -0.08, 0.2, -0.2, 0.35, -0.35])  # of an edge's length, the best first


def to_networkx(partial: sp.csr_array, names: Names) -> Any:
    networkx = import_extra("networkx", "network", "A network")
    labels = [feature_name(names, j) for j in range(partial.shape[0])]
    if (repeated := Counter(labels).most_common(1)[0])[1] > 1:
        raise ValueError(f"Nodes need distinct names, but {repeated[0]!r} is repeated")
    graph, edges = networkx.Graph(), sp.triu(partial, 1, format="coo")
    graph.add_nodes_from(labels)
    ends = ([labels[j] for j in end.tolist()] for end in (edges.row, edges.col))
    graph.add_weighted_edges_from(zip(*ends, edges.data.tolist(), strict=True))
    return graph


def plot_network(
    partial: sp.csr_array, names: Names, ax: "Axes | None", layout: NetworkLayout, threshold: float
) -> "Axes":
    require_number("threshold", threshold, most=1)
    partial = sp.csr_array(partial * (abs(partial) > threshold))
    graph, p = to_networkx(abs(partial), names), partial.shape[0]
    inches = max(6, 1.15 * min(p, MOST_NAMED) ** 0.5)
    ax = new_axes(ax, (1.3 * inches + 1, inches))
    ax.set(xlim=(0, 1), ylim=(0, 1))
    ax.set_axis_off()
    edges = sp.triu(partial, 1, format="coo")
    scale, places = colour_scale(ax, edges.data), _places(graph, layout)
    if p <= MOST_NAMED:
        places, boxes = _draw_names(ax, list(graph), places, move=layout is None)
        _draw_edges(ax, _clear_arcs(edges, places, boxes), edges.data, scale, 5)
    else:
        ax.scatter(places[:, 0], places[:, 1], 6, "0.2", linewidths=0, zorder=3)
        _draw_edges(ax, places[np.column_stack((edges.row, edges.col))], edges.data, scale, 1.5)
    return ax


def _places(graph: Any, layout: NetworkLayout) -> Floats:
    """Within the unit square, with a margin."""
    found = layout if isinstance(layout, Mapping) else (layout or _default_layout)(graph)
    if missing := [name for name in graph if name not in found]:
        raise ValueError(f"layout has no position for {missing[0]!r}")
    places = np.array([found[name] for name in graph], float)
    low, high = places.min(axis=0), places.max(axis=0)
    return 0.5 + 0.9 * (places - (low + high) / 2) / np.where(high > low, high - low, 1)


def _default_layout(graph: Any) -> Mapping[str, Any]:
    """An edge of strength w has length w^(-1/2). Separate parts are as far apart as any pair."""
    import networkx

    if len(graph) > MOST_NAMED:
        return networkx.spring_layout(graph, seed=0)
    lengths = sp.csr_matrix(networkx.to_scipy_sparse_array(graph)).power(-0.5)
    distances = shortest_path(lengths, directed=False)
    distances = distances.clip(max=distances.max(where=distances < np.inf, initial=1))
    pairs = [dict(zip(graph, row, strict=True)) for row in distances / distances.max(initial=1)]
    return networkx.kamada_kawai_layout(graph, dict(zip(graph, pairs, strict=True)))


def _draw_names(ax: "Axes", names: list[str], places: Floats, move: bool) -> tuple[Floats, Floats]:
    """Returns their places and sizes. With `move`, crowds spread into the cells of a grid."""
    box = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": "0.5", "linewidth": 0.5}
    style = {"ha": "center", "va": "center", "bbox": box, "fontsize": LABEL_POINTS, **PLAIN_TEXT}
    texts = [
        ax.text(x, y, WRAPPER.fill(shortened(name)), in_layout=False, **style)
        for (x, y), name in zip(places, names, strict=True)
    ]
    room = size_in_points(ax)
    boxes = np.array([text.get_window_extent().size for text in texts]) * 72 / ax.figure.dpi
    boxes += LABEL_POINTS
    if not move:
        return places, boxes / room
    cell = boxes.max(axis=0) + LABEL_POINTS
    shrunk = min(1, np.sqrt(room.prod() / cell.prod() / (CELLS_PER_NODE * len(names))))
    columns, rows = (room / cell / shrunk).round().clip(2).astype(int)
    i, j = np.indices((columns, rows)).reshape(2, -1)
    grid = np.column_stack(((i + 0.5 + j % 2 / 2) / (columns + 0.5), (j + 0.5) / rows))
    places = (places + (places.argsort(axis=0).argsort(axis=0) + 0.5) / len(names)) / 2
    places = grid[linear_sum_assignment(cdist(places * room, grid * room, "sqeuclidean"))[1]]
    for text, place in zip(texts, places, strict=True):
        text.set(position=place, fontsize=LABEL_POINTS * shrunk)
    return places, boxes * shrunk / room


def _clear_arcs(edges: sp.coo_array, places: Floats, boxes: Floats) -> Floats:
    """The points of each edge. One that passed behind a name would seem to end there."""
    t, bends = np.linspace(0, 1, 25), BENDS[:, None, None]
    first, second = (places[end, None] @ [1, 1j] for end in (edges.row, edges.col))
    arcs = first + (second - first) * (t + 4j * bends * t * (1 - t))
    points = np.stack((arcs.real, arcs.imag), axis=-1)
    nearest = KDTree(places / boxes.mean(axis=0)).query(points / boxes.mean(axis=0))[1]
    hidden = (abs(points - places[nearest]) < boxes[nearest] / 2).all(axis=-1)
    hidden &= (nearest != edges.row[:, None]) & (nearest != edges.col[:, None])
    hidden |= (abs(points - 0.5) > 0.5).any(axis=-1)
    return points[hidden.sum(axis=-1).argmin(axis=0), np.arange(edges.nnz)]


def _draw_edges(ax: "Axes", lines: Floats, strengths: Floats, scale: Any, widest: float) -> None:
    """The stronger ones are wider and darker, and lie on top."""
    from matplotlib.collections import LineCollection

    order = np.argsort(abs(strengths))
    widths = 0.3 + widest * abs(strengths[order]) / scale.norm.vmax
    colours = scale.to_rgba(strengths[order])
    ax.add_collection(LineCollection(list(lines[order]), linewidths=widths, colors=colours))
