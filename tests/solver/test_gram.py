import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from truth import VARIANTS, assert_same_path, assert_whole_and_certified, regression

from dantzig_path import Path, Status, dantzig_path, dantzig_path_gram, reference
from dantzig_path._data.gram import Gram
from dantzig_path._solver.gram import PreparedGram


@pytest.mark.parametrize("shape", [(30, 10), (10, 30)])
@pytest.mark.parametrize("variant", VARIANTS)
def test_equals_the_path_of_the_data(variant, shape):
    X, y = regression(*shape)
    G, c = X.T @ X, X.T @ y
    path = dantzig_path_gram(G, c, variant)
    assert_same_path(path, dantzig_path(X, y, variant, fit_intercept=False))
    assert_whole_and_certified(path, G, c)
    r = path.r[0] / 20
    assert_allclose(path.coef(r), reference.solve_gram(G, c, r, variant).coef, atol=1e-7)


@pytest.mark.parametrize(("G", "end"), [(np.ones((2, 2)), 0.5), (np.diag([0, 1]), 1)])
def test_ends_exactly_where_it_turns_infeasible(G, end):
    path = dantzig_path_gram(G, [1, 0], "raw")
    assert (path.status, path.r[-1]) == ("infeasible", end)
    with pytest.raises(ValueError, match="infeasible"):
        path.coef(0.49)


def test_a_singular_covariance_ends_at_the_least_feasible_r():
    S, ones = np.cov(regression(15, 40)[0], rowvar=False), np.ones((40, 1))
    for c, path in zip(np.eye(40), dantzig_path_gram(S, np.eye(40)[:, :8], "raw"), strict=False):
        A = np.block([[S, -ones], [-S, -ones]])
        least = linprog(np.r_[np.zeros(40), 1], A, np.r_[c, -c], bounds=(None, None)).fun
        assert path.status == "infeasible"
        assert path.r[-1] == pytest.approx(least, rel=1e-7)
        assert path.certify(S, c).ok


@pytest.mark.parametrize("shape", [(40, 12), (12, 30)])
def test_a_gram_matrix_rounded_to_float32_is_accepted(shape):
    X, y = regression(*shape)
    G = (X.T @ X).astype(np.float32)
    G[0, 1] = np.nextafter(G[0, 1], np.inf)
    path = dantzig_path_gram(G, X.T @ y, r_min_ratio=0.01)
    assert_same_path(path, dantzig_path(X, y, fit_intercept=False), 1e-4)
    assert dantzig_path_gram(G, X.T @ y).certify(G, X.T @ y).ok


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_many_right_hand_sides_equal_one_at_a_time(rng, n_jobs):
    S, C = np.cov(regression(50, 12)[0], rowvar=False), rng.standard_normal((12, 5))
    for c, path in zip(C.T, dantzig_path_gram(S, C, n_jobs=n_jobs), strict=True):
        assert_array_equal(path.coefs.toarray(), dantzig_path_gram(S, c).coefs.toarray())


@pytest.mark.parametrize(
    ("G", "c", "message"),
    [
        ([[1, 0.5], [0.4, 1]], [1, 1], r"symmetric, but G\[0, 1\] = 0.5"),
        (np.ones((2, 3)), [1, 1], "square"),
        (np.eye(2), [1, 1, 1], "c must have shape"),
        (np.eye(2), [1, np.nan], "c contains NaN"),
        ([[1, np.inf], [np.inf, 1]], [1, 1], "G contains inf"),
        (np.diag([1, -1]), [1, 1], "negative in column 1"),
        ([[0, 1], [1, 1]], [1, 1], "zero on the diagonal"),
        (np.diag([1, 0]), [1, 1], "infeasible at every r"),
    ],
)
def test_bad_input_names_its_cause(G, c, message):
    with pytest.raises(ValueError, match=message):
        dantzig_path_gram(G, c)


def test_unpenalised_entries_outside_the_range_are_refused():
    with pytest.raises(ValueError, match="infeasible at every r"):
        dantzig_path_gram(np.ones((2, 2)), [1, 0], penalty_factor=[0, 0])


def one_pass_covariance(X):
    means = X.mean(axis=0) + 100
    return (X + 100).T @ (X + 100) / len(X) - np.outer(means, means)


ROUNDINGS = {
    "float32": lambda X, G: G.astype(np.float32),
    "14 decimals": lambda X, G: G.round(14),
    "12 decimals": lambda X, G: G.round(12),
    "7 decimals": lambda X, G: G.round(7),
    "one pass": lambda X, G: one_pass_covariance(X),
}


@pytest.mark.parametrize("shape", [(15, 40), (30, 35), (10, 300)])
@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("status", ["infeasible", "complete"])
def test_a_rounded_singular_matrix_ends_where_the_clean_one_does(status, rounding, shape):
    for seed, variant in enumerate(VARIANTS * 2):
        X, y = regression(*shape, seed)
        G = np.cov(X.T, bias=True)
        c = np.eye(len(G))[seed] if status == "infeasible" else np.cov(X.T, y, bias=True)[-1, :-1]
        rounded = ROUNDINGS[rounding](X, G)
        path, clean = (dantzig_path_gram(matrix, c, variant) for matrix in (rounded, G))
        assert path.status == clean.status == status
        assert path.r[-1] == pytest.approx(clean.r[-1], rel=1e-3)
        assert path.l1_norms[-1] == pytest.approx(clean.l1_norms[-1], rel=0.1)  # it is steep
        assert path.certify(rounded, c).ok


