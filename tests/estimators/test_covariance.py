import io
import pickle
import re
import tracemalloc

import dask.array as da
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import KFold
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from truth import band_graph

from dantzig_path import CLIME, CLIMECV, clime_path
from dantzig_path._estimators import covariance

MODELS = [CLIME(), CLIME(refit=None), CLIMECV(), CLIMECV(criterion="stars", n_subsamples=5)]
models = pytest.mark.parametrize("model", MODELS, ids=["auto", "no refit", "loss", "stars"])
X, TRUTH = band_graph(300, 20)


@parametrize_with_checks([CLIME(), CLIMECV(3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", [CLIME(), CLIMECV(3)])
def test_column_name_checks(model):
    check_dataframe_column_names_consistency(type(model).__name__, model)


def test_without_a_refit_it_is_the_path_at_the_usual_r():
    for data in (X, band_graph(40, 600)[0]):
        model = CLIME(refit=None).fit(data)
        assert model.r_ == pytest.approx((np.log(data.shape[1]) / len(data)) ** 0.5)
        assert abs(model.sparse_precision_ - clime_path(data).precision(model.r_)).max() < 1e-10
        assert model.shrinkage_ == 1


def test_the_conventions_of_sklearn_covariance():
    model, new = CLIME().fit(X + 3), band_graph(9, 20, seed=1)[0]
    assert "precision_" not in vars(model)
    assert_allclose(model.location_, X.mean(axis=0) + 3)
    assert_allclose(model.covariance_ @ model.get_precision(), np.eye(20), atol=1e-12)
    normal = multivariate_normal(model.location_, model.covariance_)
    assert model.score(new) == pytest.approx(normal.logpdf(new).mean())
    distances = 2 * (normal.logpdf(model.location_) - normal.logpdf(new))
    assert_allclose(model.mahalanobis(new), distances)
    assert model.fit(X[:, :5]).precision_.shape == model.covariance_.shape == (5, 5)
    assert not CLIME(assume_centered=True).fit(X).location_.any()


@models
def test_a_strong_graph_is_found_and_noise_gives_few_edges(rng, model):
    found = clone(model).fit(X).precision_ != 0
    assert found[TRUTH != 0].all() and found.sum() < 1.6 * (TRUTH != 0).sum()
    assert len(clone(model).fit(rng.standard_normal((100, 40))).edge_table()) < 0.06 * 780


@models
def test_units_and_origins_change_nothing_else(rng, model):
    units = 10 ** rng.uniform(-6, 6, 20)
    moved = clone(model).fit((X + rng.uniform(-100, 100, 20)) * units).precision_
    assert_allclose(moved * np.outer(units, units), clone(model).fit(X).precision_, atol=1e-9)


def assert_sound(model, data):
    """Definite with the selected graph, and if refitted, likelier on new rows than independence."""
    train, test = data[np.arange(len(data)) % 4 > 0], data[::4]
    model = clone(model).fit(train)
    assert (model.sparse_precision_ != model.sparse_precision_.T).nnz == 0
    np.linalg.cholesky(model.precision_)
    if train.shape[1] < 300 and len(np.unique(train, axis=1).T) == train.shape[1]:  # it is unique
        selected = clime_path(train, model.r_).precision(model.r_).toarray()
        assert_array_equal(np.triu(selected != 0, 1), np.triu(model.precision_ != 0, 1))
    assert not model.refit or model.score(test) > CLIME(r=1, ridge=0).fit(train).score(test)


@models
@pytest.mark.parametrize("kind", ["wide", "duplicates", "collinear"])
def test_the_estimate_is_sound_on_hard_data(rng, model, kind):
    data = band_graph(80, 130 if kind == "wide" else 20)[0]
    if kind != "wide":
        data = np.c_[
            data, data[:, :8] + (kind == "collinear") * 1e-6 * rng.standard_normal((80, 8))
        ]
    assert_sound(model, data)


@pytest.mark.parametrize("model", MODELS[:2], ids=["auto", "no refit"])
@pytest.mark.parametrize("name", ["riboflavin", "meatspec", "gasoline", "eyedata"])
def test_the_estimate_is_sound_on_real_data(real, model, name):
    assert_sound(model, real(name)["X"])


def test_the_held_out_loss_is_that_of_the_fitted_estimates():
    model = CLIMECV(KFold(3), ridge=0).fit(X)
    losses = []
    for train, test in KFold(3).split(X):
        fold, scales = CLIME(model.r_ * 1.5**0.5, ridge=0).fit(X[train]), X[train].std(axis=0)
        S, Z = np.corrcoef(X[train].T), (X[test] - fold.location_) / scales
        B = np.zeros_like(S)
        for j, near in enumerate(fold.precision_ != 0):
            B[near, j] = np.linalg.solve(S[np.ix_(near, near)], np.eye(len(S))[near, j])
        losses.append((((Z @ B) ** 2).mean(axis=0) / 2 - B.diagonal()).mean())
    best = model.cv_scores_.argmin()
    assert model.r_ == model.cv_r_[best] > model.cv_r_[-1]
    assert model.cv_scores_[best] == pytest.approx(np.mean(losses))
    assert model.cv_standard_errors_[best] == pytest.approx(np.std(losses) / 2**0.5)


def test_on_tall_collinear_data_the_choice_is_nearly_as_likely_as_the_full_inverse():
    data, benign = load_breast_cancer(return_X_y=True)
    train, test = np.sqrt(data[benign == 1][::2]), np.sqrt(data[benign == 1][1::2])
    full = multivariate_normal(np.zeros(30), np.corrcoef(train.T))
    best = full.logpdf((test - train.mean(axis=0)) / train.std(axis=0)).mean()
    best -= np.log(train.std(axis=0)).sum()
    none = CLIME(r=1).fit(train).score(test)
    assert CLIMECV().fit(train).score(test) - none > 0.8 * (best - none)


def test_stars_takes_the_least_stable_r():
    model = CLIMECV(criterion="stars", max_instability=0.03).fit(X)
    chosen = model.cv_r_.tolist().index(model.r_)
    assert model.cv_scores_[: chosen + 1].max() <= 0.03 < model.cv_scores_[chosen + 1]


@pytest.mark.parametrize("p", [4, 6, 10])
def test_stars_finds_a_strong_chain_of_few_variables(p):
    data, truth = band_graph(500, p)
    assert_array_equal(CLIMECV(criterion="stars").fit(data).precision_ != 0, truth != 0)


def test_stars_says_why_it_finds_no_edge_where_some_are_clear(rng):
    with pytest.warns(UserWarning, match="max_instability=0.05") as caught:
        assert not len(CLIMECV(criterion="stars").fit(band_graph(50, 6)[0]).edge_table())
    assert caught[0].filename == __file__
    assert not len(CLIMECV(criterion="stars").fit(rng.standard_normal((50, 3))).edge_table())


def test_stars_does_not_go_on_to_a_dense_graph_that_is_stable_again(monkeypatch):
    def instabilities(_, size):
        return np.r_[np.zeros(size - 3), 0.2, 0, 0]

    monkeypatch.setattr(covariance, "instabilities", instabilities)
    model = CLIMECV(criterion="stars", n_subsamples=2).fit(X)
    assert model.r_ == model.cv_r_[-4]


def test_weights_dask_and_backends(rng):
    counts = rng.integers(0, 3, 300)
    expected = CLIME().fit(X.repeat(counts, axis=0)).precision_
    assert_allclose(CLIME().fit(X, sample_weight=counts).precision_, expected, atol=1e-10)
    lazy = CLIME().fit(da.from_array(X, (70, -1)), sample_weight=counts)
    assert_allclose(lazy.precision_, expected, atol=1e-10)
    with parallel_config(backend="multiprocessing"):
        shared = CLIMECV(n_jobs=2).fit(X)
    assert_allclose(shared.precision_, CLIMECV().fit(X).precision_, atol=1e-10)


def test_the_graph_by_name():
    names = [r"$\nonsense{$", "<b>", *(f"v{j}" for j in range(2, 20))]
    model = CLIMECV().fit(pd.DataFrame(X, columns=names))
    table, graph = model.edge_table(), nx.from_scipy_sparse_array(model.adjacency())
    assert len(table) == graph.number_of_edges() == np.count_nonzero(np.triu(model.precision_, 1))
    assert (np.diff(abs(table["partial_correlation"])) <= 0).all()
    i, j = names.index(table["first"][0]), names.index(table["second"][0])
    expected = -model.precision_[i, j] / (model.precision_[i, i] * model.precision_[j, j]) ** 0.5
    assert table["partial_correlation"][0] == pytest.approx(expected) == graph[i][j]["weight"]
    assert "<b>" not in table._repr_html_()
    ax = model.plot_graph()
    ax.figure.savefig(io.BytesIO())
    assert [label.get_text() for label in ax.get_yticklabels()] == names
    assert len(ax.collections[-1].get_offsets()) == 2 * len(table)
    assert model.plot().lines[1].get_xdata()[0] == model.r_


@pytest.mark.parametrize(
    ("model", "data", "message"),
    [
        (CLIME(), X[:1], "1 sample"),
        (
            CLIMECV(),
            pd.DataFrame(X).assign(flat=2.5).rename(columns=str),
            "'flat' of X is constant",
        ),
        (CLIME(0.1, ridge=0), X[:, [0, 1, 1]], "column 1 has no .* least feasible r is 0.5"),
        (CLIME(refit="truncated"), X, "refit"),
    ],
)
def test_bad_input_names_its_cause(model, data, message):
    with pytest.raises(ValueError, match=message):
        model.fit(data)


def test_wide_data_needs_no_dense_matrix(rng):
    data = rng.standard_normal((100, 5000))
    tracemalloc.start()
    CLIME().fit(data).score(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 5000**2 / 5


def test_displays_and_pickles_hold_no_dense_matrix(rng):
    model = CLIME().fit(rng.standard_normal((50, 600)))
    size = len(pickle.dumps(model))
    estimator_html_repr(model), dir(model)
    assert not {"precision_", "covariance_"} & set(vars(model))
    variances, stored = model.covariance_.diagonal(), pickle.dumps(model)
    assert len(stored) == size
    assert_array_equal(pickle.loads(stored).covariance_.diagonal(), variances)


@pytest.mark.parametrize("shape", [(200, 20), (600, 12), (100, 40)])
def test_independent_time_series_get_few_edges(rng, shape):
    data = lfilter([1], [1, -0.8], rng.standard_normal(shape), axis=0)
    assert len(CLIMECV().fit(data).edge_table()) <= 10


@pytest.mark.parametrize("classes", [2, 5])
def test_rows_that_are_sorted_by_class_keep_their_graph(rng, classes):
    data = X + rng.normal(0, 1, (classes, 20)).repeat(300 // classes, axis=0)
    assert (CLIMECV().fit(data).precision_[TRUTH != 0] != 0).mean() > 0.9


@pytest.mark.parametrize("refit", ["likelihood", "gauss", None])
@pytest.mark.parametrize("n", [12, 300])
def test_a_precomputed_matrix_gives_the_fit_of_its_data(refit, n):
    frame = pd.DataFrame(X[:n] * np.arange(1, 21)).add_prefix("item ")
    S, expected = frame.cov(ddof=0), CLIME(refit=refit).fit(frame)
    model = CLIME(refit=refit, covariance="precomputed", n_samples=n).fit(S.iloc[::-1])
    assert_allclose(model.precision_, expected.precision_, rtol=1e-6, atol=1e-12)
    assert model.score(frame - frame.mean()) == pytest.approx(expected.score(frame))
    assert list(model.feature_names_in_) == list(frame)
    assert_allclose(model.fit(frame.corr()).adjacency().data, expected.adjacency().data, 1e-6)
    assert_array_equal(model.edge_table()["first"], expected.edge_table()["first"])


def test_an_indefinite_matrix_is_told_a_ridge_that_works(rng):
    holes = pd.DataFrame(np.where(rng.random((40, 20)) < 0.5, np.nan, X[:40])).corr()
    model = CLIME(covariance="precomputed", n_samples=20)
    with pytest.raises(ValueError, match="not positive semidefinite") as error:
        model.fit(holes)
    ridge = float(re.search(r"ridge=([\d.]+\d)", str(error.value))[1])
    assert_allclose(model.set_params(ridge=ridge).fit(holes).covariance_.diagonal(), 1 + ridge, 0.2)


@pytest.mark.parametrize(
    ("options", "S", "message"),
    [
        ({"covariance": "precomputed"}, np.eye(3), "needs n_samples"),
        ({"n_samples": 9}, np.eye(3), "With n_samples, covariance"),
        ({"covariance": "precomputed", "n_samples": 9}, X, "X must be square"),
        ({"covariance": "precomputed", "n_samples": 9}, np.tri(3), "X must be symmetric"),
        ({"covariance": "precomputed", "n_samples": 9}, [[1, np.nan], [np.nan, 1]], "NaN"),
    ],
)
def test_a_bad_precomputed_matrix_names_its_cause(options, S, message):
    with pytest.raises(ValueError, match=message):
        CLIME(**options).fit(S)


def test_one_standard_error_drops_weak_edges_and_keeps_the_strong(rng):
    items = rng.standard_normal((1000, 5)).repeat(5, axis=1) + rng.standard_normal((1000, 25))
    items += rng.standard_normal((1000, 5)) @ rng.normal(0, 0.2, (5, 25))
    least, sparse = CLIMECV().fit(items), CLIMECV(rule="1se").fit(items)
    assert least.r_ == least.r_min_ == sparse.r_min_ < sparse.r_1se_ == sparse.r_
    best, chosen = (list(sparse.cv_r_).index(model.r_) for model in (least, sparse))
    limit = sparse.cv_scores_[best] + sparse.cv_standard_errors_[best]
    assert sparse.cv_scores_[chosen] <= limit < sparse.cv_scores_[:chosen].min()
    assert sparse.adjacency().nnz < least.adjacency().nnz
    assert (sparse.precision_[np.kron(np.eye(5), np.ones((5, 5))) > 0] != 0).mean() > 0.95


def test_one_standard_error_needs_several_held_out_losses():
    one = [(np.arange(200), np.arange(200, 300))]
    assert np.isnan((model := CLIMECV(one).fit(X)).r_1se_)
    assert len(model.plot().lines) == 2
    with pytest.raises(ValueError, match="only one split"):
        CLIMECV(one, rule="1se").fit(X)
    with pytest.raises(ValueError, match='With criterion="stars", rule'):
        CLIMECV(criterion="stars", rule="1se").fit(X)


def test_on_wide_data_the_grid_ends_at_a_third_of_the_usual_r(monkeypatch):
    spans = []
    monkeypatch.setattr(covariance, "descend", lambda *given: spans.append(given[2:]) or 1 / 0)
    for rows in (19, 21):
        with pytest.raises(ZeroDivisionError):
            CLIMECV().fit(X[:rows])
    assert [usual / lowest for usual, lowest in spans] == pytest.approx([3, 30])
