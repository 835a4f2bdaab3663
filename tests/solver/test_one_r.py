"""One r, by the crossover and on working sets, against the LP and the path."""

import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from designs import KINDS, awkward
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from truth import REAL_DATA, VARIANTS, assert_ends_like_the_path, regression, small_designs

from dantzig_path import (
    dantzig_path,
    dantzig_path_gram,
    dantzig_solve,
    dantzig_solve_gram,
    reference,
)
from dantzig_path._solver import dispatch, driver, working_set


@pytest.fixture(params=["all columns", "working set"])
def route(request, monkeypatch):
    """Small data is sent to working sets too, which then grow by few columns at a time."""
    if request.param == "working set":
        monkeypatch.setattr(dispatch, "largest_working_set", lambda s: 999 * (s.layout == "dense"))
        monkeypatch.setattr(working_set, "FIRST_ADDED", 2)
        monkeypatch.setattr(working_set, "MOST_ADDED", 3)
    return request.param


@pytest.mark.parametrize("shape", [(40, 12), (20, 20), (15, 40)])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("variant", VARIANTS)
def test_agrees_with_the_lp(route, rng, variant, form, shape):
    X, y = regression(*shape)
    factor = np.r_[1, 0, np.inf, rng.uniform(0.5, 2, shape[1] - 3)]
    options = {"sample_weight": rng.integers(0, 4, shape[0]), "penalty_factor": factor}
    for fit_intercept, r in zip((True, False) * 2, (3, 1, 0.2, 0.01), strict=True):
        found = dantzig_solve(form(X), y, r, variant, fit_intercept, **options)
        best = reference.solve(X, y, r, variant, fit_intercept, **options)
        assert_allclose(found.coef, best.coef, atol=1e-7)
        assert_allclose(found.predict(X), X @ best.coef + best.intercept, atol=1e-6)
        assert found.certify(X, y).ok
        assert found.stats.crossover == (variant != "standard")
        assert (found.stats.route == route) == (route == "working set" and form is np.asarray)


@settings(max_examples=200)
@given(small_designs(), st.sampled_from(VARIANTS), st.booleans())
def test_designs_full_of_ties(design, variant, fit_intercept):
    assert_ends_like_the_path(*design, variant, fit_intercept, (0.75, 0.5, 0.25, 0.1, 0))


@pytest.mark.parametrize("kind", KINDS)
def test_awkward_input(route, kind):
    for seed in range(6):
        shares = 2, 1, 0.5, 0.1, 1e-3, 1e-8, 0
        assert_ends_like_the_path(*awkward(kind, seed), VARIANTS[seed % 3], seed % 2 == 0, shares)


@pytest.mark.parametrize("kind", KINDS)
def test_awkward_input_large_enough_to_be_screened(kind):
    X, y = awkward(kind, 1, smallest=160, largest=240)
    assert_ends_like_the_path(X, y, "normalized", True, (0.1, 0.003))


@pytest.mark.parametrize("name", REAL_DATA)
def test_real_data(real, name):
    data = real(name)
    for variant in ("normalized", "raw"):
        assert_ends_like_the_path(data["X"], data["y"], variant, True, (0.3, 0.06))


def test_the_crossover_needs_far_fewer_pivots_than_the_path():
    X, y = regression(100, 500, noise=3)
    path = dantzig_path(X, y, r_min_ratio=0.01)
    found = dantzig_solve(X, y, path.r[-1])
    assert (found.stats.crossover, found.stats.given_up) == (True, ())
    assert found.stats.pivots < path.stats.pivots / 2
    assert_allclose(found.dual, path.dual(found.r), atol=1e-9)
    assert_allclose(found.intercept, path.intercept(found.r))


def test_a_crossover_in_trouble_gives_way_to_the_path(monkeypatch):
    objection, (X, y) = driver.objection, regression(30, 50)
    monkeypatch.setattr(
        driver, "objection", lambda a, *b: "no" if a.crossover else objection(a, *b)
    )
    found = dantzig_solve(X, y, 0.1)
    assert (found.stats.crossover, found.stats.given_up) == (False, (("crossover", "no"),))
    assert_allclose(found.coef, dantzig_path(X, y).coef(0.1))


@pytest.mark.parametrize("order", "CF")
def test_large_data_takes_a_working_set_unless_r_is_deep(order):
    X, y = regression(400, 4000, noise=2)
    X = np.asarray(X, np.float32, order=order)
    noise = np.random.default_rng(1).standard_normal(400)
    shallow, deep = dantzig_solve(X, np.c_[y, noise], [5, 0.5])
    assert (shallow.stats.route, deep.stats.route) == ("working set", "dense")
    assert shallow.certify(X, y).ok
    assert deep.certify(X, noise).ok


