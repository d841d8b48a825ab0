"""The share of a campaign that one job runs, and whether that job should be requeued."""

import re
from dataclasses import replace

from hpcblr.base import InputError
from hpcblr.campaign.folder import Status


def parse_part(text: str) -> tuple[int, int]:
    """Read the I/N of `--part`, which stands for every Nth task from the Ith."""
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or int(found[1]) >= int(found[2]):
        raise InputError(f"--part {text}: write I/N with I below N, as in --part 0/4")
    return int(found[1]), int(found[2])


def status_of_part(status: Status, part: tuple[int, int]) -> Status:
    """Keep only the tasks that `batch` runs when it is given this part."""
    index, n_parts = part
    return replace(status, tasks=status.tasks[index::n_parts])


def is_unfinished(status: Status) -> bool:
    """Say whether work on these tasks has begun, and more time would take it further.

    If no task has begun, the job could not launch its ranks, and another start would fail too.
    """
    begun = any(task.state != "pending" for task in status.tasks)
    return begun and not status.settled
