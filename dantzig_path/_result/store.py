"""The file format: an .npz of plain arrays and a JSON header. docs/storage.md describes it."""

import io
import json
import os
import zipfile
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from .._params import VARIANTS
from .files import Name, Writer, write_whole
from .record import Record, Status

type File = Name | BinaryIO

FORMAT = "dantzig_path"
VERSION = 2

# The schema: each name in a file, with the field of Record that it fills. The names on the left are
# fixed for ever; the fields may be renamed.
ARRAYS = {
    "r": "r",
    "rss": "rss",
    "bend": "squared_changes",
    "starts": "starts",
    "coefs": "coefs",
    "coef_labels": "coef_labels",
    "duals": "duals",
    "dual_labels": "dual_labels",
    "features": "features",
    "means": "means",
    "norms": "norms",
}
SCALARS = {"y_mean": "y_mean", "total_squares": "total_squares", "total_weight": "total_weight"}
OPTIONAL_ARRAYS = {"penalty_factor": "penalty_factor", "sample_weight": "sample_weight"}
HEADER = {
    "n_features": "n_features",
    "feature_names": "feature_names",
    "method": "method",
    "variant": "variant",
    "fit_intercept": "fit_intercept",
    "from_gram": "from_gram",
    "status": "status",
    "duplicates": "duplicates",
}


def write_record(record: Record, file: File) -> None:
    header = {"format": FORMAT} | {name: getattr(record, field) for name, field in HEADER.items()}
    arrays = {}
    for name, field in (ARRAYS | SCALARS | OPTIONAL_ARRAYS).items():
        if (value := getattr(record, field)) is None:
            header[name] = value
        else:
            arrays[name] = np.asarray(value)
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    arrays["format_version"] = np.asarray(VERSION)
    write: Writer = partial(np.savez, **arrays)  # type: ignore[arg-type]
    if isinstance(file, str | bytes | os.PathLike):
        write_whole(file, write)
    else:
        write(file)


def read_record(file: File) -> Record:
    if isinstance(file, str | bytes | os.PathLike):
        with open(file, "rb") as stream:
            return read_record(stream)
    name = getattr(file, "name", "The file")
    try:
        arrays = _read_arrays(file)
        version = int(arrays["format_version"])
        if 1 <= version <= VERSION:
            return _parse(arrays, version)
    except (
        *(ValueError, TypeError, KeyError, AttributeError, EOFError, OSError, RuntimeError),
        *(OverflowError, zipfile.BadZipFile),
    ) as error:
        raise ValueError(
            f"{name} is not a saved path, or is truncated or damaged: {error}"
        ) from None
    raise ValueError(
        f"{name} has format version {version}, and this dantzig_path reads 1 to {VERSION}."
        + " It was saved by a newer release: upgrade the package." * (version > VERSION)
    )


def _read_arrays(stream: BinaryIO) -> dict[str, Any]:
    """np.load would believe each array's header before, or without, checking its checksum."""
    size = stream.seek(0, os.SEEK_END)
    with zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > size or any(
            (member.compress_type, member.compress_size) != (zipfile.ZIP_STORED, member.file_size)
            for member in members
        ):
            raise ValueError("its members are compressed, or larger than the file")
        return {m.filename.removesuffix(".npy"): _array(archive.read(m)) for m in members}


def _array(content: bytes) -> NDArray[Any]:
    """A read-only view. frombuffer refuses objects, so no pickle is ever run."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape)


def _parse(arrays: dict[str, Any], version: int) -> Record:
    header = json.loads(arrays["header"].tobytes())
    if header["format"] != FORMAT:
        raise ValueError("it is in another format")
    header["status"] = Status(header["status"])
    header["duplicates"] = tuple(map(tuple, header["duplicates"])) if version > 1 else ()
    if header["feature_names"] is not None:
        header["feature_names"] = tuple(header["feature_names"])
    fields = {field: header[name] for name, field in HEADER.items()}
    fields |= {field: arrays[name] for name, field in ARRAYS.items()}
    fields |= {field: float(arrays[name]) for name, field in SCALARS.items()}
    for name, field in OPTIONAL_ARRAYS.items():  # absent only if the header says so
        fields[field] = None if name in header else arrays[name]
    record = Record(**fields)
    if not _consistent(record):
        raise ValueError("its parts do not fit together")
    return record


def _consistent(record: Record) -> bool:
    """The core reads these arrays without bounds checks."""
    knots, entries, used = len(record.r), len(record.coefs), len(record.features)
    floats = [record.r, record.rss, record.squared_changes, record.coefs, record.duals]
    floats += [record.means, record.norms]
    optional = [a for a in (record.penalty_factor, record.sample_weight) if a is not None]
    labels = record.coef_labels, record.dual_labels
    return bool(
        all(a.dtype == np.float64 and a.ndim == 1 for a in floats + optional)
        and [len(a) for a in floats] == [knots] * 3 + [entries] * 2 + [used] * 2
        and knots > 0
        and (np.diff(record.r) < 0).all()
        and record.r[-1] >= 0
        and record.starts.dtype == record.features.dtype == np.int64
        and record.starts.shape == (knots + 1,)
        and (np.diff(np.clip(record.starts, -1, entries + 1), prepend=0) >= 0).all()
        and record.starts[-1] == entries
        and all(a.dtype in (np.uint8, np.uint16, np.uint32) for a in labels)
        and all(a.shape == (entries,) and (entries == 0 or int(a.max()) < used) for a in labels)
        and isinstance(record.n_features, int)
        and record.features.ndim == 1
        and ((record.features >= 0) & (record.features < record.n_features)).all()
        and all(
            part is None or len(part) == record.n_features
            for part in (record.feature_names, record.penalty_factor)
        )
        and all(type(j) is int and 0 <= j < record.n_features for j in chain(*record.duplicates))
        and record.variant in VARIANTS
        and record.method in ("dantzig", "lasso")
    )