def test_tables_keep_their_names_and_duplicates(route):
    X, y = regression(50, 30)
    X = pd.DataFrame(np.c_[X, -X[:, 1]]).add_prefix("v")
    Y = pd.DataFrame({"a": y, "b": 2 * y})
    first, second = dantzig_solve(X, Y, pd.Series({"b": 4.0, "a": 2.0}))
    assert (first.r, second.r) == (2, 4)
    assert_allclose(second.predict(X.iloc[:, ::-1]), 2 * first.predict(X))
    table = first.coef_table()
    assert {*table["feature"], *table["duplicates"]} >= {"(intercept)", "v0", "v1", "v30"}
    assert repr(first) == f"DantzigSolution(normalized, r = 2, {len(table) - 1} of 31 features)"


def test_a_wrong_solution_is_not_certified():
    X, y = regression(30, 50)
    found = dantzig_solve(X, y, 1.0)
    assert not found.certify(X, y + 1e-5 * X[:, 0]).ok


@pytest.mark.parametrize("shape", [(40, 12), (15, 40), (20, 600)])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_gram_matrix_gives_what_its_data_gives(variant, shape):
    X, y = regression(*shape)
    G, c = X.T @ X, X.T @ y
    expected = dantzig_solve(X, y, 0.3, variant, False).coef
    for found in (
        dantzig_solve_gram(G, c, 0.3, variant),
        *dantzig_solve_gram(G, c[:, None], 0.3, variant),
    ):
        assert_allclose(found.coef, expected, atol=1e-8)
        assert found.certify(G, c).ok


@pytest.mark.parametrize(("p", "dtype"), [(30, np.float64), (30, np.float32), (600, np.float64)])
def test_an_infeasible_r_gets_the_least_feasible_one(rng, p, dtype):
    X, c = rng.standard_normal((10, p)), rng.standard_normal(p)
    G = (X.T @ X).astype(dtype)
    path = dantzig_path_gram(G, c, "raw")
    least = float(path.r[-1])
    for share in (0, 0.5, 0.999):
        with pytest.raises(ValueError, match=rf"infeasible at .* least feasible r is {least}\.$"):
            dantzig_solve_gram(G, c, share * least, "raw")
    for r in (least, 1.01 * least):
        found = dantzig_solve_gram(G, c, r, "raw")
        assert found.certify(G, c).ok
        assert_allclose(abs(found.coef).sum(), abs(path.coef(r)).sum())


def test_an_r_that_cannot_be_verified_is_refused():
    X, y = np.vander(np.linspace(0, 1, 40), 25), np.sin(np.arange(40) ** 2)
    with warnings.catch_warnings(action="ignore"):
        end = dantzig_path(X, y).r[-1]
    with pytest.raises(ValueError, match=f"least r with a verified one is {end}"):
        dantzig_solve(X, y, 0)


@pytest.mark.parametrize("r", [-1, np.nan, np.inf, "auto", None, [1, 2], True])
def test_a_bad_r_is_refused(r):
    with pytest.raises((TypeError, ValueError), match=r"^r must be"):
        dantzig_solve(*regression(10, 3), r)


@pytest.mark.filterwarnings("ignore::dantzig_path.AccuracyWarning")
@pytest.mark.parametrize(
    ("kind", "seed", "variant", "fit_intercept"),
    [
        ("dependent_with_offsets", 76, "raw", False),
        ("dependent_with_offsets", 45, "normalized", False),
        ("near_duplicates", 69, "normalized", False),
        ("nearly_low_rank", 46, "raw", True),
    ],
)
def test_nearly_dependent_unpenalised_columns(kind, seed, variant, fit_intercept):
    X, y = awkward(kind, seed, 20)
    problem, factor = (variant, fit_intercept), 1.0 * (np.arange(X.shape[1]) > 3)
    knots = dantzig_path(X, y, *problem, penalty_factor=factor).r
    for r in np.array([1.5, 0.9, 0.3, 0.05]) * knots[0]:
        path = dantzig_path(X, y, *problem, r_min=r, penalty_factor=factor)
        assert path.certify(X, y).ok
        if path.status != "inaccurate":
            assert dantzig_solve(X, y, r, *problem, penalty_factor=factor).certify(X, y).ok


def test_what_a_gram_matrix_could_not_resolve_is_not_returned():
    X, y = awkward("near_duplicates", 80, 20)
    with pytest.raises(ValueError, match="too nearly dependent"):
        dantzig_solve(X, y, 1.0656, "raw", False, penalty_factor=1.0 * (np.arange(7) > 3))
