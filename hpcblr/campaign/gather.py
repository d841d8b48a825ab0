"""Gathers the tasks' files into campaign.h5, with one task in memory at a time."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import h5py

from hpcblr.analysis.summary import Summary
from hpcblr.base import InputError
from hpcblr.campaign.earlier import Earlier
from hpcblr.campaign.folder import Ending, Folder, TaskStatus
from hpcblr.campaign.table import TableBuilder
from hpcblr.campaign.tasks import Task, stamp
from hpcblr.parallel.signals import Halted, halt_if_received
from hpcblr.store import campaign_file, hdf5
from hpcblr.store.claim import claim
from hpcblr.store.outputs import set_aside


class DamagedTasks(Exception):
    """Some tasks' files were damaged, and have been set aside. campaign.h5 is as it was."""


def gather(
    folder: Folder, tasks: Sequence[Task], overwrite: bool, report: Callable[[str], None]
) -> bool:
    """Whether campaign.h5 is now up to date. A signal leaves the old one in place."""
    with suppress(Halted), claim(folder.gathered, wait=True):
        stamps = {task.name: task.stamp for task in tasks}
        statuses = folder.status(list(stamps.items())).tasks
        pairs = zip(tasks, statuses, strict=True)
        contents = stamp([[task.stamp, task.columns, vars(status)] for task, status in pairs])
        earlier = Earlier.read(folder) if _is_sound(folder, overwrite) else None
        if not earlier or earlier.contents != contents:
            with campaign_file.creating(folder.gathered) as file:
                file.attrs["contents"] = contents
                _write(file, folder, tasks, statuses, report)
                kept = campaign_file.states_held(file)
                if _must_be_kept(folder, earlier, kept, stamps, overwrite):
                    copy = set_aside(folder.gathered, "earlier")
                    report(
                        f"The old campaign.h5 may hold what the new one lacks. It is now {copy}."
                    )
        folder.plan.touch()  # as a mark of when campaign.h5 was last known to be whole
        return True
    return False


def _is_sound(folder: Folder, always_read: bool) -> bool:
    """Whether campaign.h5 is whole. It is read through if it has changed since the last batch."""
    try:
        if always_read or folder.gathered.stat().st_mtime_ns > folder.plan.stat().st_mtime_ns:
            campaign_file.verify(folder.gathered, campaign_file.FORMAT)
    except (InputError, FileNotFoundError):
        return False
    return True


def _must_be_kept(
    folder: Folder,
    earlier: Earlier | None,
    kept: Mapping[str, str],
    stamps: Mapping[str, str],
    overwrite: bool,
) -> bool:
    """Whether the old campaign.h5 holds what the new one lacks. With `overwrite`, that counts
    only if it has the last copy.
    """
    if earlier is None:
        return folder.gathered.exists()
    lost = earlier.lost(kept, stamps)
    return any(not overwrite or not folder.result(name).exists() for name in lost)


def _write(
    file: h5py.File,
    folder: Folder,
    tasks: Sequence[Task],
    statuses: list[TaskStatus],
    report: Callable[[str], None],
) -> None:
    table = TableBuilder([task.columns for task in tasks])
    fits, scans = file.create_group("fits"), file.create_group("scans", track_order=True)
    groups: dict[str, h5py.Group] = {}
    is_damaged = False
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
        except hdf5.Damaged:
            report(folder.set_aside(task.name))
            is_damaged = True
        except InputError as error:
            status = replace(status, state="failed", error=str(error))
            folder.record(task.name, task.stamp, Ending("failed", str(error)))
        table.add(row, task.name, status.state, status.error or status.stopped or "", summary)
    if is_damaged:
        raise DamagedTasks
    campaign_file.write_table(file.create_group("table", track_order=True), table.finish())


def _copy_fit(source: Path, fits: h5py.Group, row: int) -> Summary:
    header, summary, samples = campaign_file.read_fit(source)
    group = fits.create_group(str(row))
    for name, value in (("header", header), ("summary", summary), ("samples", samples)):
        hdf5.write(group, name, value)
    return json.loads(summary)
