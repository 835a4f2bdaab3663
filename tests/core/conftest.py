import importlib.util
import subprocess
import sys

import pytest
from truth import ROOT

from dantzig_path._data.sample import Sample
from dantzig_path._params import Options
from dantzig_path._solver import driver, prepared

BUILD = """
import runpy, sys
from setuptools import setup
extension = runpy.run_path("setup.py")["extension"]
setup(ext_modules=extension("probe", "tests/core/probe.pyx", sys.argv[-1]), py_modules=[])
"""


@pytest.fixture(scope="session")
def probe(tmp_path_factory):
    """The core, built again with `probe.pyx` around it."""
    folder = tmp_path_factory.mktemp("probe")
    command = [sys.executable, "-c", BUILD, "build_ext", "-t", folder, "-b", folder]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    spec = importlib.util.spec_from_file_location("probe", next(folder.glob("probe.*.*")))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def prepare(probe, monkeypatch):
    """Prepares X and y for the probe's core, in the form that a class of `prepared` gives them."""
    for module in (driver, prepared):
        monkeypatch.setattr(module, "_core", probe)

    def prepare(form, X, y, weights=None, centre=True):
        return getattr(prepared, form)(Sample.read(X, y, weights), centre)

    return prepare


@pytest.fixture
def start(prepare):
    """A core at its first knot, or its first with this many features."""

    def start(problem, size=0, **options):
        tracer = driver.Tracer(problem, Options(**options))
        return tracer._run(1e-300, size)

    return start
