import io
import pickle
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from truth import regression

from dantzig_path import dantzig_path, dantzig_path_gram, lasso_path, load_path

X, y = regression(12, 20)
NAMES = [f"größe {j}\0" for j in range(20)]
PATHS = [
    dantzig_path(pd.DataFrame(X, columns=NAMES), y, "raw", r_min=0.1),
    lasso_path(X, y, sample_weight=np.arange(12), penalty_factor=np.r_[np.inf, 0:19]),
    dantzig_path_gram(np.ones((2, 2)), [1, 0]),
    dantzig_path(X, 0 * y),
]


def assert_identical(first, second):
    for field in fields(first._record):
        a, b = (getattr(path._record, field.name) for path in (first, second))
        assert type(a) is type(b)
        assert_equal(a, b)


@pytest.fixture
def file(tmp_path):
    PATHS[0].save(tmp_path / "path.npz")
    return tmp_path / "path.npz"


def rewrite(file, **changes):
    with np.load(file) as archive:
        arrays = dict(archive) | changes
    np.savez(file, **arrays)


@pytest.mark.parametrize("path", PATHS)
def test_round_trips_keep_every_bit(tmp_path, path):
    path.save(tmp_path / "exactly this name")
    path.save(stream := io.BytesIO())
    assert_identical(load_path(str(tmp_path / "exactly this name")), path)
    assert_identical(load_path(io.BytesIO(stream.getvalue())), path)
    assert_identical(pickle.loads(pickle.dumps(path)), path)


def test_format_1_still_opens():
    path = load_path(Path(__file__).parent / "data" / "format1.npz")
    assert (path.feature_names, path.variant, path.status) == (("a", "b"), "raw", "r_min")
    assert_allclose(path.r, [6, 1, 0.5])
    assert_allclose(path.coef(0.5), [2.75, -0.5])
    assert path.certify(np.eye(2), [3, -1]).ok  # with the weights (2, 1) that it stores


def test_an_interrupted_save_leaves_the_earlier_file_whole(file, monkeypatch):
    def interrupted(stream, **_):
        stream.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez", interrupted)
    with pytest.raises(KeyboardInterrupt):
        PATHS[1].save(file)
    assert_identical(load_path(file), PATHS[0])
    assert list(file.parent.iterdir()) == [file]


def test_truncated_and_foreign_files_are_refused(file):
    whole = file.read_bytes()
    foreign = io.BytesIO()
    np.savez(foreign, X=X)
    middle = whole.index(PATHS[0]._record.coefs.tobytes())
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content in (b"", b"r,coef\n", whole[:-30], whole[:500], flipped, foreign.getvalue()):
        file.write_bytes(content)
        with pytest.raises(ValueError, match="not a saved path, or is truncated"):
            load_path(file)


def test_a_newer_format_is_refused(file):
    rewrite(file, format_version=2)
    with pytest.raises(ValueError, match=r"version 2.*upgrade"):
        load_path(file)


@pytest.mark.parametrize("part", ["features", "starts", "coef_labels", "dual_labels"])
def test_indices_out_of_range_are_refused(file, part):
    rewrite(file, **{part: getattr(PATHS[0]._record, part) + 100})
    with pytest.raises(ValueError, match="do not fit together"):
        load_path(file)


def test_pickles_inside_are_not_run(file):
    rewrite(file, r=np.array([{}], object))
    with pytest.raises(ValueError, match="not a saved path"):
        load_path(file)
