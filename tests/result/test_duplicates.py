"""The tables name the columns that would have served as well as a selected one."""

import io

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from truth import regression

from dantzig_path import (
    DantzigSelector,
    DantzigSelectorCV,
    DantzigSelectorIC,
    dantzig_path,
    dantzig_path_gram,
    lasso_path,
    load_path,
)

SOLVERS = {
    "dense": dantzig_path,
    "sparse": lambda X, *rest, **more: dantzig_path(sp.csc_array(X), *rest, **more),
    "Dask": lambda X, *rest, **more: dantzig_path(da.from_array(X, 25), *rest, **more),
    "Gram": lambda X, y, *rest, **more: dantzig_path_gram(
        (X - X.mean(axis=0)).T @ (X - X.mean(axis=0)), (y - y.mean()) @ X, *rest, **more
    ),
}


def with_copies(n, p):
    """x3 and x4 equal x0, x5 is x1 flipped, x6 is twice x2, and x7 is nearly x0."""
    X, y = regression(n, p)
    X[:, 3:8] = np.c_[X[:, 0], X[:, 0], 1 - X[:, 1], 2 * X[:, 2], X[:, 0] + 1e-3 * X[:, 7]]
    X[:, 7] -= 0.01 * (y - y.mean()) * np.sign(X[:, 0] @ (y - y.mean()))
    return X, y


def groups(table):
    cells = zip(table["feature"], table.columns.get("duplicates", ()), strict=False)
    return {frozenset([name, *others.split(", ")]) for name, others in cells if others}


def sets(*texts):
    return {frozenset(text.split()) for text in texts}


@pytest.mark.parametrize("shape", [(60, 10), (40, 70), (40, 700)])
@pytest.mark.parametrize("form", SOLVERS)
@pytest.mark.parametrize("variant", ["normalized", "standard"])
def test_every_kind_of_input(shape, form, variant):
    path = SOLVERS[form](*with_copies(*shape), variant)
    expected = sets("x0 x3 x4", "x1 x5", *["x2 x6"] * (variant == "normalized"))
    assert groups(path.coef_table(0.03 * path.r[0])) == expected


@pytest.mark.parametrize("shape", [(60, 10), (40, 70)])
@pytest.mark.parametrize("form", SOLVERS)
def test_a_near_copy_is_no_duplicate(shape, form):
    X, y = regression(*shape)
    X[:, 3] = X[:, 0] + 1e-8 * X[:, 3]
    path = SOLVERS[form](X, y, r_min_ratio=0.03)
    assert list(path.coef_table(path.r[-1]).columns) == ["feature", "coef"]
    assert "duplicates" not in path.summary().columns


def test_penalty_factors_decide_between_copies():
    path = lasso_path(*with_copies(40, 70), penalty_factor=np.r_[1, 1, 1, 2, 1, np.inf, [1] * 64])
    assert groups(path.coef_table(0.03 * path.r[0])) == sets("x0 x4", "x2 x6")


def test_rows_of_no_weight_do_not_tell_copies_apart():
    X, y = with_copies(40, 70)
    X[0, 3] += 1
    for weight, copies in ((0, "x0 x3 x4"), (1, "x0 x4")):
        path = dantzig_path(X, y, sample_weight=np.r_[weight, [1] * 39])
        assert any(set(copies.split()) == set(map(path.name, g)) for g in path._record.duplicates)


def test_the_summary_and_a_loaded_path():
    X, y = with_copies(40, 70)
    path = dantzig_path(pd.DataFrame(X).add_prefix("<b>"), y)
    path.save(file := io.BytesIO())
    table = load_path(file).summary(None)
    first = {table["events"][0][1:], *table["duplicates"][0].split(", ")}
    assert first in sets("<b>0 <b>3 <b>4", "<b>1 <b>5", "<b>2 <b>6")
    assert "<b>" not in table._repr_html_()


@pytest.mark.parametrize("cls", [DantzigSelector, DantzigSelectorCV, DantzigSelectorIC])
def test_the_estimators_list_them(cls):
    table = cls(refit="gauss").fit(*with_copies(40, 70)).coef_table()
    assert groups(table) == sets("x0 x3 x4", "x1 x5", "x2 x6")


@pytest.mark.parametrize("name", ["mice_chr1", "colon", "hitters", "ames", "gasoline", "meatspec"])
def test_real_data_against_its_columns(real, name):
    data = real(name)
    path = dantzig_path(data["X"], data["y"])
    Z = data["X"] - data["X"].mean(axis=0)
    Z /= np.linalg.norm(Z, axis=0)
    r, expected = 1e-3 * path.r[0], set()
    for j in path.support(r):
        apart = abs(Z * np.sign(Z[:, j] @ Z) - Z[:, [j]]).max(axis=0)
        expected.add(frozenset(map(path.name, np.flatnonzero(apart < 1e-12))))
    assert groups(path.coef_table(r)) == {group for group in expected if len(group) > 1}


def test_equal_rows_of_g_with_other_entries_of_c_are_no_duplicates():
    for c, expected in (([1, 1], sets("x0 x1")), ([1, 0.5], set())):
        assert groups(dantzig_path_gram(np.ones((2, 2)), c).coef_table(0.8)) == expected
