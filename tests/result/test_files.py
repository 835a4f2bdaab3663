"""`Path.save` treats a name as open(name, "wb") does."""

import gc
import io
import os
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal
from truth import regression

from dantzig_path import dantzig_path, load_path

resource = pytest.importorskip("resource", reason="uses POSIX files and users")
PATH = dantzig_path(*regression(12, 20))
NOBODY = 65534


@pytest.fixture
def folder():
    """A folder of an ordinary user, who is also the current one: root may write anywhere."""
    user = os.geteuid()
    PATH.save(stream := io.BytesIO())
    load_path(stream)  # imports what it needs while it may
    os.seteuid(user or NOBODY)
    try:
        with tempfile.TemporaryDirectory() as name:
            yield Path(name)
    finally:
        os.seteuid(user)


def assert_holds_the_path(file):
    assert_array_equal(load_path(file).r, PATH.r)


@pytest.mark.parametrize("name", ["read-only", "missing/path", "folder", "new/", "read-only/path"])
def test_errors_are_those_of_open(folder, name):
    (folder / "folder").mkdir()
    (folder / "read-only").write_bytes(b"kept")
    (folder / "read-only").chmod(0o444)
    with pytest.raises(OSError) as expected:
        open(f"{folder}/{name}", "wb").close()
    with pytest.raises(expected.type) as found:
        PATH.save(f"{folder}/{name}")
    assert str(found.value) == str(expected.value)
    assert (folder / "read-only").read_bytes() == b"kept"
    assert len(list(folder.iterdir())) == 2


def test_pipes_and_devices_are_written_to(folder):
    os.mkfifo(pipe := folder / "pipe")
    with ThreadPoolExecutor() as threads:
        content = threads.submit(pipe.read_bytes)
        PATH.save(pipe)
    assert_holds_the_path(io.BytesIO(content.result()))
    assert pipe.is_fifo()
    PATH.save(os.devnull)
    assert Path(os.devnull).is_char_device()


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_links_and_the_mode_are_kept(folder, link):
    (file := folder / "file").write_bytes(b"old" * 10**5)
    file.chmod(0o604)
    link(file, folder / "link")
    PATH.save(folder / "link")
    assert_holds_the_path(file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o604


def test_the_owner_is_kept(tmp_path):
    (file := tmp_path / "file").touch()
    os.chown(file, owner := os.geteuid() or NOBODY, -1)
    PATH.save(file)
    assert file.stat().st_uid == owner


def test_a_writable_file_in_a_read_only_folder(folder):
    (file := folder / "file").touch()
    folder.chmod(0o555)
    PATH.save(file)
    assert_holds_the_path(file)


@pytest.mark.filterwarnings("ignore:Exception ignored in.*ZipFile")  # NumPy 1 leaves it open
@pytest.mark.parametrize("links", [0, 1, 2])
def test_a_full_disk_leaves_what_was_there(folder, links):
    file = folder / "file"
    if links:
        file.write_bytes(b"old")
    if links == 2:
        os.link(file, folder / "link")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError) as found:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            PATH.save(file)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert found.value.filename == str(file)
    assert [entry.read_bytes() for entry in folder.iterdir()] == [b"old"] * links
    del found
    gc.collect()
