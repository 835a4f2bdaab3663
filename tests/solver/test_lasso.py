import numpy as np
import pytest
from designs import KINDS, awkward
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso
from truth import (
    VARIANTS,
    assert_certified_as_far_as_can_be,
    assert_same_path,
    assert_whole_and_certified,
    regression,
    small_designs,
)

from dantzig_path import lasso_path


@pytest.mark.parametrize("shape", [(40, 12), (15, 40)])
@pytest.mark.parametrize("variant", VARIANTS)
def test_agrees_with_coordinate_descent(variant, shape):
    X, y = regression(*shape)
    s = 1 if variant == "raw" else np.linalg.norm(X - X.mean(axis=0), axis=0)
    path = lasso_path(X, y, variant)
    for r in path.r[0] * np.array([0.7, 0.2, 0.02]):
        model = Lasso(r / len(y), tol=1e-13, max_iter=10**6).fit(X / s, y)
        assert_allclose(path.coef(r), model.coef_ / s, atol=1e-8)
        assert_allclose(path.dual(r), model.coef_, atol=1e-7)


@given(small_designs(), st.booleans())
def test_optimality_conditions_on_designs_full_of_ties(design, fit_intercept):
    X, y = design
    path = lasso_path(X, y, "raw", fit_intercept)
    assert_whole_and_certified(path, X, y)
    for r in np.linspace(0, path.r[0], 7):
        coef, correlations = path.coef(r), X.T @ (y - path.predict(X, r))
        assert (abs(correlations) <= r + 1e-10).all()
        assert_allclose(correlations[coef != 0], r * np.sign(coef[coef != 0]), atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_awkward_input_gives_a_certified_path(kind):
    for seed in range(18):
        X, y = awkward(kind, seed)
        assert_certified_as_far_as_can_be(lasso_path, X, y, VARIANTS[seed % 3], seed % 2 == 0)


def test_takes_weights_and_penalty_factors(rng):
    X, y = regression(25, 12)
    counts, factor = rng.integers(0, 4, 25), np.r_[0, np.inf, rng.uniform(0.5, 2, 10)]
    path = lasso_path(X, y, sample_weight=counts, penalty_factor=factor)
    assert_whole_and_certified(path, X, y)
    assert_same_path(path, lasso_path(X.repeat(counts, 0), y.repeat(counts), penalty_factor=factor))
