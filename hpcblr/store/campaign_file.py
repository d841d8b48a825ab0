"""The formats of campaign.h5 and of the blocks of a scan. docs/campaigns.md describes them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import h5py
import numpy as np
from numpy.typing import NDArray

from hpcblr.base import Labelled
from hpcblr.store import hdf5, result_file
from hpcblr.store.hdf5 import read_arrays, write_arrays

FORMAT, BLOCK_FORMAT = "hpcblr campaign", "hpcblr scan block"
VERSIONS = {FORMAT: 2, BLOCK_FORMAT: 1}
COPY_VALUES = 2**22


def creating(path: Path, kind: str = FORMAT) -> AbstractContextManager[h5py.File]:
    return hdf5.creating(path, kind, VERSIONS[kind])


def reading(path: Path, kind: str = FORMAT) -> AbstractContextManager[h5py.File]:
    return hdf5.opened(path, kind, VERSIONS[kind])


def write_rows(group: h5py.Group, arrays: Mapping[str, Labelled], start: int, total: int) -> None:
    """Rows from `start` of datasets that have `total`. Those never written read as NaN."""
    for name, (values, unit) in arrays.items():
        if name not in group:
            shape = (total, *values.shape[1:])
            kind = np.float32 if name.startswith("model/") and _fits_single(values) else float
            rows = min(max(2**16 // max(values[0].size, 1), 1), total)
            chunks = (rows, *shape[1:])
            group.create_dataset(name, shape, kind, chunks=chunks, fillvalue=np.nan, **hdf5.CHECKED)
            group[name].attrs["unit"] = unit
        group[name][start : start + len(values)] = values


def _fits_single(values: NDArray[Any]) -> bool:
    return bool(1e-25 < np.abs(values).max() < 1e25)


def copy_block(source: Path, group: h5py.Group, start: int, total: int) -> None:
    if "data" not in group:
        with reading(source, BLOCK_FORMAT) as block:
            job, data = hdf5.read(block["job"]), read_arrays(block["data"])
        hdf5.write(group, "job", job)
        write_arrays(group.create_group("data"), data)
    for first, arrays in _pieces(source):
        write_rows(group, arrays, start + first, total)


def _pieces(source: Path) -> Iterator[tuple[int, dict[str, Labelled]]]:
    """A generator, so that an error in writing is not taken for damage to the source."""
    with reading(source, BLOCK_FORMAT) as block:
        names: list[str] = []
        block["rows"].visit(names.append)
        for name in names:
            if isinstance(rows := block["rows"][name], h5py.Dataset):
                step = max(COPY_VALUES * len(rows) // rows.size, 1)
                for first in range(0, len(rows), step):
                    yield first, {name: Labelled(rows[first : first + step], rows.attrs["unit"])}


def read_fit(source: Path) -> tuple[bytes, bytes, NDArray[Any]]:
    """A result's header and summary as JSON, and those of its samples that have any weight."""
    with result_file.reading(source) as result:
        header, summary = hdf5.read(result["header"]), hdf5.read(result["summary"])
        kept = _numbers(result, "samples/weight") > 0
        places = {name: f"samples/{name}" for name in ("weight", "log_likelihood")}
        places |= {name: f"samples/parameters/{name}" for name in json.loads(header)["columns"]}
        table = np.empty(kept.sum(), [(name, float) for name in places])
        for name, place in places.items():
            table[name] = _numbers(result, place)[kept]
    return header, summary, table


def _numbers(file: h5py.File, name: str) -> NDArray[Any]:
    """By h5py's low-level calls. The high-level ones would take most of a gathering's time."""
    dataset = h5py.h5d.open(file.id, name.encode())
    values = np.empty(dataset.shape)
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, values, h5py.h5t.NATIVE_DOUBLE)
    return values


def states_held(file: h5py.File) -> dict[str, str]:
    """The state of each task whose fit, or whose block of a scan, a campaign's file holds."""
    names, states = (hdf5.read(file["table"][key]) for key in ("name", "state"))
    fitted = set(map(int, file["fits"]))
    return {
        name.decode(): state.decode()
        for row, (name, state) in enumerate(zip(names, states, strict=True))
        if row in fitted or state == b"done"
    }


def verify(source: Path, kind: str) -> None:
    """Read all of a result, a campaign or a block, which raises `Damaged` if any part is."""
    with reading(source, kind) if kind in VERSIONS else result_file.reading(source) as file:
        file.visititems(_read_and_discard)


def _read_and_discard(_: str, item: h5py.HLObject) -> None:
    if isinstance(item, h5py.Dataset) and item.chunks:
        for chunk in item.iter_chunks():
            item[chunk]
    elif isinstance(item, h5py.Dataset):
        hdf5.read(item)


def write_table(group: h5py.Group, columns: Mapping[str, Labelled]) -> None:
    for name, (values, unit) in columns.items():
        escaped = quote(name, safe=" []") if name != "." else "%2E"
        hdf5.write(group, escaped, values).attrs["unit"] = unit


def read_table(group: h5py.Group) -> dict[str, Labelled]:
    columns = {}
    for name, column in group.items():
        values = hdf5.read(column)
        if values.dtype == object:
            values = np.array([text.decode() for text in values], object)
        columns[unquote(name)] = Labelled(values, column.attrs["unit"])
    return columns
