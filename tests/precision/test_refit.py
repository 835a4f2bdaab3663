"""The entries on CLIME's graph: by likelihood, by the Gauss refit, and their repair."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from scipy.sparse.linalg import cg
from sklearn.datasets import load_breast_cancer
from truth import REAL_DATA, band_graph

from dantzig_path import CLIME, CLIMECV, AccuracyWarning
from dantzig_path._precision import likelihood, refit
from dantzig_path._precision.variances import exact_variances

X = band_graph(300, 20)[0]


def factor_data(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 3)) @ rng.uniform(0.2, 1, (3, p)) + 0.5 * rng.normal(size=(n, p))


def beside_a_chain(kind, n):
    rng = np.random.default_rng(1)
    parts = rng.standard_normal((n, 7)) * np.geomspace(1, 0.03, 7)
    group = {
        "total": np.c_[parts, parts.sum(axis=1)],
        "one-hot": np.eye(8)[abs(parts * np.geomspace(1, 20, 7)).argmax(axis=1)][:, :7],
        "powers": rng.random((n, 1)) ** np.arange(1, 7),
        "duplicates": parts[:, [0, 0, 0, 1, 1, 2]],
    }
    return np.c_[band_graph(n, 10)[0], group[kind]]


def variance_ratios(model, data):
    return model.covariance_.diagonal() / data.var(axis=0)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("shape", [(300, 24), (60, 150), (80, 300)])
def test_the_inverse_equals_the_sample_on_the_graph(rng, shape, standardize):
    data = factor_data(*shape) * rng.uniform(0.8, 1.2, shape[1])
    model, plain = (CLIME(0.15, 0.05, standardize, kind).fit(data) for kind in ("likelihood", None))
    S = np.cov(data.T, bias=True) + 0.05 * np.diag(data.var(axis=0) ** standardize)
    assert_array_equal(graph := model.precision_ != 0, plain.precision_ != 0)
    assert_allclose(model.covariance_[graph], S[graph], atol=1e-7)
    assert model.shrinkage_ == 1


def test_small_components_are_fitted_as_they_would_be_alone(rng):
    data = np.hstack([factor_data(400, 12, seed) for seed in range(12)])
    model = CLIME(0.25, 0).fit(data)
    assert sp.csgraph.connected_components(model.adjacency())[0] >= 12
    assert abs(variance_ratios(model, data) - 1).max() <= 0.2
    assert abs(variance_ratios(CLIME(0.25, 0, refit="gauss").fit(data), data) - 1).max() > 0.3


def test_a_sound_component_keeps_the_gauss_refit():
    data = band_graph(200, 400)[0]
    assert (
        abs(CLIME().fit(data).precision_ - CLIME(refit="gauss").fit(data).precision_).max() < 1e-12
    )


@pytest.mark.parametrize("estimator", [CLIME, CLIMECV])
@pytest.mark.parametrize("kind", ["total", "one-hot", "powers", "duplicates"])
@pytest.mark.parametrize("n", [500, 200_000])
def test_a_collinear_group_spoils_no_variance_and_no_other_edge(estimator, kind, n):
    model = estimator().fit(data := beside_a_chain(kind, n))
    assert_allclose(variance_ratios(model, data), 1, atol=0.2)
    assert model.adjacency().diagonal(1)[:9].mean() == pytest.approx(-0.4, abs=0.04)


@pytest.mark.parametrize("name", REAL_DATA)
def test_on_real_data_variances_are_right_and_new_rows_likelier(real, name):
    data = real(name)["X"][:, :300] * 1.0
    test = np.arange(len(data)) % 4 == 0
    data = data[:, data[~test].std(axis=0) > 0]
    model, gauss = (CLIME(refit=kind).fit(data[~test]) for kind in ("likelihood", "gauss"))
    assert_allclose(variance_ratios(model, data[~test]), 1.15, atol=0.35)
    assert model.score(data[test]) >= gauss.score(data[test]) - 1e-9


def test_a_component_too_large_to_hold_keeps_its_graph_and_its_variances(monkeypatch):
    monkeypatch.setattr(refit, "LARGEST_DENSE", 200)
    monkeypatch.setattr(refit, "maximum_likelihood", None)
    train, test = np.split(factor_data(400, 300), 2)
    model = CLIME().fit(train)
    assert_array_equal(model.precision_ != 0, CLIME(refit=None).fit(train).precision_ != 0)
    assert_allclose(variance_ratios(model, train), 1 + 200**-0.5, atol=0.15)
    assert model.score(test) > CLIME(r=1).fit(train).score(test) + 30
    assert model.shrinkage_ < 1


def test_a_long_strong_chain_needs_no_dense_matrix(rng):
    data = rng.standard_normal((150, 6000))
    for j in range(1, 6000):
        data[:, j] = 0.9 * data[:, j - 1] + 0.19**0.5 * data[:, j]
    tracemalloc.start()
    precision = CLIME().fit(data).sparse_precision_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 6000**2 / 4
    for j in range(0, 6000, 300):
        assert 0.9 < cg(precision, np.arange(6000) == j)[0][j] / data[:, j].var() < 1.3


def test_exact_variances_and_an_indefinite_component(rng):
    edges = sp.random_array((60, 60), density=0.04, random_state=0).toarray()
    good = edges @ edges.T + 0.1 * np.eye(60)
    found = exact_variances(sp.csr_array(block_diag(good, [[1, 2], [2, 1]])))
    assert_allclose(found[:60], np.linalg.inv(good).diagonal())
    assert np.isnan(found[60:]).any()


def test_a_refit_that_stops_short_says_so(monkeypatch):
    monkeypatch.setattr(likelihood, "MOST_STEPS", 2)
    with pytest.warns(AccuracyWarning, match="larger ridge"):
        np.linalg.cholesky(CLIME().fit(factor_data(300, 24)).precision_)


def test_the_refit_solves_each_column_on_its_neighbours():
    model, S = CLIME(ridge=0, refit="gauss").fit(X), np.cov(X.T, bias=True)
    columns = np.zeros((20, 20))
    for j, near in enumerate(CLIME(ridge=0, refit=None).fit(X).precision_ != 0):
        columns[near, j] = np.linalg.solve(S[near][:, near], np.eye(20)[j, near])
    assert_allclose(model.precision_, (columns + columns.T) / 2, atol=1e-8)


def test_a_repair_shrinks_all_partial_correlations_by_one_factor_and_refits_the_scales(monkeypatch):
    data = band_graph(150, 120)[0].cumsum(axis=1).cumsum(axis=1)
    model = CLIME(refit="gauss").fit(data)
    monkeypatch.setattr(refit, "repaired", lambda estimate, _: (estimate, 1))
    raw = CLIME(refit="gauss").fit(data).adjacency().toarray()
    assert model.shrinkage_ == pytest.approx(0.999 / np.linalg.eigvalsh(raw)[-1], rel=1e-5)
    assert_allclose(model.adjacency().toarray(), model.shrinkage_ * raw, atol=1e-12)
    S = np.cov(data.T, bias=True) + np.diag(data.var(axis=0)) * 0.8**2 / 150**0.5
    assert_allclose((S @ model.precision_).diagonal(), 1, rtol=1e-6)


@pytest.mark.parametrize("kind", [None, "gauss"])
def test_a_repair_leaves_other_components_alone(kind):
    """The two halves have no correlation in the sample, so they are separate problems."""
    left, right = band_graph(569, 10)[0], load_breast_cancer().data
    known = np.c_[np.ones(569), right]
    left -= known @ np.linalg.lstsq(known, left, rcond=None)[0]
    a, b, both = (CLIME(0.02, 1e-4, refit=kind).fit(x) for x in (left, right, np.c_[left, right]))
    assert a.shrinkage_ == 1 > b.shrinkage_ == pytest.approx(both.shrinkage_)
    assert_allclose(both.precision_, block_diag(a.precision_, b.precision_), atol=1e-7)
