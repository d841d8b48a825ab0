"""Submits a campaign to SLURM."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import tomli_w

from hpcblr.base import InputError
from hpcblr.campaign.earlier import adopt_plan
from hpcblr.campaign.estimate import Estimate, estimate
from hpcblr.campaign.folder import Folder, read_json, write_json
from hpcblr.campaign.plan import Plan
from hpcblr.campaign.running import assess_all
from hpcblr.campaign.script import Shape, script
from hpcblr.campaign.site import Site, seconds_of
from hpcblr.parallel import Team
from hpcblr.parallel.farm import farm
from hpcblr.parallel.local_pool import usable_cores
from hpcblr.parallel.pool import Pool
from hpcblr.store.atomic import replacing
from hpcblr.store.outputs import check_output

DEFAULT_ARRAY_LIMIT = 1000
LOGIN_WORKERS = 4
"""A login node is shared."""


@dataclass(frozen=True)
class Submission:
    script: str
    n_tasks: int
    n_to_run: int
    faults: dict[str, str]
    """The bad tasks, by name. The others run without them."""
    core_hours_allowed: float
    """What the time limit and the requeues add up to."""
    estimate: Estimate | None = None
    job_id: str | None = None
    cluster: str | None = None
    """The cluster that took the job, if sbatch was told to choose one with --clusters."""
    notes: Sequence[str] = ()
    """On the table of objects."""


def submit(
    campaign: str | PathLike[str],
    output: str | PathLike[str],
    *,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
) -> Submission:
    """Check every task of a campaign file, write `output`/campaign.sbatch and submit it.

    A dry run writes and submits nothing, and estimates the cost instead.
    """
    if not isinstance(campaign, str | PathLike):
        raise InputError("submit takes a campaign file, because the job has to read it later.")
    plan, folder = Plan(campaign, overrides), Folder(Path(output).absolute())
    if not dry_run:
        _refuse_if_queued(folder)
        # A script beside no plan is the user's own, such as a copy of slurm/campaign.sbatch.
        if (path := folder.path / "campaign.sbatch").exists() and not folder.plan.exists():
            check_output(path, overwrite=overwrite)
        folder.create(overwrite)
    arguments = [str(Path(campaign).absolute()), "-o", str(folder.path), "--strict"]
    if overwrite:
        arguments.append("--overwrite")
    for key, value in plan.overrides.items():
        arguments += ["--set", f"{key}={_inline(value)}"]

    def prepare(pool: Pool) -> Submission:
        return _prepare(pool, plan, folder, arguments, dry_run, overwrite)

    submission = farm(prepare, None, workers=min(usable_cores(), LOGIN_WORKERS))
    if dry_run:
        return submission
    (folder.path / "logs").mkdir(exist_ok=True)
    with replacing(path := folder.path / "campaign.sbatch") as temporary:
        temporary.write_text(submission.script, "utf-8")
    sent = _slurm("sbatch", "--parsable", str(path))
    if sent.returncode:
        raise InputError(f"sbatch refused {path}. Check [slurm]. It said:\n{sent.stderr.strip()}")
    # sbatch prints "ID", or "ID;cluster". Each cluster numbers its own jobs.
    job_id, _, cluster = sent.stdout.strip().splitlines()[-1].partition(";")
    write_json(folder.submitted, {"job_id": job_id, "cluster": cluster or None})
    return replace(submission, job_id=job_id, cluster=cluster or None)


def _prepare(
    pool: Pool, plan: Plan, folder: Folder, arguments: list[str], dry_run: bool, overwrite: bool
) -> Submission:
    spec, site = plan.campaign, plan.campaign.slurm
    tasks = plan.tasks(pool, None if dry_run else folder.epochs)
    stamps = {task.name: task.stamp for task in tasks}
    statuses = folder.status(list(stamps.items())).tasks
    missing = [task for task, status in zip(tasks, statuses, strict=True) if not status.final]
    assessed = list(zip(missing, assess_all(pool, missing), strict=True))
    if pool.stopping():
        raise KeyboardInterrupt
    faults = {task.name: found.fault for task, found in assessed if found.fault}
    if len(faults) == len(tasks):
        name, fault = next(iter(faults.items()))
        raise InputError(f"Every task is bad, so nothing is submitted. {name}: {fault}")
    ranks = 1 if spec.evaluate else spec.ranks_per_fit
    limit = _array_limit(site) if site.array else 1
    shape = Shape.of(site, ranks, max(len(missing) - len(faults), 1), limit)
    hours = (seconds_of(site.time) - site.warning) / 3600 * (site.requeues + 1)
    submission = Submission(
        script(site, shape, arguments, folder.path),
        len(tasks),
        len(missing) - len(faults),
        faults,
        hours * shape.cores * max(shape.elements, 1),
        notes=plan.notes,
    )
    if not dry_run:
        adopt_plan(folder, stamps, overwrite)
    elif sound := [(task, found) for task, found in assessed if found.cost]:
        return replace(submission, estimate=estimate(Team(), sound))
    return submission


def _inline(value: Any) -> str:
    """As TOML on one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_inline(k)} = {_inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").strip()


def _slurm(*command: str) -> subprocess.CompletedProcess[str]:
    if not shutil.which(command[0]):
        raise InputError(
            f"There is no {command[0]} here. Submit from the cluster's login node, "
            "see the script with --dry-run, or run `hpcblr batch`."
        )
    return subprocess.run(command, capture_output=True, text=True, check=False)


def _array_limit(site: Site) -> int:
    settings = _slurm("scontrol", "show", "config").stdout if shutil.which("scontrol") else ""
    found = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", settings)
    limit = min([*map(int, found), site.max_array or DEFAULT_ARRAY_LIMIT])
    if not limit:
        raise InputError("This cluster allows no arrays. Remove slurm.array.")
    return limit


def _refuse_if_queued(folder: Folder) -> None:
    """Refuse to submit while the job that was last submitted for `folder` may still run."""
    submitted = read_json(folder.submitted) if folder.path.is_dir() else {}
    job_id, cluster = submitted.get("job_id"), submitted.get("cluster")
    if not job_id:
        return
    where = [f"--clusters={cluster}"] if cluster else []
    # With --jobs, squeue fails for a job that ended long ago, as it does for a cluster that is
    # down. So list all of the user's jobs. %F is a job's number, or that of its array.
    queue = _slurm("squeue", *where, "--me", "--all", "--noheader", "--format=%F")
    if queue.returncode:
        raise InputError(
            f"squeue cannot tell whether job {job_id} is still running for {folder.path}. Try "
            f"again, or delete {folder.submitted} if you know that the job has ended. "
            f"It said:\n{queue.stderr.strip()}"
        )
    if job_id in queue.stdout.split():
        cancel = shlex.join(["scancel", *where, job_id])
        raise InputError(
            f"Job {job_id} is still queued or running for {folder.path}. "
            f"Wait for it, or stop it with `{cancel}`; its work is kept."
        )
