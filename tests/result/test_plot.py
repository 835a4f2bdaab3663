import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from truth import regression

from dantzig_path import (
    DantzigSelectorCV,
    DantzigSelectorIC,
    dantzig_path,
    lasso_path,
    plot_comparison,
)

X, y = regression(80, 900)
path = dantzig_path(X, y)


def render(ax):
    ax.figure.savefig(io.BytesIO())
    return ax


@pytest.mark.parametrize("log", [False, True])
def test_the_main_profiles_are_exact_and_labelled(log):
    ax = render(path.plot(labels=3, log=log))
    names = {text.get_color(): text.get_text() for text in ax.texts}
    assert set(names.values()) == {"x0", "x1", "x2"}
    for line in ax.lines[:3]:
        feature = int(names[line.get_color()][1:])
        assert_allclose(line.get_ydata(), path.coef(line.get_xdata())[:, feature], atol=1e-12)
    assert len(ax.collections[0].get_paths()) > 100


def test_against_the_l1_norm_on_given_axes():
    _, ax = pyplot.subplots()
    assert path.plot(ax, x="l1_norm") is ax
    assert_allclose(ax.lines[0].get_xdata(), path.l1_norms)
    heights = np.sort([text.get_position()[1] for text in ax.texts])
    assert np.diff(heights).min() > 0.03


@pytest.mark.parametrize("log", [False, True])
def test_a_path_with_one_knot(log):
    assert not render(dantzig_path(X, 0 * y).plot(log=log)).texts


def test_names_are_not_parsed_as_mathematics():
    names = [r"$\nonsense{$", "_hidden", "a$b$c"]
    named = dantzig_path(pd.DataFrame(X[:, :3], columns=names), y)
    for ax in (named.plot(), plot_comparison({names[0]: named, names[1]: named})):
        assert {text.get_text() for text in render(ax).texts} == set(names)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names[:2]


def test_comparison_marks_where_paths_part():
    lasso = lasso_path(X, y)
    ax = render(plot_comparison([path, lasso]))
    (mark,) = (line for line in ax.lines if line.get_color() == "0.4")
    r = mark.get_xdata()[0]
    assert_allclose(path.coef(r), lasso.coef(r), atol=1e-9)
    assert abs(path.coef(0.99 * r) - lasso.coef(0.99 * r)).max() > 1e-6
    with pytest.raises(ValueError, match="same features"):
        plot_comparison([path, dantzig_path(X[:, :5], y)])


def test_selection_plots_show_the_choices():
    cv, ic = DantzigSelectorCV().fit(X, y), DantzigSelectorIC().fit(X, y)
    curve, *marks = render(cv.plot()).lines
    assert [mark.get_xdata()[0] for mark in marks] == [cv.r_min_, cv.r_1se_]
    assert curve.get_xdata()[curve.get_ydata().argmin()] == cv.r_min_
    curve, mark = render(ic.plot()).lines
    assert curve.get_xdata()[curve.get_ydata().argmin()] == mark.get_xdata()[0] == ic.r_


def test_standardized_profiles_are_coefficients_times_column_norms():
    norms, small = np.linalg.norm(X - X.mean(axis=0), axis=0), path.until(path.r[12])
    ax = small.plot(labels=1, standardize=True)
    feature, (line, *_) = int(ax.texts[0].get_text()[1:]), ax.lines
    assert_allclose(line.get_ydata(), small.coef(line.get_xdata())[:, feature] * norms[feature])
    ends = np.delete(small.coef(small.r[-1]) * norms, feature)
    grey = [segment[-1, 1] for segment in ax.collections[0].get_segments()]
    assert_allclose(np.sort(grey), np.sort(ends[ends != 0]))
