"""Several responses give what each gives alone, from one set-up."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning
from sklearn.model_selection import KFold
from truth import VARIANTS, assert_matches_lp, assert_same_path, regression

from dantzig_path import (
    DantzigSelector,
    DantzigSelectorCV,
    DantzigSelectorIC,
    _core,
    dantzig_path,
    lasso_path,
)

CLASSES = [DantzigSelector, DantzigSelectorCV, DantzigSelectorIC]
FORMS = {
    "wide": ((30, 50), np.asarray),
    "tall": ((120, 9), np.asarray),
    "Fortran": ((30, 50), np.asfortranarray),
    "sparse": ((30, 50), sp.csc_array),
    "tall sparse": ((120, 9), sp.csr_array),
    "Dask": ((120, 9), lambda X: da.from_array(X, (50, 4))),
}


def responses(n, p):
    """The second has its own scale and features, and the last is constant."""
    X, y = regression(n, p)
    noise = np.random.default_rng(1).standard_normal(n)
    return X, np.column_stack([y, 1e3 * (X[:, 4] - X[:, 7] + noise) + 1e6, np.full(n, 0.1)])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_each_path_solves_its_own_program(rng, form, variant):
    shape, convert = FORMS[form]
    (X, Y), weights = responses(*shape), rng.uniform(0, 2, shape[0])
    given = da.from_array(Y, (35, 2)) if form == "Dask" else Y
    paths = dantzig_path(convert(X), given, variant, sample_weight=weights, n_jobs=2)
    assert len(paths) == 3
    assert all(path.certify(X, y).ok for path, y in zip(paths, Y.T, strict=True))
    assert_matches_lp(paths[0], X, Y[:, 0], sample_weight=weights)
    assert paths[2].r.tolist() == [0]


def test_a_response_that_needs_the_factor_of_tall_data():
    X, Y = responses(120, 9)
    X[:, 8] = X[:, 7] + 1e-7 * X[:, 8]
    for path, y in zip(dantzig_path(X, Y)[:2], Y.T, strict=False):
        assert path.stats.arithmetic != "gram"
        assert path.certify(X, y).ok


def test_short_paths_of_large_data(rng):
    X = rng.standard_normal((400, 5300))
    Y = X[:, :20] @ rng.standard_normal((20, 3)) + rng.standard_normal((400, 3))
    for path, y in zip(dantzig_path(X, Y, max_features=40), Y.T, strict=True):
        assert path.n_nonzero.max() == 40
        assert path.certify(X, y).ok


def test_the_lasso_and_frames():
    X, Y = responses(30, 50)
    for frame in (pd.DataFrame(Y), pl.DataFrame(Y), Y.tolist(), sp.csr_array(Y)):
        assert_same_path(lasso_path(X, frame)[1], lasso_path(X, Y[:, 1]))
    with pytest.raises(ValueError, match="y contains inf at row 0, column 'b'"):
        dantzig_path(X, pd.DataFrame({"a": Y[:, 0], "b": np.inf}))
    with pytest.raises(ValueError, match="y has 3 columns"):
        dantzig_path(X, Y)[0].certify(X, Y)


@pytest.mark.parametrize("cls", CLASSES)
def test_a_single_column_is_one_response(cls):
    X, y = regression(30, 50)
    assert_same_path(dantzig_path(X, y[:, None]), dantzig_path(X, y))
    with pytest.warns(DataConversionWarning):
        assert cls().fit(X, y[:, None]).predict(X).shape == (30,)
    assert cls().fit(X, pd.DataFrame(y)).coef_.shape == (50,)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("refit", [None, "gauss"])
@pytest.mark.parametrize("cls", CLASSES)
def test_each_response_gets_the_model_that_it_gets_alone(rng, cls, refit, form):
    shape, convert = FORMS[form]
    (X, Y), weights = responses(*shape), rng.integers(1, 3, shape[0])
    model = cls(refit=refit, n_jobs=2).fit(convert(X), Y, weights)
    alone = [cls(refit=refit).fit(X, y, weights) for y in Y.T]
    assert model.coef_.shape == (3, shape[1])
    assert_allclose(model.r_, [one.r_ for one in alone], rtol=1e-6)
    assert_allclose(model.coef_, [one.coef_ for one in alone], rtol=1e-6)
    expected = np.column_stack([one.predict(X) for one in alone])
    assert_allclose(model.predict(convert(X)), expected, rtol=1e-6)
    assert_same_path(model.path_[1], alone[1].path_, 1e-6)


@pytest.mark.parametrize("shape", [(30, 50), (120, 9)])
@pytest.mark.parametrize("cv", [3, 14, KFold(2)])
@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_any_folds_on_any_backend(shape, cv, backend):
    X, Y = responses(*shape)
    with parallel_config(backend):
        model = DantzigSelectorCV(cv, "1se", n_jobs=2).fit(X, Y)
    alone = DantzigSelectorCV(cv, "1se").fit(X, Y[:, 1])
    assert_allclose([model.r_min_[1], model.r_1se_[1]], [alone.r_min_, alone.r_], rtol=1e-6)
    r = np.array([1, 2]) * alone.r_
    assert_allclose(model.cv_error(r, response=1), alone.cv_error(r), rtol=1e-6)


@pytest.mark.parametrize(("cls", "passes"), list(zip(CLASSES, [1, 6, 1], strict=True)))
def test_x_and_each_fold_are_prepared_once(monkeypatch, cls, passes):
    calls, matrix = [], _core.DenseMatrix
    monkeypatch.setattr(_core, "DenseMatrix", lambda *given: calls.append(1) or matrix(*given))
    cls(n_jobs=2).fit(*responses(30, 50))
    assert len(calls) == passes


def test_r_and_sigma_for_each_response():
    X, Y = responses(30, 50)
    chosen = DantzigSelectorCV().fit(X, Y)
    assert_allclose(DantzigSelector(chosen.r_).fit(X, Y).coef_, chosen.coef_, atol=1e-8)
    assert_array_equal(DantzigSelector(2).fit(X, Y).r_, [2, 2, 2])
    level = (2 * np.log(50)) ** 0.5
    assert_allclose(DantzigSelector(sigma=[1, 9, 2]).fit(X, Y).r_ / level, [1, 9, 2])
    with pytest.raises(ValueError, match="one number, or 3"):
        DantzigSelector([1, 2]).fit(X, Y)


@pytest.mark.parametrize("cls", CLASSES[1:])
def test_a_plot_is_of_one_response(cls):
    model = cls().fit(*responses(30, 50))
    assert model.plot(response=1).lines[1].get_xdata()[0] == model.r_[1]
    with pytest.raises(ValueError, match="Pass response=k, from 0 to 2"):
        model.plot()
    with pytest.raises(ValueError, match="response must be"):
        model.plot(response=3)


@pytest.mark.parametrize("cls", CLASSES)
def test_the_table_is_that_of_the_refitted_model(cls):
    X, Y = responses(60, 50)
    X, Y = pd.DataFrame(X).add_prefix("gene "), pd.DataFrame(Y, columns=["fat", "oil", "ash"])
    model = cls(refit="gauss").fit(X, Y)
    table = pd.DataFrame(model.coef_table().columns)
    for k, name in enumerate(Y):
        rows = table[table.response == name].set_index("feature").coef
        assert rows.pop("(intercept)") == model.intercept_[k]
        assert rows.to_dict() == {f"gene {j}": b for j, b in enumerate(model.coef_[k]) if b}
    one = clone(model).set_params(fit_intercept=False).fit(X, Y.fat)
    assert list(one.coef_table().columns) == ["feature", "coef"]
    assert_array_equal(one.coef_table()["coef"], one.coef_[one.coef_ != 0])


def test_progress_counts_responses(capsys):
    dantzig_path(*responses(30, 50), progress=True)
    assert "3/3" in capsys.readouterr().err


def test_wheat_in_four_environments(real):
    data = real("wheat")
    paths = dantzig_path(data["X"], data["Y"], max_features=60)
    assert [p.certify(data["X"], y).ok for p, y in zip(paths, data["Y"].T, strict=True)] == [
        True
    ] * 4


def test_responses_are_paired_by_name():
    X, Y = responses(30, 50)
    Y = pd.DataFrame(Y[:, :2], columns=["fat", "oil"])
    model = DantzigSelector(pd.Series({"oil": 900, "fat": 2})).fit(X, Y)
    assert model.r_.tolist() == [2, 900]
    assert model.score(X, Y[["oil", "fat"]]) == model.score(X, sp.csr_array(Y.to_numpy())) > 0.7
