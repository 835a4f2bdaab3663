import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes
from truth import REAL_DATA, regression

from dantzig_path import (
    DantzigSelector,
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
    ax = render(path.plot(labels=3, log=log, standardize=False))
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
    ax = small.plot(labels=1)
    feature, (line, *_) = int(ax.texts[0].get_text()[1:]), ax.lines
    assert_allclose(line.get_ydata(), small.coef(line.get_xdata())[:, feature] * norms[feature])
    ends = np.delete(small.coef(small.r[-1]) * norms, feature)
    grey = [segment[-1, 1] for segment in ax.collections[0].get_segments()]
    assert_allclose(np.sort(grey), np.sort(ends[ends != 0]))


def collinear():
    """The last two columns differ by 1e-5, so least squares gives them huge coefficients."""
    X, y = regression(60, 14)
    X[:, -1] = X[:, -2] + 1e-5 * X[:, -1]
    return X, y


def test_units_do_not_change_the_default_plot():
    X, y = regression(60, 14)
    first, second = (dantzig_path(data, y).plot() for data in (X, X * 10.0 ** np.arange(14)))
    assert_allclose(first.get_ylim(), second.get_ylim())


def test_a_last_stretch_that_would_hide_the_rest_is_left_out_and_said_to_be():
    path = dantzig_path(*collinear())
    for draw in (path.plot, lambda **more: plot_comparison([path, path], **more)):
        trimmed, whole = draw(), draw(trim=False, log=False)
        assert np.ptp(whole.get_ylim()) > 100 * np.ptp(trimmed.get_ylim())
        assert "goes on below" in trimmed.get_xlabel()
        assert (whole.get_xlabel(), whole.lines[0].get_xdata()[-1]) == ("r", 0)
    assert dantzig_path(*regression(60, 14)).plot().lines[0].get_xdata()[-1] == 0


@pytest.mark.parametrize("x", ["r", "l1_norm"])
@pytest.mark.parametrize(
    "model",
    [DantzigSelectorIC(), DantzigSelectorCV(rule="1se"), *map(DantzigSelector, (1e-8, 1e3))],
)
def test_an_estimators_profiles_mark_its_r(model, x):
    ax = render(model.fit(*collinear()).path_.plot(x=x))
    (mark,) = (line for line in ax.lines if line.get_linestyle() == "--")
    place = mark.get_xdata()[0]
    assert place == pytest.approx(model.r_ if x == "r" else abs(model.coef_).sum())
    assert min(ax.get_xlim()) <= place <= max(ax.get_xlim())
    assert ax.get_legend().get_texts()[0].get_text() == f"chosen: r = {model.r_:.4g}"


@pytest.mark.parametrize("name", REAL_DATA)
def test_the_first_two_thirds_of_the_plot_are_not_flat(real, name):
    data = real(name)
    ax = dantzig_path(data["X"], data["y"]).plot()
    to_axes, places = ax.transData - ax.transAxes, np.linspace(0, 2 / 3)
    lines = [to_axes.transform(line.get_xydata()).T for line in ax.lines[:-1]]
    assert np.ptp([np.interp(places, *line) for line in lines]) > 0.2


def test_a_criterions_valley_is_not_flattened_by_the_saturated_fits():
    model = DantzigSelectorIC().fit(*regression(40, 60))
    depth = model.criterion_[0] - model.criterion_.min()
    assert np.ptp(model.criterion_[np.isfinite(model.criterion_)]) > 20 * depth
    assert np.ptp(model.plot().get_ylim()) < 4 * depth


@pytest.mark.parametrize("p", [1, 6])
def test_a_logarithmic_axis_goes_far_into_the_last_segment_and_says_where_it_stops(p):
    model = DantzigSelector(0).fit(*regression(60, p))
    ax = model.path_.plot(log=True, standardize=False)
    ends = {text.get_text(): text.get_color() for text in ax.texts}
    drawn = {line.get_color(): line.get_ydata()[-1] for line in ax.lines}
    assert_allclose([drawn[ends[f"x{j}"]] for j in range(p)], model.coef_, rtol=0.05)
    assert "goes on below" in ax.get_xlabel()


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("free", [{0: 0}, dict.fromkeys(range(4), 0)])
def test_unpenalised_features_of_a_single_knot_are_level_lines(log, free):
    model = DantzigSelector(1e4, penalty_factor=free).fit(*regression(30, 4))
    line = render(model.path_.plot(log=log, standardize=False)).lines[0]
    assert np.ptp(line.get_xdata()) > 0 == np.ptp(line.get_ydata())
    assert line.get_ydata()[0] in model.coef_[model.coef_ != 0]


def test_paths_of_one_kind_are_numbered():
    texts = plot_comparison([path, path]).get_legend().get_texts()
    assert [text.get_text() for text in texts] == ["normalized 1", "normalized 2"]


def test_the_l1_axis_shows_a_moderate_last_stretch():
    path = dantzig_path(*load_diabetes(return_X_y=True))
    assert path.plot(x="l1_norm").lines[0].get_xdata()[-1] == path.l1_norms[-1]


@pytest.mark.parametrize("threshold", [0, 5])
def test_a_refit_is_drawn_in_steps_at_the_score_of_each_support(threshold):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    model = DantzigSelectorIC(refit="gauss", threshold=threshold, multiplicity=0).fit(X, y)
    line, n = model.plot().lines[0], len(y)
    assert line.get_drawstyle() == "steps-post"
    r, scores = line.get_data()
    for top, bottom, score in zip(r[1:-1], r[2:], scores[1:], strict=False):
        for inside in np.linspace(top, bottom, 50)[[1, -2]]:
            fit = DantzigSelector(inside, refit="gauss", threshold=threshold).fit(X, y)
            K, error = np.count_nonzero(fit.coef_) + 2, np.mean((y - fit.predict(X)) ** 2)
            assert_allclose(score, n * np.log(error) + np.log(n) * K * n / (n - K - 1))
    assert len(r) > 8
    assert DantzigSelectorIC().fit(X, y).plot().lines[0].get_drawstyle() == "default"


@pytest.mark.parametrize("refit", ["gauss", "truncated"])
@pytest.mark.parametrize("response", [y, 0 * y])
def test_the_steps_reach_the_least_score(refit, response):
    model = DantzigSelectorIC(refit=refit).fit(X, response)
    assert_allclose(min(model.plot(log=False).lines[0].get_ydata()), model.criterion_.min())
