"""The attempts, and what the driver makes of them. Faults are injected by objecting to attempts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from truth import VARIANTS, assert_same_path, assert_whole_and_certified, regression

from dantzig_path import (
    AccuracyWarning,
    DantzigSelector,
    DantzigSelectorCV,
    DantzigSelectorIC,
    dantzig_path,
    dantzig_path_gram,
    lasso_path,
)
from dantzig_path._solver import driver, twins

X, y = regression(40, 12)
NAMES = ["gram", "float64", "double-double", "lenient double-double"]


@pytest.fixture
def spoil(monkeypatch):
    """spoil({name: r}) makes each named attempt fail at its first knot at or below that r."""

    def spoil(ends):
        run, objection = driver.Tracer._run, driver.objection

        def shortened(self, until, size):
            return run(self, max(until, ends.get(self._attempt.name, 0)), size)

        def objecting(attempt, core, problem):
            failed = core.r <= ends.get(attempt.name, -1)
            return "injected" if failed else objection(attempt, core, problem)

        monkeypatch.setattr(driver.Tracer, "_run", shortened)
        monkeypatch.setattr(driver, "objection", objecting)

    return spoil


@pytest.mark.parametrize("count", range(4))
def test_each_attempt_is_tried_in_turn(spoil, count):
    expected = dantzig_path(X, y)
    spoil(dict.fromkeys(NAMES[:count], 2.0))
    path = dantzig_path(X, y)
    assert path.stats.arithmetic == NAMES[count]
    assert path.stats.given_up == tuple((name, "injected") for name in NAMES[:count])
    assert_whole_and_certified(path, X, y)
    assert_same_path(path, expected)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("solve", [dantzig_path, lasso_path])
def test_extended_arithmetic_finds_the_same_knots(spoil, solve, variant):
    X, y = regression(40, 90)
    options = {"variant": variant, "penalty_factor": np.r_[np.inf, 0, np.linspace(0.5, 2, 88)]}
    expected = solve(X, y, **options)
    spoil({"float64": expected.r[len(expected.r) // 2]})
    path = solve(X, y, **options)
    assert path.stats.arithmetic == "double-double"
    assert_whole_and_certified(path, X, y)
    assert_allclose(path.r, expected.r, rtol=1e-9)


@pytest.mark.parametrize("longest", range(4))
def test_if_all_fail_the_longest_is_returned_with_a_warning(spoil, longest):
    whole = dantzig_path(X, y)
    ends = dict.fromkeys(NAMES, whole.r[4] * 1.0001) | {NAMES[longest]: whole.r[8] * 1.0001}
    spoil(ends)
    with pytest.warns(AccuracyWarning, match=f"r = {whole.r[8]:.6g}") as caught:
        path = dantzig_path(X, y)
    assert (path.status, len(path.r), caught[0].filename) == ("inaccurate", 9, __file__)
    assert (path.stats.arithmetic, len(path.stats.given_up)) == (NAMES[longest], 4)
    assert path.certify(X, y).ok


def test_an_attempt_that_was_given_up_does_not_pass_for_least_squares(spoil):
    spoil(dict.fromkeys(NAMES, 0))
    with pytest.warns(AccuracyWarning):
        assert dantzig_path(X, y).r[-1] > 0


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: dantzig_path_gram(X.T @ X, X.T @ y),
        *(model.fit for model in (DantzigSelector(0), DantzigSelector())),
        *(model.fit for model in (DantzigSelectorCV(), DantzigSelectorIC())),
    ],
)
def test_every_entry_warns_of_an_early_end(spoil, fit):
    spoil(dict.fromkeys(NAMES, 30.0))
    with pytest.warns(AccuracyWarning):
        fit(X, y)


def test_the_reasons_name_what_was_wrong():
    close = np.c_[X, X[:, 0] + 1e-5 * np.sin(np.arange(40))]
    assert dantzig_path(close, y).stats.given_up[0] == ("gram", "ill-conditioned")
    close[:, -1] = X[:, 0] + 1e-10 * np.sin(np.arange(40))
    assert dantzig_path(close, y).stats.reason == "not least squares"


def test_columns_with_one_signature_are_left_out_only_if_they_are_equal(monkeypatch):
    X, y = regression(20, 250)
    expected = dantzig_path(X, y)
    monkeypatch.setattr(twins, "ROUNDING", 10)
    assert_same_path(dantzig_path(X, y), expected)


@pytest.mark.parametrize("seed", [0, 2])
def test_float64_is_given_up_before_it_pivots_for_long_on_one_spot(seed):
    """Uncentred, these columns are parallel to about 1e-6. Which seeds stall varies by build."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((450, 5500)) * 10 ** rng.uniform(-3, 3, 5500) + 1e3
    y = X[:, :15] / X[:, :15].std(axis=0) @ rng.standard_normal(15) + 3 * rng.standard_normal(450)
    weights = rng.exponential(1, 450) ** 2
    path = dantzig_path(X, y, fit_intercept=False, sample_weight=weights, max_features=45)
    assert path.certify(X, y).ok
    assert path.stats.reinversions < 1000


def test_the_stats_name_the_route():
    wide, b = regression(20, 600)
    close = np.c_[X, X[:, 0] + 1e-5 * np.sin(np.arange(40))]
    routes = {
        "gram": [dantzig_path(X, y), dantzig_path_gram(X.T @ X, X.T @ y)],
        "dense": [dantzig_path(wide, b), DantzigSelector(1.0).fit(X, y).path_],
        "sparse": [dantzig_path(csr_array(wide), b)],
        "factor": [dantzig_path(close, y), dantzig_path_gram(wide.T @ wide, wide.T @ b)],
    }
    for route, paths in routes.items():
        assert [path.stats.route for path in paths] == [route] * len(paths)
