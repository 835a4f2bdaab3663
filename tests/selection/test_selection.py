"""Cross-validation and information criteria, against brute force on a grid."""

import tracemalloc

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import comb
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, ShuffleSplit
from truth import least_squares, regression

from dantzig_path import DantzigSelector, DantzigSelectorCV, DantzigSelectorIC, dantzig_path
from dantzig_path._selection import search
from dantzig_path._selection.curve import Curve
from dantzig_path._selection.least_squares import SubsetFits

FOLDS = KFold(5, shuffle=True, random_state=0)
finishes = pytest.mark.parametrize(
    ("refit", "threshold"), [(None, 0), ("truncated", 0), ("gauss", 0), ("gauss", 0.2)]
)


def model_at(path, X, y, r, refit, threshold):
    """Coefficients and intercept."""
    coef = path.truncated(r) if refit == "truncated" else path.coef(r)
    if refit == "gauss":
        support = abs(coef) > threshold
        coef[:] = 0
        coef[support] = least_squares(X[:, support], y)[:-1]
    return coef, y.mean() - X.mean(axis=0) @ coef


def fold_errors(X, y, splits, r, variant="normalized", refit=None, threshold=0):
    errors = []
    for train, test in splits:
        path = dantzig_path(X[train], y[train], variant)
        own_r = r * (len(train) / len(y)) ** (0.5 * (variant == "raw"))
        models = (model_at(path, X[train], y[train], x, refit, threshold) for x in own_r)
        errors.append([((y[test] - X[test] @ b - a) ** 2).mean() for b, a in models])
    return np.array(errors)


@finishes
@pytest.mark.parametrize(("shape", "variant"), [((30, 45), "normalized"), ((45, 10), "raw")])
def test_no_grid_beats_the_exact_choice(shape, variant, refit, threshold):
    X, y = regression(*shape, noise=2)
    model = DantzigSelectorCV(variant=variant, refit=refit, threshold=threshold, stop_early=False)
    model.fit(X, y)
    r = np.r_[model.r_min_, model.r_1se_, np.geomspace(1.1, 1e-3, 250) * model.cv_r_[0]]
    errors = fold_errors(X, y, FOLDS.split(X), r, variant, refit, threshold)
    mean, spread = errors.mean(axis=0), errors.std(axis=0, ddof=1) / 5**0.5
    assert_allclose(model.cv_error(r), (mean, spread), rtol=1e-7)
    assert mean[0] <= mean.min() * (1 + 1e-9)
    limit = mean[0] + spread[0]
    assert mean[1] <= limit * (1 + 1e-9) if refit else mean[1] == pytest.approx(limit)
    assert (mean[r > model.r_1se_ * (1 + 1e-6)] > limit).all()
    coef, intercept = model_at(dantzig_path(X, y, variant), X, y, model.r_, refit, threshold)
    assert_allclose(model.predict(X), X @ coef + intercept)


def test_the_rule_picks_between_the_two_values():
    X, y = regression(30, 45, noise=2)
    least, simple = (DantzigSelectorCV(rule=rule).fit(X, y) for rule in ("min", "1se"))
    assert least.r_ == simple.r_min_ < least.r_1se_ == simple.r_


@pytest.mark.parametrize("cv", [GroupKFold(3), LeaveOneOut(), ShuffleSplit(1, random_state=0)])
def test_any_splitter_with_columns_and_y_constant_in_a_fold(cv):
    X, y = regression(18, 25)
    groups = np.arange(18) // 6
    X[:, 5], y[6:] = np.eye(18)[0], 1
    groups = groups if isinstance(cv, GroupKFold) else None
    model = DantzigSelectorCV(cv, stop_early=False).fit(X, y, groups=groups)
    r = np.linspace(0.01, model.cv_r_[0], 9)
    expected = fold_errors(X, y, cv.split(X, y, groups), r).mean(axis=0)
    assert_allclose(model.cv_error(r)[0], expected, atol=1e-9)


def test_tall_folds_are_not_copied():
    X, y = regression(110_000, 40, noise=50)
    tracemalloc.start()
    model = DantzigSelectorCV(2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2.5
    r, splits = np.array([model.r_, 2 * model.r_]), KFold(2, shuffle=True, random_state=0).split(X)
    assert_allclose(model.cv_error(r)[0], fold_errors(X, y, splits, r).mean(axis=0))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, lambda X: da.from_array(X, (25, -1))])
@pytest.mark.parametrize("shape", [(60, 6), (30, 40)])
@pytest.mark.parametrize("repeats", [False, True])
def test_every_kind_of_fold_keeps_the_weights(rng, form, shape, repeats):
    """An outlier and a rare level each make up all of their column's spread in one fold."""
    (X, y), n = regression(*shape), shape[0]
    X[0, 3], X[:, 4] = 1e7, np.arange(n) == 20
    weights, r, expected = rng.lognormal(size=n), [0.3, 3], 0
    splits = [(np.r_[a, a[:5]] if repeats else a, b) for a, b in KFold(3).split(X)]
    for a, b in splits:
        path = dantzig_path(X[a], y[a], sample_weight=weights[a])
        expected += weights[b] @ (y[b, None] - path.predict(X[b], r)) ** 2 / weights.sum()
    assert_allclose(DantzigSelectorCV(splits).fit(form(X), y, weights).cv_error(r)[0], expected)


