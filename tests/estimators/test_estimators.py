import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import lars_path
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from truth import least_squares, regression

from dantzig_path import DantzigSelector, DantzigSelectorCV, DantzigSelectorIC, dantzig_path

CLASSES = [DantzigSelector, DantzigSelectorCV, DantzigSelectorIC]
classes = pytest.mark.parametrize("cls", CLASSES)
X, y = regression(40, 60)


@parametrize_with_checks([cls(refit=refit) for cls in CLASSES for refit in (None, "gauss")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@classes
def test_column_name_checks(cls):
    check_dataframe_column_names_consistency(cls.__name__, cls())


@classes
def test_in_a_pipeline_search_after_clone_and_pickle(cls):
    selector = SelectFromModel(cls(refit="gauss", threshold=0.4), threshold=1e-9)
    search = GridSearchCV(
        make_pipeline(selector, cls()), {f"{cls.__name__.lower()}__variant": ["raw"]}
    )
    search = pickle.loads(pickle.dumps(clone(search).fit(X, y)))
    assert_array_equal(search.best_estimator_[0].get_support(indices=True), [0, 1, 2])
    assert search.score(X, y) > 0.95


@classes
@pytest.mark.parametrize("refit", [None, "truncated", "gauss"])
def test_takes_everything_that_the_path_takes(rng, cls, refit):
    names, weights = [f"f{j}" for j in range(60)], rng.integers(0, 3, 40)
    model = cls(refit=refit, penalty_factor=np.r_[np.ones(58), 0, np.inf])
    expected = clone(model).fit(X, y, weights)
    assert expected.coef_[58] != 0 == expected.coef_[59]
    frames = pd.DataFrame(X, columns=names).convert_dtypes(), pl.DataFrame(X, names)
    for data in (sp.coo_array(X), *frames):
        assert_allclose(model.fit(data, y, weights).predict(data), expected.predict(X), rtol=1e-7)
    assert list(model.feature_names_in_) == list(model.path_.feature_names) == names


@classes
@pytest.mark.parametrize("limit", [{"max_features": 2}, {"max_knots": 3}, {"r_min_ratio": 0.5}])
def test_limits_bound_the_choice(cls, limit):
    model, end = cls(**limit).fit(X, y), dantzig_path(X, y, **limit).r[-1]
    assert model.r_ >= model.path_.r[-1] == pytest.approx(end)
    if cls is not DantzigSelectorIC or "r_min_ratio" not in limit:  # a smaller model wins there
        assert model.r_ == pytest.approx(end)


@classes
def test_refits(cls):
    truncated, gauss = (cls(refit=refit).fit(X, y) for refit in ("truncated", "gauss"))
    assert_array_equal(truncated.coef_, truncated.path_.truncated(truncated.r_))
    assert truncated.predict(X).mean() == pytest.approx(y.mean())
    support = gauss.path_.support(gauss.r_)
    assert_array_equal(np.flatnonzero(gauss.coef_), support)
    assert_allclose([*gauss.coef_[support], gauss.intercept_], least_squares(X[:, support], y))


@classes
@pytest.mark.parametrize("shape", [(40, 60), (40, 8), (40, 1)])
def test_noiseless_data_is_recovered(cls, shape):
    X, y = regression(*shape, noise=0)
    assert_allclose(cls().fit(X, y).coef_, np.r_[2, -1.5, 1, np.zeros(60)][: shape[1]], atol=1e-6)


@classes
def test_constant_y(cls):
    assert_allclose(cls(refit="gauss").fit(X, np.full(40, 0.1)).predict(X), 0.1)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (DantzigSelector(r="best"), "r must be"),
        (DantzigSelector(r=-1), "r must be"),
        (DantzigSelector(r=1, sigma=1), "sigma"),
        (DantzigSelector(threshold=1), "threshold"),
        (DantzigSelectorCV(rule="2se"), "rule"),
        (DantzigSelectorIC("cp"), "criterion"),
        (DantzigSelectorIC(refit=True), "refit"),
    ],
)
def test_bad_options(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_a_given_r_is_followed_no_further():
    model = DantzigSelector(2.0).fit(X, y)
    assert model.r_ == model.path_.r[-1] == 2
    assert_allclose(model.coef_, dantzig_path(X, y).coef(2), atol=1e-12)
    assert DantzigSelector(sigma=0.5).fit(X, y).r_ == pytest.approx(0.5 * (2 * np.log(60)) ** 0.5)
    assert DantzigSelector(1e6).fit(X, y).r_ == 1e6


@pytest.mark.parametrize("variant", ["normalized", "standard"])
@pytest.mark.parametrize(("n", "p", "noise"), [(40, 60, 0.5), (90, 9, 3), (30, 1, 1), (20, 9, 99)])
def test_auto_takes_the_noise_from_the_lasso_of_least_aicc(variant, n, p, noise):
    X, y = regression(n, p, noise=noise)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    coefs = lars_path(Z, y - y.mean(), method="lasso")[2]
    rss, k = (y[:, None] - Z @ coefs).var(axis=0) * n, (abs(coefs) > 1e-12).sum(axis=0)
    rss, k = rss[k < n - 3], k[k < n - 3]
    aicc = n * np.log(rss) + 2 * (k + 2) * n / (n - k - 3)
    sigma = np.sqrt(rss / (n - k - 1))[aicc.argmin() if aicc.min() < aicc[0] - 6 else 0]
    model = DantzigSelector(variant=variant).fit(X, y)
    assert model.r_ == pytest.approx(sigma * (2 * np.log(max(p, 2))) ** 0.5)
    assert model.path_.r[-1] == min(model.r_, model.path_.r[0])


def test_cast_fatigue(real):
    data = real("cast_fatigue")
    coef = DantzigSelector(2.7525, "raw").fit(data["X"], data["y"]).coef_
    found = dict(zip(data["feature_names"][coef != 0], coef[coef != 0], strict=True))
    assert found == pytest.approx({"F": 0.1974, "F:G": -0.1986, "A:E": -0.0924}, abs=5e-5)


@pytest.mark.parametrize("shape", [(60, 200), (200, 60)])
@pytest.mark.parametrize("noise", [1e-5, 3e-7, 1e-9])
def test_auto_finds_a_tiny_noise_level(shape, noise):
    model = DantzigSelector().fit(*regression(*shape, noise=noise))
    assert 0.5 < model.r_ / (noise * (2 * np.log(shape[1])) ** 0.5) < 3
    assert np.count_nonzero(model.coef_) < 10


@classes
def test_select_from_model_keeps_small_coefficients_beside_large_ones(cls):
    selector = SelectFromModel(cls()).fit(X, y + 50 * X[:, 3])
    assert_array_equal(selector.get_support(), abs(selector.estimator_.coef_) >= 1e-5)
    assert selector.get_support()[:4].all()


@classes
def test_the_threshold_of_the_manual_keeps_exactly_the_support(real, cls):
    data = real("ames")
    selector = SelectFromModel(cls(), threshold=1e-300).fit(data["X"], data["y"])
    coef = selector.estimator_.coef_
    assert_array_equal(selector.get_support(), coef != 0)
    assert abs(coef[coef != 0]).min() < 1e-5
