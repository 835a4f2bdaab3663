import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from truth import assert_whole_and_certified, least_squares, regression

from dantzig_path import dantzig_path


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_read_only_memmap_is_never_copied(tmp_path, dtype):
    X, y = regression(200_000, 50)
    np.save(tmp_path / "X.npy", X.astype(dtype))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    path = dantzig_path(X, y)
    path.predict(X, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 5
    assert_whole_and_certified(path, X, y)


@pytest.mark.parametrize("n", [30, 60_000])
@pytest.mark.parametrize("condition", [1e2, 1e4, 1e6, 1e7, 1e8])
def test_ill_conditioned_columns_lose_no_more_than_qr_does(rng, condition, n):
    rotation = np.linalg.qr(rng.standard_normal((12, 12)))[0]
    X = rng.standard_normal((n, 12)) * np.geomspace(1, 1 / condition, 12) @ rotation
    y = X @ rng.standard_normal(12) + 1e-3 * rng.standard_normal(len(X))
    path, best = dantzig_path(X, y), least_squares(X, y)[:-1]
    assert_whole_and_certified(path, X, y)
    assert np.linalg.norm(path.coef(0) - best) <= 1e-13 * condition * np.linalg.norm(best)


def test_columns_far_from_zero_lose_nothing():
    X, y = regression(60_000, 12)
    X = np.round(X * 1024) / 1024  # so that the shift is exact
    far, near = dantzig_path(X + 2.0**40, y), dantzig_path(X, y)
    assert_allclose(far.coef(near.r), near.coef(near.r), atol=1e-11)


def test_nan_is_located_in_a_late_block():
    X, y = regression(60_000, 12)
    X[54_321, 7] = np.nan
    with pytest.raises(ValueError, match="row 54321, column 7"):
        dantzig_path(X, y)