def test_a_threshold_spares_unpenalised_features():
    X, y = regression(40, 8)
    factor = np.r_[np.ones(7), 0]
    coef = DantzigSelector(0.1, refit="gauss", threshold=0.5, penalty_factor=factor).fit(X, y).coef_
    assert_allclose(coef[[0, 1, 2, 7]], least_squares(X[:, [0, 1, 2, 7]], y)[:-1])
    assert 0 < abs(coef[7]) < 0.5 and not coef[3:7].any()


def test_updated_least_squares_agree_with_fresh_ones(rng):
    """Column 12 is nearly column 0, so subsets with both are solved another way."""
    rows = rng.standard_normal((40, 14))
    rows[:, 12] = rows[:, 0] + 1e-7 * rows[:, 12]
    supports = np.cumsum(rng.random((200, 13)) < 0.1, axis=0) % 2 == 1
    for support, fit in zip(supports, SubsetFits(rows)(supports), strict=True):
        expected = np.linalg.lstsq(rows[:, :-1][:, support], rows[:, -1], rcond=None)[0]
        assert_allclose(fit[support], expected, rtol=1e-6, atol=1e-12)
        assert not fit[~support].any()


@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic"])
@pytest.mark.parametrize("refit", [None, "gauss", "truncated"])
def test_a_criterion_that_stops_early_chooses_as_on_the_whole_path(criterion, refit):
    for seed in range(3):
        X, y = regression(120, 300, seed, noise=2)
        early, whole = (
            DantzigSelectorIC(criterion, refit=refit, max_knots=limit).fit(X, y)
            for limit in (None, 10**6)
        )
        assert_allclose(early.coef_, whole.coef_, atol=1e-9)
        assert refit == "truncated" or early.path_.r[-1] > 0 == whole.path_.r[-1]


def new_error(X, y, n, weights=None, **options):
    return 1 - DantzigSelectorCV(**options).fit(X[:n], y[:n], weights).score(X[n:], y[n:])


@pytest.mark.parametrize("shape", [(120, 100), (250, 300)])
@pytest.mark.parametrize("setting", ["plain", "weights", "gauss", "truncated"])
def test_stopping_early_costs_nothing_on_new_rows_where_a_valley_is_hidden(rng, shape, setting):
    n, refit = shape[0], setting if setting in ("gauss", "truncated") else None
    for gap in (0.1, 0.15, 0.25):
        X = rng.standard_normal((n + 1000, shape[1]))
        y, X[:, 1] = X[:, 1] + X[:, 2] + 0.1 * rng.standard_normal(len(X)), X[:, 0] + gap * X[:, 1]
        weights = rng.lognormal(0, 0.7, n) if setting == "weights" else None
        early, whole = (
            new_error(X, y, n, weights, refit=refit, stop_early=s) for s in (True, False)
        )
        assert early < whole + 0.05


def test_stopping_early_keeps_the_minimum_well_inside():
    for seed in range(8):
        X, y = regression(100, 300, seed, noise=3)
        early, whole = (DantzigSelectorCV(stop_early=stop).fit(X, y) for stop in (True, False))
        assert whole.cv_r_[-1] == 0 < 1.2 * early.cv_r_[-1] <= early.r_
        searched = np.geomspace(early.cv_r_[0], early.cv_r_[-1], 500)
        assert early.cv_error(early.r_)[0] <= whole.cv_error(searched)[0].min() * (1 + 1e-9)
    with pytest.raises(ValueError, match="known only"):
        early.cv_error(0)


def test_a_truncated_model_is_searched_to_the_end():
    assert DantzigSelectorCV(refit="truncated").fit(*regression(100, 300)).cv_r_[-1] == 0


@pytest.mark.parametrize(
    ("best", "least", "floor", "edges"),
    [
        (20, 1.3, 0, [10]),
        (11, 1, 0, [10, 10 / 1.3]),  # the minimum is too near the edge
        (20, 1.4, 7, [10, 10 / 1.3, 7]),  # the LASSO did much better
        (0, 1, 0, [*13 / 1.3 ** np.array([1, 2, 4, 8]), 0]),
    ],
)
def test_the_edges_of_a_search(best, least, floor, edges):
    def advance(edge):
        seen.append(edge)
        return "score", best, least

    seen = []
    assert search.search(advance, search.Valley(13, 1), floor) == "score"
    assert_allclose(seen, edges)


