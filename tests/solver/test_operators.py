"""X and G that are known only by their products."""

import tracemalloc
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from designs import KINDS, awkward
from numpy.testing import assert_allclose
from scipy.fft import dct, idct
from scipy.linalg import circulant
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from truth import VARIANTS, assert_ends_like_the_path, assert_same_path, regression

from dantzig_path import (
    CLIME,
    DantzigClassifier,
    DantzigSelectorCV,
    clime_path,
    dantzig_path,
    dantzig_path_gram,
    dantzig_solve,
    dantzig_solve_gram,
    lasso_path,
)
from dantzig_path._solver import working_set

X, y = regression(30, 80)


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(working_set, "FIRST_ADDED", 2)
    monkeypatch.setattr(working_set, "MOST_ADDED", 4)


class Counted:
    """Like PyLops's operators, no subclass of SciPy's. It takes only flat vectors."""

    def __init__(self, shape, forward, adjoint):
        self.shape, self.dtype, self.calls = shape, np.dtype(float), 0
        self._forward, self._adjoint = forward, adjoint

    def matvec(self, x):
        self.calls += 1
        assert x.shape == (self.shape[1],)
        return self._forward(x)

    def rmatvec(self, u):
        self.calls += 1
        assert u.shape == (self.shape[0],)
        return self._adjoint(u)


def counted(A):
    return Counted(A.shape, A.__matmul__, A.T.__matmul__)


@pytest.mark.parametrize("shape", [(60, 20), (25, 70)])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("variant", VARIANTS)
def test_an_operator_gives_what_its_matrix_gives(small_steps, rng, variant, fit_intercept, shape):
    X, y = regression(*shape)
    X[:, 7] = 3 * fit_intercept
    factor = np.r_[1, np.inf, 0, rng.uniform(0.5, 2, shape[1] - 3)]
    options = {"sample_weight": rng.integers(0, 4, shape[0]), "penalty_factor": factor}
    for solve in (lasso_path, dantzig_path):
        expected = solve(X, y, variant, fit_intercept, **options)
        path = solve(A := counted(X), y, variant, fit_intercept, **options)
        assert_same_path(path, expected)
        assert_allclose(path.rss(expected.r), expected.rss(expected.r), atol=1e-9)
        assert_allclose(path.predict(A, [3, 1]), expected.predict(X, [3, 1]))
        assert (path.status, path.stats.route) == ("complete", "working set")
        assert path.certify(A, y).ok
        assert path.certify(X, y).ok
        assert not path.certify(A, y + 1e-5 * X[:, 0]).ok
    found = dantzig_solve(A, y, 0.5, variant, fit_intercept, **options)
    assert_allclose(found.coef, expected.coef(0.5), atol=1e-9)
    assert_allclose(found.dual, expected.dual(0.5), atol=1e-9)
    assert_allclose(found.predict(A), expected.predict(X, 0.5))
    assert found.certify(A, y).ok


@pytest.mark.parametrize(
    "limit", [{"r_min": 1.0}, {"r_min_ratio": 0.05}, {"max_features": 12}, {"max_knots": 20}]
)
def test_limits_end_the_path_where_they_end_the_matrix_s(small_steps, limit):
    paths = dantzig_path(counted(X), np.c_[y, y[::-1]], **limit)
    for path, expected in zip(paths, dantzig_path(X, np.c_[y, y[::-1]], **limit), strict=True):
        assert path.status == expected.status
        assert_allclose(path.r, expected.r)


@pytest.mark.parametrize("kind", KINDS)
def test_awkward_input(small_steps, kind):
    for seed in range(6):
        X, y = awkward(kind, seed)
        shares = 1, 0.3, 1e-3
        assert_ends_like_the_path(X, y, VARIANTS[seed % 3], seed % 2 == 0, shares, counted)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_gram_operator_gives_what_its_matrix_gives(small_steps, variant):
    G, c = X.T @ X, X.T @ y
    A = LinearOperator(G.shape, G.__matmul__)
    path, expected = (dantzig_path_gram(form, c, variant, r_min=0.1) for form in (A, G))
    assert_same_path(path, expected)
    found = dantzig_solve_gram(A, c, 0.2, variant, column_norms=np.linalg.norm(X, axis=0))
    assert_allclose(found.coef, expected.coef(0.2), atol=1e-9)
    for result in (path, found):
        assert result.certify(A, c).ok
        assert result.certify(G, c).ok
        assert not result.certify(A, c + 1e-5 * G[0]).ok


