import io
import json
import os
import pickle
import tracemalloc
import zipfile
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
    dantzig_path(np.c_[X, X], y),
]


def assert_identical(first, second):
    for field in fields(first._record):
        if field.name == "stats":
            continue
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


def test_format_2_still_opens():
    path = load_path(Path(__file__).parents[1] / "data" / "format2.npz")
    assert_allclose(path.r, [3, 1, 0])
    assert path.coef_table(0)["duplicates"].tolist() == ["c", ""]


@pytest.mark.parametrize("duplicates", [[[0, 20]], [[-1, 0]], [[0.5, 1]], [1], None])
def test_duplicates_must_be_columns(file, duplicates):
    with np.load(file) as archive:
        header = json.loads(archive["header"].tobytes()) | {"duplicates": duplicates}
    rewrite(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8))
    with pytest.raises(ValueError, match="damaged"):
        load_path(file)


def test_format_1_still_opens():
    path = load_path(Path(__file__).parents[1] / "data" / "format1.npz")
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


def test_no_flipped_bit_loads_another_path_or_takes_much_memory(file):
    """Members of over 4 kB are not read in one go. Zip's dates and attributes carry nothing."""
    path = dantzig_path(*regression(20, 40), sample_weight=np.arange(20))
    path.save(file)
    whole, refused = file.read_bytes(), 0
    with zipfile.ZipFile(file) as archive:
        first, directory = archive.getinfo("coefs.npy").header_offset, archive.start_dir
    places = [*range(first, first + 200), *range(directory, directory + 300), *range(-150, 0)]
    tracemalloc.start()
    for place in places:
        for bit in (1 << place % 8, 64):
            damaged = bytearray(whole)
            damaged[place] ^= bit
            file.write_bytes(damaged)
            try:
                assert_identical(load_path(file), path)
            except ValueError as error:
                refused += "damaged" in str(error)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert refused > len(places)
    assert peak < 100 * len(whole)


def test_a_shape_larger_than_its_data_is_refused_before_allocating(file):
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
    )
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("huge.npy", header.getvalue())
    with pytest.raises(ValueError, match="damaged"):
        load_path(file)


def test_a_newer_format_is_refused(file):
    rewrite(file, format_version=3)
    with pytest.raises(ValueError, match=r"version 3.*upgrade"):
        load_path(file)


@pytest.mark.parametrize("part", ["features", "starts", "coef_labels", "dual_labels"])
def test_indices_out_of_range_are_refused(file, part):
    rewrite(file, **{part: getattr(PATHS[0]._record, part) + 100})
    with pytest.raises(ValueError, match="do not fit together"):
        load_path(file)


def test_pickles_inside_are_not_run(file, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    rewrite(file, r=np.array([MakesFolder()], object))
    with pytest.raises(ValueError, match="not a saved path"):
        load_path(file)
    assert not (tmp_path / "ran").exists()
    with np.load(file, allow_pickle=True) as archive:
        archive["r"]
    assert (tmp_path / "ran").exists()


def test_knots_that_do_not_fall_and_compressed_members_are_refused(file):
    with np.load(file) as archive:
        np.savez_compressed(stream := io.BytesIO(), **archive)
    rewrite(file, r=PATHS[0].r[[0, 0, *range(2, len(PATHS[0].r))]])
    for damaged in (file, stream):
        with pytest.raises(ValueError, match="damaged"):
            load_path(damaged)