def test_the_guide_stops_short_of_a_saturated_fit_and_the_search_passes_its_contenders(monkeypatch):
    (X, y), guides, guide = regression(100, 300, noise=3), [], search.guiding_lasso
    monkeypatch.setattr(search, "guiding_lasso", lambda *a: guides.append(guide(*a)) or guides[0])
    model, ((lasso, _),) = DantzigSelectorCV().fit(X, y), guides
    K = lasso.n_nonzero() + 2
    aicc = 100 * np.log(lasso.rss) + 2 * K * 100 / (100 - K - 1)
    assert K.max() - 2 in (84, 85)
    steps = np.log(lasso.r[aicc <= aicc.min() + 0.3 * 200**0.5].min() / model.cv_r_[-1]) / np.log(
        1.3
    )
    assert steps == pytest.approx(max(round(steps), 1))


def test_almost_noiseless_data_gets_its_tiny_r():
    model = DantzigSelectorCV().fit(*regression(60, 150, noise=1e-7))
    assert model.r_ < 1e-6
    assert_allclose(model.coef_[:3], [2, -1.5, 1], atol=1e-6)


def test_threads_give_the_serial_choice():
    X, y = regression(50, 200, noise=2)
    serial, threaded = (DantzigSelectorCV(n_jobs=jobs).fit(X, y) for jobs in (1, 2))
    assert_array_equal(threaded.coef_, serial.coef_)


def criterion_of(X, y, coef, intercept, criterion, multiplicity, variance=None):
    (n, p), k = X.shape, np.count_nonzero(coef)
    if k >= n - 3:
        return np.inf
    rss, price = ((y - X @ coef - intercept) ** 2).sum(), np.log(n) if criterion == "bic" else 2
    if multiplicity == "refit":
        multiplicity = max(1 - price / (2 * np.log(p)), 0)
    search = 2 * multiplicity * np.log(comb(p, k))
    if criterion == "aic":
        return rss / variance + 2 * k + search
    return n * np.log(rss / n) + price * (k + 2) * n / (n - k - 3) + search


@finishes
@pytest.mark.parametrize("criterion", ["aic", "aicc", "bic"])
@pytest.mark.parametrize(
    ("shape", "weight"), [((20, 40), "auto"), ((40, 10), "auto"), ((20, 40), 0.3)]
)
def test_no_grid_beats_the_criterion(shape, weight, criterion, refit, threshold):
    X, y = regression(*shape, noise=1)
    model, aicc = (
        DantzigSelectorIC(name, multiplicity=weight, refit=refit, threshold=threshold).fit(X, y)
        for name in (criterion, "aicc")
    )
    variance = ((y - aicc.predict(X)) ** 2).sum() / (len(y) - np.count_nonzero(aicc.coef_) - 1)
    rule = criterion, ("refit" if refit else 0) if weight == "auto" else weight, variance
    best = criterion_of(X, y, model.coef_, model.intercept_, *rule)
    assert model.criterion_.min() == pytest.approx(best)
    for r in np.r_[model.path_.r, np.geomspace(1, 1e-3, 200) * model.path_.r[0]]:
        rival = model_at(model.path_, X, y, r, refit, threshold)
        assert best <= criterion_of(X, y, *rival, *rule) + 1e-4


def test_bic_does_not_chase_saturated_fits_on_wide_data():
    for seed in range(5):
        model = DantzigSelectorIC(refit="gauss").fit(*regression(50, 200, seed))
        assert_array_equal(np.flatnonzero(model.coef_)[:3], [0, 1, 2])
        assert np.count_nonzero(model.coef_) < 10


@pytest.mark.parametrize("seed", [51, 62, 65])
def test_choices_keep_off_the_jumps_of_a_truncated_model(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((20, 8))
    y = 2 * X[:, 0] - X[:, 1] + rng.standard_normal(20)
    model = DantzigSelectorCV(refit="truncated").fit(X, y)
    r = np.array([model.r_min_, model.r_1se_])
    mean, spread = model.cv_error(r)
    assert_allclose(fold_errors(X, y, FOLDS.split(X), r, refit="truncated").mean(axis=0), mean)
    assert mean[1] <= (mean[0] + spread[0]) * (1 + 1e-9)


def test_a_piece_that_is_flat_up_to_rounding_is_chosen_in_its_middle():
    for top in (np.nextafter(1, 0), 1, np.nextafter(1, 2)):
        curve = Curve(np.array([4.0, 2]), np.array([top]), np.ones(1), np.zeros(1), above=9)
        assert curve.minimizer(jumps=True) == 3


@pytest.mark.parametrize("scale", [1e97, 1e-97])
@pytest.mark.parametrize("shape", [(40, 10), (90, 120)])
@pytest.mark.parametrize("refit", [None, "gauss", "truncated"])
@pytest.mark.parametrize(
    "model", [DantzigSelectorCV(rule="1se"), DantzigSelectorIC("aic"), DantzigSelector()], ids=str
)
def test_every_rule_works_at_the_limits_of_y(model, refit, shape, scale):
    X, y = regression(*shape, noise=2)
    expected = model.set_params(refit=refit).fit(X, y).coef_
    assert_allclose(model.fit(X, y * scale).coef_ / scale, expected, atol=1e-6)
