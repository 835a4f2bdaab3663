"""The rules for r, judged by what they do: in noise, with a strong signal, and on real data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import hadamard
from scipy.special import comb
from scipy.stats import beta, norm
from sklearn.base import clone
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_predict
from truth import least_squares, regression

from dantzig_path import DantzigSelector, DantzigSelectorCV, DantzigSelectorIC, lasso_path
from dantzig_path._selection import search

ONE_SPLIT = ShuffleSplit(1, test_size=0.3, random_state=0)
rules = pytest.mark.parametrize("rule", [DantzigSelector(), DantzigSelectorIC()], ids=str)


def picks(model, X, y, *weights):
    return np.count_nonzero(clone(model).fit(X, y, *weights).coef_)


def screening_design():
    """The 12-run Plackett-Burman design's first seven factors, and their interactions."""
    first = np.where(np.isin(np.arange(11), np.arange(11) ** 2 % 11), 1.0, -1.0)
    main = np.vstack([*(np.roll(first, shift) for shift in range(11)), -np.ones(11)])[:, :7]
    i, j = np.triu_indices(7, 1)
    return np.c_[main, main[:, i] * main[:, j]]


@rules
@pytest.mark.parametrize(
    ("X", "count"), [(screening_design(), 3), (hadamard(8)[:, 1:], 3), (hadamard(4)[:, 1:2], 1)]
)
def test_huge_effects_in_small_designs_are_found(rng, rule, X, count):
    y = X[:, :count] @ [100, -120, 90][:count] + rng.standard_normal(len(X))
    assert_allclose(clone(rule).fit(X, y).coef_[:count], [100, -120, 90][:count], rtol=0.06)


@rules
@pytest.mark.parametrize(("n", "p", "count"), [(100, 400, 20), (60, 70, 25)])
def test_a_noiseless_signal_of_many_features_is_recovered(rng, rule, n, p, count):
    X, beta = rng.standard_normal((n, p)), np.r_[rng.choice([-1, 1], count), np.zeros(p - count)]
    assert_allclose(clone(rule).fit(X, X @ beta).coef_, beta, atol=1e-9)


@pytest.mark.parametrize(
    "rule", [DantzigSelector(), *map(DantzigSelectorIC, ("bic", "aic"))], ids=str
)
@pytest.mark.parametrize(("n", "p", "noise"), [(12, 8, 1), (20, 17, 1), (10, 8, 0), (3, 1, 0)])
def test_huge_effects_of_nearly_all_columns_are_found(rng, rule, n, p, noise):
    for X in rng.standard_normal((10, n, p)):
        y = 1000 * X.sum(axis=1) + noise * rng.standard_normal(n)
        assert clone(rule).fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize(
    "options",
    [
        {"penalty_factor": np.repeat([1, 10], [9, 11])},
        {"penalty_factor": np.repeat([1, 0.1], [15, 5])},
        {"variant": "raw"},
    ],
)
def test_uneven_bounds_let_no_noise_in(rng, options):
    X = rng.standard_normal((100, 20)) * np.repeat([1, 10], [15, 5])
    model = DantzigSelector(**options)
    assert np.mean([picks(model, X, y) for y in rng.standard_normal((60, 100))]) < 0.75


def test_adaptive_factors_keep_a_modest_effect_beside_a_huge_one(rng):
    X = rng.standard_normal((100, 20))
    y = 100 * X[:, 0] + X[:, 1] + rng.standard_normal(100)
    coef = DantzigSelector(penalty_factor=1 / abs(least_squares(X, y)[:-1])).fit(X, y).coef_
    assert_allclose(coef, np.r_[100, 1, np.zeros(18)], atol=0.3)


@rules
def test_copies_of_rows_do_not_make_an_exact_fit_to_noise_look_good(rng, rule):
    X, y = rng.standard_normal((60, 150)), rng.integers(0, 9, 60) * 1.0
    counts = np.r_[10, np.ones(59, int)]
    weighted = clone(rule).fit(X, y, counts).coef_
    assert np.count_nonzero(weighted) < 10
    assert_allclose(
        clone(rule).fit(X.repeat(counts, 0), y.repeat(counts)).coef_, weighted, atol=1e-9
    )


