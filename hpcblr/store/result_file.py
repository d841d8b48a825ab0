"""The result format, which is also the checkpoint. docs/results.md describes it."""

import json
from contextlib import AbstractContextManager
from dataclasses import asdict, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import h5py
import numpy as np

from hpcblr.base import Labelled
from hpcblr.sampling.state import State
from hpcblr.sampling.weights import Weighting, first_kept
from hpcblr.store import hdf5
from hpcblr.store.hdf5 import read_arrays, write_arrays
from hpcblr.store.record import Header, Record

FORMAT = "hpcblr result"
FORMAT_VERSION = 1


def write_record(path: Path, record: Record) -> None:
    with hdf5.creating(path, FORMAT, FORMAT_VERSION) as file:
        header, state = record.header, record.state
        hdf5.write(file, "header", json.dumps(asdict(header), indent=1))
        hdf5.write(file, "summary", json.dumps(record.summary, indent=1))
        write_arrays(file.create_group("data"), record.data)
        write_arrays(file.create_group("draws"), record.draws)
        write_arrays(file, _samples_and_levels(record))
        # The columns are stored once, by name, under samples/parameters.
        bare = replace(state.samples, columns=state.samples.columns[:, :0])
        _write_fields(file, "state", replace(state, samples=bare))


def _samples_and_levels(record: Record) -> dict[str, Labelled]:
    header, state = record.header, record.state
    weights, log_x = np.zeros(len(state.samples)), state.log_x
    if len(weights):
        weighting = Weighting(state, header.temperature)
        weights[first_kept(state) :], log_x = weighting.weights, weighting.log_x
    return {
        "levels/log_likelihood": Labelled(state.thresholds),
        "levels/log_prior_mass": Labelled(log_x),
        "samples/weight": Labelled(weights),
        "samples/log_likelihood": Labelled(state.samples.exact_log_l),
        **{
            f"samples/parameters/{name}": Labelled(column, header.units[name])
            for name, column in zip(header.columns, state.samples.columns.T, strict=True)
        },
    }


def reading(path: Path) -> AbstractContextManager[h5py.File]:
    return hdf5.opened(path, FORMAT, FORMAT_VERSION)


def read_record(path: Path) -> Record:
    with reading(path) as file:
        header = Header(**hdf5.read_json(file["header"]))
        state: State = _read_fields(file, "state", State)
        state.samples.columns = np.column_stack(
            [file["samples/parameters"][name][()] for name in header.columns]
        )
        data, draws = read_arrays(file["data"]), read_arrays(file["draws"])
        return Record(header, state, data, draws, hdf5.read_json(file["summary"]))


def _write_fields(group: h5py.Group, name: str, value: Any) -> None:
    """Dataclasses and lists become groups, and arrays and numbers become datasets."""
    if is_dataclass(value) or isinstance(value, list):
        inner = group.create_group(name)
        for key, item in enumerate(value) if isinstance(value, list) else vars(value).items():
            _write_fields(inner, str(key), item)
    else:
        hdf5.write(group, name, value)


def _read_fields(group: h5py.Group, name: str, kind: Any) -> Any:
    item = group[name]
    if get_origin(kind) is list:
        return [_read_fields(item, str(i), get_args(kind)[0]) for i in range(len(item))]
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(*(_read_fields(item, f.name, hints[f.name]) for f in fields(kind)))
    value = hdf5.read(item)
    return value if item.ndim else value.item()
