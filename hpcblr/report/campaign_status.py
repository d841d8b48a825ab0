"""A campaign's progress, as text or JSON."""

import json
from collections import defaultdict
from collections.abc import Iterator

from hpcblr.campaign.folder import Status

MOST_REASONS, MOST_NAMES = 20, 3


def printable(text: str) -> str:
    """Names are the user's text, and must not steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def lines(status: Status) -> Iterator[str]:
    """The counts, then the tasks that need attention, grouped by their reason."""
    yield f"{status.folder}: {status.tally or 'no task has started'}"
    for state in ("running", "stopped", "failed"):
        groups = defaultdict(list)
        for task in status.tasks:
            if task.state == state:
                groups[task.error or task.stopped].append(task.name)
        for reason, names in list(groups.items())[:MOST_REASONS]:
            more = [f"and {len(names) - MOST_NAMES:,} more"] * (len(names) > MOST_NAMES)
            yield printable(f"{state}: {'; '.join(names[:MOST_NAMES] + more)}")
            yield from (printable(f"    {line}") for line in (reason or "").splitlines())
        if len(groups) > MOST_REASONS:
            yield f"{state} for {len(groups) - MOST_REASONS:,} more reasons: see --format json"


def as_json(status: Status) -> str:
    return json.dumps({"counts": status.counts, "tasks": list(map(vars, status.tasks))}, indent=1)
