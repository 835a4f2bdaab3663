import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from truth import band_graph

from dantzig_path import clime_path, reference
from dantzig_path._data.sample import NO_RESPONSE, Sample
from dantzig_path._precision import columns, covariance


def lp_columns(S, r):
    return np.column_stack([reference.solve_gram(S, c, r, "raw").coef for c in np.eye(len(S))])


def smaller_of_each_pair(B):
    return np.where(abs(B) <= abs(B.T), B, B.T)


@pytest.mark.parametrize(("n", "p", "r_min"), [(60, 8, 0), (80, 45, 0.1), (35, 50, 0.35)])
def test_it_is_the_estimator_of_the_paper(rng, n, p, r_min):
    X = band_graph(n, p)[0] * rng.uniform(0.7, 1.4, p) + 5
    path, S = clime_path(X, r_min, ridge=0, standardize=False), np.cov(X.T, bias=True)
    for r in (r_min, r_min + 0.13):
        expected = lp_columns(S, r)
        assert_allclose(path.columns(r).toarray(), expected, atol=1e-7)
        assert sp.issparse(path.precision(r))
        assert_allclose(path.precision(r).toarray(), smaller_of_each_pair(expected), atol=1e-7)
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


@pytest.fixture(params=["all of S", "working sets", "a factor"])
def route(request, monkeypatch):
    monkeypatch.setattr(columns, "WHOLE_SHARE", 0 if request.param == "all of S" else 99)
    monkeypatch.setattr(columns, "FIRST_ADDED", 2)
    monkeypatch.setattr(covariance, "FORMED_VARIABLES", 0 if request.param == "a factor" else 99)


def read(X, ridge="auto", standardize=False):
    return covariance.Covariance.of(Sample.read(X, NO_RESPONSE), len(X)).prepared(
        ridge, standardize
    )


@pytest.mark.parametrize("stages", [[[0.3]], [[1.5, 0.6], [0.3, 0.2], [0.1]], [[2], [0.2, 0.05]]])
def test_columns_that_go_on_in_stages_solve_the_lp(route, rng, stages):
    X = band_graph(30, 45)[0] * rng.uniform(0.7, 1.4, 45) + rng.standard_normal((30, 1))
    S, start = read(X), None
    for stops in stages:
        found = columns.solve_columns(S, np.array(stops, float), start)
        start = found.last()
    expected = lp_columns(np.cov(X.T, bias=True) + np.diag(S.ridge), stops[-1])
    assert_allclose(found.estimates()[-1].toarray().T, expected, atol=1e-7)
    path = clime_path(X, stops[-1], standardize=False)
    assert_allclose(path.columns(stops[-1]).toarray(), expected, atol=1e-7)
    assert path.certify(X).ok


def test_a_later_stage_starts_from_the_earlier_solution():
    """So a spoilt start is noticed, and that column is followed again with care."""
    S, cared, care = read(band_graph(60, 20)[0]), [], columns._with_care
    start = columns.solve_columns(S, np.array([0.2])).last()
    spoilt = start._replace(
        rows=[(sizes, index, 2 * values) for sizes, index, values in start.rows]
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "_with_care", lambda *a: cared.append(a) or care(*a))
        expected = columns.solve_columns(S, np.array([0.1]), start).estimates()[0]
        assert not cared
        found = columns.solve_columns(S, np.array([0.1]), spoilt).estimates()[0]
    assert len(cared) == 20
    assert abs(found - expected).max() < 1e-9


def test_a_column_that_ends_early_is_noted_in_every_stage(route):
    X = band_graph(12, 36)[0]
    least, S = clime_path(X, 0.01, 0).r_min, read(X, 0, True)
    start = columns.solve_columns(S, np.array([0.9, 1.01 * least]))
    assert not start.ends
    ends = columns.solve_columns(S, np.array([0.9 * least]), start.last()).ends
    assert max(ends.values()) == (pytest.approx(least), "infeasible")


@pytest.mark.parametrize(("share", "edges"), [(1 + 1e-8, 1), (1 - 1e-8, 0)])
def test_a_tiny_violation_outside_the_working_set_is_found(share, edges):
    """Variable 0 alone is feasible down to r = c / (1 + c)."""
    S = np.eye(200)
    S[0, 150] = S[150, 0] = 0.25 * share
    given = covariance.Covariance.given(S, None).prepared(0, True)
    estimate = columns.solve_columns(given, np.array([0.2])).estimates()[0]
    assert (estimate != 0).sum() == 200 + 2 * edges
