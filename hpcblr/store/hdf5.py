"""HDF5 files that carry their format, and datasets that show when their bytes have changed."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcblr.base import InputError, Labelled
from hpcblr.data.binary import open_hdf5
from hpcblr.store.atomic import replacing

CHECKED = {"fletcher32": True, "compression": "gzip", "compression_opts": 0}
"""Options for an array. Fletcher's sum of zeros is zero, so it passes a chunk that a disk has
wiped. zlib's frame catches that, and at level 0 spends no time on compressing."""
CHUNK_VALUES = 2**20


class Damaged(InputError):
    """A file cannot be read, or is not what was written."""


def format_of(path: Path) -> str | None:
    """The kind that a file says it is. None if it cannot be read as HDF5."""
    try:
        with open_hdf5(path) as file:
            return str(file.attrs.get("format", ""))
    except (OSError, KeyError, RuntimeError):
        return None


@contextmanager
def creating(path: Path, kind: str, version: int) -> Iterator[h5py.File]:
    """A new file, which takes the place of `path` if the block ends well."""
    # Writing through a Python file, with no cache of chunks, makes a full disk a plain OSError.
    with replacing(path) as temporary, temporary.open("w+b") as raw:
        # The structures of HDF5 1.10 have checksums. Its superblock would also mark the file as
        # unreadable while anyone has it open to write, and after they crash, so that is 1.8's.
        h5py.File(raw, "w", libver=("v108", "v110")).close()
        with h5py.File(raw, "r+", libver=("v110", "v110"), rdcc_nbytes=0) as file:
            file.attrs.update(format=kind, format_version=version)
            yield file


@contextmanager
def opened(path: Path, kind: str, version: int) -> Iterator[h5py.File]:
    """A file of this format for reading. A failure to read it raises `Damaged`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    try:
        with open_hdf5(path) as file:
            if str(file.attrs.get("format")) != kind:
                raise InputError(f"{path} is not an {kind}")
            if (found := int(file.attrs["format_version"])) > version:
                raise InputError(
                    f"{path} has format version {found}, and this hpcblr reads up to {version}. "
                    "Upgrade hpcblr."
                )
            yield file
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise Damaged(
            f"{path} is not an {kind}, or is damaged: {error}. Restore it from a copy, or move it "
            "away and run its command again."
        ) from None


def write(group: h5py.Group, name: str, value: Any) -> h5py.Dataset:
    """Store an array, a number or text, with a checksum.

    HDF5 has none for a single number or for text, so those get the attribute `crc32`.
    """
    if isinstance(value, np.ndarray) and value.dtype == object:
        dataset = group.create_dataset(name, data=value, dtype=h5py.string_dtype())
    elif not np.ndim(value) or not np.size(value):
        dataset = group.create_dataset(name, data=value)
    else:
        first, *rest = shape = np.shape(value)
        rows = min(max(CHUNK_VALUES * first // np.size(value), 1), first)
        return group.create_dataset(name, shape, data=value, chunks=(rows, *rest), **CHECKED)
    dataset.attrs["crc32"] = _crc32(value)
    return dataset


def read(dataset: h5py.Dataset) -> Any:
    """What `write` stored. Files of version 0.1.0 have no checksums."""
    value = dataset[()]
    stored = None if dataset.chunks else dataset.attrs.get("crc32")
    if stored is not None and stored != _crc32(value):
        raise OSError(f"the checksum of {dataset.name} is not {stored}")
    return value


def _crc32(value: Any) -> int:
    if isinstance(value, str | bytes):
        return zlib.crc32(value.encode() if isinstance(value, str) else value)
    array = np.asarray(value)
    if array.dtype == object:
        array = np.array([_crc32(text) for text in array], "<u4")
    return zlib.crc32(array.astype(array.dtype.newbyteorder("<")).tobytes())


def read_json(dataset: h5py.Dataset) -> Any:
    return json.loads(read(dataset))


def write_arrays(group: h5py.Group, arrays: Mapping[str, Labelled]) -> None:
    for name, (values, unit) in arrays.items():
        write(group, name, values).attrs["unit"] = unit


def read_arrays(group: h5py.Group) -> dict[str, Labelled]:
    """Every dataset below `group`, by its path."""
    arrays = {}

    def visit(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset):
            arrays[name] = Labelled(np.asarray(read(item)), item.attrs["unit"])

    group.visititems(visit)
    return arrays