def test_one_dependency_among_many_columns_shows_in_all_of_g_only():
    X = regression(400, 300)[0]
    X[:, 3:12] = X[:, 100:109] + X[:, 200:209] / 3
    G, c = np.corrcoef(X.T), 1e3 * np.eye(300)[3]
    path, clean = (dantzig_path_gram(matrix, c) for matrix in (G.round(11), G))
    assert (path.status, path.r[-1]) == ("infeasible", pytest.approx(clean.r[-1]))


@pytest.mark.parametrize(("dtype", "least"), [(np.float64, 1e-10), (np.float32, 1e-5)])
def test_a_positive_definite_matrix_is_solved_as_given(rng, dtype, least):
    Q = np.linalg.qr(rng.standard_normal((12, 12)))[0]
    G = ((Q * np.geomspace(1, least, 12)) @ Q.T).astype(dtype)
    G, c = (G + G.T) / 2, rng.standard_normal(12)
    path = dantzig_path_gram(G, c)
    assert_whole_and_certified(path, G, c)
    assert_allclose(path.coef(0), np.linalg.solve(G.astype(float), c), rtol=1e-4)


def test_the_gram_matrix_of_meatspec_reaches_zero(real):
    data = real("meatspec")
    X = data["X"] - data["X"].mean(axis=0)
    G, c = X.T @ X, X.T @ data["y"]
    assert_whole_and_certified(dantzig_path_gram(G, c), G, c)


def test_a_plainly_indefinite_matrix_is_solved_as_given(rng):
    G = np.triu(rng.uniform(-0.6, 0.6, (12, 12)), 1)
    G, c = G + G.T + np.eye(12), rng.standard_normal(12)
    assert np.linalg.eigvalsh(G)[0] < -0.5
    path = dantzig_path_gram(G, c)
    assert_whole_and_certified(path, G, c)
    for r in path.r[0] * np.array([0.5, 0.1, 0]):
        assert abs(path.coef(r)).sum() == pytest.approx(reference.solve_gram(G, c, r).objective)


@pytest.mark.parametrize("factor", [None, np.r_[1, 0, np.inf, np.linspace(0.5, 2, 37)]])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_certify_proves_that_no_lower_r_is_feasible(dtype, factor):
    G, c = np.cov(regression(15, 40)[0].T).astype(dtype), np.eye(40)[0]
    path = dantzig_path_gram(G, c, penalty_factor=factor)
    assert (path.status, path.certify(G, c).end) == ("infeasible", 0)
    for r in (path.r[0], path.r[len(path.r) // 2], 1.02 * path.r[-1]):
        early = Path(replace(path.until(r)._record, status=Status.INFEASIBLE))
        assert early.certify(G, c).end > 1e-6


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("in_range", [True, False])
def test_a_large_matrix_of_low_rank_gives_the_same_path_through_its_factor(variant, in_range):
    X, y = regression(25, 600)
    X[:, 7], X[:, 9] = X[:, 8], 0
    G, c = X.T @ X, X.T @ y if in_range else np.eye(600)[8] + 0.5 * np.eye(600)[7]
    path, direct = (dantzig_path_gram(matrix, c, variant) for matrix in (G, sp.csr_array(G)))
    assert path.stats.scans < direct.stats.scans
    assert path.status == direct.status == ("complete" if in_range else "infeasible")
    assert path.certify(G, c).ok and np.isnan(path.rss(path.r[-1]))
    assert_allclose([path.r[-1], path.l1_norms[-1]], [direct.r[-1], direct.l1_norms[-1]], rtol=1e-8)


@pytest.mark.parametrize(("value", "message"), [(np.nan, "G contains NaN"), (1e3, "symmetric")])
def test_one_bad_entry_of_a_large_matrix_is_found(value, message):
    X, y = regression(25, 600)
    G = X.T @ X
    G[301, 7] = value
    with pytest.raises(ValueError, match=message):
        dantzig_path_gram(G, X.T @ y)
    G[301, 7] = G[7, 301] = G[7, 301] * (1 + 1e-6)
    assert dantzig_path_gram(G, X.T @ y, r_min_ratio=0.01).certify(G, X.T @ y).ok


def test_a_sparse_matrix_is_made_dense_once():
    G = sp.diags_array([0.3, 1, 0.3], offsets=[-1, 0, 1], shape=(3000, 3000))
    tracemalloc.start()
    path = dantzig_path_gram(G, np.eye(3000, 1)[:, 0], r_min=0.01)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * 8 * 3000**2
    assert path.certify(G, np.eye(3000, 1)[:, 0]).ok


def test_a_right_hand_side_in_the_range_of_a_factor_needs_no_offset():
    X, y = regression(25, 600)
    gram = Gram(X.T @ X, "normalized")
    assert PreparedGram(gram, "factor").problem(X.T @ y / gram.norms).dense is not None


@pytest.mark.parametrize("shape", [(200, 2000), (230, 1000), (20, 3000)])
def test_an_exact_product_of_low_rank_is_always_factored_and_a_changed_one_never(shape):
    for seed in range(12):
        X = np.random.default_rng(seed).standard_normal(shape)
        G = X.T @ X
        assert len(Gram(G, "raw").factor()) == len(X)
        G[1, 2] = G[2, 1] = G[1, 2] + 1e-8 * len(X)
        assert Gram(G, "raw").factor() is None
