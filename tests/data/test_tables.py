from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from truth import assert_same_path, regression

from dantzig_path import DantzigSelector, DantzigSelectorCV, dantzig_path, dantzig_path_gram

X, y = regression(20, 4)
X[:, 1], X[:, 3] = X[:, 1].round(), X[:, 3] > 0
NAMES = ("dose", "<b>count</b>", "$x_$", "_flag")
COLUMNS = dict(zip(NAMES, (X[:, 0], X[:, 1].astype(int), X[:, 2], X[:, 3] > 0), strict=True))
libraries = pytest.mark.parametrize("library", [pd, pl])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame(COLUMNS).astype(object),
        pd.DataFrame(COLUMNS).astype(pd.SparseDtype(float, 0)),
        pl.DataFrame(COLUMNS),
        pa.table(COLUMNS),
    ],
)
def test_frames_equal_arrays_and_keep_their_names(frame):
    path = dantzig_path(frame, (pl if isinstance(frame, pl.DataFrame) else pd).Series(y))
    assert_same_path(path, dantzig_path(X, y))
    assert path.certify(frame, y).ok
    assert path.feature_names == NAMES
    assert all(event.name == NAMES[event.feature] for event in path.events)
    assert "+dose" in str(path.summary())
    table = path.coef_table(0)
    assert table["feature"].tolist() == ["(intercept)", *NAMES]
    assert_allclose(table["coef"], [path.intercept(0), *path.coef(0)])


@libraries
def test_a_series_is_one_column(library):
    series = library.DataFrame(COLUMNS)["dose"]
    assert dantzig_path(series, y).feature_names == ("dose",)


@libraries
def test_predict_matches_columns_by_name(library):
    path = dantzig_path(pd.DataFrame(COLUMNS), y)
    shuffled = library.DataFrame({"note": ["a"] * 20} | dict(reversed(COLUMNS.items())))
    assert_allclose(path.predict(shuffled, 0.5), path.predict(X, 0.5))
    with pytest.raises(ValueError, match=r"lacks the features \['dose'\]"):
        path.predict(shuffled[["note", *NAMES[1:]]], 0.5)


def test_predict_refuses_repeated_names_that_it_cannot_match():
    frame = pd.DataFrame(X, columns=["a", "a", "b", "c"])
    with pytest.raises(ValueError, match="'a' is repeated"):
        dantzig_path(frame, y).predict(frame.iloc[:, ::-1], 0)


@libraries
@pytest.mark.parametrize("column", [["1", "2", "3"], [1, None, 3], [True, None, False]])
def test_text_and_missing_values_name_the_column(library, column):
    with pytest.raises(ValueError, match="column 'odd'"):
        dantzig_path(library.DataFrame({"fine": [1, 2, 4], "odd": column}), [1, 2, 3])


def test_categories_are_not_taken_for_numbers():
    with pytest.raises(ValueError, match="column 'odd'"):
        dantzig_path(pd.DataFrame({"odd": pd.Categorical([1, 2, 3])}), [1, 2, 3])


def test_labelled_vectors_are_matched_by_name():
    frame, factor = pd.DataFrame(COLUMNS).astype(float), pd.Series([1, 0, 2, 3], NAMES)
    expected = dantzig_path(X, y, fit_intercept=False, penalty_factor=factor.to_numpy())
    path = dantzig_path_gram(frame.T @ frame, (frame.T @ y)[::-1], penalty_factor=factor[::-1])
    assert_same_path(path, expected)
    assert path.feature_names == NAMES


def test_names_stay_text_in_html():
    path = dantzig_path(pd.DataFrame(COLUMNS), y)
    for table in (path.summary(), path.coef_table(0)):
        assert "&lt;b&gt;count" in table._repr_html_()
        assert "<b>" not in table._repr_html_()
    assert np.array_equal(pd.DataFrame(path.summary().columns)["r"], path.r)


@libraries
def test_a_series_of_r(library):
    path = dantzig_path(X, y)
    assert_allclose(path.coef(library.Series([1.0, 2.0])), path.coef([1, 2]))


def test_arrow_tables_are_matched_by_name_and_other_tables_must_keep_their_order():
    table = pa.table(COLUMNS)
    path = dantzig_path(table, y)
    assert_allclose(path.predict(table.select([3, 2, 1, 0]), 0), path.predict(X, 0))
    assert DantzigSelector().fit(table, y).path_.feature_names == NAMES
    assert dantzig_path(table.to_batches()[0], y).feature_names == NAMES
    with pytest.raises(ValueError, match="not those of the fit"):
        path.predict(SimpleNamespace(columns=NAMES[::-1]), 0)


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_decimals_and_integers_beyond_float64(make):
    prices, times = [Decimal(f"{value:.2f}") for value in y], 2**60 + 2**40 * np.arange(20) + 1
    table = make({"dose": X[:, 0], "price": prices[::-1], "time": times})
    expected = dantzig_path(np.c_[X[:, 0], y.round(2)[::-1], times], y.round(2))
    assert_same_path(dantzig_path(table, make({"y": prices})["y"]), expected)
    with pytest.raises(ValueError, match=r"missing value\) at row 1, column 'price'"):
        dantzig_path(make({"price": [prices[0], None]}), [1, 2])


