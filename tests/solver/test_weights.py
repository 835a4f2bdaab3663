import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from truth import (
    VARIANTS,
    assert_matches_lp,
    assert_same_path,
    assert_whole_and_certified,
    least_squares,
    regression,
    small_designs,
)

from dantzig_path import dantzig_path

shapes = pytest.mark.parametrize("shape", [(30, 10), (14, 30)])
variants = pytest.mark.parametrize("variant", VARIANTS)


@shapes
@variants
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_integer_weights_equal_repeated_and_removed_rows(rng, shape, variant, fit_intercept):
    X, y = regression(*shape)
    counts = np.r_[0, rng.integers(0, 4, len(y) - 1)]
    X[0] = 1e12
    weighted = dantzig_path(X, y, variant, fit_intercept, sample_weight=counts)
    repeated = dantzig_path(X.repeat(counts, axis=0), y.repeat(counts), variant, fit_intercept)
    assert_same_path(weighted, repeated)
    assert_allclose(weighted.rss(1), repeated.rss(1))
    assert_whole_and_certified(weighted, X, y)


@settings(max_examples=200)
@given(small_designs(), st.sampled_from(VARIANTS), st.booleans(), st.integers(0, 10**6))
def test_weights_and_factors_agree_with_the_lp(design, variant, fit_intercept, seed):
    (X, y), rng = design, np.random.default_rng(seed)
    options = {
        "sample_weight": np.r_[1, rng.choice([0, 0.5, 1, 3], len(y) - 1)],
        "penalty_factor": rng.choice([0, 0.5, 1, 2, np.inf], X.shape[1]),
    }
    path = dantzig_path(X, y, variant, fit_intercept, **options)
    assert_whole_and_certified(path, X, y)
    assert_matches_lp(path, X, y, shares=(0.6, 0.25, 0), **options)


@shapes
@variants
def test_the_residual_is_orthogonal_to_unpenalised_features(rng, shape, variant):
    X, y = regression(*shape)
    X[:, 4:7] = np.eye(3)[rng.integers(3, size=len(y))]  # dependent, with the intercept
    factor = np.ones(shape[1])
    factor[3:7], factor[0] = 0, np.inf
    path = dantzig_path(X, y, variant, penalty_factor=factor)
    r = np.r_[2 * path.r[0], path.r]
    assert_allclose(X[:, 3:7].T @ (y[:, None] - path.predict(X, r)), 0, atol=1e-9)
    assert not path.coef(r)[:, 0].any()
    assert_whole_and_certified(path, X, y)


def test_all_factors_zero_is_least_squares():
    X, y = regression(30, 10)
    path = dantzig_path(X, y, penalty_factor=np.zeros(10))
    assert_array_equal(path.r, [0])
    assert_allclose(np.r_[path.coef(5), path.intercept(5)], least_squares(X, y))


def test_factors_are_not_rescaled():
    X, y = regression(14, 30)
    doubled = dantzig_path(X, y, penalty_factor=np.full(30, 2))
    assert_allclose(doubled.r, dantzig_path(X, y).r / 2)
