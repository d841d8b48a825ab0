"""What a submission will do and cost."""

from collections.abc import Iterator
from itertools import islice

from hpcblr.campaign.slurm import Submission
from hpcblr.report.campaign_status import MOST_REASONS, printable


def faults(submission: Submission) -> Iterator[str]:
    yield from map(printable, submission.notes)
    for name, fault in islice(submission.faults.items(), MOST_REASONS):
        yield printable(f"{name}: bad: {fault}")


def outlook(submission: Submission) -> Iterator[str]:
    """Each is a single line."""
    bad, estimate = len(submission.faults), submission.estimate
    yield f"{submission.n_tasks:,} tasks: {submission.n_to_run:,} to run, {bad:,} bad."
    if estimate is None:
        return
    hours = float(f"{estimate.core_hours:.2g}")
    yield (
        f"Estimate: {hours:,g} core-hours, at {1e6 * estimate.seconds_per_call:,.0f} µs a "
        f"likelihood call as timed on {estimate.timed!r}."
    )
    if not estimate.measured:
        yield "The number of calls is a typical fit's. Precise data can need ten times as many."
    yield f"The time limit and the requeues allow {submission.core_hours_allowed:,.1f} core-hours."