@rules
def test_replicates_that_disagree_all_count(rng, rule):
    X = rng.integers(0, 2, (2000, 3))
    y = rng.random(2000) < 0.3 + X @ [0.1, 0.1, 0.1]
    assert picks(rule, X, y) == 3


@pytest.mark.parametrize("factor", [None, np.r_[np.ones(7), 0]])
def test_a_large_mean_does_not_hide_a_fit_to_rounding(factor):
    for seed in range(30):
        A, y = regression(100, 6, seed)
        X = np.c_[A, A.sum(axis=1), np.ones(100)].round(4)
        model = DantzigSelectorCV(fit_intercept=False, penalty_factor=factor).fit(X, y + 1e6)
        assert abs(model.coef_ * X.std(axis=0)).max() < 10 * y.std()


def test_the_search_for_the_noise_level_ends_well_past_its_best_model(monkeypatch):
    X, y = regression(150, 400)
    expected = DantzigSelector().fit(X, y).r_
    assert DantzigSelector(max_features=30).fit(X, y).r_ == pytest.approx(expected)
    monkeypatch.setattr(search, "LOOK_AHEAD", 30)
    assert DantzigSelector().fit(X, y).r_ == pytest.approx(expected)


@pytest.mark.parametrize(
    "rule",
    [DantzigSelector(), *(DantzigSelectorIC(refit=refit) for refit in (None, "gauss"))],
    ids=str,
)
@pytest.mark.parametrize("shape", [None, (30, 26), (30, 30), (40, 300), (150, 15)])
def test_pure_noise_gives_almost_nothing(rng, rule, shape):
    X = screening_design() if shape is None else rng.standard_normal(shape)
    assert np.mean([picks(rule, X, y) for y in rng.standard_normal((60, len(X)))]) < 0.75


@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic"])
@pytest.mark.parametrize("refit", [None, "gauss"])
def test_the_criteria_have_no_cliff_near_n_equal_p(criterion, refit):
    for n in range(38, 50):
        X, y = regression(n + 500, 40, seed=n, noise=1.5)
        model = DantzigSelectorIC(criterion, refit=refit).fit(X[:n], y[:n])
        best = 1 - 1.5**2 / y.var()
        assert model.score(X[n:], y[n:]) > best / 2


@pytest.mark.parametrize("name", ["colon", "eyedata", "gasoline", "meatspec", "riboflavin"])
def test_real_data_is_predicted_nearly_as_well_as_by_cross_validation(real, name):
    X, y = (real(name)[key] for key in "Xy")
    folds = KFold(5, shuffle=True, random_state=1)
    validated, aicc, bic, auto = (
        1 - np.mean((y - cross_val_predict(model, X, y, cv=folds)) ** 2) / y.var()
        for model in (
            DantzigSelectorCV(),
            *map(DantzigSelectorIC, ("aicc", "bic")),
            DantzigSelector(),
        )
    )
    assert aicc > validated - 0.15 and bic > validated - 0.2 and auto > validated - 0.3


@pytest.mark.parametrize("variant", ["normalized", "standard", "raw"])
@pytest.mark.parametrize("sigma", [None, 0.5])
def test_the_scale_of_penalty_factors_changes_no_model(rng, variant, sigma):
    X, y = regression(40, 30)
    factor = np.r_[rng.uniform(0.5, 2, 28), 0, np.inf]
    small, large = (
        DantzigSelector(variant=variant, sigma=sigma, penalty_factor=scale * factor).fit(X, y).coef_
        for scale in (1e-6, 1e4)
    )
    assert_allclose(small, large, atol=1e-9)
    assert small[:3].all()


def with_derived_columns(kind, seed):
    rng = np.random.default_rng(seed)
    A = 20 + rng.standard_normal((rng.choice([30, 120]), 4))
    y = A.sum(axis=1) + rng.standard_normal(len(A))
    if kind == "timestamps":
        start, duration = 1.7e9 + 2e4 * A[:, 0], 2e4 * A[:, 1]
        return np.c_[start, duration, start + duration, A[:, 2:]], y
    X = np.c_[A, A @ rng.uniform(0.5, 1, (4, 3))]
    return X.astype(np.float32) if kind == "float32" else X.round(4), y


