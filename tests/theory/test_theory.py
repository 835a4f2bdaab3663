from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize

from dantzig_path import theory


def equicorrelated(p, rho):
    return np.linalg.cholesky((1 - rho) * np.eye(p) + rho).T


@pytest.mark.parametrize(("s", "c", "square"), [(1, 1 / 8, 57 / 64), (1, 1, 3 / 4), (2, 1, 1 / 2)])
def test_example_1_i(s, c, square):
    X = equicorrelated(2, 0.5) * [2, 1]
    assert theory.restricted_eigenvalue(X, s, c) ** 2 == pytest.approx(square, rel=1e-12)


@pytest.mark.parametrize("rho", [-0.49, -0.4, -1 / 3, -0.2, -0.01])
def test_example_1_ii(rho):
    X, wide = equicorrelated(3, rho), (1 - rho) * (1 + 2 * rho) / (1 + rho)
    narrow = wide if rho >= -1 / 3 else 1.5 + 2.5 * rho
    assert theory.restricted_eigenvalue(X, 1, 3) ** 2 == pytest.approx(wide, rel=1e-12)
    assert theory.restricted_eigenvalue(X, 1, 1) ** 2 == pytest.approx(narrow, rel=1e-12)


def local_minimum(Z, J, c, rng):
    """A feasible value of (8)'s ratio, found from a random start."""
    inside = np.isin(np.arange(Z.shape[1]), J)

    def ratio(delta):
        room = c * abs(delta[inside]).sum() / max(abs(delta[~inside]).sum(), 1e-300)
        delta = np.where(inside, delta, delta * min(1, room))
        return np.linalg.norm(Z @ delta) / np.linalg.norm(delta[inside])

    options = {"xatol": 1e-7, "fatol": 1e-9, "adaptive": True}
    return minimize(
        ratio, rng.standard_normal(len(inside)), method="Nelder-Mead", options=options
    ).fun


@pytest.mark.parametrize(("n", "s", "c"), [(8, 1, 0.4), (8, 2, 0.5), (3, 1, 1), (5, 2, 3)])
def test_kappa_is_the_least_of_many_local_minima(rng, n, s, c):
    X = rng.standard_normal((n, 4))
    Z = X / np.linalg.norm(X, axis=0)
    found = min(local_minimum(Z, J, c, rng) for J in combinations(range(4), s) for _ in range(6))
    assert found - 1e-4 <= theory.restricted_eigenvalue(X, s, c) <= found + 1e-12


def test_kappa_with_a_repeated_column(rng):
    X = rng.standard_normal((9, 2))[:, [0, 0, 0, 1]]
    assert theory.restricted_eigenvalue(X, 1, 1) < 1e-14
    assert theory.restricted_eigenvalue(X[:, :3], 1, 0.25) == pytest.approx(0.75)


@pytest.mark.parametrize(("p", "s"), [(13, 1), (11, 3), (5000, 2)])
def test_kappa_refuses_large_problems(rng, p, s):
    with pytest.raises(ValueError, match="cannot be found exactly"):
        theory.restricted_eigenvalue(rng.standard_normal((20, p)), s, 1)


def test_bounds_by_hand():
    X = np.diag([1, 2, 3])
    assert theory.error_bounds(X, 2, 2) == pytest.approx((24, 72))
    assert theory.error_bounds(X, 2, 2, "standard") == pytest.approx((96, 288))
    assert theory.error_bounds(X, 2, 2, "lasso", kappa=0.5) == pytest.approx((256, 512))
    assert theory.support_bound(equicorrelated(2, 0.5), 2, 10) == pytest.approx(15)


def test_the_rule_keeps_its_probability(rng):
    r, probability = theory.paper_rule(2, 10, A=4)
    assert (r, probability) == pytest.approx((8 * np.log(10) ** 0.5, 0.9))
    assert (abs(rng.normal(0, 2, (10_000, 10))).max(axis=1) <= r / 2).mean() >= probability
    assert theory.paper_rule(2, 10, A=2).probability == 0


def test_selection_rates():
    estimate, truth = [1, 0, 2, 3, 0], [1, 1, 0, 0, 0]
    assert theory.positive_selection_rate(estimate, truth) == 1 / 2
    assert theory.false_detection_rate(estimate, truth) == 2 / 3
    assert theory.false_detection_rate([0] * 5, truth) == 0
