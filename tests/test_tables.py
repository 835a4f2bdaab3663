import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from truth import assert_same_path, regression

from dantzig_path import dantzig_path, dantzig_path_gram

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


def test_other_tables_must_keep_their_order():
    path, table = dantzig_path(pd.DataFrame(COLUMNS), y), pl.DataFrame(COLUMNS).to_arrow()
    with pytest.raises(ValueError, match="not those of the fit"):
        path.predict(table.select([3, 2, 1, 0]), 0)
