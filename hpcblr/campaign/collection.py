"""Fits from any mixture of result files and campaigns, each read only when it is needed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from hpcblr.analysis import result, virial
from hpcblr.analysis.adequacy import Grade
from hpcblr.analysis.members import SAMPLES, Member, member_of
from hpcblr.analysis.result import Result
from hpcblr.base import Floats, InputError
from hpcblr.campaign.folder import Folder
from hpcblr.campaign.load import Campaign, Fit, load
from hpcblr.campaign.table import as_text, result_columns
from hpcblr.parallel import Team, together
from hpcblr.parallel.local_pool import LocalPool, usable_cores
from hpcblr.parallel.pool import Lost

Source = Result | Campaign | str | PathLike[str]
Item = TypeVar("Item")
Output = TypeVar("Output")


@dataclass(frozen=True)
class Entry:
    name: str
    state: str
    """As in a campaign's table."""
    columns: dict[str, Any]
    """Its `object` and `method`, and its cells in the object table and the scan."""
    source: Result | Path | None
    """None for a task whose own result file is gone, or was never written."""
    reason: str = ""
    task: tuple[Path, int, int] | None = None
    """Its campaign's file, when that was written, and its row there."""
    grade: str | None = None
    """Of the model against the data, if that is known."""

    @property
    def inadequate(self) -> bool:
        return self.grade == Grade.INADEQUATE

    @property
    def object(self) -> str:
        return str(self.columns["object"] or self.name)

    def result(self) -> Result | None:
        return result.load(self.source) if isinstance(self.source, Path) else self.source

    def fit(self) -> Result | Fit:
        found = _campaign(*self.task[:2])[self.task[2]] if self.task else self.result()
        assert found is not None
        return found

    def member(self, measure: bool, measured: Mapping[str, Floats] | None = None) -> Member:
        """With the lags, widths and virial products of its data, if `measure`."""
        fit, rng = self.fit(), np.random.default_rng(0)
        header = fit.record.header if isinstance(fit, Result) else fit.header
        samples = fit.posterior(SAMPLES) | virial.luminosities(header)
        if measure and (own := fit if isinstance(fit, Result) else self.result()):
            measured = measured or virial.measured_samples(own.record, 500)
        pairs = {n: virial.paired(values, SAMPLES, rng) for n, values in (measured or {}).items()}
        samples |= {name: values for name, values in pairs.items() if values is not None}
        summary = fit.record.summary if isinstance(fit, Result) else fit.summary()
        return member_of(self.name, samples, header, summary)


@lru_cache(maxsize=8)
def _campaign(path: Path, written: int) -> Campaign:
    """Each worker reads the table once, where an entry that held it would send it every time."""
    return Campaign(path)


def entries_of(sources: Sequence[Source]) -> list[Entry]:
    """Names that repeat are numbered."""
    found: dict[str, Entry] = {}
    for entry in (entry for source in sources for entry in _entries(source)):
        name, count = entry.name, 1
        while name in found:
            name = f"{entry.name} ({(count := count + 1)})"
        found[name] = entry
    return [replace(entry, name=name) for name, entry in found.items()]


def _entries(source: Source) -> Iterator[Entry]:
    loaded = source if isinstance(source, Result | Campaign) else load(source)
    if isinstance(loaded, Result):
        header, path = loaded.record.header, None if source is loaded else Path(str(source))
        name = header.name or (path.stem if path else "")
        columns = {"object": name, "method": header.method}
        state = "done" if loaded.converged else "stopped"
        grade = loaded.fit_grade
        yield Entry(name or "fit", state, columns, path or loaded, header.stopped, None, grade)
        return
    results = result_columns(list(loaded.columns))
    place = loaded.path, loaded.path.stat().st_mtime_ns
    for index, name in enumerate(loaded.names):
        row, file = loaded.row(index), Folder(loaded.path.parent).result(name)
        own = {k: cell for k, cell in row.items() if k not in results or k == "method"}
        kept = file if row["method"] and file.is_file() else None
        grade = row.get("fit_grade")
        if not grade and kept and row["state"] == "done":  # gathered before fits were graded
            grade = result.load(kept).fit_grade
        columns = {"object": name} | own
        yield Entry(name, row["state"], columns, kept, row["reason"], (*place, index), grade)


def selected(entries: Sequence[Entry], wanted: Mapping[str, Any]) -> list[Entry]:
    """Those whose columns have these values."""

    def text(cell: Any) -> str:
        return f"{cell:.12g}" if isinstance(cell, float) else as_text(cell)

    for key, value in wanted.items():
        seen = dict.fromkeys(text(e.columns[key]) for e in entries if key in e.columns)
        if not seen:
            known = dict.fromkeys(key for entry in entries for key in entry.columns)
            raise InputError(f"--select {key}: the columns are {', '.join(known) or 'none'}.")
        if text(value) not in seen:
            raise InputError(f"--select {key}={value}: it is one of {', '.join(list(seen)[:20])}.")
        entries = [e for e in entries if key in e.columns and text(e.columns[key]) == text(value)]
    return list(entries)


def each(
    function: Callable[[Team, Item], Output], items: Sequence[Item], workers: int | None
) -> list[Output]:
    """On this machine's cores, or on `workers` of them."""
    size = min(workers or usable_cores(), len(items) // 2)
    if size < 2:
        return [together(partial(_apply, function, item), None) for item in items]
    found: dict[int, Output] = {}

    def done(index: int, output: Output | Lost) -> None:
        if isinstance(output, Lost):
            raise OSError(f"{output.reason} Try fewer --workers.")
        found[index] = output

    with closing(LocalPool(size)) as pool:
        pool.each(function, items, done)
    return [found[index] for index in range(len(items))]


def _apply(function: Callable[[Team, Item], Output], item: Item, team: Team) -> Output:
    return function(team, item)
