"""Imports, threads, signals, progress and memory."""

import _thread
import gc
import multiprocessing
import shutil
import signal
import sys
import threading
import tracemalloc
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits
from truth import ROOT, regression, run_python

from dantzig_path import (
    CLIME,
    CLIMECV,
    DantzigClassifier,
    DantzigSelector,
    DantzigSelectorCV,
    DantzigSelectorIC,
    clime_path,
    dantzig_path,
    dantzig_path_gram,
    lasso_path,
)
from dantzig_path._runtime import progress as _progress
from dantzig_path._runtime.parallel import count_threads, one_blas_thread_each
from dantzig_path._solver import driver


def test_a_path_needs_no_optional_package():
    code = """
import sys
sys.modules.update(dict.fromkeys("sklearn matplotlib pandas polars dask joblib".split()))
import dantzig_path as dp
path = dp.dantzig_path([[1, 0], [0, 1], [1, 1]], [1, 2, 4])
print(path.status, len(dp.dantzig_path_gram([[1]], [[1, 2]])))
for attempt in (path.plot, lambda: dp.DantzigSelector):
    try:
        attempt()
    except ImportError as error:
        print(error)
"""
    status, plot, estimator = run_python(code).splitlines()
    assert status == "complete 2"
    assert 'pip install ".[plot]"' in plot
    assert 'pip install ".[sklearn]"' in estimator


def test_completion_shows_the_estimators_and_help_works_without_them():
    names = run_python("import dantzig_path; print(*dir(dantzig_path))").split()
    assert {"DantzigSelectorCV", "DantzigClassifier", "CLIME", "theory", "Path"} <= set(names)
    assert "import_module" not in names
    code = "import sys, pydoc; sys.modules['sklearn'] = None; help('dantzig_path')"
    assert "lasso_path(" in run_python(code)


def test_one_version_everywhere():
    version = run_python("import dantzig_path; print(dantzig_path.__version__)")
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_an_unbuilt_checkout_says_so(tmp_path):
    binaries = shutil.ignore_patterns("*.so", "*.pyd")
    shutil.copytree(ROOT / "dantzig_path", tmp_path / "dantzig_path", ignore=binaries)
    with pytest.raises(AssertionError, match=r"has not been built.*pip install -e"):
        run_python("import dantzig_path", "-S", cwd=tmp_path)


