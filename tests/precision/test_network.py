import io
from itertools import combinations

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from truth import band_graph

from dantzig_path import CLIME
from dantzig_path._precision.network import plot_network, to_networkx


def fitted(p, r="auto", prefix="$^$ a long item "):
    X = band_graph(400, p)[0]
    X[:, 1] *= -1
    return CLIME(r).fit(pd.DataFrame(X).add_prefix(prefix))


def overlaps(texts, ax):
    ax.figure.savefig(io.BytesIO())
    boxes = [text.get_window_extent() for text in texts]
    return sum(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_the_graph_has_all_names_and_the_signed_partial_correlations():
    model = fitted(12)
    graph, K = model.to_networkx(), model.precision_
    assert list(graph) == list(model.feature_names_in_)
    partial = np.eye(12) - K / np.sqrt(np.outer(K.diagonal(), K.diagonal()))
    assert_allclose(nx.to_numpy_array(graph), partial, atol=1e-15)
    assert partial.min() < 0 < partial.max()
    assert list(CLIME(1).fit(np.eye(3)).to_networkx()) == ["x0", "x1", "x2"]
    with pytest.raises(ValueError, match="'a' is repeated"):
        to_networkx(sp.csr_array((2, 2)), ("a", "a"))


@pytest.mark.parametrize(("p", "r"), [(2, "auto"), (25, "auto"), (25, 1), (100, "auto")])
def test_no_name_hides_another(p, r):
    model = fitted(p, r)
    ax = model.plot_network()
    assert [" ".join(text.get_text().split()) for text in ax.texts] == list(model.feature_names_in_)
    assert overlaps(ax.texts, ax) == 0
    ax = model.plot_graph()
    assert overlaps(labels := ax.get_yticklabels(), ax) == 0
    assert len(labels) == p
    assert labels[0].get_fontsize() > 5.5


def test_edges_show_their_sign_and_strength():
    model = fitted(10, prefix="")
    strengths = model.edge_table()["partial_correlation"][::-1]
    (lines,) = model.plot_network().collections
    red, _, blue, _ = lines.get_colors().T
    assert list(red > blue) == list(strengths > 0)
    assert np.corrcoef(lines.get_linewidths(), abs(strengths))[0, 1] == pytest.approx(1)
    (lines,) = model.plot_network(threshold=abs(strengths[-4])).collections
    assert len(lines.get_segments()) == 3


def test_neighbours_are_drawn_together():
    places = np.array([text.get_position() for text in fitted(40).plot_network().texts])
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    assert distances.diagonal(1).mean() < distances.mean() / 2


def test_an_edge_goes_round_a_name_in_its_way():
    places = {"a": (0, 0), "b": (0, 1), "a name in the way": (0, 0.5), "c": (-1, 0), "d": (1, 0)}
    edge = sp.csr_array(([0.5, 0.5], ([0, 1], [1, 0])), (5, 5))
    ax = plot_network(edge, tuple(places), None, places | {"c": (-1, -3)}, 0)
    points = ax.transData.transform(ax.collections[0].get_segments()[0])
    assert ax.texts[2].get_window_extent().count_contains(points) == 0


def test_a_layout_is_followed():
    model, ax = fitted(8, prefix=""), plt.subplots()[1]
    assert model.plot_network(ax, layout=nx.circular_layout) is ax
    assert_allclose([np.hypot(*np.subtract(t.get_position(), 0.5)) for t in ax.texts], 0.45, 1e-6)
    ax = model.plot_network(layout={str(j): (j, 0) for j in range(8)})
    assert_allclose([text.get_position()[0] for text in ax.texts], np.linspace(0.05, 0.95, 8))
    with pytest.raises(ValueError, match="no position for '1'"):
        model.plot_network(layout={"0": (0, 0)})


def test_very_many_variables_are_dots():
    ax = fitted(160).plot_network()
    assert not ax.texts
    assert len(ax.collections[0].get_offsets()) == 160
