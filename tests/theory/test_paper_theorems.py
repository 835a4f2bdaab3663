"""The paper's inequalities, on seeded problems where the noise event holds and kappa is exact."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from test_paper_estimators import three_paths

from dantzig_path import theory

N, P, T, SIGMA = 40, 6, 2, 0.5


class Problem:
    """With `linear`, the mean is X beta; otherwise a term outside the model is added."""

    def __init__(self, seed, linear):
        rng = np.random.default_rng(seed)
        self.X = X = (rng.standard_normal((N, P)) + rng.standard_normal((N, 1))) * rng.uniform(
            1, 3, P
        )
        self.d = np.linalg.norm(X, axis=0)
        self.r = theory.paper_rule(SIGMA, P, A=3).r
        self.kappa = cache(lambda s, c: theory.restricted_eigenvalue(X, max(s, 1), c))
        least = 8 * self.r * T**0.5 / self.kappa(T, 1) ** 2  # Theorem 7's theta*_min
        self.beta = np.r_[rng.uniform(1, 2, T) * rng.choice([-1, 1], T), np.zeros(P - T)]
        self.beta *= (least if linear else 5 * self.r) / self.d
        self.mu = X @ self.beta + (not linear) * np.sin(X[:, 3])
        noise = next(e for e in rng.normal(0, SIGMA, (100, N)) if self.quiet(e))
        self.noise, self.paths = noise, three_paths(X, self.mu + noise)
        self.N, self.D, self.L = (path.coef(self.r) for path in self.paths)

    def quiet(self, noise):
        return abs(self.X.T @ noise / self.d).max() <= self.r / 2

    def loss(self, coef):
        return ((self.X @ coef - self.mu) ** 2).sum()

    def oracles(self):
        """The best approximation of the mean on each small set of columns."""
        for columns in (J for size in (1, 2, 3) for J in combinations(range(P), size)):
            coef = np.zeros(P)
            coef[list(columns)] = np.linalg.lstsq(self.X[:, columns], self.mu, rcond=None)[0]
            yield coef


size = np.count_nonzero
made = cache(Problem)


def with_premises(problem):
    assert problem.quiet(problem.noise)
    assert problem.kappa(P, 1) > 0.05  # which is the least kappa of all
    assert min(map(size, (problem.N, problem.D, problem.L))) > 0
    return problem


@pytest.fixture(params=range(8))
def linear(request):
    return with_premises(made(request.param, True))


@pytest.fixture(params=range(12))
def general(request):
    return with_premises(made(request.param, request.param < 4))


def test_theorem_1(general):
    q = general
    for beta in q.oracles():
        excess = 3 * q.r * size(beta) ** 0.5 / q.kappa(size(beta), 3)
        assert q.loss(q.L) ** 0.5 <= q.loss(beta) ** 0.5 + excess


def test_theorem_3(general):
    q, checked = general, 0
    for beta in q.oracles():
        delta = abs(q.d * (beta - q.N))
        if delta[beta == 0].sum() <= delta[beta != 0].sum():
            checked += 1
            assert (
                q.loss(q.N) <= q.loss(beta) + 9 * q.r**2 * size(beta) / q.kappa(size(beta), 1) ** 2
            )
    assert checked


def test_corollaries_1_and_2(general):
    q, s = general, size(general.L)
    for estimate, c in ((q.N, 1), (q.D, q.d.max() / q.d.min())):
        bound = 9 / 4 * (1 + c) ** 2 * q.r**2 * s / q.kappa(s, c) ** 2
        assert abs(q.loss(estimate) - q.loss(q.L)) <= bound


def test_theorem_4(general):
    q = general
    kappa, largest = q.kappa(size(q.N), 3), np.linalg.norm(q.X / q.d, 2) ** 2
    middle = q.loss(q.N) + 36 * q.r**2 * size(q.N) / kappa**2
    assert q.loss(q.L) <= middle <= q.loss(q.N) * (1 + 144 * largest / kappa**2)


def test_lemma_3(general):
    q = general
    for estimate in (q.N, q.D, q.L):
        assert size(estimate) <= theory.support_bound(q.X, q.r, q.loss(estimate))


def test_theorems_6_and_9_and_remark_4(linear):
    q = linear
    for estimator, estimate in (("normalized", q.N), ("standard", q.D), ("lasso", q.L)):
        bounds = theory.error_bounds(q.X, q.r, T, estimator)
        assert q.d @ abs(estimate - q.beta) <= bounds.estimation < np.inf
        assert q.loss(estimate) <= bounds.prediction


def test_theorem_7(linear):
    q, kappa = linear, linear.kappa(T, 1)
    assert 8 * q.r * T**0.5 / kappa**2 <= abs(q.d * q.beta)[:T].min()
    truncated = q.paths[0].truncated(q.r)
    assert truncated[:T].all()
    assert size(truncated) <= T + int(T**0.5 / kappa**2)
    assert q.d @ abs(truncated - q.beta) <= q.d @ abs(q.N - q.beta)


def test_remark_4_as_printed_fails_for_large_r():
    """Its prediction bound 16 r t^2 / kappa^2 must be 16 r^2 t / kappa^2."""
    X, beta, r = np.eye(2), np.array([1000.0, 0]), 100  # no noise, so the event holds; kappa = 1
    loss = ((three_paths(X, X @ beta)[2].coef(r) - beta) ** 2).sum()
    assert 16 * r * 1**2 < loss <= theory.error_bounds(X, r, 1, "lasso").prediction
