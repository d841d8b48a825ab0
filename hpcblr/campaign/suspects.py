"""Finds the task that keeps ending an MPI job, as one that runs out of memory does.

A dead rank takes every running task with it. Those go last after a restart, and fewer of them run
at once after each further kill, until one is seen to end the job by itself.
"""

import os
from collections.abc import Iterator, Mapping, Sequence

from hpcblr.campaign.tasks import Task

NARROWING = 8
LEAST_KILLS = 3
"""Before a task is given up. A node may also fail by chance."""
REASON = (
    "It has ended the job while no other task was running, probably by running out of memory. "
    "Raise slurm.memory_per_core, or use an array."
)


def at_once(kills: int, workers: int) -> int:
    """How many tasks may run together, of those that have been killed this often in a row."""
    return max(workers // NARROWING ** max(kills - 1, 0), 1)


def is_culprit(kills: int, workers: int) -> bool:
    """Only a job that requeued itself gives up. One that the user starts tries every task."""
    is_requeued = os.environ.get("SLURM_RESTART_COUNT", "0") != "0"
    return is_requeued and kills >= LEAST_KILLS and at_once(kills - 1, workers) == 1


def turns(queue: Sequence[Task], kills: Mapping[str, int], workers: int) -> Iterator[list[Task]]:
    """Groups of tasks, each of which must end before the next begins."""
    by_kills = sorted(queue, key=lambda task: kills.get(task.name, 0))
    yield [task for task in by_kills if kills.get(task.name, 0) < 2]
    for count in sorted({count for count in kills.values() if count >= 2}):
        same, size = [t for t in by_kills if kills.get(t.name) == count], at_once(count, workers)
        yield from (same[start : start + size] for start in range(0, len(same), size))
