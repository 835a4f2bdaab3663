import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from truth import VARIANTS, assert_same_path, regression

from dantzig_path import dantzig_path, dantzig_path_gram

X, y = regression(20, 30)
path = dantzig_path(X, y)


def test_shapes_and_any_order_of_r():
    r = path.r[0] * np.array([0.1, 2, 0, 0.5])
    assert path.coef(r).shape == path.dual(r).shape == path.truncated(r).shape == (4, 30)
    assert path.predict(X, r).shape == (20, 4)
    assert path.coef([]).shape == (0, 30)
    for i, value in enumerate(r):
        assert_array_equal(path.coef(r)[i], path.coef(value))
        assert_array_equal(path.truncated(r)[i], path.truncated(value))
        assert_array_equal(path.support(r)[i], np.flatnonzero(path.coef(value)))
        assert_allclose(path.predict(X, r)[:, i], X @ path.coef(value) + path.intercept(value))
        assert_allclose(path.rss(value), ((y - path.predict(X, value)) ** 2).sum(), atol=1e-10)


@pytest.mark.parametrize("r", [path.r[0], 2 * path.r[0], np.inf])
def test_null_model_from_r_max_up(r):
    assert not path.coef(r).any()
    assert not path.dual(r).any()
    assert_allclose(path.predict(X, r), y.mean())


@pytest.mark.parametrize("method", ["coef", "intercept", "support", "dual", "rss", "truncated"])
@pytest.mark.parametrize("r", [-1, np.nan, 0.99, [5, 0.5], [[2]]])
def test_never_extrapolates(method, r):
    with pytest.raises(ValueError, match=r"^r "):
        getattr(dantzig_path(X, y, r_min=1), method)(r)


@pytest.mark.parametrize("variant", VARIANTS)
def test_duals_attain_the_objective(variant):
    path, Xc = dantzig_path(X, y, variant), X - X.mean(axis=0)
    d = np.linalg.norm(Xc, axis=0)
    w, s = d ** (variant == "normalized"), d ** (variant != "raw")
    for r in path.r[0] * np.array([0.7, 0.1, 0.001]):
        u = path.dual(r)
        assert (abs(Xc.T @ Xc @ (u / s)) <= w * (1 + 1e-9)).all()
        assert_allclose(u @ (Xc.T @ y / s) - r * abs(u).sum(), w @ abs(path.coef(r)))


def test_limits_end_the_path_exactly():
    for options, end in (({"r_min": 0.37}, 0.37), ({"r_min_ratio": 0.02}, 0.02 * path.r[0])):
        short = dantzig_path(X, y, **options)
        assert (short.status, short.r[-1]) == ("r_min", end)
        assert_same_path(short, path)
        assert_same_path(short, path.until(end))
        assert path.until(end).certify(X, y).ok
        assert_allclose(path.until(end).rss([end, 1.001 * end]), path.rss([end, 1.001 * end]))
    assert_array_equal(dantzig_path(X, y, r_min=1e9).r, path.r[:1])
    assert dantzig_path(X, y, r_min=path.r[4]).r == pytest.approx(path.r[:5])


@pytest.mark.parametrize("count", [1, 2, 9])
def test_max_knots(count):
    short = dantzig_path(X, y, max_knots=count)
    assert short.status == "max_knots"
    assert_array_equal(short.r, path.r[:count])


@pytest.mark.parametrize("most", [0, 1, 6, 15])
def test_max_features_stops_just_before_one_more(most):
    short = dantzig_path(X, y, max_features=most)
    sizes = (path.coef((path.r[1:] + path.r[:-1]) / 2) != 0).sum(axis=1)
    assert short.status == "max_features"
    assert_array_equal(short.r, path.r[: (sizes > most).argmax() + 1])


def test_coefficients_at_the_knots_are_sparse():
    assert isinstance(path.coefs, sp.sparray)
    assert_array_equal(path.coefs.toarray(), path.coef(path.r))
    assert_array_equal(path.n_nonzero, (path.coef(path.r) != 0).sum(axis=1))
    assert_allclose(path.l1_norms, abs(path.coef(path.r)).sum(axis=1))


def test_events_replay_the_support():
    assert {event.kind for event in path.events} == {"enter", "leave"}
    for r in (path.r[1:] + path.r[:-1]) / 2:
        support = set()
        for event in (event for event in path.events if event.r > r):
            (support.add if event.kind == "enter" else support.remove)(event.feature)
        assert sorted(support) == path.support(r).tolist()


