"""Every example runs: the scripts, the Python blocks in the manual, and the docstrings."""

import doctest
import re
import runpy
import sys

import numpy as np
import pytest
from truth import ROOT

import dantzig_path
from dantzig_path import reference, theory
from dantzig_path._effects import intervals, screening
from dantzig_path._estimators import classification, regression
from dantzig_path._precision import path
from dantzig_path._solver import functions, one_r

BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
OUTPUT = re.compile(r"^```\n\n```text\n(.*?)^```", re.MULTILINE | re.DOTALL)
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
def test_the_manual(example, page, capsys):
    """The blocks of a page share their variables, and assert or print what it claims."""
    namespace, text = {}, page.read_text("utf-8")
    for block in BLOCK.findall(text):
        exec(block, namespace)
    printed = capsys.readouterr().out
    assert len(namespace) > 1
    assert [shown for shown in OUTPUT.findall(text) if shown not in printed] == []


def test_every_public_name_is_documented_and_in_the_reference():
    listed, missing = (ROOT / "docs" / "api.rst").read_text("utf-8"), []
    for module in (dantzig_path, reference, theory):
        for name in dir(module) if module is dantzig_path else module.__all__:
            if name.startswith("_"):
                continue
            assert module is not dantzig_path or re.search(rf"[ .]{name}\b", listed)
            thing = getattr(module, name)
            members = vars(thing).items() if isinstance(thing, type) else ()
            for title, part in [(name, thing), *members]:
                needs = not title.startswith("_") and (callable(part) or type(part) is property)
                if needs and (not part.__doc__ or part.__doc__.startswith(f"{title}(")):
                    missing.append(f"{name}.{title}")
    assert missing == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "module", [functions, one_r, path, regression, classification, intervals, screening, theory]
)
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
    result = example("screening")
    assert result["result"].candidates == ["F", "F:G"]
    assert result["picture"].stat().st_size > 10_000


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
