"""How cross-validation splits the rows and weighs the folds."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from truth import regression

from dantzig_path import DantzigSelectorCV, dantzig_path

X, y = regression(42, 12, noise=2)
GROUPS, R = np.arange(42) // 3, [0.5, 3, 20]


def errors(cv=5, *arguments, **options):
    return DantzigSelectorCV(cv, **options).fit(X, y, *arguments).cv_error(R)


def test_a_number_of_folds_shuffles_and_keeps_groups_together():
    assert_allclose(errors(), errors(KFold(5, shuffle=True, random_state=0)))
    assert_allclose(errors(3, random_state=7), errors(KFold(3, shuffle=True, random_state=7)))
    grouped = list(GroupKFold(5, shuffle=True, random_state=0).split(X, y, GROUPS))
    assert_allclose(errors(5, None, GROUPS), errors(grouped))
    assert_allclose(errors(5, None, pd.Series(GROUPS)), errors(grouped))


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        list,
        pd.Series,
        pd.Index,
        pd.Categorical,
        pd.DataFrame,
        lambda a: a + 1.0,
        lambda a: np.array(list("abcd"))[a],
    ],
)
def test_a_vector_of_fold_labels(rng, form):
    labels = rng.integers(4, size=42)
    assert_allclose(errors(form(labels)), errors(PredefinedSplit(labels)))
    assert_allclose(errors(labels - 1), errors(PredefinedSplit(labels - 1)))


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        (np.arange(41) % 3, "each of the 42 rows"),
        (np.r_[np.nan, np.arange(41) % 3], "missing value"),
        (np.ones(42), "no split with weight"),
    ],
)
def test_bad_fold_labels(cv, message):
    with pytest.raises(ValueError, match=message):
        errors(cv)


def test_a_generator_serves_once():
    model = DantzigSelectorCV(KFold(3).split(X)).fit(X, y)
    with pytest.raises(ValueError, match="used up"):
        model.fit(X, y)


@pytest.mark.parametrize("cv", [KFold(4), TimeSeriesSplit(3), LeaveOneOut()])
def test_folds_weigh_as_much_as_their_held_out_rows(rng, cv):
    weights, means, shares = rng.lognormal(size=42), [], []
    for train, test in cv.split(X):
        path = dantzig_path(X[train], y[train], sample_weight=weights[train])
        means.append(np.average((y[test, None] - path.predict(X[test], R)) ** 2, 0, weights[test]))
        shares.append(weights[test].sum())
    shares = np.array(shares) / sum(shares)
    spread = np.sqrt(np.cov(np.transpose(means), aweights=shares).diagonal() * (shares @ shares))
    assert_allclose(errors(cv, weights), (shares @ means, spread))


def test_one_split_has_no_standard_error():
    cv = ShuffleSplit(1, test_size=0.3, random_state=0)
    model = DantzigSelectorCV(cv).fit(X, y)
    assert np.isnan([model.cv_error(model.r_)[1], model.r_1se_]).all()
    assert len(model.plot().lines) == 2
    with pytest.raises(ValueError, match="only one split"):
        errors(cv, rule="1se")


def test_the_memory_of_leave_one_out_is_linear():
    peaks = []
    for n in (100, 400):
        data = regression(n, 5)
        tracemalloc.start()
        DantzigSelectorCV(LeaveOneOut()).fit(*data)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 5 * peaks[0]


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("cv", [3, GroupKFold(3), KFold(3)])
def test_groups_and_weights_are_routed(rng, routing, cv):
    weights, outer = rng.uniform(1, 2, 42), GroupKFold(2)
    model = DantzigSelectorCV(cv).set_fit_request(sample_weight=True)
    model.set_score_request(sample_weight=True)
    params = {"groups": GROUPS, "sample_weight": weights}
    fitted = cross_validate(model, X, y, cv=outer, params=params, return_estimator=True)
    rows, _ = next(outer.split(X, y, GROUPS))
    with sklearn.config_context(enable_metadata_routing=False):
        groups = None if isinstance(cv, KFold) else GROUPS[rows]
        expected = DantzigSelectorCV(cv).fit(X[rows], y[rows], weights[rows], groups)
    assert_allclose(fitted["estimator"][0].cv_error(R), expected.cv_error(R))


def test_a_splitter_gets_metadata_under_its_own_name(routing):
    model = DantzigSelectorCV(GroupKFold(3).set_split_request(groups="site"))
    make_pipeline(model).fit(X, y, site=GROUPS)
    assert_allclose(model.cv_error(R), errors(GroupKFold(3), None, GROUPS))
    with pytest.raises(TypeError, match="stie"):
        model.fit(X, y, stie=GROUPS)