def test_a_gram_operator_can_be_infeasible(small_steps, rng):
    G, c = X.T @ X, rng.standard_normal(80)
    path = dantzig_path_gram(counted(G), c, "raw")
    assert path.status == "infeasible"
    assert path.r[-1] == pytest.approx(dantzig_path_gram(G, c, "raw").r[-1])
    assert path.certify(counted(G), c).ok
    with pytest.raises(ValueError, match=f"least feasible r is {str(path.r[-1])[:8]}"):
        dantzig_solve_gram(counted(G), c, path.r[-1] / 2, "raw")


def partial_dct(n, p, rng):
    rows, scale = rng.choice(p, n, replace=False), (p / n) ** 0.5
    return Counted(
        (n, p),
        lambda x: scale * dct(x, norm="ortho")[rows],
        lambda u: scale * idct(np.bincount(rows, u, p), norm="ortho"),
    )


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_sparse_signal_is_recovered_from_few_products_and_little_memory(rng, noise):
    A, signal = partial_dct(1024, p := 16_384, rng), np.zeros(p)
    signal[rng.choice(p, 40, replace=False)] = rng.choice([-1, 1], 40) * rng.uniform(1, 3, 40)
    y = A.matvec(signal) + noise * rng.standard_normal(1024)
    tracemalloc.start()
    found = dantzig_solve(A, y, noise * (2 * np.log(p)) ** 0.5, "raw", False)
    assert found.certify(A, y).ok
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(found.coef, signal, atol=10 * noise + 1e-9)
    assert A.calls < 500
    assert peak < 1024 * p


def test_given_norms_save_the_products_that_find_them(rng):
    X, y = regression(300, 1000)
    A, norms = counted(X), np.linalg.norm(X - X.mean(axis=0), axis=0)
    found = dantzig_solve(A, y, 3.0, column_norms=norms)
    assert found.certify(A, y, column_norms=norms).ok
    assert A.calls < 100
    assert_allclose(found.coef, dantzig_solve(X, y, 3.0).coef)


def operator(forward=X.__matmul__, adjoint=X.T.__matmul__, dtype=float):
    return LinearOperator(X.shape, forward, adjoint, dtype=dtype)


@pytest.mark.parametrize(
    ("A", "options", "message"),
    [
        (operator(adjoint=lambda u: X.T @ u * (1 + 1e-6)), {}, "adjoint .* is wrong"),
        (operator(adjoint=lambda u: X.T @ u + np.eye(80)[79] * u[0] / 1e3), {}, "adjoint .* wrong"),
        (operator(adjoint=None), {}, "has no adjoint"),
        (SimpleNamespace(shape=X.shape, matvec=X.__matmul__), {}, "has no adjoint"),
        (operator(lambda x: X @ x * np.nan), {}, "returned NaN"),
        (operator(adjoint=lambda u: np.full(80, np.inf)), {}, "returned NaN or inf"),
        (aslinearoperator(X + 0j), {}, "stack its real and imaginary parts"),
        (operator(lambda x: X @ x + 0j), {}, "stack its real and imaginary parts"),
        (aslinearoperator(X[:29]), {}, "one value for each of the 29 rows"),
        (operator(), {"column_norms": np.linalg.norm(X, axis=0)}, "after any centring"),
        (operator(), {"column_norms": np.zeros(80)}, "after any centring"),
        (operator(), {"column_norms": -np.ones(80)}, "none may be negative"),
        (operator(), {"column_norms": [1, 2]}, "each of the 80 columns"),
        (X, {"column_norms": np.ones(80)}, "only if X is a LinearOperator"),
    ],
)
def test_a_bad_operator_is_refused(A, options, message):
    with pytest.raises(ValueError, match=message):
        dantzig_solve(A, y, 1.0, **options)


@pytest.mark.parametrize(
    ("G", "message"),
    [(X, "square"), (np.triu(X.T @ X), "not symmetric"), (-X.T @ X, "no Gram matrix")],
)
@pytest.mark.parametrize("variant", ["raw", "normalized"])
def test_a_bad_gram_operator_is_refused(G, message, variant):
    with pytest.raises(ValueError, match=message):
        dantzig_solve_gram(aslinearoperator(G), np.ones(80), 0.5, variant)


