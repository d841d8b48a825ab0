"""Gathers the tasks' files into campaign.h5, with one task in memory at a time."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import h5py

from hpcblr.analysis.summary import Summary
from hpcblr.base import InputError
from hpcblr.campaign.folder import Ending, Folder, TaskStatus
from hpcblr.campaign.table import TableBuilder
from hpcblr.campaign.tasks import Task, stamp
from hpcblr.parallel.signals import Halted, halt_if_received
from hpcblr.store import campaign_file
from hpcblr.store.claim import claim


def gather(folder: Folder, tasks: Sequence[Task]) -> bool:
    """Whether campaign.h5 is now up to date. A signal leaves the old one in place."""
    with suppress(Halted), claim(folder.gathered, wait=True):
        statuses = folder.status([(task.name, task.stamp) for task in tasks]).tasks
        contents = stamp([[t.columns, vars(s)] for t, s in zip(tasks, statuses, strict=True)])
        with suppress(InputError), campaign_file.reading(folder.gathered) as old:
            if old.attrs["contents"] == contents:
                return True
        with campaign_file.creating(folder.gathered, campaign_file.FORMAT) as file:
            file.attrs["contents"] = contents
            _write(file, folder, tasks, statuses)
        return True
    return False


def _write(
    file: h5py.File, folder: Folder, tasks: Sequence[Task], statuses: list[TaskStatus]
) -> None:
    table = TableBuilder([task.columns for task in tasks])
    fits, scans = file.create_group("fits"), file.create_group("scans", track_order=True)
    groups: dict[str, h5py.Group] = {}
    for row, (task, status) in enumerate(zip(tasks, statuses, strict=True)):
        halt_if_received()
        summary, source, block = None, Path(status.result), task.block
        try:
            if block and status.state == "done":
                if block.group not in groups:
                    groups[block.group] = scans.create_group(str(len(groups)))
                    groups[block.group].attrs["name"] = block.group
                campaign_file.copy_block(source, groups[block.group], block.start, block.scan.size)
            elif not block and status.state in ("done", "stopped") and source.exists():
                summary = _copy_fit(source, fits, row)
        except InputError as error:
            status = replace(status, state="failed", error=str(error))
            folder.record(task.name, task.stamp, Ending("failed", str(error)))
        table.add(row, status, summary)
    campaign_file.write_table(file.create_group("table", track_order=True), table.finish())


def _copy_fit(source: Path, fits: h5py.Group, row: int) -> Summary:
    header, summary, samples = campaign_file.read_fit(source)
    group = fits.create_group(str(row))
    group["header"], group["summary"], group["samples"] = header, summary, samples
    return json.loads(summary)
