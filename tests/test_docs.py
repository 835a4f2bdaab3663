"""Every example runs: the scripts, the Python blocks in the manual, and the docstrings."""

import doctest
import re
import runpy
import sys

import numpy as np
import pytest
from truth import ROOT

from dantzig_path import theory
from dantzig_path._estimators import classification, regression
from dantzig_path._precision import path
from dantzig_path._solver import functions

BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# Reference means of 1,000 repetitions, found without this package, for alpha = 0, 0.5 and 1:
# PSR, FDR and error of the normalized and the standard estimator, then the ratio of errors.
SECTION_3_5 = [
    [
        [0.34, 0.34, 0.41, 0.41, 22.1, 22.1, 1.00],
        [0.72, 0.56, 0.38, 0.54, 30.0, 34.4, 1.16],
        [0.81, 0.50, 0.38, 0.67, 32.0, 43.4, 1.39],
    ],
    [
        [0.35, 0.35, 0.42, 0.42, 23.4, 23.4, 1.00],
        [0.62, 0.19, 0.41, 0.83, 30.4, 39.6, 1.32],
        [0.80, 0.00, 0.42, 1.00, 35.6, 69.7, 2.04],
    ],
]


@pytest.fixture
def example(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["example"])
    monkeypatch.syspath_prepend(ROOT / "examples")
    return lambda name: runpy.run_path(str(ROOT / "examples" / f"{name}.py"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_manual(example, page):
    """The blocks of a page share their variables, and assert what they claim."""
    namespace = {}
    for block in BLOCK.findall(page.read_text("utf-8")):
        exec(block, namespace)
    assert len(namespace) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("module", [functions, path, regression, classification, theory])
def test_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


def test_diabetes(example, capsys):
    assert example("diabetes")["picture"].stat().st_size > 10_000
    assert "\ncertified: primal" in capsys.readouterr().out


def test_clime(example, capsys):
    result = example("clime")
    assert result["picture"].stat().st_size > 10_000
    assert "mean texture" in capsys.readouterr().out
    assert result["model"].score(result["test"]) > result["independent"].score(result["test"]) + 10


def test_screening(example):
    assert example("screening")["active"] == pytest.approx({"A": 3, "D": -2, "A:D": 1.5}, abs=0.3)


def test_wide_pipeline(example):
    assert example("wide_pipeline")["score"] > 0.9


def test_the_simulation_agrees_with_the_reference_means(example, tmp_path):
    figures = example("paper_figures")
    results = figures["simulate"](np.array([0, 0.5, 1]))
    ratios = results.error[..., 1:] / results.error[..., :1]
    samples = np.concatenate([results.psr, results.fdr, results.error, ratios], axis=-1)
    spread = samples.std(axis=1).swapaxes(0, 1) * (1 / 200 + 1 / 1000) ** 0.5
    rounding = [0.005] * 4 + [0.05, 0.05, 0.005]
    assert (abs(samples.mean(axis=1).swapaxes(0, 1) - SECTION_3_5) <= 3 * spread + rounding).all()
    figures["save_figures"](results, tmp_path)
    assert len(list(tmp_path.glob("figure?.png"))) == 5
