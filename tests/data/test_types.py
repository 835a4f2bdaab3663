"""X is read in its own type, where it lies."""

import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from truth import assert_same_path, regression

from dantzig_path import CLIME, DantzigSelectorCV, dantzig_path
from dantzig_path._data import sample
from dantzig_path._solver.prepared import prepare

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


@pytest.mark.parametrize("limit", [{"r_min_ratio": 0.3}, {"max_features": 100}])
@pytest.mark.parametrize("order", "CF")
def test_large_paths_that_scan_whole_gram_columns(order, limit):
    X, y = regression(420, 14_400, noise=5)
    X = np.asarray(X + 1e6, order=order)
    path = dantzig_path(X, y, **limit)
    assert path.certify(X, y).ok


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


FORMS = {
    "C": np.asarray,
    "F": np.asfortranarray,
    "strided": lambda X: X.repeat(9, axis=1)[::-1, ::-9],
    "big-endian": lambda X: X.astype(X.dtype.newbyteorder()),
    "sparse": sp.csr_array,
    "mixed frame": lambda X: pd.DataFrame(X).astype({0: np.int32}),
    "polars": pl.DataFrame,
    "dask": lambda X: da.from_array(X, (30, -1)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("dtype", "code"), [(np.int8, -127), (np.int16, -9), (np.int64, -9)])
@pytest.mark.parametrize("shape", [(40, 300), (90, 6)])
def test_one_coded_missing_genotype_is_refused_by_every_entry(form, dtype, code, shape):
    X, y = genotypes(*shape, dtype)
    convert = FORMS[form]
    path = dantzig_path(convert(X), y)
    X[-3, -2] = code
    for entry in (dantzig_path, DantzigSelectorCV().fit, CLIME().fit):
        with pytest.raises(ValueError, match=f"{code} for a missing call. Impute"):
            entry(convert(X), y)
    with pytest.raises(ValueError, match="missing call"):
        np.asarray(path.predict(convert(X), 1))
    assert dantzig_path(X.astype(float), y).status == "complete"
    for other in (3, -1, -136 - code):
        X[-1, -1] = other
        assert dantzig_path(convert(X), y).status == "complete"


@pytest.mark.parametrize("shape", [(40, 300), (90, 6)])
@pytest.mark.parametrize("shift", [0, -1])
def test_that_check_takes_no_pass_of_its_own(monkeypatch, shape, shift):
    X, y = genotypes(*shape, np.int8)
    monkeypatch.setattr(sample, "_contents", None)
    assert dantzig_path(X + np.int8(shift), y).status == "complete"


@pytest.mark.parametrize(("scale", "shared"), [(1, True), (1e5, False)])
def test_a_fold_without_an_outlying_row_gets_a_coarse_copy_of_its_own(scale, shared):
    X, y = regression(620, 6815)
    X[0] *= scale
    X[1, :3] *= 1e5  # a few such columns do no harm
    fold, _ = prepare(sample.Sample.read(X, y), True, "dense").split(None, np.arange(200))
    assert (fold.problem().dense.parent is not None) == shared