def test_threads_give_the_serial_paths():
    problems = [regression(60, 400, seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as threads:
        paths = list(threads.map(lambda problem: dantzig_path(*problem), problems))
    for path, problem in zip(paths, problems, strict=True):
        assert_array_equal(path.coefs.toarray(), dantzig_path(*problem).coefs.toarray())


@pytest.mark.parametrize("backend", ["sequential", "threading", "loky", "multiprocessing"])
def test_every_joblib_backend_gives_the_serial_result_and_counts_its_tasks(capsys, backend):
    X, y = regression(30, 50)
    with parallel_config(backend=backend):
        model = DantzigSelectorCV(n_jobs=2).fit(X, y)
        paths = dantzig_path_gram(X.T @ X, X.T @ np.c_[y, -y, 2 * y], n_jobs=2, progress=True)
    assert_allclose(model.coef_, DantzigSelectorCV().fit(X, y).coef_, atol=1e-9)
    assert_allclose(paths[1].coef(1), -paths[0].coef(1))
    assert "3/3" in capsys.readouterr().err


@pytest.fixture
def interruptible():
    """Background jobs ignore SIGINT, and a garbage-collector callback would swallow it."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.disable()
    yield
    gc.enable()
    signal.signal(signal.SIGINT, handler)


def test_ctrl_c_stops_the_core(monkeypatch, interruptible):
    beats = []

    def interrupt(knots, r):
        beats.append(r)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(driver, "poll", interrupt)
    with pytest.raises(KeyboardInterrupt):
        dantzig_path(*regression(300, 2000))
    assert len(beats) == 1
    assert beats[0] > 0


THREADED = {
    "folds": lambda X, Y: DantzigSelectorCV(n_jobs=2).fit(X, Y[:, 0]),
    "right-hand sides": lambda X, Y: dantzig_path_gram(X.T @ X, X.T @ Y, n_jobs=2),
    "responses": lambda X, Y: dantzig_path(X, Y, n_jobs=2),
    "lasso": lambda X, Y: lasso_path(X, Y, n_jobs=2),
    "one r": lambda X, Y: DantzigSelector(n_jobs=2).fit(X, Y),
    "criterion": lambda X, Y: DantzigSelectorIC(n_jobs=2).fit(X, Y),
    "folds of responses": lambda X, Y: DantzigSelectorCV(n_jobs=2).fit(X, Y),
    "classes": lambda X, Y: DantzigClassifier(n_jobs=2).fit(X, Y.argmax(axis=1)),
    "CLIME": lambda X, Y: CLIME(n_jobs=2).fit(X),
    "CLIME's path": lambda X, Y: clime_path(X, n_jobs=2),
    "CLIME's folds": lambda X, Y: CLIMECV(n_jobs=2).fit(X),
    "StARS": lambda X, Y: CLIMECV(criterion="stars", n_jobs=2).fit(X),
}


@pytest.mark.parametrize("entry", THREADED)
def test_ctrl_c_stops_threaded_work(monkeypatch, interruptible, rng, entry):
    """As on Windows, no signal breaks into the main thread's wait: it has to look for itself."""
    X, Y = rng.standard_normal((600, 1200)), rng.standard_normal((600, 3))
    show, first, closed = _progress.Progress.show, threading.Lock(), threading.Event()
    polls, workers = Counter(), set()

    def interrupt(job):
        if (worker := threading.current_thread()) is not threading.main_thread():
            workers.add(worker)
            polls[worker] += 1
            polls["late"] += closed.is_set()
            if polls[worker] == 7:  # well inside a task
                if first.acquire(blocking=False):
                    _thread.interrupt_main()
                polls["unheard"] += not closed.wait(5)
        show(job)

    monkeypatch.setattr(_progress.Progress, "show", interrupt)
    with pytest.raises(KeyboardInterrupt):
        THREADED[entry](X, Y)
    closed.set()
    for worker in list(workers):
        worker.join()
    assert polls["unheard"] == 0 and polls["late"] <= 2


@pytest.mark.parametrize(
    ("progress", "terminal", "delay", "shown"),
    [
        ("auto", True, 0, True),
        ("auto", True, 1000, False),
        ("auto", False, 0, False),
        (True, False, 1000, True),
        (False, True, 0, False),
    ],
)
def test_progress(capsys, monkeypatch, progress, terminal, delay, shown):
    monkeypatch.setattr(_progress, "DELAY", delay)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    dantzig_path(*regression(200, 600), progress=progress)
    output = capsys.readouterr()
    assert ("knots" in output.err, bool(output.err), output.out) == (shown, shown, "")


def test_wide_data_takes_less_than_twice_its_own_memory():
    X, y = regression(200, 50_000)
    tracemalloc.start()
    dantzig_path(X, y)
    left, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2 * X.nbytes
    assert left < X.nbytes / 100


@pytest.mark.memory_cap
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("megabytes", [25, 40, 60])
def test_running_out_of_memory_names_r_and_the_remedy(megabytes):
    code = f"""
import resource, numpy as np
from dantzig_path import dantzig_path
rng = np.random.default_rng(0)
X, y = rng.standard_normal((500, 1000)), rng.standard_normal(500)
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + {megabytes} * 2**20, -1))
try:
    dantzig_path(X, y)
except MemoryError as error:
    print(error)
print(dantzig_path(X, y, max_features=20).status)
"""
    message, status = run_python(code).splitlines()
    assert message.startswith("Out of memory at r = ")
    assert "r_min" in message and "max_features" in message
    assert status == "max_features"


two_cores = pytest.mark.skipif(count_threads(-1) < 2, reason="needs two processors")


@two_cores
@pytest.mark.parametrize("n_jobs", [2, -1, 64])
def test_helper_threads_change_no_bit_and_end_with_the_call(monkeypatch, n_jobs):
    X, y = regression(330, 1000, noise=10)
    before, seen = threading.active_count(), set()
    monkeypatch.setattr(driver, "poll", lambda *_: seen.add(threading.active_count() - before))
    serial = dantzig_path(X, y, r_min_ratio=0.02)
    assert seen == {0}
    shared = dantzig_path(X, y, r_min_ratio=0.02, n_jobs=n_jobs)
    assert max(seen) == min(count_threads(n_jobs), count_threads(-1), 16) - 1 > 0
    assert threading.active_count() == before
    assert_array_equal(shared.r, serial.r)
    assert_array_equal(shared.coefs.data, serial.coefs.data)


@two_cores
@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_helper_threads_work_after_a_fork():
    code = """
import os, numpy as np
from dantzig_path import dantzig_path
A = np.random.default_rng(0).standard_normal((300, 800))
knots = lambda: dantzig_path(A[:, 1:], A[:, 0], n_jobs=2).r
before = knots()
if os.fork() == 0:
    os._exit(7 * np.array_equal(knots(), before))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert run_python(code) == "7"


@two_cores
def test_ctrl_c_dismisses_the_helpers(monkeypatch, interruptible):
    before = threading.active_count()
    monkeypatch.setattr(driver, "poll", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        dantzig_path(*regression(300, 2000), n_jobs=2)
    assert threading.active_count() == before


@two_cores
def test_parallel_folds_get_one_thread_each(monkeypatch):
    run, seen = driver.Tracer._run, set()

    def watched(self, *arguments):
        if threading.current_thread() is not threading.main_thread():
            blas = (pool for pool in threadpool_info() if pool["user_api"] == "blas")
            seen.update([self.threads, *(pool["num_threads"] for pool in blas)])
        return run(self, *arguments)

    monkeypatch.setattr(driver.Tracer, "_run", watched)
    with threadpool_limits(2):
        DantzigSelectorCV(n_jobs=2).fit(*regression(40, 300))
    assert seen == {1}


@two_cores
def test_overlapping_fits_give_blas_its_threads_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        first, second = one_blas_thread_each(2), one_blas_thread_each(2)
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}


def warnings_of_a_threaded_fit():
    with warnings.catch_warnings(record=True, action="always") as caught:
        DantzigSelectorCV(n_jobs=2).fit(*regression(30, 5))
    return [str(warning.message) for warning in caught]


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_in_a_worker_process_give_no_warning():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(warnings_of_a_threaded_fit) == []