@pytest.mark.parametrize(
    "call",
    [
        lambda A: DantzigSelectorCV().fit(A, y),
        lambda A: DantzigSelectorCV().fit(X, y).predict(A),
        lambda A: DantzigClassifier().fit(A, y > 3),
        CLIME().fit,
        clime_path,
    ],
)
def test_other_entries_say_which_function_takes_an_operator(call):
    with pytest.raises(TypeError, match="dantzig_solve and dantzig_path take one"):
        call(operator())


def blurred(kernel, rows=40, p=128):
    """The first rows of a circular convolution, as a matrix and by the Fourier transform."""
    first = np.r_[kernel, np.zeros(p - len(kernel))]
    gains = np.fft.rfft(first)
    return circulant(first)[:rows], Counted(
        (rows, p),
        lambda x: np.fft.irfft(np.fft.rfft(x) * gains, p)[:rows],
        lambda u: np.fft.irfft(np.fft.rfft(u, p) * gains.conj(), p),
    )


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("variant", VARIANTS)
def test_zero_columns_that_come_out_as_rounding_stay_zero(rng, variant, fit_intercept):
    (X, A), y = blurred([1, 2.5, 1]), rng.standard_normal(40)
    found, expected = (dantzig_solve(form, y, 0.2, variant, fit_intercept) for form in (A, X))
    assert_allclose(found.predict(X), expected.predict(X), atol=1e-8)
    assert found.certify(A, y).ok
    assert found.certify(X, y).ok
    norms = np.linalg.norm(X - fit_intercept * X.mean(axis=0), axis=0)
    assert dantzig_solve(A, y, 0.2, variant, fit_intercept, column_norms=norms).certify(X, y).ok
    G = LinearOperator((128, 128), lambda x: A.rmatvec(A.matvec(x)))
    assert dantzig_solve_gram(G, X.T @ y, 0.2, variant).certify(X.T @ X, X.T @ y).ok


def test_true_tiny_columns_are_kept_or_refused():
    tiny = X * np.where(np.arange(80) % 2, 1, 1e-17)
    assert_allclose(dantzig_solve(counted(tiny), y, 1).coef, dantzig_solve(tiny, y, 1).coef)
    matrix, A = blurred(np.exp(-(np.arange(8.0) ** 2) / 2), 30)
    with pytest.raises(ValueError, match="too small beside the others"):
        dantzig_solve(A, y, 0.2)
    assert dantzig_solve(A, y, 0.2, "raw").certify(matrix, y).ok


@pytest.mark.parametrize("factor", [0, 10])
def test_a_wrong_norm_cannot_hide_its_column(factor):
    norms = np.linalg.norm(X - X.mean(axis=0), axis=0)
    norms[j := dantzig_solve(X, y, 3.0).support[0]] *= factor
    with pytest.raises(ValueError, match=f"column_norms is .* for column {j}"):
        dantzig_solve(operator(), y, 3.0, column_norms=norms)


@pytest.mark.parametrize("offset", [1e6, 1e8])
def test_the_certificate_allows_for_offsets_in_an_operator(offset):
    A = counted(X + offset)
    found = dantzig_solve(A, y, 1.0)
    assert found.certify(A, y).ok
    assert not found.certify(A, y + 0.01 * X[:, found.support[0]]).ok


@pytest.mark.parametrize(("A", "y"), [(operator(), y * 1e-170), (counted(X * 1e-170), y)])
def test_sizes_that_underflow_are_refused(A, y):
    with pytest.raises(ValueError, match="Rescale it"):
        dantzig_solve(A, y, 0.0)


def test_the_least_feasible_r_can_be_passed_back(rng):
    for _ in range(20):
        G, c = X.T @ X, rng.standard_normal(80)
        least = dantzig_path_gram(G, c, "raw").r[-1]
        for form in (G, counted(G)):
            assert dantzig_solve_gram(form, c, np.array(least), "raw").certify(G, c).ok
    assert dantzig_solve(X, y, Fraction(1, 3)).r == 1 / 3
