"""Check a job, or every task of a campaign, before it takes a place in the queue."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from hpcblr.campaign.estimate import Estimate, estimate
from hpcblr.campaign.plan import Plan
from hpcblr.campaign.running import assess_all
from hpcblr.campaign.schema import CampaignLike
from hpcblr.campaign.tasks import Task, stamp
from hpcblr.campaign.work import assess, explain
from hpcblr.parallel import Team, together, world
from hpcblr.parallel.farm import farm
from hpcblr.parallel.pool import Lost, Pool
from hpcblr.workflow.check_job import Inspection, inspect_job
from hpcblr.workflow.documents import read_document
from hpcblr.workflow.job import Job, JobLike, load_job

_APART_FROM_DATA = ("name", "sampler", "temperature", "priors", "model", "truth")


@dataclass(frozen=True)
class TaskCheck:
    name: str
    fault: str = ""
    """Why it cannot be fitted."""
    doubts: list[str] = field(default_factory=list)
    """Why its fit may say little."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Check:
    tasks: list[TaskCheck]
    detail: Inspection | None
    """Of the job, or of a campaign's first sound task."""
    cost: Estimate | None
    is_campaign: bool
    notes: list[str] = field(default_factory=list)
    """On a campaign's table of objects."""

    @property
    def verdict(self) -> str:
        """One of "ready", "doubtful" and, if any task cannot be fitted, "bad"."""
        if any(task.fault for task in self.tasks):
            return "bad"
        return "doubtful" if any(task.doubts for task in self.tasks) else "ready"


def check(
    target: JobLike | CampaignLike,
    *,
    overrides: Mapping[str, Any] | None = None,
    cost: bool = True,
    workers: int | None = None,
) -> Check:
    """Read and judge the data of a job or a campaign, and write nothing.

    A job that cannot be fitted raises InputError; a campaign lists such tasks. `cost` samples for
    a few seconds, to estimate the CPU time. Under MPI, call it on every rank.
    """
    if not isinstance(target, Job) and together(lambda _: _is_campaign(target), world()):
        return farm(
            lambda pool: _campaign(pool, Plan(target, overrides), cost), world(), workers=workers
        )
    return together(lambda _: _job(load_job(target, overrides), cost), world())


def _is_campaign(target: CampaignLike) -> bool:
    document = read_document(Path(target)) if isinstance(target, str | PathLike) else target
    return bool(document.keys() & {"job", "objects"})


def _job(job: Job, cost: bool) -> Check:
    detail, task = inspect_job(job), Task(job.name, job)
    timed = estimate(Team(), [(task, assess(Team(), [task])[0])]) if cost else None
    return Check([TaskCheck(job.name, "", detail.doubts, detail.notes)], detail, timed, False)


def _campaign(pool: Pool, plan: Plan, cost: bool) -> Check:
    tasks = plan.tasks(pool)
    assessed = list(zip(tasks, assess_all(pool, tasks), strict=True))
    sound = [(task, found) for task, found in assessed if not found.fault]
    # A scan over priors has many tasks but few sets of data.
    jobs = {id(task.job): task for task, _ in sound}  # the blocks of one scan share theirs
    by_job = {place: _data_key(task) for place, task in jobs.items()}
    keys = {task.name: by_job[id(task.job)] for task, _ in sound}
    distinct = list({keys[task.name]: task for task, _ in sound}.items())
    judged: dict[str, TaskCheck] = {}

    def done(index: int, found: TaskCheck | Lost) -> None:
        judged[distinct[index][0]] = (
            TaskCheck("", found.reason) if isinstance(found, Lost) else found
        )

    pool.each(_judge, [task for _, task in distinct], done)
    if pool.stopping():
        raise KeyboardInterrupt
    checks = [
        TaskCheck(task.name, found.fault)
        if found.fault
        else replace(judged[keys[task.name]], name=task.name)
        for task, found in assessed
    ]
    good = {task.name for task in checks if not task.fault}
    sound = [(task, found) for task, found in sound if task.name in good and found.cost]
    detail = inspect_job(sound[0][0].load()) if sound else None
    timed = estimate(Team(), sound) if cost and sound else None
    return Check(checks, detail, timed, True, plan.notes)


def _data_key(task: Task) -> str:
    return stamp({k: v for k, v in dict(task.job).items() if k not in _APART_FROM_DATA})


def _judge(_: Team, task: Task) -> TaskCheck:
    try:
        found = inspect_job(task.load())
    except Exception as error:
        return TaskCheck(task.name, explain(error))
    return TaskCheck(task.name, "", found.doubts, found.notes)
