"""What the paper says about the estimators themselves."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from test_theory import equicorrelated
from truth import assert_same_path, regression, small_designs

from dantzig_path import dantzig_path, lasso_path, theory

seeds = st.integers(0, 10**6)
sizes = st.integers(3, 12)


def three_paths(X, y):
    """Normalized, standard and LASSO."""
    dantzig = (dantzig_path(X, y, variant, False) for variant in ("normalized", "standard"))
    return *dantzig, lasso_path(X, y, fit_intercept=False)


@pytest.mark.parametrize("h", [0.05, 0.3, 0.5, 0.61, 0.62, 0.8, 0.99, 1, 1.2, 1.4])
def test_motivating_example(h):
    root = np.sqrt(2 - h**2)
    X = np.array([[h, 1 - h**2 - h * root], [h, 1 - h**2 + h * root]]) / (2**0.5 * h)
    y = 2**0.5 * root / (2 * h**2) * np.array([root - h, root + h])
    normalized, standard, _ = (path.coef(1) for path in three_paths(X, y))
    both = np.array([1, h]) * 2 * max(1 - h**2, 0) / (h**2 * (2 - h**2))
    assert_allclose(normalized, both, atol=1e-9)
    if h < (5**0.5 - 1) / 2:
        assert_allclose(standard, [0, 2 / h], atol=1e-9)
        assert_allclose(abs(standard - normalized).sum(), 2 * (1 + h - h**2) / (h**2 * (2 - h**2)))
    else:
        assert_allclose(standard, both, atol=1e-9)


@given(small_designs(), st.floats(0, 1))
def test_lemma_1(design, share):
    X, y = design
    d = np.linalg.norm(X, axis=0)
    assume(d.all())
    paths = three_paths(X, y)
    N, D, L = (path.coef(share * paths[0].r[0]) for path in paths)
    ratio, slack = d.max() / d.min(), 1e-9

    def in_cone(delta, centre, c=1):
        return abs(delta[centre == 0]).sum() <= c * abs(delta[centre != 0]).sum() + slack

    assert abs(D).sum() <= min(abs(L).sum(), abs(N).sum()) + slack
    assert d @ abs(N) <= min(d @ abs(D), d @ abs(L)) + slack
    assert in_cone(D - L, L) and in_cone(D - N, N)
    assert in_cone(d * (N - L), L) and in_cone(d * (D - N), D)
    assert abs(N).sum() <= ratio * abs(D).sum() + slack and in_cone(d * (D - L), L, ratio)
    assert np.linalg.norm(y - X @ L) <= np.linalg.norm(y - X @ N) + slack


@given(sizes, sizes, seeds, st.sampled_from([dantzig_path, lasso_path]))
def test_normalized_and_lasso_ignore_the_units_of_columns(n, p, seed, solve):
    X, y = regression(n, p, seed)
    units = 10 ** np.random.default_rng(seed).uniform(-4, 4, p)
    path = solve(X, y)
    assert_allclose(solve(X * units, y).coef(path.r) * units, path.coef(path.r), atol=1e-7)


def test_standard_depends_on_the_units_of_columns():
    X, y = equicorrelated(2, 0.75), [1, 0.1]
    for units, support in (([1, 1], [0]), ([1, 4], [1])):
        assert dantzig_path(X * units, y, "standard", False).support(0.9).tolist() == support


@given(st.integers(2, 5), seeds)
def test_diagonal_dominance_makes_estimators_coincide(p, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((60, p)) * rng.uniform(1, 3, p), rng.standard_normal(60)
    dominance = theory.coincidence(X)
    assume(dominance.normalized_and_lasso or dominance.standard_and_lasso)
    normalized, standard, lasso = three_paths(X, y)
    pairs = (normalized, lasso), (standard, lasso), (normalized, standard)
    for holds, pair in zip(dominance, pairs, strict=True):
        if holds:
            assert_same_path(*pair)


@given(st.integers(2, 6), st.floats(-0.3, 0.9), seeds)
def test_remark_1(p, rho, seed):
    rng = np.random.default_rng(seed)
    d = rng.uniform(1, 1.6, p)
    margin = (p - 2) * rho + 1 + abs(rho) * (1 - d.max() * (1 / d).sum())
    assume(rho > 1 / (3 - 2 * p) + 1e-6 and abs(margin) > 1e-6)
    X = equicorrelated(p, rho) * d
    assert theory.coincidence(X).normalized_and_standard == (margin > 0)
    assume(margin > 0)
    assert_same_path(*three_paths(X, rng.standard_normal(p))[:2])


@given(sizes, sizes, seeds, st.sampled_from(["normalized", "standard"]), st.booleans())
def test_shifts_change_only_the_intercept(n, p, seed, variant, lasso):
    X, y = regression(n, p, seed)
    shift, solve = np.random.default_rng(seed).normal(0, 100, p), (dantzig_path, lasso_path)[lasso]
    path, shifted = solve(X, y, variant), solve(X + shift, y + 50, variant)
    assert_allclose(shifted.coef(path.r), path.coef(path.r), atol=1e-7)
    assert_allclose(shifted.predict(X + shift, path.r), path.predict(X, path.r) + 50)