@pytest.mark.parametrize("kind", ["timestamps", "float32", "decimals"])
@pytest.mark.parametrize(
    "model",
    [
        DantzigSelector(refit="gauss"),
        DantzigSelectorCV(),
        DantzigSelectorCV(ONE_SPLIT, refit="gauss"),
        DantzigSelectorIC("aic", variant="raw"),
        DantzigSelectorIC("aicc", refit="gauss"),
    ],
    ids=["auto", "cv", "one split", "aic", "aicc"],
)
def test_the_rounding_of_derived_columns_is_not_fitted(model, kind):
    for seed in range(20):
        X, y = with_derived_columns(kind, seed)
        assert abs(clone(model).fit(X, y).coef_ * X.std(axis=0)).max() < 10 * y.std()


@pytest.mark.parametrize("model", [DantzigSelectorCV(), DantzigSelectorIC()], ids=str)
def test_a_signal_in_a_tiny_difference_is_fitted(rng, model):
    start, duration = rng.uniform(0, 3e7, 80), rng.uniform(0, 100, 80)
    X, y = np.c_[start, start + duration], duration + 10 * rng.standard_normal(80)
    assert_allclose(clone(model).fit(X, y).coef_, [-1, 1], atol=0.15)


@pytest.mark.parametrize(("p", "correlation"), [(70, 0.995), (100, 0.99), (125, 0.95)])
@pytest.mark.parametrize("refit", [None, "gauss"])
def test_cross_validation_finds_a_minimum_behind_a_rise(p, correlation, refit):
    for seed in range(3):
        rng, gap = np.random.default_rng(seed), (1 - correlation**2) ** 0.5
        X = rng.standard_normal((120, p))
        X[:, 1] = correlation * X[:, 0] + gap * X[:, 1]
        y = (X[:, 0] - X[:, 1]) / gap + 0.1 * rng.standard_normal(120)
        early, whole = (
            DantzigSelectorCV(stop_early=s, refit=refit).fit(X, y) for s in (True, False)
        )
        assert early.cv_error(early.r_) == pytest.approx(whole.cv_error(whole.r_))
        assert early.cv_error(early.r_)[0] < 0.5 * y.var()


# Weights


@pytest.mark.parametrize(
    "model", [DantzigSelector(), DantzigSelector(sigma=1), DantzigSelectorIC(), DantzigSelectorCV()]
)
def test_the_scale_of_relative_weights_changes_no_model(rng, model):
    X, y = regression(60, 30, noise=1)
    weights = rng.integers(100, 500, 60)
    expected = clone(model).set_params(weight_kind="relative").fit(X, y, weights).coef_
    for scale in (1e-30, 1 / weights.sum(), 1000 / 7):
        assert_allclose(clone(model).fit(X, y, scale * weights).coef_, expected, atol=1e-9)
    even = clone(model).fit(X, y, np.full(60, 0.01)).coef_
    assert_allclose(even, clone(model).fit(X, y).coef_, atol=1e-9)


@rules
def test_large_whole_weights_are_ambiguous_until_named(rng, rule):
    X, y = regression(30, 8, noise=5)
    weights = rng.integers(5, 30, 30)
    with pytest.raises(ValueError, match="weight_kind"):
        clone(rule).fit(X, y, weights)
    counted = clone(rule).set_params(weight_kind="counts")
    repeated = clone(rule).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(counted.fit(X, y, weights).coef_, repeated.coef_, atol=1e-9)
    with pytest.raises(ValueError, match="sums to 1"):
        counted.fit(X, y, weights / weights.sum())
    assert DantzigSelector(2.0).fit(X, y, weights).r_ == 2
    assert DantzigSelectorCV().fit(X, y, weights).coef_.any()


@pytest.mark.parametrize(
    ("model", "most"), [(DantzigSelector(), 1), (DantzigSelectorIC(), 1), (DantzigSelectorCV(), 6)]
)
@pytest.mark.parametrize("weights", [0.8 ** np.arange(150), np.r_[np.ones(10), np.full(140, 1e-3)]])
def test_very_uneven_weights_let_no_noise_in(rng, model, most, weights):
    data = rng.standard_normal((20, 150, 41))
    assert np.mean([picks(model, A[:, 1:], A[:, 0], weights) for A in data]) < most


