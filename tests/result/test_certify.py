from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from truth import regression

from dantzig_path import AccuracyWarning, Path, dantzig_path, lasso_path
from dantzig_path._data.sample import Sample
from dantzig_path._result import certify
from dantzig_path._result.products import sample_products

X, y = regression(20, 30)
path = dantzig_path(X, y)


@pytest.mark.parametrize("solve", [dantzig_path, lasso_path])
def test_certify_rejects_what_is_wrong(solve):
    path = solve(X, y)
    record = path._record
    nudged = record.coefs.copy()
    nudged[record.starts[9] + abs(nudged[record.starts[9] : record.starts[10]]).argmax()] *= 1.00001
    assert path.certify(X, y).ok
    assert not Path(replace(record, coefs=nudged)).certify(X, y).ok
    assert not path.certify(X, y + 1e-3).ok
    assert not path.certify(X[::-1], y).ok
    other = replace(record, method="lasso" if solve is dantzig_path else "dantzig")
    assert not Path(other).certify(X, y).ok


def test_certify_rejects_wrong_multipliers():
    for factor, part in ((1.001, "dual"), (0.999, "gap")):
        wrong = Path(replace(path._record, duals=path._record.duals * factor))
        assert getattr(wrong.certify(X, y), part) > 1e-4


@pytest.mark.parametrize("data", [X, sp.csr_array(X)])
@pytest.mark.parametrize("part", ["rss", "squared_changes"])
def test_certify_rejects_a_wrong_rss(part, data):
    values = getattr(path._record, part).copy()
    values[7] += 1e-7 * path.rss(np.inf)
    certificate = Path(replace(path._record, **{part: values})).certify(data, y)
    assert certificate.rss == pytest.approx(1e-7, rel=1e-3)
    assert not certificate.ok


def test_the_allowance_is_reported_and_limited():
    X, y = regression(30, 3)
    d = np.linalg.norm(X - X.mean(axis=0), axis=0)
    path = dantzig_path(X, y)
    size = np.linalg.norm(y) + abs(path.coef(0)) @ d
    assert path.certify(X, y).allowance == pytest.approx(100 * 2**-52 * size / path.r[0])
    shifted = Path(replace(path._record, y_mean=path._record.y_mean + 1e13)).certify(X, y + 1e13)
    assert max(shifted[:-1]) <= 1e-9 and not shifted.ok


@pytest.mark.parametrize("solve", [dantzig_path, lasso_path])
def test_a_path_ends_before_its_coefficients_are_too_large_to_certify(solve):
    X, y = regression(30, 5)
    y, X[:, 4] = y + X[:, 4], X[:, 0] + 1e-12 * X[:, 4]
    with pytest.warns(AccuracyWarning):
        path = solve(X, y)
    assert path.status == "inaccurate" and 0 < path.r[-1] < 1e-10
    assert path.certify(X, y).ok
    assert_allclose(path.predict(X, path.r[-1]), solve(X[:, :4], y).predict(X[:, :4], 0))


def with_row_scaled(path, part, knot, factor):
    record = path._record
    values = getattr(record, part).copy()
    values[record.starts[knot] : record.starts[knot + 1]] *= factor
    return Path(replace(record, **{part: values}))


@pytest.mark.parametrize("shape", [(20, 30), (12, 1200)])
def test_every_segment_is_checked_whatever_the_batches(monkeypatch, shape):
    monkeypatch.setattr(certify, "LARGEST_BATCH", 4)
    X, y = regression(*shape)
    path = dantzig_path(X, y)
    assert path.certify(X, y).ok and len(path.r) > 12
    for knot in range(1, len(path.r)):
        assert with_row_scaled(path, "duals", knot, 0.999).certify(X, y).gap > 1e-4
        assert with_row_scaled(path, "duals", knot, 1.001).certify(X, y).dual > 1e-4
        assert with_row_scaled(path, "coefs", knot, 0.999).certify(X, y).primal > 1e-9


@pytest.mark.parametrize(("error", "ok"), [(3e-9, False), (3e-10, True)])
def test_the_tolerance_is_1e_9(error, ok):
    assert with_row_scaled(path, "duals", 3, 1 + error).certify(X, y).ok == ok


@pytest.mark.parametrize("solve", [dantzig_path, lasso_path])
def test_screening_hides_no_slight_violation_by_a_column_off_the_path(solve):
    X, y = regression(30, 1500)
    path = solve(X, y)
    for knot in (3, len(path.r) // 2):
        j = abs(path.dual(path.r[knot])).argmax()
        unused = np.setdiff1d(range(1500), path._record.features)[-1]
        rival, residual = X.copy(), y - path.predict(X, path.r[knot])
        rival[:, unused] = (
            X[:, j] + 1e-6 * np.sign((X[:, j] - X[:, j].mean()) @ residual) * residual
        )
        assert 1e-9 < path.certify(rival, y).primal < 1e-4


@pytest.mark.parametrize("y_weight", [0, 1])
def test_the_float32_screen_offers_the_columns_at_their_bounds_and_few_more(rng, y_weight):
    X, y = regression(40, 1100)
    Z = (X - X.mean(axis=0)) / X.std(axis=0) / 40**0.5
    columns, weights, levels = (
        np.array([9, 2, 700]),
        rng.normal(0, 50, (6, 3)),
        rng.uniform(0.01, 3, 6),
    )
    reached = (abs((y_weight * y - weights @ Z[:, columns].T) @ Z) / levels[:, None]).max(axis=0)
    bounds = reached * np.where(np.arange(1100) % 2, 1, 1.05)
    screen = sample_products(Sample.read(X, y), centre=True).near_bounds
    assert screen(columns, weights, y_weight, levels, bounds).tolist() == list(range(1, 1100, 2))
