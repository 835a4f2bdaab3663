"""X is read in its own type, where it lies."""

import tracemalloc

import numpy as np
import pytest
from truth import assert_same_path, regression

from dantzig_path import DantzigSelectorCV, dantzig_path

TYPES = [np.float32, np.int8, np.uint8, bool, np.int16, np.uint16, np.int32, np.int64]


def genotypes(n, p, dtype):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (n, p), dtype=np.int8).astype(dtype, copy=False)
    return X, X[:, :5].sum(axis=1) + rng.standard_normal(n)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("view", [np.asarray, np.asfortranarray, lambda X: X[::-1, ::-2][::-1]])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_results_equal_those_on_float64(rng, dtype, view, fit_intercept):
    X, y = genotypes(70, 2300, dtype)
    X, options = view(X), {"fit_intercept": fit_intercept, "sample_weight": rng.integers(0, 3, 70)}
    path = dantzig_path(X, y, max_features=25, **options)
    assert_same_path(path, dantzig_path(X.astype(float), y, max_features=25, **options))
    assert path.certify(X, y).ok


@pytest.mark.parametrize("limit", [{"r_min_ratio": 0.3}, {"max_features": 170}])
@pytest.mark.parametrize("order", "CF")
def test_large_paths_that_read_x_in_place_or_through_whole_gram_columns(order, limit):
    X, y = regression(420, 5200, noise=5)
    X = np.asarray(X + 1e6, order=order)
    path = dantzig_path(X, y, **limit)
    assert path.certify(X, y).ok
    assert_same_path(path, dantzig_path(X, y, r_min=path.r[-1], penalty_factor=np.ones(5200)))


@pytest.mark.parametrize(("dtype", "most"), [(np.int8, 2.5), (bool, 2.5), (np.float32, 1)])
def test_a_wide_memory_map_is_never_copied_to_float64(tmp_path, dtype, most):
    X, y = genotypes(500, 40_000, dtype)
    np.save(tmp_path / "X.npy", X)
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    path = dantzig_path(X, y, max_features=30)
    path.predict(X, path.r[-1])
    assert path.certify(X, y).ok
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < most * X.nbytes


def test_wide_folds_share_one_copy():
    X, y = genotypes(500, 50_000, np.int8)
    model = DantzigSelectorCV(max_features=20)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * X.nbytes
    assert model.coef_[:5].all()