@pytest.mark.parametrize("factor", [None, np.r_[np.ones(20), np.zeros(10)]])
def test_r_at_a_size(factor):
    path = dantzig_path(X, y, penalty_factor=factor)
    for norm in np.linspace(path.l1_norms[0], path.l1_norms.max(), 9):
        r = path.r_at(l1_norm=norm)
        assert abs(path.coef(r)).sum() == pytest.approx(norm)
        assert (path.l1_norms[path.r > r * (1 + 1e-12)] < norm).all()
    assert len(path.support(path.r_at(n_features=12))) == 12
    with pytest.raises(ValueError, match="never reaches"):
        path.r_at(n_features=25)
    with pytest.raises(TypeError, match="exactly one"):
        path.r_at()


def test_summary_and_repr():
    table = path.summary()
    assert len(table) == 20
    assert len(path.summary(None)) == len(path.r)
    residuals = y[:, None] - path.predict(X, table["r"])
    assert_allclose(table["explained"], 1 - residuals.var(axis=0) / y.var(), atol=1e-12)
    assert (table["r"][0], table["r"][-1], table["events"][0]) == (path.r[0], 0, "+x0")
    assert f"{len(path.r)} knots" in repr(path)


def test_a_gram_path_has_no_share_of_variance():
    table = dantzig_path_gram(X.T @ X, y @ X).summary()
    assert list(table) == ["r", "features", "l1_norm", "events"]


def test_results_cannot_change_the_path():
    before = path.coef(0.1)
    path.coefs.data[:] = 7
    with pytest.raises(ValueError, match="read-only"):
        path.r[0] = 1
    assert_array_equal(path.coef(0.1), before)


def test_truncation_by_hand():
    # At r = 1, theta = (9, -6.5, 5, 2): three pass 3, and two of those pass 3 sqrt(3) = 5.196.
    norms = np.array([1, 2, 4, 8])
    path = dantzig_path(np.diag(norms), [10, -7.5, 6, 3], fit_intercept=False)
    assert_allclose(path.truncated(1), [9, -3.25, 0, 0])
    assert_allclose(path.truncated(0), path.coef(0))


def test_stats_say_what_ran():
    stats = path.stats
    assert (stats.arithmetic, stats.reason, stats.reinversions) == ("float64", None, 0)
    assert stats.pivots >= len(path.r) - 1 and stats.scans >= 2 * stats.pivots
    assert dantzig_path(*regression(40, 5)).stats.arithmetic == "gram"
    wide = dantzig_path(*regression(40, 3000)).stats
    assert 0 < wide.scans < wide.pivots


def test_raw_truncation_scales_each_threshold_as_its_bound():
    # At r = 1, theta = (9, 5.5, 2.25) and the bounds are (1, 1/2, 1/4) times the factors.
    # All pass 3 bounds, and all pass 3 sqrt(3) bounds unless the last factor is 2.
    X, y = np.diag([1, 2, 4]), [10, 6, 2.5]
    assert_allclose(dantzig_path(X, y, "raw", False).truncated(1), [9, 2.75, 0.5625])
    doubled = dantzig_path(X, y, "raw", False, penalty_factor=[1, 1, 2])
    assert_allclose(doubled.truncated(1), [9, 2.75, 0])


def test_rss_at_several_r():
    r = path.r[0] * np.array([0.5, 0.01])
    assert_allclose(path.rss(r), ((y[:, None] - path.predict(X, r)) ** 2).sum(axis=0))


def test_r_at_a_norm_where_an_unpenalised_coefficient_changes_sign():
    # b = (1 - t / 2, t) with t = (3 - r) / 0.75 = 4 at r = 0, so the norm is 1.5 t - 1 past t = 2.
    path = dantzig_path_gram([[1, 0.5], [0.5, 1]], [1, 3.5], penalty_factor=[0, 1])
    assert path.r_at(l1_norm=3.5) == pytest.approx(3 - 0.75 * 3)
    assert path.r_at(l1_norm=1.5) == pytest.approx(3 - 0.75 * 1)


def test_a_table_goes_by_the_names_of_its_columns():
    table = dantzig_path(*regression(20, 4)).coef_table(0)
    assert "feature" in table and "x0" not in table
    assert list(table) == list(dict(table)) == ["feature", "coef"]
    assert pd.DataFrame(dict(table)).equals(pd.DataFrame(table.columns))
