import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster, get_task_stream
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import LeaveOneGroupOut
from truth import assert_same_path, assert_whole_and_certified, regression

from dantzig_path import (
    DantzigSelector,
    DantzigSelectorCV,
    DantzigSelectorIC,
    dantzig_path,
    dantzig_path_gram,
)

X, y = regression(3000, 8)
pytestmark = pytest.mark.filterwarnings("ignore:Running on a single-machine scheduler")
schedulers = pytest.mark.parametrize(
    "config", [{}, {"scheduler": "threads", "dataframe.shuffle.method": "disk"}]
)


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "processes": True}
    with LocalCluster(**options, dashboard_address="127.0.0.1:0") as cluster, Client(cluster) as c:
        yield c


def test_an_array_is_reduced_where_it_lies(client, monkeypatch):
    weights, sizes = np.arange(3000) % 3, []
    lazy = da.from_array(X, (700, 3)), da.from_array(y, 1100)
    get = client.get

    def watched(*arguments, **options):
        results = get(*arguments, **options)
        sizes.append(len(pickle.dumps(results)))
        return results

    monkeypatch.setattr(client, "get", watched)
    path = dantzig_path(*lazy, sample_weight=da.from_array(weights, 500))
    monkeypatch.undo()
    assert 0 < max(sizes) <= 8 * 10**2 + 400
    assert_same_path(path, dantzig_path(X, y, sample_weight=weights))
    assert path.certify(*lazy, sample_weight=weights).ok
    with pytest.raises(ValueError, match="sample_weight"):
        dantzig_path(*lazy, sample_weight=da.full(3000, 2)).certify(*lazy)
    for r in (1, [1, 2, 3]):
        assert_allclose(path.predict(lazy[0], r).compute(), path.predict(X, r))


def test_ill_conditioned_and_far_from_zero():
    awkward = np.c_[X + 1e6, X[:, 0] + 1e-6 * np.sin(np.arange(3000))]
    path = dantzig_path(da.from_array(awkward, (700, -1)), y)
    assert_whole_and_certified(path, awkward, y)
    assert_same_path(path, dantzig_path(awkward, y), 1e-7)


def test_a_frame_keeps_its_names_and_may_have_empty_partitions():
    table = pd.DataFrame(X, columns=list("abcdefgh")).assign(y=y, flag=X[:, 0] > 0)
    frame = dd.from_pandas(table, npartitions=5)
    frame, table = frame.map_partitions(lambda part: part.loc[1000:]), table[1000:]
    path = dantzig_path(frame.drop(columns="y"), frame["y"])
    assert path.feature_names == (*"abcdefgh", "flag")
    assert_same_path(path, dantzig_path(table.drop(columns="y"), table["y"]))
    shuffled = path.predict(frame[list(frame.columns)[::-1]], 1).compute()
    assert_allclose(shuffled, path.predict(table, 1))


def test_a_missing_value_is_located():
    table = pd.DataFrame(X.copy(), columns=list("abcdefgh"))
    table.loc[2500, "c"] = np.nan
    with pytest.raises(ValueError, match="row 2500, column 'c'"):
        dantzig_path(dd.from_pandas(table, npartitions=4), y)
    with pytest.raises(ValueError, match="row 2500, column 'c'"):
        dantzig_path(X, y).predict(dd.from_pandas(table, npartitions=4), 0).compute()


def test_chunks_are_checked_like_local_data():
    lazy = da.from_array(X, (1000, -1))
    with pytest.raises(ValueError, match="missing value"):
        dantzig_path(da.ma.masked_greater(lazy, 2), y)
    with pytest.raises(ValueError, match="outside the limits"):
        dantzig_path(lazy * 1e-170, y)
    assert_same_path(dantzig_path(lazy.map_blocks(sp.csr_matrix), y), dantzig_path(X, y))


@pytest.mark.parametrize("model", [DantzigSelector(), DantzigSelectorCV(2), DantzigSelectorIC()])
def test_estimators_take_dask_arrays(model):
    expected = model.set_params(refit="gauss").fit(X, y).coef_
    assert_allclose(model.fit(da.from_array(X, (1000, -1)), da.from_array(y)).coef_, expected)


def test_folds_and_right_hand_sides_run_on_the_cluster():
    wide, G = regression(50, 200, noise=2), X.T @ X
    with parallel_config(backend="dask"):
        with get_task_stream() as folds:
            model = DantzigSelectorCV().fit(*wide)
        with get_task_stream() as sides:
            paths = dantzig_path_gram(G, np.eye(8))
    assert folds.data and sides.data
    assert_allclose(model.coef_, DantzigSelectorCV().fit(*wide).coef_, atol=1e-9)
    for path, local in zip(paths, dantzig_path_gram(G, np.eye(8)), strict=True):
        assert_array_equal(path.coefs.toarray(), local.coefs.toarray())


def merged(rows, always=True):
    """One frame whose rows come in another order at every computation, as a merge's may."""
    table = pd.DataFrame(X[:rows], columns=list("abcdefgh"))
    table = table.assign(y=y[:rows], w=np.arange(rows) % 3, group=np.arange(rows) // 50)
    left, right = (
        dd.from_pandas(table[list(c)].reset_index(), 3)
        for c in (table.columns[:8], table.columns[8:])
    )
    frame = left.merge(right, on="index").drop(columns="index")
    return table, frame.map_partitions(lambda part: part.sample(frac=1)) if always else frame


@schedulers
@pytest.mark.parametrize("rows", [6, 600])
def test_columns_of_one_merged_frame_stay_paired(rows, config):
    local, lazy = ((t[list("abcdefgh")], t["y"], t["w"]) for t in merged(rows))
    model = DantzigSelector(1.0).fit(*local)
    with dask.config.set(config):
        path = dantzig_path(*lazy[:2], sample_weight=lazy[2], r_min=1)
        assert path.certify(*lazy[:2], sample_weight=lazy[2]).ok
        assert model.score(*lazy) == pytest.approx(model.score(*local))
    assert_same_path(path, model.path_)


@schedulers
def test_a_merged_frame_stays_paired_in_cross_validation(config):
    with dask.config.set(config):
        local, lazy = (
            DantzigSelectorCV(LeaveOneGroupOut()).fit(t[list("abcdefgh")], t.y, t.w, t.group)
            for t in merged(150)
        )
    assert_allclose(lazy.cv_error([1, 10]), local.cv_error([1, 10]))


@schedulers
def test_arrays_made_from_a_merged_frame_are_refused_unless_it_is_persisted(config):
    with dask.config.set(config):
        table, frame = merged(600, always=False)
        with pytest.raises(ValueError, match="shuffle of their own"):
            dantzig_path(frame[["a", "b"]].values, frame["y"].values)
        frame = frame.persist()
        path = dantzig_path(frame[["a", "b"]].values, frame["y"].values)
    assert_same_path(path, dantzig_path(table[["a", "b"]], table["y"]))


@schedulers
def test_a_shuffled_array_keeps_its_order_through_cross_validation(config):
    with dask.config.set(config):
        table, frame = merged(150)
        rows = frame[[*"abcdefgh", "y", "group"]].astype(float).to_dask_array(lengths=True)
        lazy = DantzigSelectorCV(LeaveOneGroupOut()).fit(rows[:, :8], rows[:, 8], groups=rows[:, 9])
    local = DantzigSelectorCV(LeaveOneGroupOut()).fit(X[:150], y[:150], groups=table.group)
    assert_allclose(lazy.cv_error([1, 10]), local.cv_error([1, 10]))
