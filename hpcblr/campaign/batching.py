"""The ways to start a batch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from hpcblr.base import InputError
from hpcblr.campaign.folder import Folder, Status
from hpcblr.campaign.plan import Plan, refuse_repeats
from hpcblr.campaign.running import Options, Report, run_tasks
from hpcblr.campaign.schema import CampaignLike
from hpcblr.campaign.tasks import Task
from hpcblr.parallel import Team, together, world
from hpcblr.parallel.farm import farm
from hpcblr.parallel.pool import Pool
from hpcblr.workflow.job import Job, JobLike, load_job


class BatchInterrupted(KeyboardInterrupt):
    """A signal stopped the batch. Its work is saved, and `status` says how far it came."""

    def __init__(self, status: Status) -> None:
        super().__init__(status)
        self.status = status


def batch(
    campaign: CampaignLike,
    output: str | PathLike[str],
    *,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    max_time: float | None = None,
    checkpoint_every: float = 60.0,
    part: tuple[int, int] = (0, 1),
    overwrite: bool = False,
    report: Report = Options.report,
) -> Status:
    """Run what is missing of a campaign, and gather it into `output`/campaign.h5.

    `campaign` is a file or a mapping of the same form, and `overrides` has dotted job keys. Under
    MPI, call it on every rank; without, it uses `workers` processes, by default one for each core.
    A task's failure raises nothing: check `complete` on the status. `overwrite` starts afresh those
    tasks whose results no longer match their jobs. A signal raises `BatchInterrupted`.
    """
    options = Options(overwrite, max_time, checkpoint_every, part, report)
    plans = []  # on rank 0 only: thousands of ranks should not all read the same files

    def read(_: Team) -> int:
        plans.append(Plan(campaign, overrides))
        for note in plans[0].notes:
            report(note)
        return 1 if plans[0].campaign.evaluate else plans[0].campaign.ranks_per_fit

    def tasks(pool: Pool) -> Sequence[Task]:
        return plans[0].tasks(pool, Folder(Path(output)).epochs)

    return _farm(tasks, output, options, together(read, world()), workers)


def fit_all(
    jobs: Mapping[str, JobLike] | Iterable[tuple[str, JobLike]],
    output: str | PathLike[str],
    *,
    columns: Mapping[str, Mapping[str, Any]] | None = None,
    ranks_per_fit: int = 1,
    workers: int | None = None,
    max_time: float | None = None,
    overwrite: bool = False,
    report: Report = Options.report,
) -> Status:
    """Fit named jobs as `batch` fits a campaign. `columns` adds to each one's row of the table."""
    options = Options(overwrite, max_time, report=report)

    def tasks(_: Pool) -> Sequence[Task]:
        named = list(jobs.items() if isinstance(jobs, Mapping) else jobs)
        if not named:
            raise InputError("There are no jobs to fit.")
        refuse_repeats([name for name, _ in named])
        return [_task(name, job, (columns or {}).get(name, {})) for name, job in named]

    return _farm(tasks, output, options, ranks_per_fit, workers)


def _task(name: str, job: JobLike, columns: Mapping[str, Any]) -> Task:
    try:
        return Task(name, job if isinstance(job, Job) else load_job(job), columns)
    except InputError as error:
        return Task(name, {}, columns, str(error))


def _farm(
    tasks: Callable[[Pool], Sequence[Task]],
    output: str | PathLike[str],
    options: Options,
    ranks_per_fit: int,
    workers: int | None,
) -> Status:
    if ranks_per_fit < 1 or (workers is not None and workers < 1):
        raise InputError("There must be at least one worker, and one rank for each fit.")
    folder = Folder(Path(output).absolute())

    def lead(pool: Pool) -> Status:
        return run_tasks(pool, folder, lambda: tasks(pool), options)

    status = farm(lead, world(), ranks_per_task=ranks_per_fit, workers=workers)
    if (status.interrupted or "").startswith("SIG"):
        raise BatchInterrupted(status)
    return status
