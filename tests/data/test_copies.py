"""Copies of a row stay in one fold, and rows that are equal by chance or by design do not."""

from itertools import product

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import hadamard
from sklearn.model_selection import GroupKFold, KFold

from dantzig_path import CLIMECV, DantzigSelectorCV
from dantzig_path._data.copies import find_copies
from dantzig_path._data.sample import NO_RESPONSE, Sample

rng = np.random.default_rng(0)
FACTORIAL = np.array(list(product([-1.0, 1], repeat=3)))
RICH = {
    "continuous": rng.standard_normal((80, 200)),
    "tall": rng.standard_normal((300, 4)),
    "genotypes": rng.binomial(2, 0.3, (60, 300)).astype(np.int8),
    "few genotypes": rng.binomial(2, 0.3, (25, 300)).astype(np.int8),
    "rare words": (rng.random((90, 400)) < 0.03) * 1.0,
    "alike in the first columns": np.c_[np.ones((50, 70)), rng.standard_normal((50, 3))],
}
FEW_VALUES = {
    "factorial": np.tile(FACTORIAL, (4, 1)),
    "all interactions": np.tile(hadamard(16)[:, 1:], (3, 1)),
    "one-hot": np.eye(50)[rng.integers(50, size=200)],
    "binary": rng.integers(2, size=(200, 8)),
    "ratings": rng.integers(5, size=(400, 4)),
    "doses": np.geomspace(1, 99, 6).repeat(10)[:, None],
}
responses = pytest.mark.parametrize("kind", ["continuous", "classes", None])


def response(kind, values):
    return NO_RESPONSE if kind is None else values if kind == "continuous" else values > 0


@responses
@pytest.mark.parametrize("name", RICH)
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sp.csc_array, da.from_array])
def test_the_copies_of_a_bootstrap_are_found(rng, name, kind, form):
    X = RICH[name]
    y, rows = rng.standard_normal(len(X)), rng.integers(len(X), size=len(X))
    copies = find_copies(Sample.read(form(X[rows]), response(kind, y[rows])))
    assert_array_equal(copies[:, None] == copies, rows[:, None] == rows)
    assert find_copies(Sample.read(form(X), response(kind, y))) is None


@responses
@pytest.mark.parametrize("name", FEW_VALUES)
def test_noiseless_data_of_few_values_has_none(rng, name, kind):
    X = FEW_VALUES[name]
    y = (X * rng.standard_normal(X.shape[1])).sum(axis=1)
    assert find_copies(Sample.read(X, response(kind, y))) is None


def test_repeated_measurements_are_none_but_one_conflict_hides_nothing(rng):
    X = RICH["continuous"]
    assert find_copies(Sample.read(X[:10].repeat(20, axis=0), rng.integers(2, size=200))) is None
    rows = np.r_[np.arange(80), 0, rng.integers(70, 80, 60)]
    assert find_copies(Sample.read(X[rows], np.r_[np.zeros(70), np.ones(71)])).max() == 80


@pytest.mark.parametrize("name", ["continuous", "genotypes"])
def test_resampled_noise_is_not_fitted(rng, name):
    X, spreads = RICH[name], []
    for y in rng.standard_normal((8, len(X))):
        rows = rng.integers(len(X), size=2 * len(X))
        spreads.append(DantzigSelectorCV().fit(X[rows], y[rows]).predict(X).var())
    assert np.mean(spreads) < 0.15


def test_resampled_noise_gives_few_edges(rng):
    X = rng.standard_normal((60, 20))
    assert len(CLIMECV().fit(X[rng.integers(60, size=240)]).edge_table()) < 10


def test_a_factorial_is_shuffled_and_the_users_groups_come_first(rng):
    X = FEW_VALUES["all interactions"]
    y, r = X @ rng.standard_normal(15), [0, 1]
    model, expected = (DantzigSelectorCV(cv) for cv in (5, KFold(5, shuffle=True, random_state=0)))
    assert_allclose(model.fit(X, y).cv_error(r), expected.fit(X, y).cv_error(r))
    X, groups = np.tile(RICH["tall"][:24], (2, 1)), np.arange(48) // 4
    expected.cv = GroupKFold(5, shuffle=True, random_state=0)
    found, wanted = (m.fit(X, X[:, 0] ** 2, groups=groups).cv_error(r) for m in (model, expected))
    assert_allclose(found, wanted)


@pytest.mark.parametrize("distinct", [2, 3, 4])
@pytest.mark.parametrize("model", [DantzigSelectorCV(rule="1se"), CLIMECV()], ids=str)
def test_fewer_distinct_rows_than_folds_are_fitted(model, distinct):
    X, weights = (
        RICH["continuous"][: distinct + 1, :12].repeat(5, axis=0),
        np.ones(5 * distinct + 5),
    )
    weights[:5] = 0
    assert np.isfinite(model.fit(X, X[:, 0], weights).r_)
