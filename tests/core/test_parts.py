"""The inverse, the designs, the Gram cache and the screen, each against NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from truth import regression

from dantzig_path._solver import prepared

precisions = pytest.mark.parametrize("extended", [False, True])


def indices(values):
    return np.asarray(values, np.intc)


def unit_columns(X, weights=None):
    X = X.toarray() if sp.issparse(X) else X.astype(float)
    Z = X - np.average(X, axis=0, weights=weights)
    Z *= 1 if weights is None else np.sqrt(weights)[:, None]
    return Z / np.linalg.norm(Z, axis=0)


@precisions
def test_inversion(probe, rng, extended):
    A = rng.standard_normal((37, 37))
    inverse = probe.InverseProbe(A, extended)
    for step, other in enumerate(inverse.invert()):
        A[[step, other]] = A[[other, step]]
    assert_allclose([inverse.line(i, False) for i in range(37)], np.linalg.inv(A), atol=1e-11)


@precisions
def test_updates_of_the_inverse(probe, rng, extended):
    B = rng.standard_normal((5, 5))
    inverse = probe.InverseProbe(B, extended)
    for step in range(300):
        if bordered := rng.random() < 0.7:
            inverse.widen()
            B = np.pad(B, (0, 1))
        column, row, x = rng.standard_normal((3, len(B)))
        i, j = rng.integers(len(B), size=2)
        if rng.random() < 0.35:
            inverse.drop(i, j, bordered)
            B[i] = B[-1]
            B[:, j] = B[:, -1]
            B = B[:-1, :-1]
            continue
        inverse.subtract(column, row, step + 1.0)
        B = B - np.outer(column, row) / (step + 1)
        assert_allclose(inverse.multiply(x, False), B @ x, atol=1e-11)
        assert_allclose(inverse.multiply(x, True), x @ B, atol=1e-11)
        assert_allclose(
            [inverse.line(i, False), inverse.line(j, True)], [B[i], B[:, j]], atol=1e-12
        )
    assert len(B) > 60


FORMS = {
    "dense": ("Dense", lambda X: X),
    "columns first": ("Dense", np.asfortranarray),
    "float32": ("Dense", lambda X: X.astype(np.float32)),
    "bytes": ("Dense", lambda X: X.round().astype(np.int8)),
    "bytes, columns first": ("Dense", lambda X: np.asfortranarray(X > 0)),
    "wide bytes": ("Dense", lambda X: (X * 30 + 128).clip(0, 255).astype(np.uint8)),
    "sparse": ("Sparse", lambda X: sp.csc_array(X * (X.mean(axis=0) < X))),
    "Gram": ("Tall", lambda X: X),
}


@precisions
@pytest.mark.parametrize("fold", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_designs(probe, prepare, monkeypatch, rng, form, fold, extended):
    monkeypatch.setattr(prepared, "SHARED_COPY_ENTRIES", 0)
    X, y = regression(203, 410)
    X, weights = FORMS[form][1](X), rng.uniform(0.1, 3, 203)
    matrix = prepare(FORMS[form][0], X, y, weights)
    if fold:
        matrix, _ = matrix.split(rows := rng.integers(203, size=200), np.arange(3))
        weights *= np.bincount(rows, minlength=203)
    Z, members, theta = unit_columns(X, weights), rng.permutation(410)[:21], rng.standard_normal(21)
    design, others = matrix.problem().design, indices(rng.permutation(410))
    exact, rough, margins = probe.products(design, indices(members), theta, others, extended)
    assert_allclose(exact, Z[:, others].T @ (Z[:, members] @ theta), atol=1e-13)
    assert (abs(rough - exact) <= margins + 1e-14).all()
    assert margins.max() < 0.01


def test_the_gram_cache_as_it_grows_and_starts_afresh(probe, prepare, rng):
    X, y = regression(100, 700)
    G = unit_columns(X).T @ unit_columns(X)
    window = np.arange(900) // 2 + rng.integers(40, size=(900, 12)).T
    requests = [(int(own), indices(np.unique(others))) for own, *others in window.T]
    found = probe.cached_entries(prepare("Dense", X, y).problem().design, requests)
    for (own, others), entries in zip(requests, found, strict=True):
        assert_allclose(entries, G[own, others], atol=1e-14)


@pytest.mark.parametrize(
    ("form", "shape", "limit"),
    [
        ("dense", (60, 3000), None),
        ("sparse", (60, 3000), None),
        ("offset", (60, 3000), None),
        ("dense", (400, 15_000), 1e-3),  # with whole columns of G
        ("bytes", (400, 15_000), None),
        ("fold", (500, 15_000), None),
    ],
)
def test_the_screen_never_leaves_out_a_column_that_blocks(
    probe, prepare, start, monkeypatch, rng, form, shape, limit
):
    monkeypatch.setattr(prepared, "SHARED_COPY_ENTRIES", 0)
    X, y = regression(*shape, noise=5)
    kind, convert = FORMS.get(form, FORMS["dense"])
    matrix = prepare(kind, X := convert(X), y)
    if form == "fold":
        (matrix, _), X, y = matrix.split(None, np.arange(420, 500)), X[:420], y[:420]
    problem, Z = matrix.problem(), unit_columns(X)
    c = Z.T @ y
    if form == "offset":
        c += (offset := rng.normal(0, 0.5, len(c)))
        response = probe.Response(problem.design, y - y.mean(), np.nan, None, offset)
        problem = problem._replace(response=response, dense=None)
    core, blocking, offered = start(problem, r_min=limit), 0, 0
    for _ in range(150):
        probe.pivot(core)
        for primal in (True, False) if core.status is None else ():
            index, values, direction = probe.members(core, primal)
            step = rng.uniform(0, 0.05) * (core.r if primal else 1)
            found, level = probe.candidates(core, primal, step)
            correlations = primal * c - Z[:, index] @ (values + step * direction) @ Z
            members = probe.members(core, not primal)[0]
            expected = np.setdiff1d(np.flatnonzero(abs(correlations) > level), members)
            assert np.isin(expected, found).all()
            blocking, offered = blocking + len(expected), offered + len(found)
    assert 50 < blocking <= offered < 300 * len(c) / 10
