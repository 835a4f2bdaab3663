"""Rivals that run in a process of their own, and time themselves there."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .problems import Floats

HERE = Path(__file__).parent
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def run_r(method: str, **arrays: ArrayLike) -> tuple[float, Floats]:
    """Seconds and the result of a method of rivals.R, through the Rscript on the PATH."""
    with tempfile.TemporaryDirectory() as folder:
        for name, given in arrays.items():
            array = np.atleast_1d(given).astype(np.float64)
            np.append(len(array), array.ravel("F")).tofile(Path(folder) / name)
        command = ["Rscript", str(HERE / "rivals.R"), method, folder]
        subprocess.run(command, env=os.environ | ONE_THREAD, check=True)
        numbers = np.fromfile(Path(folder) / "result")
    return numbers[0], numbers[1:]


def run_adelie(X: Floats, y: Floats) -> tuple[float, float]:
    """Seconds and the least error, from the interpreter that ADELIE_PYTHON names."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "data.npz", X=X, y=y)
        command = [os.environ["ADELIE_PYTHON"], str(HERE / "adelie_cv.py"), str(file)]
        seconds, error = subprocess.check_output(command, env=os.environ | ONE_THREAD).split()
    return float(seconds), float(error)