@pytest.mark.parametrize("fit", [dantzig_path, DantzigSelector().fit])
def test_a_lazy_frame_is_to_be_collected(fit):
    with pytest.raises(TypeError, match="collect"):
        fit(pl.LazyFrame(COLUMNS), y)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(20),
        pd.Index([f"row {i}" for i in range(20)]),
        pd.Index(np.arange(20) % 10),
        pd.MultiIndex.from_product([range(4), list("abcde")]),
    ],
)
@pytest.mark.parametrize("moved", ["y", "sample_weight", "groups"])
def test_rows_labelled_in_another_order_are_refused(index, moved):
    frame = pd.DataFrame(X, index)
    given = {"y": y, "sample_weight": np.ones(20), "groups": np.arange(20) // 2}
    given = {name: pd.Series(values, index) for name, values in given.items()}
    model = DantzigSelectorCV(GroupKFold(3)).fit(frame, **given)
    given[moved] = given[moved].iloc[::-1]
    calls = [model.fit]
    if moved != "groups":
        del given["groups"]
        calls += [dantzig_path, DantzigSelector().fit, model.path_.certify, model.score]
    for call in calls:
        with pytest.raises(ValueError, match=f"index of {moved} has the labels of the index of X"):
            call(frame, **given)


def test_rows_with_other_labels_go_by_position():
    path = dantzig_path(pd.DataFrame(X), pd.Series(y, np.arange(20, 0, -1)))
    assert_same_path(path, dantzig_path(X, y))


@pytest.mark.parametrize("ids", [[7, 30, 5, 100], [1, 2, 3, 4], None])
def test_integer_labels_of_features_are_names(ids):
    data, factor = X if ids is None else pd.DataFrame(X, columns=ids), [1, 0, 2, 3]
    expected = dantzig_path(X, y, penalty_factor=factor)
    for given in (pd.Series(factor, ids).sort_values(), pd.Series(factor)):
        assert_same_path(dantzig_path(data, y, penalty_factor=given), expected)
    if ids is not None:
        with pytest.raises(ValueError, match=rf"lacks the features \['{ids[0]}'"):
            dantzig_path(data, y, penalty_factor=pd.Series(factor, [9, *ids[1:]]))


def test_the_rows_of_a_labelled_gram_matrix_follow_its_columns():
    G = pd.DataFrame(X.T @ X, NAMES, NAMES)
    assert_same_path(dantzig_path_gram(G.iloc[::-1], X.T @ y), dantzig_path_gram(G, X.T @ y))


@libraries
def test_penalty_factors_for_some_features(library):
    frame, given = library.DataFrame(COLUMNS), {"_flag": 0, "dose": np.inf, "$x_$": 2.5}
    expected = dantzig_path(X, y, penalty_factor=[np.inf, 1, 2.5, 0])
    assert_same_path(dantzig_path(frame, y, penalty_factor=given), expected)
    assert_same_path(dantzig_path(X, y, penalty_factor={3: 0, "x0": np.inf, 2: 2.5}), expected)
    assert_same_path(dantzig_path(frame, y, penalty_factor={}), dantzig_path(X, y))
    model = DantzigSelector(1e9, penalty_factor={"_flag": 0}).fit(frame, y)
    assert model.coef_table()["feature"].tolist() == ["(intercept)", "_flag"]


def test_integer_keys_are_names_where_columns_have_them():
    path = dantzig_path(pd.DataFrame(X, columns=[3, 2, 1, 0]), y, penalty_factor={3: 0})
    assert path.support(np.inf).tolist() == [0]


@pytest.mark.parametrize(
    ("data", "factor", "message"),
    [
        (pd.DataFrame(COLUMNS), {"Dose": 0}, "names 'Dose', which is not a feature"),
        (pd.DataFrame(COLUMNS), {0: 0}, "names 0, which is not a feature"),
        (pd.DataFrame(COLUMNS), {"dose": -1}, "is -1.0 for column 'dose'"),
        (pd.DataFrame(X, columns=list("abca")), {"a": 0}, "'a' is repeated"),
        (X, {"dose": 0}, "names 'dose'.*'x0' to 'x3'"),
        (X, {4: 0}, "names 4"),
        (X, {-1: 0}, "names -1"),
        (X, {0: 0, "x0": 1}, "'x0' is repeated"),
    ],
)
def test_a_bad_mapping_of_penalty_factors(data, factor, message):
    with pytest.raises(ValueError, match=message):
        dantzig_path(data, y, penalty_factor=factor)


def test_names_that_a_pipeline_lost_get_the_remedy():
    pipeline = make_pipeline(StandardScaler(), DantzigSelector(penalty_factor={"dose": 0}))
    with pytest.raises(ValueError, match=r'set_output\(transform="pandas"\)'):
        pipeline.fit(pd.DataFrame(COLUMNS), y)
    assert pipeline.set_output(transform="pandas").fit(pd.DataFrame(COLUMNS), y)[-1].coef_[0]
