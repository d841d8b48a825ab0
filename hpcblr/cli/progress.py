"""A bar on a terminal, and a plain line now and then in a log. Both go to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rich.console
import rich.progress

from hpcblr.cli.common import is_terminal
from hpcblr.workflow.run import Progress


def describe(progress: Progress) -> str:
    if progress.building:
        return f"building level {progress.levels}" if progress.levels > 1 else "exploring the prior"
    text = (
        f"sampling at T = {progress.temperature:g}, ESS {progress.ess:.0f}/{progress.target_ess:g}"
    )
    if progress.ess >= progress.target_ess and progress.waiting_for:
        text += f", waiting for: {progress.waiting_for}"
    return text


class _Log:
    def __init__(self) -> None:
        self.due = 0.0

    def __call__(self, progress: Progress) -> None:
        if progress.seconds >= self.due:
            self.due = progress.seconds + min(5 + progress.seconds / 10, 600)
            line = f"[{progress.seconds:5.0f} s] {describe(progress)}; {progress.calls:,} calls"
            print(line, file=sys.stderr, flush=True)


@contextmanager
def reporter() -> Iterator[Callable[[Progress], None]]:
    if not is_terminal(sys.stderr):
        yield _Log()
        return
    with rich.progress.Progress(
        rich.progress.TimeElapsedColumn(),
        rich.progress.BarColumn(bar_width=24),
        rich.progress.TextColumn("{task.description}"),
        console=rich.console.Console(stderr=True),
        transient=True,
    ) as bar:
        task = bar.add_task("starting", total=None)

        def update(progress: Progress) -> None:
            # Nobody knows how many levels there will be, so the bar only pulses until then.
            total = None if progress.building else progress.target_ess
            done = min(progress.ess, 0.99 * progress.target_ess)
            bar.update(task, description=describe(progress), total=total, completed=done)

        yield update
