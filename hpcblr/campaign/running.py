"""The master's side of a batch: check every task, run those that are missing, gather."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from hpcblr.base import InputError
from hpcblr.campaign import suspects
from hpcblr.campaign.earlier import adopt_plan
from hpcblr.campaign.folder import KILLED, Ending, Folder, Status, TaskStatus
from hpcblr.campaign.gather import DamagedTasks, gather
from hpcblr.campaign.tasks import Task
from hpcblr.campaign.work import Assessment, Assignment, assess, is_damaged, perform
from hpcblr.parallel import signals
from hpcblr.parallel.pool import Lost, Pool
from hpcblr.store.claim import claim

Report = Callable[[str], None]
MOST_GATHERINGS = 3
"""Gathering may find a damaged result, and that task is then run again."""


@dataclass(frozen=True)
class Options:
    """How a batch is watched and stopped. None of it changes the samples."""

    overwrite: bool = False
    max_time: float | None = None
    checkpoint_every: float = 60.0
    part: tuple[int, int] = (0, 1)
    """(i, n): take every nth task, from the ith."""
    report: Report = lambda line: None
    started: float = field(default_factory=time.monotonic)


def run_tasks(
    pool: Pool, folder: Folder, plan: Callable[[], Sequence[Task]], options: Options
) -> Status:
    """The status of this part's tasks. `plan` lists all of the campaign's."""
    index, n_parts = options.part
    if not 0 <= index < n_parts:
        raise InputError(f"There is no part {index}/{n_parts}. Parts count from 0.")
    if options.max_time is not None:
        pool.deadline = options.started + options.max_time
    folder.create(options.overwrite)
    with claim(folder.path / ("batch" if n_parts == 1 else f"batch-{index}-of-{n_parts}")):
        tasks = plan()
        if pool.stopping() and not tasks:
            return Status(folder.path, [], pool.stopping())
        adopt_plan(folder, {task.name: task.stamp for task in tasks}, options.overwrite)
        mine = tasks[index::n_parts]
        failures, gathered = _run_and_gather(pool, folder, tasks, options)
        status = folder.status([(task.name, task.stamp) for task in mine])
    # A full disk may have kept a failure out of the folder.
    status.tasks[:] = [
        replace(task, state="failed", error=failures[task.name]) if task.name in failures else task
        for task in status.tasks
    ]
    return status if gathered and status.settled else replace(status, interrupted=pool.stopping())


def _run_and_gather(
    pool: Pool, folder: Folder, tasks: Sequence[Task], options: Options
) -> tuple[dict[str, str], bool]:
    """Why each failure failed, and whether campaign.h5 is as this part should leave it."""
    index, n_parts = options.part
    due = tasks[index::n_parts]
    for _ in range(MOST_GATHERINGS):
        failures = _Batch(pool, folder, options).run(due)
        # Of the parts of an array, the last to end does the gathering.
        if n_parts > 1 and not folder.status().settled:
            return failures, True
        if signals.received():
            return failures, False
        with suppress(DamagedTasks):
            return failures, gather(folder, tasks, options.overwrite, options.report)
        due = tasks
    raise OSError(f"Results in {folder.tasks} are damaged as they are written. Check the disk.")


def assess_all(pool: Pool, tasks: Sequence[Task]) -> list[Assessment]:
    """Read and check each task. One block of a scan stands for all of them."""
    groups = [task.block.group if task.block else task.name for task in tasks]
    chosen = dict(zip(groups, tasks, strict=True))
    found = dict(zip(chosen, _assess_each(pool, list(chosen.values())), strict=True))
    return [
        replace(found[group], calls=task.block.stop - task.block.start)
        if task.block and found[group].calls
        else found[group]
        for task, group in zip(tasks, groups, strict=True)
    ]


def _assess_each(pool: Pool, tasks: Sequence[Task]) -> list[Assessment]:
    size = min(len(tasks) // (4 * pool.size) + 1, 100)
    found = [Assessment()] * len(tasks)

    def done(index: int, assessments: list[Assessment] | Lost) -> None:
        # A task that kills its worker will do so again on its own, and be blamed then.
        if not isinstance(assessments, Lost):
            found[index * size : index * size + len(assessments)] = assessments

    pool.each(assess, [list(tasks[i : i + size]) for i in range(0, len(tasks), size)], done)
    return found


class _Batch:
    def __init__(self, pool: Pool, folder: Folder, options: Options) -> None:
        self.pool, self.folder, self.options = pool, folder, options
        self.failures: dict[str, str] = {}

    def run(self, tasks: Sequence[Task]) -> dict[str, str]:
        """Returns why each failure failed, by its name."""
        options = self.options
        stamps = [(task.name, task.stamp) for task in tasks]
        before = self.folder.status(stamps).tasks
        if self._set_aside_damaged(tasks, before):
            before = self.folder.status(stamps).tasks
        missing = [task for task, status in zip(tasks, before, strict=True) if not status.final]
        costs = self._validate(missing)
        for status in before:
            if status.state == "failed" and status.name in costs:
                self.folder.forget(status.name)  # it is pending again, even if time runs out
        kills = {
            task.name: self.folder.count_kills(task.name, task.stamp)
            for task, status in zip(tasks, before, strict=True)
            if status.stopped == KILLED and task.name in costs
        }
        for task in missing:
            if suspects.is_culprit(kills.get(task.name, 0), self.pool.size):
                self._fail(task, suspects.REASON)
        sound = (task for task in missing if task.name not in self.failures)
        queue = sorted(sound, key=lambda task: -costs[task.name])
        options.report(
            f"{len(tasks):,} tasks: {len(tasks) - len(missing):,} finished earlier, "
            f"{len(self.failures):,} bad, {len(queue):,} to run, {self.pool.size} at a time"
        )
        count = iter(range(1, len(queue) + 1))

        def done(turn: list[Task], index: int, ending: Ending | Lost) -> None:
            task = turn[index]
            if isinstance(ending, Lost):
                ending = Ending("failed", ending.reason)
                self.folder.record(task.name, task.stamp, ending)
            if ending.state == "failed":
                self.failures[task.name] = ending.reason
            reason = f": {ending.reason}" if ending.reason else f" in {ending.seconds:.1f} s"
            options.report(f"[{next(count)}/{len(queue)}] {task.name}: {ending.state}{reason}")

        settings = self.folder, options.overwrite, options.checkpoint_every
        for turn in suspects.turns(queue, kills, self.pool.size):
            assignments = [Assignment(task, *settings) for task in turn]
            self.pool.each(perform, assignments, partial(done, turn))
        return self.failures

    def _fail(self, task: Task, reason: str) -> None:
        self.failures[task.name] = reason
        self.folder.record(task.name, task.stamp, Ending("failed", reason))

    def _set_aside_damaged(self, tasks: Sequence[Task], statuses: Sequence[TaskStatus]) -> bool:
        """Reads each result that will be continued, or that has changed since it was finished.

        Returns whether there were any, in which case `statuses` may be out of date.
        """
        folder = self.folder
        doubtful = [
            task
            for task, status in zip(tasks, statuses, strict=True)
            if status.state != "running"
            and (folder.was_changed(task.name) if status.final else Path(status.result).exists())
        ]
        finished = {status.name for status in statuses if status.final}

        def done(index: int, damaged: bool | Lost) -> None:
            name = doubtful[index].name
            if damaged is True:
                self.options.report(folder.set_aside(name))
            elif damaged is False and name in finished:
                folder.vouch_for(name)

        orders = [(folder.result(task.name), task.block is not None) for task in doubtful]
        self.pool.each(is_damaged, orders, done)
        return bool(doubtful)

    def _validate(self, tasks: Sequence[Task]) -> dict[str, float]:
        """Records the bad tasks, and returns the cost of each of the others."""
        costs, seen = {}, set()
        for task, assessment in zip(tasks, assess_all(self.pool, tasks), strict=True):
            if not (fault := assessment.fault):
                costs[task.name] = assessment.cost
                continue
            self._fail(task, fault)
            if fault not in seen:
                seen.add(fault)
                self.options.report(f"{task.name}: bad: {fault}")
        return costs
