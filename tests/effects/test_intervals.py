import io

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.signal import lfilter
from sklearn.linear_model import lars_path
from statsmodels.stats.multitest import multipletests
from truth import regression

from dantzig_path import confidence_intervals
from dantzig_path._effects import debiased
from dantzig_path._solver import prepared

SHAPES = pytest.mark.parametrize("shape", [(90, 20), (50, 40), (40, 90)])


def figures(result):
    return np.array([result.coef, result.standard_error, result.p_value])


@pytest.mark.parametrize("shape", [(40, 20), (70_000, 6)])
def test_tall_data_gets_least_squares_with_the_larger_standard_error(rng, shape):
    X = rng.standard_normal(shape) * np.arange(1, shape[1] + 1) + 100
    y = X[:, 0] + rng.standard_normal(len(X)) * (X[:, 1] - 100) / (1 + abs(X[:, 2] - 100))
    result, model = confidence_intervals(X, y, 0.9), sm.OLS(y, sm.add_constant(X))
    classical, robust = model.fit(), model.fit(cov_type="HC3", use_t=True)
    larger = robust.bse > classical.bse
    assert larger.any() and (len(X) < 100 or not larger.all())
    assert (result.method, result.degrees_of_freedom) == ("least squares", classical.df_resid)
    assert_allclose(result.coef, classical.params[1:], 1e-7)
    assert_allclose(result.standard_error, np.maximum(classical.bse, robust.bse)[1:])
    assert_allclose(result.p_value, np.where(larger, robust.pvalues, classical.pvalues)[1:], 1e-6)
    bounds = np.where(larger[:, None], robust.conf_int(0.1), classical.conf_int(0.1))[1:]
    assert_allclose(np.c_[result.lower, result.upper], bounds, 1e-6)


def test_least_squares_has_the_certified_digits(real):
    data = real("longley")
    assert_allclose(confidence_intervals(data["X"], data["y"]).coef, data["nist_coef"], 1e-9)


def test_a_row_with_a_column_of_its_own_keeps_a_finite_error():
    X, y = regression(60, 5)
    result = confidence_intervals(np.c_[X, np.eye(60)[7]], y)
    rest = np.delete(X, 7, 0), np.delete(y, 7)
    assert_allclose(figures(result)[:, :5], figures(confidence_intervals(*rest)), 1e-6)
    assert result.standard_error[5] > sm.OLS(rest[1], sm.add_constant(rest[0])).fit().scale ** 0.5


def by_the_manual(X, y, j):
    """The estimate and its standard error, through scikit-learn's LASSO."""
    n, norms = len(X), np.linalg.norm(X - X.mean(axis=0), axis=0)
    Z, y = (X - X.mean(axis=0)) / norms, y - y.mean()

    def lasso(A, b):
        coefs = lars_path(A, b, method="lasso")[2].T
        coefs[abs(coefs) < 1e-12] = 0
        residuals, K = b - coefs @ A.T, np.count_nonzero(coefs, axis=1) + 2
        aicc = n * np.log((residuals**2).sum(axis=1)) + 2 * K * n / (n - K - 1).clip(1e-9)
        return coefs, residuals, aicc.argmin()

    coefs, residuals, best = lasso(Z, y)
    b, e = coefs[best], residuals[best]
    coefs, _, best = lasso(rest := np.delete(Z, j, 1), Z[:, j])
    z = sm.OLS(Z[:, j], sm.add_constant(rest[:, coefs[best] != 0])).fit().resid
    others = Z[:, (b != 0) & (np.arange(len(b)) != j)]
    u = z - others @ np.linalg.lstsq(others, z, rcond=None)[0]
    w, freedom = u / (u @ Z[:, j]), n - np.count_nonzero(b) - 1
    leverage = sm.OLS(y, sm.add_constant(Z[:, b != 0])).fit().get_influence().hat_matrix_diag
    c = freedom / n / ((1 - leverage) * (1 - w**2 / (w @ w))) ** 2
    variance = max(w @ w * (e @ e) / freedom, w**2 @ (c * e**2))
    return (b[j] + z @ e / (u @ Z[:, j])) / norms[j], variance**0.5 / norms[j], freedom


def test_wide_data_follows_the_manual(rng):
    X = lfilter([1], [1, -0.6], rng.standard_normal((50, 80))) * rng.uniform(1, 9, 80)
    y = X[:, :3] @ [1, -1, 0.5] + rng.standard_normal(50)
    result = confidence_intervals(X, y, features=range(12))
    coef, error, freedom = np.array([by_the_manual(X, y, j) for j in range(12)]).T
    assert_allclose(
        figures(result), [coef, error, 2 * stats.t.sf(abs(coef) / error, freedom)], 1e-6
    )
    assert_allclose(result.upper, coef + stats.t.ppf(0.975, freedom) * error, 1e-6)


