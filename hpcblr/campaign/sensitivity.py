"""Fits a job under each alternative assumption, as a batch."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from hpcblr.analysis.result import load
from hpcblr.analysis.sensitivity import COMBINED, Sensitivity, Variant, combine
from hpcblr.campaign.batching import fit_all
from hpcblr.campaign.folder import TaskStatus
from hpcblr.campaign.running import Report
from hpcblr.parallel import Team, together, world
from hpcblr.workflow.alternatives import Alternative, alternatives
from hpcblr.workflow.job import Job, JobLike, load_job

TARGET_ESS = 100
"""For each variant, unless the job gives its own. Together they have ten times as many."""
SAMPLES = 2000


def fit_alternatives(
    job: JobLike,
    output: str | PathLike[str],
    *,
    overrides: Mapping[str, Any] | None,
    workers: int | None,
    max_time: float | None,
    overwrite: bool,
    report: Report,
) -> Sensitivity:
    """Run what is missing of the variants in the folder `output`, and pool them."""
    planned: list[tuple[Job, list[Alternative]]] = []  # on rank 0 only

    def plan(_: Team) -> None:
        given = load_job(job, overrides)
        if "target_ess" not in given.sampler.model_fields_set:
            given = load_job(given, {"sampler.target_ess": TARGET_ESS})
        planned.append((given, alternatives(given)))

    def jobs() -> Iterator[tuple[str, Job]]:
        given, changes = planned[0]
        return ((change.name, change.applied_to(given)) for change in changes)

    def pool(_: Team) -> Sensitivity:
        given, changes = planned[0]
        pairs = zip(changes, status.tasks, strict=True)
        return combine(given.name, [_variant(change, task) for change, task in pairs])

    together(plan, world())
    status = fit_all(
        jobs() if planned else (),
        output,
        workers=workers,
        max_time=max_time,
        overwrite=overwrite,
        report=report,
    )
    return together(pool, world())


def _variant(change: Alternative, task: TaskStatus) -> Variant:
    about = change.name, change.topic, change.meaning, change.overrides, task.state
    reason = task.error or task.stopped or ""
    if task.state not in ("done", "stopped") or not Path(task.result).exists():
        return Variant(*about, reason)
    result = load(task.result)
    samples = result.posterior(SAMPLES) if result.converged else {}
    kept = {name: values for name, values in samples.items() if name in COMBINED}
    return Variant(*about, reason, result.record.summary, kept, result.references())
