"""A gathered campaign, as users hold it in Python."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from hpcblr.analysis import result
from hpcblr.analysis.summary import Summary
from hpcblr.base import Floats, InputError, Labelled
from hpcblr.campaign.earlier import refuse_if_outdated
from hpcblr.campaign.folder import Folder
from hpcblr.campaign.table import TableBuilder, result_columns
from hpcblr.data.binary import open_hdf5
from hpcblr.parameters import Distribution, Prior
from hpcblr.sampling.levels import systematic_choice
from hpcblr.store import campaign_file, hdf5
from hpcblr.store.record import Header

if TYPE_CHECKING:
    from astropy.table import Table


@dataclass(frozen=True, repr=False)
class Fit:
    """One task of a campaign. Its own result file has the data, draws and sampler as well."""

    header: Header
    columns: dict[str, Any]
    """Its row of the campaign's table."""
    samples: dict[str, Floats]
    """By name. They mean nothing without their `weights`."""
    log_likelihood: Floats
    _weights: Floats
    _summary: Summary

    def __repr__(self) -> str:
        return f"<Fit {self.name!r}: {'converged' if self.converged else 'NOT converged'}>"

    @property
    def name(self) -> str:
        return self.header.name

    @property
    def converged(self) -> bool:
        return bool(self._summary["converged"])

    @property
    def adequate(self) -> bool | None:
        """Whether the model describes the data, or None if that was not checked."""
        return self._summary.get("adequate")

    @property
    def priors(self) -> dict[str, Prior]:
        """Those in force, after any cuts."""
        stored = self.header.priors.items()
        return {name: p["fixed"] if "fixed" in p else Distribution(**p) for name, p in stored}

    def weights(self) -> Floats:
        """The posterior weights of `samples`, which sum to 1."""
        return self._weights

    def summary(self) -> Summary:
        return self._summary

    def posterior(self, n: int = 1000, *, seed: int = 0) -> dict[str, Floats]:
        """n equally weighted samples. Some repeat, and they hold no more than the ESS says."""
        if not len(self._weights):
            raise InputError(f"{self.name!r} has no samples yet. Run the batch again.")
        rng = np.random.default_rng(seed)
        rows = rng.permutation(systematic_choice(self._weights, self.log_likelihood, n, rng))
        return {name: values[rows] for name, values in self.samples.items()}


class Campaign:
    """Indexed by a task's name or row. Samples are read only when they are asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with campaign_file.reading(path) as file:
            self.columns = campaign_file.read_table(file["table"])
            version = file.attrs["format_version"]
            self._contents = file.attrs["contents"]
            self._fitted = set(map(int, file["fits"]))
            self._scans = {group.attrs["name"]: key for key, group in file["scans"].items()}
        self.names: list[str] = self.columns["name"].values.tolist()
        self._rows = {name: row for row, name in enumerate(self.names)}
        if version == 1:
            self.columns = self._table_from_summaries()

    def _table_from_summaries(self) -> dict[str, Labelled]:
        """Format 1 has no limits, flags or remarks in its table, but its fits' summaries do."""
        results = result_columns(list(self.columns))
        # Its table had no such columns of its own, so these are the user's.
        results -= {"failed_checks", "flags", "remarks", "notes"}
        rows = [self.row(row) for row in range(len(self.names))]
        table = TableBuilder([{k: v for k, v in row.items() if k not in results} for row in rows])
        for index, (row, summary) in enumerate(zip(rows, self.summaries(), strict=True)):
            table.add(index, row["name"], row["state"], row["reason"], summary)
        return table.finish()

    def summaries(self) -> Iterator[Summary | None]:
        """Each task's in turn, or None if it has no fit."""
        with campaign_file.reading(self.path) as file:
            self._refuse_if_replaced(file)
            fits = file["fits"]
            for row in range(len(self.names)):
                yield hdf5.read_json(fits[f"{row}/summary"]) if row in self._fitted else None

    @property
    def notes(self) -> list[str]:
        """Whether a later batch in its folder has gone further than this file."""
        if not (folder := Folder.holding(self.path)) or not (planned := folder.stamps()):
            return []
        states = dict(zip(self.names, self.columns["state"].values, strict=True))
        later = [(name, stamp) for name, stamp in planned.items() if states.get(name) != "done"]
        tasks = folder.status(later).tasks
        if count := sum(t.name not in states or t.state in ("done", "running") for t in tasks):
            return [
                f"{self.path} is behind its batch in {count:,} of the tasks. It is written again "
                "when that ends: see `hpcblr status`."
            ]
        return []

    def __repr__(self) -> str:
        done = np.count_nonzero(self.columns["state"].values == "done")
        return f"<Campaign {str(self.path)!r}: {done} of {len(self.names)} tasks done>"

    @property
    def table(self) -> "Table":
        """A row for each task. A number that a task lacks is NaN."""
        from astropy.table import Column, Table

        return Table(
            [
                Column(
                    values.astype(str) if values.dtype == object else values, name, unit=u or None
                )
                for name, (values, u) in self.columns.items()
            ]
        )

    def row(self, row: int) -> dict[str, Any]:
        return {name: column.values.item(row) for name, column in self.columns.items()}

    def __getitem__(self, key: str | int) -> Fit:
        if isinstance(key, str) and key not in self._rows:
            close = get_close_matches(key, self.names, 1, 0)[0]
            raise InputError(f"{self.path} has no task {key!r}. The nearest is {close!r}.")
        row = self._rows[key] if isinstance(key, str) else range(len(self.names))[key]
        cells = self.row(row)
        if row not in self._fitted:
            raise InputError(f"{cells['name']!r} ({cells['state']}) has no fit. {cells['reason']}")
        with campaign_file.reading(self.path) as file:
            self._refuse_if_replaced(file)
            group = file["fits"][str(row)]
            header, summary = (hdf5.read_json(group[name]) for name in ("header", "summary"))
            table = group["samples"][()]
        samples = {name: table[name].copy() for name in table.dtype.names}
        log_l, weights = samples.pop("log_likelihood"), samples.pop("weight")
        return Fit(Header(**header), cells, samples, log_l, weights, summary)

    def __iter__(self) -> Iterator[Fit]:
        """The converged fits. Others that have samples can be had by name."""
        return (self[int(row)] for row in np.flatnonzero(self.columns["converged"].values))

    @property
    def scans(self) -> list[str]:
        """The names of the scans that were evaluated without fitting."""
        return list(self._scans)

    def scan(self, name: str | None = None) -> h5py.Group:
        """A scan's `points`, `log_likelihood` and `model`, on disk: slice them as arrays."""
        if name is None and len(self._scans) == 1:
            name = self.scans[0]
        if name not in self._scans:
            raise InputError(f"Name one of the scans of {self.path}: {self.scans}")
        file = open_hdf5(self.path)
        self._refuse_if_replaced(file)
        return file["scans"][self._scans[name]]

    def _refuse_if_replaced(self, file: h5py.File) -> None:
        if file.attrs["contents"] != self._contents:
            raise InputError(f"{self.path} has been gathered again since. Load it again.")


def load(path: str | PathLike[str]) -> result.Result | Campaign:
    """Read a fit's result, or a campaign's folder or campaign.h5. A live run is not disturbed."""
    path = Path(path)
    if path.is_dir():
        if not Folder(path).gathered.exists():
            raise InputError(
                f"{path} has no campaign.h5. A batch writes it as it ends: see `hpcblr status`."
            )
        path = Folder(path).gathered
    elif hdf5.format_of(path) != campaign_file.FORMAT:
        return result.load(path)
    refuse_if_outdated(path)
    return Campaign(path)