def test_uneven_bounds_are_passed_by_noise_as_often_as_even_ones(rng):
    factor = rng.uniform(1, 3, 20)
    X = rng.standard_normal((50, 20))
    r = DantzigSelector(sigma=2, penalty_factor=factor).fit(X, 0.1 * rng.standard_normal(50)).r_
    assert norm.sf(r * factor / 2).mean() == pytest.approx(norm.sf((2 * np.log(20)) ** 0.5))


# Better than chance


def test_a_few_held_out_rows_are_no_evidence_for_huge_coefficients():
    for seed in range(60):
        A, y = regression(400, 4, seed)
        X = np.c_[A, A.sum(axis=1), A[:, 0] - A[:, 1]].round(4)
        model = DantzigSelectorCV(ShuffleSplit(1, test_size=8, random_state=0)).fit(X, y)
        assert abs(model.coef_ * X.std(axis=0)).max() < 10 * y.std()


@pytest.mark.parametrize("n", [8, 12])
def test_whole_numbers_that_wide_data_fits_exactly_by_chance_are_not_believed(rng, n):
    X = rng.choice([-1.0, 1], (n, 200))
    sizes = [picks(DantzigSelectorIC(), X, y) for y in rng.integers(0, 4, (150, n))]
    assert max(sizes) <= n - 4


@rules
def test_noise_is_seldom_fitted_by_all_of_few_columns(rng, rule):
    X = rng.standard_normal((10, 8))
    assert np.mean([picks(rule, X, y) > 6 for y in rng.standard_normal((300, 10))]) < 0.02


def test_the_noise_level_ignores_a_model_that_luck_could_give(rng):
    X = rng.standard_normal((40, 100))
    Y = rng.standard_normal((100, 40))
    plain = Y.std(axis=1, ddof=1) * (2 * np.log(100)) ** 0.5
    for path, r, null_r in zip(
        lasso_path(X, Y.T), DantzigSelector().fit(X, Y.T).r_, plain, strict=True
    ):
        path = path.until(path.r_at(n_features=30))
        aicc = 40 * np.log(path.rss(path.r)) + 2 * (K := path.n_nonzero + 2) * 40 / (39 - K)
        assert np.isclose(r, null_r) == (aicc[0] - aicc.min() < 6)


@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 0.2, 400)])
def test_the_noise_level_is_reported_in_the_units_of_y(weights):
    X, y = regression(400, 20, noise=3)
    estimated = DantzigSelector().fit(X, y, weights)
    assert estimated.sigma_ == pytest.approx(3, rel=0.1)
    given = DantzigSelector(sigma=estimated.sigma_).fit(X, y, weights)
    assert (given.sigma_, given.r_) == pytest.approx((estimated.sigma_, estimated.r_))
    assert DantzigSelector().fit(X, np.c_[y, 2 * y], weights).sigma_ == pytest.approx(
        estimated.sigma_ * np.array([1, 2])
    )
    assert DantzigSelector(1.0).fit(X, y).sigma_ is None


def test_the_noise_level_is_found_where_nearly_every_column_matters(rng):
    X = rng.standard_normal((100, 92))
    y = X @ rng.choice([-1, 1], 92) + 0.01 * rng.standard_normal(100)
    assert DantzigSelector().fit(X, y).sigma_ == pytest.approx(0.01, rel=0.6)


def test_a_noise_level_that_a_gram_matrix_would_lose_is_found():
    X, y = regression(500, 10, noise=1e-8)
    assert DantzigSelector().fit(X, y).sigma_ == pytest.approx(1e-8, rel=0.1)


@pytest.mark.parametrize("criterion", ["aicc", "bic"])
def test_the_correction_is_capped_by_what_luck_gains_on_any_subset(criterion):
    X, y = regression(14, 11)
    model, price = DantzigSelectorIC(criterion).fit(X, y), 2 if criterion == "aicc" else np.log(14)
    k, rss = (model.path_.coef(r := model.criterion_r_) != 0).sum(axis=1), model.path_.rss(r)
    K, free = k + 2, 13 - k
    usual = np.where(free > 2, price * K * (K + 1) / (free - 2).clip(1), np.inf)
    luck = -14 * np.log(beta.ppf(0.001 / comb(11, k), free / 2, k.clip(1) / 2))
    correction = np.where(free <= K, np.minimum(usual, luck), usual)
    assert (correction < usual).any()
    assert_allclose(model.criterion_, 14 * np.log(rss / 14) + price * K + correction)
