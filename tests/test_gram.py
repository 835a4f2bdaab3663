import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from truth import VARIANTS, assert_same_path, assert_whole_and_certified, regression

from dantzig_path import dantzig_path, dantzig_path_gram, reference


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
