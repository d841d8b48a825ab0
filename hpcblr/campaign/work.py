"""What a worker does with a task. Whatever goes wrong is the task's failure, and no more."""

import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hpcblr.base import InputError
from hpcblr.campaign import evaluation
from hpcblr.campaign.folder import Ending, Folder
from hpcblr.campaign.tasks import Block, Task, stamp
from hpcblr.methods.problem import Problem
from hpcblr.parallel import Team, signals
from hpcblr.parallel.signals import Halted
from hpcblr.store import campaign_file, result_file
from hpcblr.store.claim import claim
from hpcblr.store.hdf5 import Damaged
from hpcblr.workflow.fitting import fit_job
from hpcblr.workflow.job import Job
from hpcblr.workflow.run import Control

CALLS_PER_SAMPLE = 100
"""Likelihood calls for each effective sample and free parameter, roughly as in jobs/campaign."""


def explain(error: BaseException) -> str:
    if isinstance(error, InputError | OSError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} (in {Path(place.filename).name}, line {place.lineno})"


@dataclass(frozen=True)
class Assessment:
    fault: str = ""
    calls: float = 0.0
    """A rough guess at the likelihood calls that the task needs."""
    size: int = 1
    """Of its data."""

    @property
    def call_cost(self) -> float:
        """In arbitrary units. Part of it is independent of the data."""
        return self.size + 1500

    @property
    def cost(self) -> float:
        return self.calls * self.call_cost


def assess(_: Team, tasks: list[Task]) -> list[Assessment]:
    """Reads and checks all that each task needs. Neighbours often share their problem."""
    assessments, known, problem = [], "", None
    for task in tasks:
        if signals.received():
            break
        try:
            if task.fault:
                raise InputError(task.fault)
            job = task.load()
            key = stamp({k: v for k, v in job if k not in ("name", "sampler", "temperature")})
            if problem is None or key != known:
                problem, known = job.problem(), key
            calls = _calls(job, problem, task.block)
            assessments.append(Assessment("", calls, evaluation.data_size(problem)))
        except Exception as error:
            assessments.append(Assessment(explain(error)))
    return assessments


def _calls(job: Job, problem: Problem, block: Block | None) -> float:
    if block is None:
        # Building the levels costs about as much as 200 effective samples.
        samples = job.sampler.target_ess + 200
        return min(CALLS_PER_SAMPLE * samples * problem.layout.n_saved, job.sampler.max_calls)
    evaluation.evaluate(problem, block, evaluation.extremes_of(block))
    return block.stop - block.start


def is_damaged(_: Team, order: tuple[Path, bool]) -> bool:
    """For a task's file, and whether that is a block of a scan."""
    path, is_block = order
    try:
        campaign_file.verify(path, campaign_file.BLOCK_FORMAT if is_block else result_file.FORMAT)
    except InputError as error:
        return isinstance(error, Damaged)
    return False


@dataclass(frozen=True)
class Assignment:
    task: Task
    folder: Folder
    overwrite: bool
    checkpoint_every: float


def perform(team: Team, assignment: Assignment) -> Ending:
    task, folder, began = assignment.task, assignment.folder, time.monotonic()
    output = folder.result(task.name)
    try:
        if task.block is None:
            ending = _fit(team, task.load(), output, assignment)
        else:
            ending = _evaluate(task.load(), task.block, output, assignment.overwrite)
    except (Exception, SystemExit) as error:
        ending = Ending("failed", explain(error))
    ending = replace(ending, seconds=time.monotonic() - began)
    try:
        folder.record(task.name, task.stamp, ending)
    except OSError as error:
        return Ending("failed", ending.reason or f"Its state could not be saved: {error}")
    return ending


def _fit(team: Team, job: Job, output: Path, assignment: Assignment) -> Ending:
    control = Control(output, checkpoint_every=assignment.checkpoint_every)
    try:
        result = fit_job(team, job, control)
    except InputError:
        # Only a result that cannot be continued is replaced. Any other refusal just comes again.
        if not (assignment.overwrite and output.exists()):
            raise
        result = fit_job(team, job, replace(control, overwrite=True))
    if result.converged:
        return Ending("done", final=True)
    reason = result.record.header.stopped
    return Ending("stopped", reason, final=not reason.startswith("received"))


def _evaluate(job: Job, block: Block, output: Path, overwrite: bool) -> Ending:
    with suppress(Halted), claim(output):
        evaluation.write_block(output, job, block, overwrite)
        return Ending("done", final=True)
    return Ending("stopped", f"received {signals.received()}")
