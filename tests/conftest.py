import os
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def real():
    """Loads a real data set by name from the folder in DANTZIG_PATH_DATA."""
    if "DANTZIG_PATH_DATA" not in os.environ:
        pytest.skip("DANTZIG_PATH_DATA is not set")
    return lambda name: dict(np.load(Path(os.environ["DANTZIG_PATH_DATA"]) / f"{name}.npz"))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")
