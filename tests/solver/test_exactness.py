import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from designs import KINDS, awkward, ledger
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import hadamard
from truth import (
    REAL_DATA,
    VARIANTS,
    assert_certified_as_far_as_can_be,
    assert_matches_lp,
    assert_same_path,
    assert_whole_and_certified,
    exact_rss,
    least_squares,
    regression,
    small_designs,
)

from dantzig_path import AccuracyWarning, _core, dantzig_path, dantzig_path_gram, lasso_path


@pytest.mark.parametrize("shape", [(40, 12), (20, 20), (15, 40)])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("variant", VARIANTS)
def test_agrees_with_the_lp(variant, fit_intercept, shape):
    X, y = regression(*shape)
    path = dantzig_path(X, y, variant, fit_intercept)
    assert_whole_and_certified(path, X, y)
    assert_matches_lp(path, X, y)


@settings(max_examples=300)
@given(small_designs(), st.sampled_from(VARIANTS), st.booleans())
def test_agrees_with_the_lp_on_designs_full_of_ties(design, variant, fit_intercept):
    path = dantzig_path(*design, variant, fit_intercept)
    assert_whole_and_certified(path, *design)
    assert_matches_lp(path, *design, shares=(0.6, 0.25, 0))
    assert (-np.diff(path.r) > 1e-9 * path.r[0]).all()


@pytest.mark.parametrize("kind", KINDS)
def test_awkward_input_gives_a_certified_path(kind):
    for seed in range(18):
        X, y = awkward(kind, seed)
        assert_certified_as_far_as_can_be(dantzig_path, X, y, VARIANTS[seed % 3], seed % 2 == 0)


@pytest.mark.parametrize("kind", KINDS)
def test_awkward_input_large_enough_to_be_screened(kind):
    X, y = awkward(kind, 1, smallest=160, largest=240)
    for solve in (dantzig_path, lasso_path):
        assert_whole_and_certified(solve(X, y), X, y)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", REAL_DATA)
def test_real_data(real, name, variant):
    data = real(name)
    for solve in (dantzig_path, lasso_path):
        assert_whole_and_certified(solve(data["X"], data["y"], variant), data["X"], data["y"])


@pytest.mark.parametrize("variant", VARIANTS)
def test_longley_ends_at_the_certified_coefficients(real, variant):
    data = real("longley")
    path = dantzig_path(data["X"], data["y"], variant)
    assert_allclose(path.coef(0), data["nist_coef"], rtol=1e-9)
    assert_allclose(path.intercept(0), data["nist_intercept"], rtol=1e-9)


@pytest.mark.parametrize("variant", VARIANTS)
def test_meatspec_ends_at_least_squares(real, variant):
    data = real("meatspec")
    best = least_squares(data["X"], data["y"])[:-1]
    coef = dantzig_path(data["X"], data["y"], variant).coef(0)
    assert np.linalg.norm(coef - best) <= 1e-8 * np.linalg.norm(best)


@pytest.mark.parametrize("variant", VARIANTS)
def test_columns_in_very_different_units_end_at_least_squares(variant):
    X, y = regression(30, 9)
    X *= np.logspace(-12, 12, 9)
    assert_allclose(dantzig_path(X, y, variant).coef(0), least_squares(X, y)[:-1], rtol=1e-9)


@pytest.mark.parametrize("variant", ["normalized", "standard"])
def test_orthogonal_design_is_soft_thresholding(rng, variant):
    norms = rng.uniform(0.2, 5, 8)
    X, y = np.linalg.qr(rng.standard_normal((20, 8)))[0] * norms, rng.standard_normal(20)
    c = X.T @ y / norms
    path = dantzig_path(X, y, variant, fit_intercept=False)
    assert_allclose(path.r, [*sorted(abs(c), reverse=True), 0])
    for r in np.linspace(0, 3, 13):
        assert_allclose(path.coef(r), np.sign(c) * np.maximum(abs(c) - r, 0) / norms, atol=1e-14)


@pytest.mark.parametrize("solve", [dantzig_path, lasso_path])
@pytest.mark.parametrize("X", [-np.eye(2), -np.eye(300), hadamard(64) / 8])
def test_exact_ties_enter_at_one_knot(solve, X):
    path = solve(X, X.sum(axis=1), fit_intercept=False)
    assert_allclose(path.r, [1, 0])
    assert_allclose(path.coef(0.002), 0.998)


@pytest.mark.parametrize("shape", [(60, 300), (60, 20)])
def test_noiseless_data_ends_at_exactly_the_true_support(shape):
    path = dantzig_path(*regression(*shape, noise=0))
    assert_array_equal(path.support(0), [0, 1, 2])
    assert_allclose(path.coef(0)[:3], [2, -1.5, 1], rtol=1e-12)


@pytest.mark.parametrize("shape", [(10, 30), (30, 10)])
def test_constant_columns_stay_at_zero(shape):
    X, y = regression(*shape)
    padded = dantzig_path(np.c_[X, np.tile([0, 0.1, 1e9 / 3], (len(X), 1))], y)
    assert_allclose(padded.coefs.toarray()[:, :-3], dantzig_path(X, y).coefs.toarray(), atol=1e-11)
    assert padded.coefs[:, -3:].nnz == 0


