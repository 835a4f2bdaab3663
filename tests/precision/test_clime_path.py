import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from truth import band_graph

from dantzig_path import clime_path, reference
from dantzig_path._data.sample import NO_RESPONSE, Sample
from dantzig_path._precision.columns import _near_bounds
from dantzig_path._precision.covariance import Covariance


def lp_columns(S, r):
    return np.column_stack([reference.solve_gram(S, c, r, "raw").coef for c in np.eye(len(S))])


def smaller_of_each_pair(columns):
    return np.where(abs(columns) <= abs(columns.T), columns, columns.T)


@pytest.mark.parametrize(("n", "p", "r_min"), [(60, 8, 0), (80, 45, 0.1), (35, 50, 0.35)])
def test_it_is_the_estimator_of_the_paper(rng, n, p, r_min):
    X = band_graph(n, p)[0] * rng.uniform(0.7, 1.4, p) + 5
    path, S = clime_path(X, r_min, ridge=0, standardize=False), np.cov(X.T, bias=True)
    for r in (r_min, r_min + 0.13):
        columns = lp_columns(S, r)
        assert_allclose(path.columns(r).toarray(), columns, atol=1e-7)
        assert sp.issparse(path.precision(r))
        assert_allclose(path.precision(r).toarray(), smaller_of_each_pair(columns), atol=1e-7)
    assert path.precision(1).nnz == path.precision(np.inf).nnz == 0
    assert path.certify(X).ok


@pytest.mark.parametrize("ridge", ["auto", 0.3])
def test_ridge_and_standardizing(rng, ridge):
    X = band_graph(25, 40)[0] * 10 ** rng.uniform(-4, 4, 40)
    S = np.corrcoef(X.T) + np.eye(40) * (0.2 if ridge == "auto" else ridge)
    path = clime_path(X, 0.05, ridge)
    unit = path.precision(0.08).toarray() * np.outer(X.std(axis=0), X.std(axis=0))
    assert_allclose(unit, smaller_of_each_pair(lp_columns(S, 0.08)), atol=1e-7)
    assert path.certify(X).ok


@pytest.mark.parametrize("shape", [(50, 40), (30, 150)])
def test_every_form_of_input_gives_the_same_path(rng, shape):
    X, counts = band_graph(*shape)[0], rng.integers(0, 3, shape[0])
    repeated = X.repeat(counts, axis=0)
    expected = clime_path(repeated)
    S = np.cov(repeated.T, bias=True)
    for data, options in (
        (S, {"covariance": "precomputed", "n_samples": len(repeated)}),
        (pd.DataFrame(X).add_prefix("v"), {"sample_weight": counts}),
        (sp.csr_array(repeated), {"n_jobs": 2}),
    ):
        path = clime_path(data, **options)
        assert path.r_min == pytest.approx((np.log(shape[1]) / len(repeated)) ** 0.5 / 2)
        assert abs(path.precision(0.3) - expected.precision(0.3)).max() < 1e-9
    assert path.certify(X, sample_weight=counts).ok


def test_certify_rejects_other_data():
    X = band_graph(40, 50)[0]
    path, other = clime_path(X), X.copy()
    other[:, 7] = other[::-1, 7]
    assert not path.certify(other).ok and not path.certify(2 * X).ok


@pytest.mark.parametrize("given", [None, np.float64, np.float32])
def test_an_infeasible_r_names_the_column_and_the_least_feasible_r(given):
    frame = pd.DataFrame(band_graph(12, 36)[0]).add_prefix("v")
    S, ones = frame.corr(), np.ones((36, 1))
    A, cost = np.block([[S, -ones], [-S, -ones]]), np.r_[np.zeros(36), 1]
    least = [linprog(cost, A, np.r_[c, -c], bounds=(None, None)).fun for c in np.eye(36)]
    data = frame if given is None else S.astype(given)
    path = clime_path(data, 0.01, ridge=0, covariance=given and "precomputed")
    assert path.r_min == pytest.approx(max(least), rel=1e-4)
    assert path.precision(path.r_min).nnz > 36 and path.certify(data).ok
    with pytest.raises(ValueError, match=f"'v{np.argmax(least)}' has no .* r is {path.r_min:.10g}"):
        path.precision(0.999 * path.r_min)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": np.c_[np.arange(5), np.full(5, 0.1)]}, "column 1 of X is constant"),
        ({"X": [[1, 2], [np.nan, 1]]}, "NaN"),
        ({"covariance": "precomputed"}, "needs n_samples"),
        ({"n_samples": 5}, "With n_samples"),
        ({"ridge": -1}, "ridge"),
        ({"r_min": "all"}, "r_min"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        clime_path(**{"X": np.eye(3)} | options)


def test_no_r_below_the_end_is_answered():
    with pytest.raises(ValueError, match="below the end"):
        clime_path(np.eye(3), 0.3).precision(0.29)


@pytest.mark.parametrize("pair", [(1, 2), (38, 39)])
def test_certify_checks_every_column(pair):
    S = np.eye(40)
    S[pair], S[pair[::-1]] = 0.5, 0.5
    path = clime_path(S, 0.1, 0, covariance="precomputed")
    assert path.certify(S).ok and not path.certify(np.eye(40)).ok


@pytest.mark.parametrize("shape", [(60, 40), (20, 40)])
def test_a_violation_below_the_resolution_of_float32_is_found(rng, shape):
    X = band_graph(*shape)[0]
    covariance = Covariance.of(Sample.read(X, NO_RESPONSE), len(X)).prepared(0, True)
    V = sp.csr_array(sp.diags_array(rng.uniform(1, 2, 40)))
    largest = abs(V @ (np.corrcoef(X.T) - np.eye(40))).max(axis=1)
    for share, count in ((1 - 1e-10, 40), (1.001, 0)):
        assert len(_near_bounds(covariance, np.arange(40), V, share * largest, V != 0)[1]) == count
