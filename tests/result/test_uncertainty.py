"""The matrix uncertainty selector, against its own linear program."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from truth import VARIANTS, regression

from dantzig_path import dantzig_path, dantzig_path_gram, lasso_path


def program(X, y, variant, factor, noise, uncertainty):
    """min w'|b| subject to |x_j'(y - X b)| <= s_j (noise + uncertainty w'|b|), in b+ and b-."""
    X = X - X.mean(axis=0)
    d, G, c = np.linalg.norm(X, axis=0), X.T @ X, X.T @ y
    w = np.tile(factor * (d if variant == "normalized" else 1), 2)
    s = factor * (1 if variant == "raw" else d)
    slack, moves = uncertainty * np.outer(s, w), np.c_[G, -G]
    result = linprog(w, np.r_[moves - slack, -moves - slack], np.r_[s * noise + c, s * noise - c])
    return np.subtract(*result.x.reshape(2, -1)), result.fun


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("shape", [(25, 40), (60, 8)])
@pytest.mark.parametrize("uneven", [False, True])
def test_against_the_program(rng, variant, shape, uneven):
    X, y = regression(*shape)
    factor = np.r_[rng.uniform(0.3, 3, shape[1] - 1), 0] if uneven else np.ones(shape[1])
    path = dantzig_path(X, y, variant, penalty_factor=factor)
    for noise, uncertainty in [
        (0, 0.01),
        (0, 3),
        (0.5, 0.1),
        (2, 0.004),
        (1, 0),
        (1e5, 1),
        (1, 99),
    ]:
        r = path.r_at(noise=noise, uncertainty=uncertainty)
        coef, objective = program(X, y, variant, factor, noise, uncertainty)
        assert r == pytest.approx(noise + uncertainty * objective, rel=1e-8)
        assert_allclose(path.coef(r), coef, atol=1e-7)


def test_a_closed_form():
    """b = 3 - r and r = 1 + b."""
    path = dantzig_path_gram([[1]], [3])
    assert path.r_at(noise=1, uncertainty=1) == 2
    assert (path.r_at(uncertainty=2), path.r_at(noise=1), path.r_at(noise=0)) == (2, 1, 0)


def test_refusals():
    X, y = regression(25, 40)
    with pytest.raises(ValueError, match=r"below the end of the path.*max_features"):
        dantzig_path(X, y, max_features=1).r_at(noise=0.1, uncertainty=0.001)
    with pytest.raises(ValueError, match="LASSO"):
        lasso_path(X, y).r_at(noise=1, uncertainty=1)
    with pytest.raises(ValueError, match="uncertainty must be"):
        dantzig_path(X, y).r_at(noise=1, uncertainty=-1)
    with pytest.raises(TypeError, match="exactly one"):
        dantzig_path(X, y).r_at(l1_norm=1, uncertainty=1)


def test_a_path_that_ends_at_the_answer():
    path = dantzig_path(*regression(25, 40))
    for noise in np.linspace(0, 5, 30):
        r = path.r_at(noise=noise, uncertainty=0.05)
        assert path.until(r).r_at(noise=noise, uncertainty=0.05) == pytest.approx(r, rel=1e-12)