@pytest.mark.parametrize("name", ["Toeplitz", "gasoline", "wheat"])
def test_coverage_and_familywise_error(request, rng, name):
    if name == "Toeplitz":
        X = lfilter([1], [1, -0.9], rng.standard_normal((80, 160)))
    else:
        X = request.getfixturevalue("real")(name)["X"][:150, :400]
    X = X[:, X.std(axis=0) > 0]
    (n, p), betas = X.shape, np.zeros((300, X.shape[1]))
    for beta, count in zip(betas, [0, 3, 12] * 100, strict=True):
        beta[rng.choice(p, count, replace=False)] = rng.choice([-15, -5, 5, 15], count)
    betas /= X.std(axis=0) * n**0.5
    noise = rng.standard_normal((n, 300))
    noise[:, ::2] *= abs(X[:, :1] - X[:, 0].mean()) / X[:, 0].std()
    results = confidence_intervals(X, X @ betas.T + noise)
    lower, upper, adjusted = np.swapaxes([(a.lower, a.upper, a.p_holm) for a in results], 0, 1)
    covered = (lower <= betas) & (betas <= upper)
    assert covered[betas == 0].mean() >= 0.94
    assert covered[betas != 0].mean() >= 0.92
    assert ((adjusted <= 0.05) & (betas == 0)).any(axis=1).mean() <= 0.05
    assert name == "gasoline" or (adjusted[betas != 0] <= 0.05).mean() > 0.15


@pytest.mark.parametrize(("pull", "effect"), [(1, 1), (0.5, 0.3)])
def test_a_confounded_treatment_without_effect_is_covered(rng, pull, effect):
    covered = []
    for _ in range(300):
        X = rng.standard_normal((100, 150))
        X[:, 0] += pull * (confounding := X[:, 1:5].sum(axis=1))
        result = confidence_intervals(X, effect * confounding + rng.standard_normal(100), 0.95, 0)
        covered.append(result.lower[0] < 0 < result.upper[0])
    assert np.mean(covered) >= 0.92


@pytest.mark.parametrize("shape", [(59, 30), (100, 200)])
def test_a_few_noisy_rows_do_not_make_their_feature_significant(rng, shape):
    false = []
    for _ in range(8):
        X = rng.standard_normal(shape)
        X[:, 0] = np.arange(len(X)) < 10
        Y = X[:, [1]] + (1 + 2 * X[:, [0]]) * rng.standard_normal((len(X), 80))
        false += [result.p_value[0] < 0.05 for result in confidence_intervals(X, Y, features=0)]
    assert np.mean(false) <= 0.07


def test_a_nearly_equal_column_does_not_lend_its_effect(rng):
    X = rng.standard_normal((60, 100))
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    Y = X[:, :1] + rng.standard_normal((60, 200))
    results = confidence_intervals(X, Y, features=[0, 1])
    assert np.mean([(a.lower < [1, 0]) & (a.upper > [1, 0]) for a in results], axis=0).min() > 0.92


@SHAPES
def test_constant_repeated_and_aliased_columns_have_no_estimate(rng, shape):
    X = rng.standard_normal(shape) + 50
    X[:, 1], X[:, 3], X[:, 6] = 0.1, 7 - 3 * X[:, 2], X[:, 4] + X[:, 5]
    result = confidence_intervals(X, 3 * X[:, 0] + X[:, 2] + rng.standard_normal(len(X)))
    assert_array_equal(np.flatnonzero(np.isnan(result.coef)), none := np.arange(1, 7))
    assert_array_equal(
        np.c_[result.lower, result.upper, result.p_value][none].T[:, 0], [-np.inf, np.inf, 1]
    )
    assert_array_equal(np.flatnonzero(result.p_holm < 0.01), [0])


def test_wide_data_of_low_rank_has_estimates(rng):
    X = rng.standard_normal((100, 20)) @ rng.standard_normal((20, 150))
    assert np.isfinite(confidence_intervals(X, X[:, 0] + rng.standard_normal(100)).upper).all()


@SHAPES
def test_an_exact_or_constant_response_has_no_false_effect(rng, shape):
    X = rng.standard_normal(shape)
    exact, constant = confidence_intervals(X, np.c_[2 * X[:, 3] + 1, np.full(len(X), 0.1)])
    assert_array_equal(np.flatnonzero(exact.p_value < 0.05), [3])
    assert exact.coef[3] == pytest.approx(2)
    assert (constant.p_value == 1).all()


@SHAPES
def test_every_form_of_input_gives_the_same(rng, shape):
    X, y = regression(*shape)
    X *= rng.random(shape) < 0.4
    expected, before = figures(confidence_intervals(X, y)), X.copy()
    forms = sp.csr_array(X), sp.coo_matrix(X), pl.DataFrame(X), da.from_array(X, (25, 15))
    for form in forms:
        assert_allclose(figures(confidence_intervals(form, y)), expected, 1e-6, 1e-12)
    assert_allclose(figures(confidence_intervals(X, y, n_jobs=2, progress=True)), expected)
    units = 10.0 ** rng.integers(-6, 6, shape[1])
    scaled = figures(confidence_intervals((X + 5) * units, 3 * y - 9))
    assert_allclose(scaled * [units / 3, units / 3, units**0], expected, 1e-6, 1e-12)
    assert_allclose(figures(confidence_intervals(X, np.c_[y[::-1], y])[1]), expected, 1e-6)
    assert_array_equal(X, before)


