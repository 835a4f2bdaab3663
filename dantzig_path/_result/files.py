"""Writes a file as `open(name, "wb")` would, but never leaves half of one."""

import io
import os
import stat
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

type Name = str | bytes | os.PathLike[str]
type Writer = Callable[[BinaryIO], None]


def write_whole(name: Name, write: Writer) -> None:
    """Any OSError names the file that was asked for."""
    try:
        existed = os.path.exists(name)
        with open(name, "ab") as stream:  # is refused as "wb" would be, but empties nothing
            status = os.fstat(stream.fileno())
            if not stat.S_ISREG(status.st_mode):  # a pipe or a device
                stream.write(_content(write))
                return
        target = os.fsdecode(os.path.realpath(name))
        if not existed:
            os.remove(target)
        if status.st_nlink != 1 or not _replace(target, status, write):
            _overwrite(name, _content(write))
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(name)) from None


def _content(write: Writer) -> bytes:
    write(stream := io.BytesIO())
    return stream.getvalue()


def _replace(target: str, status: os.stat_result, write: Writer) -> bool:
    """Rename a whole successor over the target, if one of the same owner and mode can be made."""
    partial = os.path.join(os.path.dirname(target), f".{uuid.uuid4().hex}.partial")
    try:
        with open(partial, "xb") as stream:
            own = os.fstat(stream.fileno())
            if (own.st_uid, own.st_gid) != (status.st_uid, status.st_gid):
                os.chown(partial, status.st_uid, status.st_gid)
            os.chmod(partial, stat.S_IMODE(status.st_mode))
            write(stream)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(partial, target)
    except PermissionError:
        return False
    finally:
        with suppress(FileNotFoundError):
            os.remove(partial)
    return True


def _overwrite(name: Name, content: bytes) -> None:
    """Write into the file itself, and put its old content back if that fails."""
    with open(name, "rb") as stream:
        old = stream.read()
    try:
        _fill(name, content)
    except BaseException:
        _fill(name, old)
        raise


def _fill(name: Name, content: bytes) -> None:
    with open(name, "r+b") as stream:  # keeps the file's blocks, so the old content still fits
        stream.write(content)
        stream.truncate()
        os.fsync(stream.fileno())
