import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    PredefinedSplit,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from truth import VARIANTS

from dantzig_path import DantzigClassifier, DantzigSelectorCV, reference
from dantzig_path._estimators import classification
from dantzig_path._estimators.class_labels import Classes


def clouds(sizes, p=40, gap=2.5, seed=0):
    """Class k is shifted by the gap in column k, in shuffled rows."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(range(len(sizes)), sizes))
    X = rng.standard_normal((len(y), p))
    X[np.arange(len(y)), y] += gap
    return X, y


def true_probabilities(X, sizes, gap=2.5):
    return softmax(gap * X[:, : len(sizes)] + np.log(sizes), axis=1)


@parametrize_with_checks([DantzigClassifier(), DantzigClassifier(0.1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_column_name_checks():
    check_dataframe_column_names_consistency("DantzigClassifier", DantzigClassifier())


@pytest.mark.parametrize("sizes", [(30, 20), (20, 25, 15)])
def test_the_methods_agree(sizes):
    X, y = clouds(sizes, 400)
    model = pickle.loads(pickle.dumps(DantzigClassifier().fit(X + 5, y)))
    logits, many = (X + 5) @ model.coef_.T + model.intercept_, len(sizes) > 2
    assert type(model.coef_) is np.ndarray
    assert model.coef_.shape == (3 if many else 1, 400)
    assert model.coef_[:, : len(sizes)].all()
    assert (model.coef_ == 0).mean() > 0.85
    assert_allclose(model.decision_function(X + 5), logits.squeeze(), atol=1e-10)
    expected = softmax(logits, axis=1) if many else expit(np.c_[-logits, logits])
    assert_allclose(model.predict_proba(X + 5), expected)
    assert_array_equal(model.predict(X + 5), expected.argmax(axis=1))
    assert model.coef_table()["coef"].size == np.count_nonzero(model.coef_) + len(model.coef_)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_direction_solves_the_program_of_the_indicator(variant):
    X, y = clouds((30, 20))
    r = 7 if variant == "raw" else 1
    (coef,), best = (
        DantzigClassifier(r, variant=variant).fit(X, y).coef_,
        reference.solve(X, y, r, variant),
    )
    assert_allclose(coef / np.linalg.norm(coef), best.coef / np.linalg.norm(best.coef), atol=1e-8)


def test_a_limit_may_end_the_path_above_a_given_r():
    model = DantzigClassifier(0.01, max_features=1).fit(*clouds((30, 20)))
    assert model.plot().lines[1].get_xdata()[0] == model.r_ == model.r_min_ == model.path_.r[-1]


def test_at_r_0_it_is_fishers_discriminant():
    X, y = clouds((70, 40), 6)
    ratios = DantzigClassifier(0).fit(X, y).coef_ / LinearDiscriminantAnalysis().fit(X, y).coef_
    assert_allclose(ratios, ratios.mean())


def test_each_r_is_that_of_stratified_cross_validation():
    X, y = clouds((20, 25, 15))
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    model, alone = DantzigClassifier().fit(X, y), DantzigSelectorCV(folds).fit(X, np.eye(3)[y])
    assert_allclose(model.r_, alone.r_)
    assert_allclose(DantzigClassifier(model.r_).fit(X, y).coef_, model.coef_, atol=1e-6)
    assert model.plot(response=2).lines[1].get_xdata()[0] == model.r_[2]


@pytest.mark.parametrize(("variant", "r"), [("normalized", 0.3), ("raw", 2)])
@pytest.mark.parametrize("p", [8, 70])
def test_the_calibration_sees_the_scores_of_models_without_those_rows(monkeypatch, variant, r, p):
    (X, y), seen, calibrate = clouds((30, 20), p), [], classification.calibrate
    monkeypatch.setattr(classification, "calibrate", lambda *a: seen.extend(a) or calibrate(*a))
    DantzigClassifier(r, StratifiedKFold(5), variant=variant).fit(X, y)
    expected, unit = [], 0.8**0.5 if variant == "raw" else 1
    for train, test in StratifiedKFold(5).split(X, y):
        coef = reference.solve(X[train], y[train], r * unit, variant).coef
        expected.extend((X[test] - X[train].mean(axis=0)) @ coef)
    assert_allclose(seen[0][:, 0], expected, atol=1e-7)


@pytest.mark.parametrize("sizes", [(150, 150), (400, 20), (100, 100, 100), (200, 60, 30, 30)])
def test_probabilities_are_near_the_true_ones(sizes):
    """One training sample moves the mean probabilities by about 0.01, even for the true model."""
    X, y = clouds(np.multiply(sizes, 20), seed=1)
    models = [DantzigClassifier().fit(*clouds(sizes, seed=seed)) for seed in (0, 2, 3, 4, 5)]
    found, true = [model.predict_proba(X) for model in models], true_probabilities(X, sizes)
    assert log_loss(y, found[0]) < log_loss(y, true) + 0.06
    assert_allclose(np.mean(found, axis=(0, 1)), true.mean(axis=0), atol=0.02)


@pytest.mark.parametrize("sizes", [(20, 20), (60, 3), (40, 1), (15, 15, 15), (20, 20, 1)])
@pytest.mark.parametrize("r", ["cv", 0.3])
def test_pure_noise_gives_about_the_classes_shares(sizes, r):
    X, y = clouds(np.multiply(sizes, 10), 100, 0, seed=99)
    models = [DantzigClassifier(r).fit(*clouds(sizes, 100, 0, seed)) for seed in range(10)]
    null = log_loss(y, true_probabilities(X, sizes, 0))
    assert np.mean([log_loss(y, model.predict_proba(X)) for model in models]) < null + 0.1


def test_leave_one_out_finds_nothing_in_the_folds_means():
    X, y = clouds((12, 12), 5, 0)
    model = DantzigClassifier(0.9 * DantzigClassifier(0).fit(X, y).path_.r[0], np.arange(24))
    assert abs(model.fit(X, y).predict_proba(X) - 0.5).max() < 0.2


@pytest.mark.parametrize("sizes", [(20, 20), (3, 3), (60, 3), (30, 2), (10, 10, 3)])
def test_separable_classes_are_likely_but_not_certain(sizes):
    model = DantzigClassifier().fit(*clouds(sizes, 10, 30))
    X, y = clouds(sizes, 10, 30, seed=1)
    right = model.predict_proba(X)[np.arange(len(y)), y]
    assert 0.7 < right.min() <= right.max() < 0.9999


def test_a_class_of_one_row():
    X, y = clouds((20, 20, 1), gap=6)
    model = DantzigClassifier().fit(X, y)
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.score(X[y < 2], y[y < 2]) == 1
    assert 0.003 < model.predict_proba(X)[:, 2].mean() < 0.1


def test_a_class_between_two_others_is_not_masked(rng):
    y = np.arange(300) % 3
    X = np.c_[6 * y, 0 * y] + rng.standard_normal((300, 2))
    assert DantzigClassifier().fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.97


@pytest.mark.parametrize(("sizes", "count"), [((9, 9), 5), ((9, 3), 3), ((9, 4, 1), 4)])
def test_small_classes_get_fewer_folds(sizes, count):
    y = clouds(sizes)[1]
    folds = Classes.read(y, None, None, "auto").folds(5, None, 0)
    assert [set(y[folds == fold]) for fold in range(-1, 5)] == [
        {2} & set(y),
        *[{0, 1}] * count,
        *[set()] * (5 - count),
    ]


def test_groups_stay_together():
    y, groups = np.repeat([0, 0, 0, 1, 1, 1, 2], 4), np.repeat(list("abcdefg"), 4)
    folds = Classes.read(y, None, None, "auto").folds(5, groups, 0).reshape(7, 4)
    assert (folds == folds[:, :1]).all()
    assert [*sorted(folds[:3, 0]), *sorted(folds[3:6, 0]), folds[6, 0]] == [0, 1, 2, 0, 1, 2, -1]
    X = 9 * np.eye(3)[y] + clouds((28,), 3, 0)[0]
    assert DantzigClassifier().fit(X[:25], y[:25], groups=groups[:25]).score(X[:24], y[:24]) == 1
    with pytest.raises(ValueError, match=r"class 2 .* one group"):
        DantzigClassifier().fit(X, y, groups=groups)


@pytest.mark.parametrize(
    "cv", [TimeSeriesSplit(3), RepeatedStratifiedKFold(random_state=0), np.arange(200) // 100 - 1]
)
def test_splitters_that_hold_rows_out_never_or_often(cv):
    model = DantzigClassifier(cv=cv).fit(*clouds((150, 50), 10))
    X, y = clouds((1500, 500), 10, seed=1)
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, true_probabilities(X, (3, 1))) + 0.05


def test_rows_that_are_sorted_by_class():
    X, y = datasets.load_iris(return_X_y=True)
    assert_array_equal(DantzigClassifier(cv=None).fit(X, y).r_, DantzigClassifier().fit(X, y).r_)
    with pytest.raises(ValueError, match="training rows lack"):
        DantzigClassifier(cv=y).fit(X, y)
    last_together = np.where(y == 2, 0, np.arange(150) % 3)
    with pytest.raises(ValueError, match="class 2 is never both learnt and held out"):
        DantzigClassifier(cv=last_together).fit(X, y)
    X, y = X[:101], y[:101]
    assert DantzigClassifier(cv=np.arange(101)).fit(X, y).score(X, y) > 0.98


def test_the_classes_keep_their_shares_whichever_rows_are_held_out():
    X, y = clouds((200, 200), 10, gap=1.5)
    held_out = (np.arange(400) % 2 == 0) & ((y == 0) | (np.arange(400) < 100))
    model = DantzigClassifier(cv=held_out - 1).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.5, abs=0.08)


def test_a_score_that_falls_with_its_class_is_not_turned_round():
    y, folds = np.arange(40) % 2, np.arange(40) // 20
    X = (y * np.where(folds, -1, 2) + 0.1 * clouds((40,), 1, 0)[0].ravel())[:, None]
    model = DantzigClassifier(0, folds).fit(X, y)
    assert model.path_.coef(0) > 0
    assert_allclose(model.predict_proba(X), 0.5)


def test_a_model_without_features_gives_the_shares_whatever_the_folds_found():
    X, y = clouds((60, 20), 3, gap=9)
    X[0] = 1e4  # an outlier, which hides the signal from the fit to all rows
    r_max = DantzigClassifier(0).fit(X, y).path_.r[0]
    model = DantzigClassifier(1.01 * r_max, [(np.arange(1, 50), np.arange(50, 80))]).fit(X, y)
    assert_allclose(model.predict_proba(X)[:, 1], 0.25)


def test_class_weights_change_the_population():
    X, y = clouds((400, 20), gap=1.5)
    even = clouds((2000, 2000), gap=1.5, seed=1)[0]
    plain, balanced = (DantzigClassifier(class_weight=w).fit(X, y) for w in (None, "balanced"))
    assert plain.predict_proba(even)[:, 1].mean() < 0.3
    assert balanced.predict_proba(even)[:, 1].mean() == pytest.approx(0.5, abs=0.1)
    by_row = DantzigClassifier(weight_kind="relative").fit(X, y, 1 + 19 * y)
    for weights in ({1: 20}, {0: 0.05}, {0: 3, 1: 60}, "balanced"):
        by_class = DantzigClassifier(class_weight=weights).fit(X, y)
        assert_allclose(by_class.coef_, by_row.coef_, rtol=1e-5)


def test_large_whole_weights_are_ambiguous():
    with pytest.raises(ValueError, match="weight_kind"):
        DantzigClassifier().fit(*clouds((10, 10)), np.full(20, 100))


def test_counts_are_copies_and_relative_weights_have_no_scale(rng):
    (X, y), folds, counts = clouds((20, 20, 20)), np.arange(60) % 4, rng.integers(0, 4, 60)
    weighted = DantzigClassifier(cv=folds).fit(X, y, counts)
    copies = DantzigClassifier(cv=PredefinedSplit(folds.repeat(counts)))
    copies.fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.predict_proba(X), copies.predict_proba(X), atol=1e-6)
    small, large = (DantzigClassifier().fit(X, y, (counts + 0.3) * s) for s in (1e-3, 101))
    assert_allclose(small.predict_proba(X), large.predict_proba(X), atol=1e-6)


def test_a_class_without_weight_is_left_out():
    X, y = clouds((20, 20, 20))
    model = DantzigClassifier().fit(X, y, y != 0)
    assert model.classes_.tolist() == [1, 2]
    assert_allclose(model.coef_, DantzigClassifier().fit(X[y > 0], y[y > 0]).coef_, atol=1e-6)


@pytest.mark.parametrize(
    "convert",
    [
        list,
        pd.Series,
        pd.Categorical,
        lambda y: pd.Series(y, dtype="category"),
        lambda y: pd.Series(y, dtype="string").to_frame(),
        pl.Series,
        lambda y: pl.Series(y).cast(pl.Categorical),
        lambda y: da.from_array(y, 7),
        lambda y: dd.from_pandas(pd.Series(y), 3),
    ],
)
def test_any_labels(convert):
    X, y = clouds((15, 15, 15), 6)
    names = np.array(["tumour", "<b>", "normal"])
    model, plain = DantzigClassifier().fit(X, convert(names[y])), DantzigClassifier().fit(X, y)
    assert_array_equal(model.predict(X), names[plain.predict(X)])
    assert model.score(X, convert(names[y])) == plain.score(X, y)
    assert list(dict.fromkeys(model.coef_table()["class"])) == sorted(names)


@pytest.mark.parametrize("dtype", [bool, float, object, "boolean", "Int8"])
def test_numeric_labels(dtype):
    X, y = clouds((15, 15), 6)
    model = DantzigClassifier().fit(X, pd.Series(y).astype(dtype))
    assert_array_equal(model.predict(X), DantzigClassifier().fit(X, y).predict(X))


@pytest.mark.parametrize("convert", [sp.csr_array, pd.DataFrame, pl.DataFrame, da.from_array])
@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_any_x_on_any_backend(convert, backend):
    X, y = clouds((30, 30, 30), 6)
    with parallel_config(backend):
        found = DantzigClassifier(n_jobs=2).fit(convert(X), y).predict_proba(convert(X))
    assert_allclose(found, DantzigClassifier().fit(X, y).predict_proba(X), atol=1e-6)


def test_intervals_as_labels_and_missing_groups():
    X, _ = clouds((60,), 4, 0)
    labels = pd.cut(pd.Series(X[:, 0]), [-9, 0, 9])
    assert DantzigClassifier().fit(X, labels).score(X, labels) > 0.9
    with pytest.raises(ValueError, match=r"groups contains NaN.*row 59"):
        DantzigClassifier().fit(X, labels, groups=[*range(59), None])


def test_folds_come_back_from_other_processes():
    X, y = clouds((30, 30))
    with parallel_config("loky"):
        found = DantzigClassifier(n_jobs=2).fit(X, y).coef_
    assert_allclose(found, DantzigClassifier().fit(X, y).coef_, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, ["a"] * 4, r"two classes.*1 class: \['a'\]"),
        ({}, [0.5, 1, 2, 3], "Unknown label type"),
        ({}, [0, 1, np.nan, 1], "missing value.*row 2"),
        ({}, ["a", None, "b", "a"], "missing value.*row 1"),
        ({}, pd.Series(["a", "b", "a", None], dtype="string"), "missing value.*row 3"),
        ({}, pl.Series([0, None, 1, 1]), "missing value.*row 1"),
        ({}, pd.array(["a", None, "b", "a"], "string"), "missing value.*row 1"),
        ({}, [np.nan, "a", "b", "a"], "missing value.*row 0"),
        ({}, np.array([1, "a", 1, "a"], object), "one kind"),
        ({}, [0, 1, 0], "one label for each of the 4 rows of X, not 3"),
        ({}, np.eye(4), "1d array"),
        ({}, [0, 1, 2, 3], "too few rows"),
        ({"cv": 1}, [0, 1, 0, 1], "cv must be"),
        ({"r": "auto"}, [0, 1, 0, 1], "r must be a number or 'cv'"),
        ({"class_weight": {2: 1}}, [0, 1, 0, 1], "names 2, which is not a class"),
        ({"class_weight": {1: -1}}, [0, 1, 0, 1], "class_weight must be"),
        ({"class_weight": "even"}, [0, 1, 0, 1], "class_weight must be"),
    ],
)
def test_bad_input_names_its_cause(options, y, message):
    with pytest.raises(ValueError, match=message):
        DantzigClassifier(**options).fit(np.eye(4), y)


def beside_logistic_regression(name):
    """Held-out accuracy and log loss: ours, and those of the l2 penalty."""
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X, folds = (
        (X - X.mean(axis=0)) / X.std(axis=0),
        StratifiedKFold(5, shuffle=True, random_state=0),
    )
    for model in (DantzigClassifier(), LogisticRegression()):
        found = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
        yield (found.argmax(axis=1) == y).mean(), log_loss(y, found)


@pytest.mark.parametrize("name", ["breast_cancer", "wine", "iris"])
def test_accuracy_beside_logistic_regression(name):
    ours, theirs = beside_logistic_regression(name)
    assert ours[0] > theirs[0] - 0.02


BEHIND = pytest.mark.xfail(strict=True, reason="the discriminant has 0.099 against 0.073")


@pytest.mark.parametrize("name", [pytest.param("breast_cancer", marks=BEHIND), "wine", "iris"])
def test_log_loss_beside_logistic_regression(name):
    ours, theirs = beside_logistic_regression(name)
    assert ours[1] < theirs[1] + 0.02


def test_tumour_or_normal(real):
    data, folds = real("colon"), StratifiedKFold(10, shuffle=True, random_state=0)
    found = cross_val_predict(DantzigClassifier(), data["X"], data["y"], cv=folds)
    assert (found == data["y"]).mean() > 0.8


@pytest.mark.parametrize("sizes", [(100, 100), (50, 50, 50)])
@pytest.mark.parametrize("weight", [1e-6, 0.3, 100.5, 1e6 + 0.5])
@pytest.mark.parametrize("by_row", [False, True])
def test_weights_that_differ_by_class_move_only_the_intercepts(rng, sizes, weight, by_row):
    (X, y), own = clouds(sizes), rng.uniform(0.5, 2, sum(sizes))
    model = DantzigClassifier(class_weight=None if by_row else {1: weight})
    model.fit(X, y, own * np.where(by_row & (y == 1), weight, 1))
    plain = DantzigClassifier().fit(X, y, own)
    assert_allclose(model.coef_, plain.coef_, atol=1e-5)
    expected = plain.predict_log_proba(X) + np.log(weight) * (plain.classes_ == 1)
    assert_allclose(model.predict_proba(X), softmax(expected, axis=1), atol=1e-5)


@pytest.mark.parametrize("sizes", [(85, 15), (60, 10, 10), (40, 2), (40, 1), (30, 30, 1)])
def test_oversampled_noise_gives_about_even_odds(sizes):
    losses, (new, labels) = [], clouds([200] * len(sizes), 200, 0, seed=99)
    for seed in range(6):
        X, y = clouds(sizes, 200, 0, seed)
        rows = np.concatenate([np.resize(np.flatnonzero(y == k), sizes[0]) for k in set(y)])
        losses.append(
            log_loss(labels, DantzigClassifier().fit(X[rows], y[rows]).predict_proba(new))
        )
    assert np.mean(losses) < np.log(len(sizes)) + 0.15


def test_oversampling_is_a_class_weight():
    X, y = clouds((80, 20))
    rows = np.r_[np.arange(100), np.tile(np.flatnonzero(y), 3)]
    copied, weighted = (
        DantzigClassifier().fit(X[rows], y[rows]),
        DantzigClassifier(class_weight={1: 4}),
    )
    assert_allclose(copied.predict_proba(X), weighted.fit(X, y).predict_proba(X), atol=1e-5)


def test_two_rows_and_their_copies_are_still_fitted():
    X, y = clouds((1, 1))
    assert DantzigClassifier().fit(X.repeat(9, axis=0), y.repeat(9)).score(X, y) == 1


@pytest.mark.parametrize("seed", range(10))
def test_grouped_folds_are_stratified(seed):
    y, groups = np.repeat([0] * 12 + [1] * 3, 4), np.repeat(range(15), 4)
    folds = Classes.read(y, None, None, "auto").folds(5, groups, seed)
    assert np.bincount(folds[y == 0]).tolist() == [16] * 3
    assert np.bincount(folds[y == 1]).tolist() == [4] * 3


def test_a_few_held_out_rows_are_little_evidence():
    X, y = clouds((1000, 1000), 20, 0, seed=99)
    for seed in range(10):
        A, b = clouds((300, 300), 20, 0, seed)
        model = DantzigClassifier(cv=(np.arange(600) < 12) - 1).fit(A, b)
        assert log_loss(y, model.predict_proba(X)) < np.log(2) + 0.25