@pytest.mark.parametrize("shape", [(7, 30), (30, 7)])
def test_constant_y_has_only_the_null_model(shape):
    path = dantzig_path(regression(*shape)[0], np.full(shape[0], 0.1))
    assert_array_equal(path.r, [0])
    assert path.intercept(0) == pytest.approx(0.1)


@pytest.mark.parametrize("shape", [(12, 30), (30, 12)])
@pytest.mark.parametrize(
    ("x_scale", "y_scale"), [(1e-12, 1), (1e12, 1e-12), (1, 1e12), (1e90, 1e-90)]
)
def test_scaling_the_data_scales_the_path(shape, x_scale, y_scale):
    X, y = regression(*shape)
    path, scaled = dantzig_path(X, y), dantzig_path(X * x_scale, y * y_scale)
    assert_allclose(scaled.r / y_scale, path.r, rtol=1e-9)
    assert_allclose(scaled.coefs.toarray() * x_scale / y_scale, path.coefs.toarray(), atol=1e-9)


def test_the_same_input_gives_the_same_bits():
    X, y = awkward("interactions", 4)
    first, second = dantzig_path(X, y), dantzig_path(X, y)
    assert_array_equal(first.r, second.r)
    assert_array_equal(first.coefs.toarray(), second.coefs.toarray())


def test_repeated_columns_leave_the_cheapest_copy():
    X, y = regression(20, 150)
    path = dantzig_path(np.c_[X, -2 * X], y, "standard")
    assert path.coefs[:, :150].nnz == 0
    assert_allclose(path.coef(0.1)[150:], dantzig_path(-2 * X, y, "standard").coef(0.1), atol=1e-10)


def test_a_path_through_more_columns_than_the_gram_cache_holds():
    X, y = regression(100, 4000, noise=20)
    X = X.cumsum(axis=1)
    path = dantzig_path(X, y)
    assert len(path._record.features) > 3 * len(X)
    assert_whole_and_certified(path, X, y)


@pytest.mark.parametrize("build", _core.kernel_builds())
def test_every_build_of_the_kernels(build):
    X, y = regression(101, 333)
    expected = dantzig_path(X, y)
    _core.use_kernels(build)
    try:
        assert_same_path(dantzig_path(X, y), expected)
        for seed in range(6):  # some of these need the double-double kernels
            X, y = awkward("dependent_in_float32", seed)
            assert_whole_and_certified(dantzig_path(X, y), X, y)
    finally:
        _core.use_kernels(_core.kernel_builds()[0])


def test_a_path_beyond_repair_warns_and_keeps_its_verified_part():
    outcomes = []
    for seed in range(30):  # a Gram matrix of uncentred offsets near 1e9 has lost the data
        X, y = awkward("large_offsets", seed)
        G, c = X.T @ X, X.T @ y
        with warnings.catch_warnings(record=True, action="always") as caught:
            path = dantzig_path_gram(G, c, "raw")
        assert path.certify(G, c).ok
        assert [w.category for w in caught] == [AccuracyWarning] * (path.status == "inaccurate")
        assert all(f"r = {path.r[-1]:.6g}" in str(w.message) for w in caught)
        outcomes.append(path.status)
    assert "inaccurate" in outcomes


@pytest.mark.parametrize("solve", [dantzig_path, lasso_path])
@pytest.mark.parametrize("degree", [10, 11, 12])
def test_polynomials_end_at_least_squares(solve, degree):
    x = np.linspace(0, 1, 60)
    X = np.vander(x, degree + 1)[:, :-1]
    for seed in range(10):
        y = np.sin(6 * x) + 0.1 * np.random.default_rng(seed).standard_normal(60)
        best = least_squares(X, y)[:-1]
        assert np.linalg.norm(solve(X, y).coef(0) - best) <= 1e-6 * np.linalg.norm(best)


@pytest.mark.parametrize("factor", [None, np.zeros(5)])
@pytest.mark.parametrize("distance", [3e-7, 1e-10])
def test_near_duplicates_end_at_least_squares(distance, factor):
    for seed in range(25, 35):
        X, y = regression(60, 5, seed)
        X[:, 4] = X[:, 0] + distance * X[:, 4]
        coef = dantzig_path(X, y, penalty_factor=factor).coef(0)
        assert_allclose(
            coef, least_squares(X, y)[:-1], rtol=1e-13 / distance, atol=1e-14 / distance
        )


@pytest.mark.parametrize("seed", range(12))
def test_ids_timestamps_and_cubics_end_at_least_squares(seed):
    X, y = ledger(seed)
    best = exact_rss(X, y)
    for variant in VARIANTS:
        for data in (X, sp.csc_array(X)):
            path = dantzig_path(data, y, variant)
            assert_whole_and_certified(path, data, y)
            assert ((y - path.predict(X, 0)) ** 2).sum() == pytest.approx(best, rel=1e-4)
