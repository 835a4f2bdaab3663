from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from truth import regression

from dantzig_path import Path, dantzig_path, lasso_path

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


def test_the_allowance_is_reported_and_the_coefficients_part_is_limited():
    X, y = regression(30, 3)
    d = np.linalg.norm(X - X.mean(axis=0), axis=0)
    path = dantzig_path(X, y)
    size = np.linalg.norm(y) + abs(path.coef(0)) @ d
    assert path.certify(X, y).allowance == pytest.approx(100 * 2**-52 * size / path.r[0])
    shifted = Path(replace(path._record, y_mean=path._record.y_mean + 1e13)).certify(X, y + 1e13)
    assert shifted.ok and shifted.allowance > 1e-3
    expected = 100 * 2**-52 * abs(path.coef(0)) @ d / np.linalg.norm(y - y.mean())
    assert path.certify(X, y).growth == pytest.approx(expected, abs=1e-20)
    assert not shifted._replace(growth=2e-3).ok


def test_huge_coefficients_that_cancel_are_not_certified():
    X, y = regression(30, 3)
    twice, factor = np.c_[X, X[:, 0] + 1e-4 * np.sin(np.arange(30))], np.zeros(4)
    record = dantzig_path(twice, y, penalty_factor=factor)._record
    ends = record.features[record.coef_labels]
    coefs = np.r_[dantzig_path(X, y).coef(0), 0][ends] + 1e12 * ((ends == 0) * 1 - (ends == 3))
    certificate = Path(replace(record, coefs=coefs)).certify(X[:, [0, 1, 2, 0]], y)
    assert certificate.growth > 1e-3 and not certificate._replace(primal=0).ok


@pytest.mark.parametrize("solve", [dantzig_path, lasso_path])
@pytest.mark.parametrize("variant", ["normalized", "standard", "raw"])
@pytest.mark.parametrize("kind", ["huge row", "explained", "residuals", "offset"])
@pytest.mark.parametrize("shape", [(100, 10), (30, 60)])
def test_a_tiny_r_max_is_no_reason_to_end(rng, solve, variant, kind, shape):
    X, y = regression(*shape)
    factor = np.r_[0, 0, np.ones(shape[1] - 2)]
    if kind == "huge row":
        X[3] = 1e7
    elif kind == "explained":
        y = X[:, 0] - X[:, 1] + 1e-11 * y
    elif kind == "residuals":
        X, factor = X[:, :10], None
        y = (y - dantzig_path(X, y).predict(X, 0)).round(11)
    else:
        y = y + 1e12
    path = solve(X, y, variant, penalty_factor=factor)
    assert path.status == "complete" and path.certify(X, y).ok


@pytest.mark.filterwarnings("ignore::dantzig_path.AccuracyWarning")
@pytest.mark.parametrize("others", [0, 1])
def test_whatever_is_returned_for_nearly_dependent_unpenalised_columns_is_certified(others):
    refused = 0
    for gap in np.geomspace(1e-8, 1e-14, 19):
        X, y = regression(30, 5)
        y, X[:, 4] = y + 5 * X[:, 4], X[:, 0] + gap * X[:, 4]
        try:
            path = dantzig_path(X, y, penalty_factor=[0, others, others, others, 0])
        except ValueError as error:
            refused += "too nearly dependent" in str(error)
        else:
            assert path.certify(X, y).ok
    assert refused < 10