def test_worker_processes():
    X, y = regression(30, 70)
    with parallel_config("loky"):
        assert_allclose(confidence_intervals(X, y, n_jobs=2).coef, confidence_intervals(X, y).coef)


@SHAPES
def test_features_choose_the_rows_and_the_adjustment(shape):
    X, y = regression(*shape)
    frame = pd.DataFrame(X).add_prefix("g")
    whole = confidence_intervals(frame, y)
    for result, rows in [
        (whole, range(shape[1])),
        (confidence_intervals(frame, y, features=["g9", "g2", "g0"]), [9, 2, 0]),
        (confidence_intervals(frame, y, features=np.array([9, 2])), [9, 2]),
        (confidence_intervals(frame, y, features="g5"), [5]),
        (confidence_intervals(frame, y, features=np.arange(shape[1]) < 2), [0, 1]),
        (confidence_intervals(frame, y, features=(frame.sum() == frame.g3.sum())[::-1]), [3]),
    ]:
        assert result.feature_names == tuple(f"g{j}" for j in rows)
        assert_allclose(figures(result), figures(whole)[:, rows], 1e-6)
        assert_allclose(result.p_holm, multipletests(result.p_value, method="holm")[1])
        assert_allclose(result.p_bh, multipletests(result.p_value, method="fdr_bh")[1])
    numbered = pd.DataFrame(X, columns=np.arange(shape[1])[::-1])
    assert confidence_intervals(numbered, y, features=[0]).features == [shape[1] - 1]
    assert confidence_intervals(frame.rename(columns={"g4": "2020"}), y, features=0).features == [0]
    with pytest.raises(TypeError, match="names, positions or booleans"):
        confidence_intervals(X, y, features=np.nonzero(X[0]))


def test_a_feature_costs_one_path_and_x_is_read_once(monkeypatch):
    calls, search, matrix = [], debiased.guiding_lasso, prepared._core.DenseMatrix
    monkeypatch.setattr(
        debiased, "guiding_lasso", lambda *a, **k: calls.append("path") or search(*a, **k)
    )
    monkeypatch.setattr(prepared._core, "DenseMatrix", lambda *a: calls.append("X") or matrix(*a))
    confidence_intervals(*regression(30, 200), features=range(70))
    assert calls == ["X"] + 71 * ["path"]


def test_the_table_and_the_plot(rng):
    X = pd.DataFrame(rng.standard_normal((200, 40)) * 3).add_prefix("<b>$^$").assign(flat=1)
    result = confidence_intervals(X, X.iloc[:, 35] + rng.standard_normal(200))
    title, heading, first, *rest, footnote = str(result).splitlines()
    assert title == "95% intervals by least squares: the 30 least p-values of 41"
    assert footnote.startswith("Without an estimate: 1.")
    assert heading.split() == list(result.table())
    assert (first.split()[0], len(rest), len(result.table())) == ("<b>$^$35", 29, 41)
    assert "<b>" not in result._repr_html_()
    ax = result.plot(top=41, standardize=False)
    ax.figure.savefig(io.BytesIO())
    assert [label.get_text() for label in ax.get_yticklabels()] == list(X)
    assert_allclose(
        ax.collections[0].get_segments(), [[[result.lower[35], 35], [result.upper[35], 35]]]
    )
    assert len(ax.collections[1].get_segments()) == 39
    assert_allclose(result.plot().lines[0].get_xdata(), result.coef[35] * X.iloc[:, 35].std())


@pytest.mark.parametrize("shape", [(30, 5), (30, 50)])
@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda X, y: (X, y), {"level": 95}, "level must be"),
        (lambda X, y: (X, y), {"level": 1}, "below 1"),
        (lambda X, y: (X, y), {"features": []}, "is empty"),
        (lambda X, y: (X, y), {"features": ["age"]}, "'age', which is not a feature"),
        (lambda X, y: (X, y), {"features": [1, 1]}, "more than once"),
        (lambda X, y: (X, y), {"features": -1}, "position -1, outside 0 to"),
        (lambda X, y: (X, y), {"features": [True]}, "As a mask"),
        (lambda X, y: (X, y), {"n_jobs": 0}, "n_jobs"),
        (lambda X, y: (X[:3], y[:3]), {}, "at least 4 rows"),
        (lambda X, y: (np.where(np.eye(*X.shape, 2), np.nan, X), y), {}, "NaN .* row 0, column 2"),
        (lambda X, y: (X, y * np.inf), {}, "y contains"),
        (lambda X, y: (X * 1e-200, y), {}, "Rescale"),
    ],
)
def test_bad_input_names_its_cause(shape, change, options, message):
    with pytest.raises(ValueError, match=message):
        confidence_intervals(*change(*regression(*shape)), **options)
