"""What a campaign will cost, from a few seconds of one task."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from hpcblr.campaign import evaluation
from hpcblr.campaign.tasks import Task
from hpcblr.campaign.work import Assessment
from hpcblr.parallel import Team
from hpcblr.workflow.fitting import fit_job
from hpcblr.workflow.run import Control

TIMING_SECONDS = 4.0
REFINEMENT = 2.0
"""A fit refines its quadrature as it goes, which makes its later calls 1 to 3 times as dear."""


@dataclass(frozen=True)
class Estimate:
    core_hours: float
    timed: str
    """The name of the task that was timed."""
    seconds_per_call: float
    measured: bool
    """Whether the number of calls was measured too. If not, it is a typical fit's."""


def estimate(team: Team, sound: Sequence[tuple[Task, Assessment]]) -> Estimate:
    """Times the task of median cost, and scales the others from it."""
    task, typical = sorted(sound, key=lambda pair: pair[1].cost)[len(sound) // 2]
    job = task.load()
    if task.block is None:
        result = fit_job(team, job, Control(max_time=TIMING_SECONDS))
        seconds, calls = result.record.header.cpu_seconds, result.record.state.calls
        measured = result.converged or calls >= job.sampler.max_calls
        needed = calls if measured else max(typical.calls, 2 * calls)
        if not measured and job.problem().max_fidelity:
            needed *= REFINEMENT
    else:
        batches = evaluation.batches(job.problem(), task.block)
        began, calls, measured, needed = time.process_time(), 0, True, typical.calls
        for arrays in batches:
            calls += len(next(iter(arrays.values())).values)
            if (seconds := time.process_time() - began) > TIMING_SECONDS:
                break
    per_call = seconds / max(calls, 1)
    shares = sum(assessment.cost for _, assessment in sound) / typical.cost
    return Estimate(per_call * needed * shares / 3600, task.name, per_call, measured)
