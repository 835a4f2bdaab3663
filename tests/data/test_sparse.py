import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from designs import KINDS, awkward
from numpy.testing import assert_allclose, assert_array_equal
from truth import (
    VARIANTS,
    assert_certified_as_far_as_can_be,
    assert_matches_lp,
    assert_same_path,
    assert_whole_and_certified,
    regression,
)

from dantzig_path import dantzig_path

X, y = regression(18, 25)
X *= abs(X) > 1.5


@pytest.mark.parametrize("container", ["array", "matrix"])
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
def test_every_format_equals_dense(layout, container):
    sparse = getattr(sp, f"{layout}_{container}")(X)
    path = dantzig_path(sparse, y)
    assert_same_path(path, dantzig_path(X, y))
    assert_allclose(path.predict(sparse, [1, 2]), path.predict(X, [1, 2]))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("variant", VARIANTS)
def test_agrees_with_the_lp(rng, variant, fit_intercept):
    options = {"sample_weight": rng.integers(0, 3, 18), "penalty_factor": np.arange(25) / 10}
    path = dantzig_path(sp.csr_array(X), y, variant, fit_intercept, **options)
    assert_whole_and_certified(path, sp.csr_array(X), y)
    assert_matches_lp(path, sp.csr_array(X), y, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_awkward_input_passes_the_dense_certificate(kind):
    for seed in range(6):
        X, y = awkward(kind, seed)
        assert_certified_as_far_as_can_be(
            dantzig_path, sp.csc_array(X), y, VARIANTS[seed % 3], True
        )


def test_implicit_centring_survives_large_offsets():
    shifted = np.c_[X.round(), 2.0**40 + np.arange(18) % 5]
    expected = dantzig_path(np.c_[X.round(), np.arange(18) % 5], y)
    assert_allclose(
        dantzig_path(sp.csr_array(shifted), y).coef(0.2), expected.coef(0.2), atol=1e-10
    )


def test_unsorted_and_duplicate_indices_are_summed_in_a_copy():
    parts = (
        np.array([100, 2, 100, 5, 7], np.int8),
        np.array([1, 0, 1, 1, 0]),
        np.array([0, 3, 4, 5]),
    )
    sparse = sp.csr_array(tuple(part.copy() for part in parts), shape=(3, 2))
    path = dantzig_path(sparse, [1, 2, 4])
    assert_same_path(path, dantzig_path([[2, 200], [0, 5], [7, 0]], [1, 2, 4]))
    assert_array_equal(sparse.data, parts[0])
    assert_array_equal(sparse.indices, parts[1])


@pytest.mark.parametrize(
    ("layout", "part", "value"),
    [
        ("csr", "indices", 25),
        ("csc", "indices", -1),
        ("csc", "indptr", 10**6),
        ("bsr", "indices", 10**6),
        ("coo", "row", 18),
        ("lil", "rows", [10**6]),
    ],
)
def test_malformed_structure_is_refused(layout, part, value):
    sparse = sp.csr_array(X).asformat(layout)
    getattr(sparse, part)[1] = value
    with pytest.raises(ValueError, match="malformed sparse"):
        dantzig_path(sparse, y)


def test_nan_is_located():
    with pytest.raises(ValueError, match=r"NaN.* row 1, column 2"):
        dantzig_path(sp.coo_array(([1, np.nan], ([0, 1], [0, 2]))), [1, 2])


def test_memory_is_of_the_order_of_the_nonzeros(rng):
    n, p, count = 2000, 200_000, 2_000_000
    X = sp.csc_array((rng.random(count), rng.integers(n, size=count), np.arange(0, count + 1, 10)))
    y = X[:, :50] @ np.full(50, 3.0) + 0.1 * rng.standard_normal(n)
    tracemalloc.start()
    path = dantzig_path(X, y, max_features=200)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (path.status, path.n_features, path.n_nonzero.max()) == ("max_features", p, 200)
    assert peak < 80 * count  # dense would be 1,600 bytes for each nonzero
    assert path.until(path.r[100]).certify(X, y).ok
