"""Checks against independent truth, and data to run them on."""

import subprocess
import sys
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dantzig_path import AccuracyWarning, dantzig_path, dantzig_solve, reference

ROOT = Path(__file__).parents[1]
VARIANTS = ("normalized", "standard", "raw")
REAL_DATA = """ames blood_glucose cast_fatigue colon compound_extraction crime diabetes64 eyedata
gasoline hitters longley meatspec mice_chr1 riboflavin wheat""".split()  # noqa: SIM905


def regression(n, p, seed=0, noise=0.5):
    """Columns with different means and spreads, of which the first three matter."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) * rng.uniform(0.5, 3, p) + rng.uniform(-1, 1, p)
    return X, X[:, :3] @ [2, -1.5, 1][:p] + 3 + noise * rng.standard_normal(n)


def band_graph(n, p, seed=0):
    """Gaussian rows, and their precision matrix."""
    precision = np.eye(p) + 0.4 * (np.eye(p, k=1) + np.eye(p, k=-1))
    rows = np.random.default_rng(seed).standard_normal((p, n))
    return np.linalg.solve(np.linalg.cholesky(precision).T, rows).T, precision


@st.composite
def small_designs(draw, largest=7):
    """Integer, 0/1 and +-1 designs, which are full of ties."""
    n, p = draw(st.integers(1, largest)), draw(st.integers(1, largest))
    levels = st.sampled_from(draw(st.sampled_from([(0, 1), (-1, 1), (-2, -1, 0, 1, 3)])))
    X = draw(arrays(float, (n, p), elements=levels, fill=st.nothing()))
    return X, draw(arrays(float, n, elements=st.integers(-3, 3), fill=st.nothing()))


def assert_whole_and_certified(path, X, y):
    assert path.status == "complete"
    assert path.r[-1] == 0
    assert (np.diff(path.r) < 0).all()
    certificate = path.certify(X, y)
    assert certificate.ok, certificate


def assert_certified_as_far_as_can_be(solve, data, y, variant, fit_intercept):
    """A path may end early only where the next columns are dependent to 1e-9 or closer."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        path = solve(data, y, variant, fit_intercept)
    X = data.toarray() if hasattr(data, "toarray") else data
    assert [w.category for w in caught] == [AccuracyWarning] * (path.status == "inaccurate")
    if path.status != "inaccurate":
        return assert_whole_and_certified(path, X, y)
    assert path.certify(X, y).ok
    Z = X - fit_intercept * X.mean(axis=0)
    Z = Z[:, Z.any(axis=0)]
    values = np.linalg.svd(Z / np.linalg.norm(Z, axis=0), compute_uv=False)
    assert ((values > 1e-15) & (values < 1e-9)).any()


def assert_matches_lp(path, X, y, shares=(0.9, 0.47, 0.11, 0.013, 0), **options):
    """The optimum need not be unique, so this compares objectives and checks feasibility."""
    dense = X.toarray() if hasattr(X, "toarray") else np.asarray(X, float)
    weights = options.get("sample_weight", np.ones(len(dense)))
    factor = np.asarray(options.get("penalty_factor", np.ones(dense.shape[1])), float)
    centred = dense - path.fit_intercept * np.average(dense, axis=0, weights=weights)
    d = np.sqrt(weights @ centred**2)
    live = (d > 1e-12) & np.isfinite(factor)
    w = (factor[live] * d[live]) if path.variant == "normalized" else factor[live]
    s = factor[live] * (1 if path.variant == "raw" else d[live])
    for r in path.r[0] * np.array(shares):
        coef = path.coef(r)
        best = reference.solve(X, y, r, path.variant, path.fit_intercept, **options)
        np.testing.assert_allclose(w @ abs(coef[live]), best.objective, rtol=1e-7, atol=1e-8)
        residual = weights * (y - path.predict(dense, r))
        assert (abs(centred.T @ residual)[live] <= r * s + 1e-8 * (1 + d[live])).all()
        assert not coef[~live].any()


def assert_ends_like_the_path(X, y, variant, fit_intercept, shares, form=lambda X: X):
    """`dantzig_solve` has the path's objective, and a certificate, wherever the path has."""
    with warnings.catch_warnings(action="ignore"):
        path = dantzig_path(X, y, variant, fit_intercept, r_min_ratio=min(shares))
    dense = np.asarray(X, float)
    w = np.linalg.norm(dense - fit_intercept * dense.mean(axis=0), axis=0)
    w = w if variant == "normalized" else np.ones(len(w))
    for r in path.r[0] * np.array(shares):
        if r >= path.r[-1]:
            found = dantzig_solve(form(X), y, r, variant, fit_intercept)
            assert found.certify(X, y).ok, (r / path.r[0], found.stats, found.certify(X, y))
            least = 1e-9 * w @ abs(path.coef(path.r[-1]))
            np.testing.assert_allclose(w @ abs(found.coef), w @ abs(path.coef(r)), 1e-7, least)


def assert_same_path(first, second, tolerance=1e-9):
    """For problems with a unique solution."""
    np.testing.assert_allclose(first.r[0], second.r[0], rtol=tolerance)
    r = np.linspace(max(first.r[-1], second.r[-1]), first.r[0], 40)
    for a, b in ((first.coef(r), second.coef(r)), (first.intercept(r), second.intercept(r))):
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance * abs(b).max())


def least_squares(X, y):
    """With an intercept, which comes last."""
    Z = X - X.mean(axis=0)
    norms = np.linalg.norm(Z, axis=0)
    coef = np.linalg.lstsq(Z / norms, y - y.mean(), rcond=None)[0] / norms
    return np.r_[coef, y.mean() - X.mean(axis=0) @ coef]


def exact_rss(X, y):
    """That of least squares with an intercept, by Gram-Schmidt in rational arithmetic."""
    basis = []
    for column in np.c_[np.ones(len(y)), X, y].T:
        rest = np.array([Fraction(value) for value in column])
        for vector, squares in basis:
            rest = rest - vector * (vector @ rest / squares)
        if rest.any():
            basis.append((rest, rest @ rest))
    return float(rest @ rest)


def run_python(code, *flags, cwd=ROOT):
    """What a fresh interpreter prints."""
    result = subprocess.run(
        [sys.executable, *flags, "-c", code], capture_output=True, text=True, cwd=cwd
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
