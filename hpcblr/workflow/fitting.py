"""The ways to start a fit."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

from hpcblr.analysis.result import Result
from hpcblr.base import Floats
from hpcblr.parallel import Team, together, world
from hpcblr.store.outputs import check_output
from hpcblr.workflow.documents import validated
from hpcblr.workflow.job import Job, JobLike, SamplerOptions, load_job
from hpcblr.workflow.python_model import PythonModel
from hpcblr.workflow.resume import Task
from hpcblr.workflow.run import Control, Progress, run

Output = str | PathLike[str] | None


class Interrupted(KeyboardInterrupt):
    """A signal stopped the fit. Its work is in the output file, and in `result`."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result


def fit_job(team: Team, job: Job, control: Control) -> Result:
    """For the leader of a team."""
    if control.output is not None and control.output.exists():
        check_output(control.output, overwrite=True, inputs=job.inputs())
    team.map(_preload, None, [job.slow_imports] * team.size)  # or the ranks would take turns
    problem = job.problem()
    team.share(problem)
    task = Task(problem, job.sampler, job.temperature, job.name, job.method, job.toml(), job.truth)
    return run(team, task, control)


def _preload(model: None, _: None, modules: Sequence[str]) -> None:
    for module in modules:
        import_module(module)


def fit(
    job: JobLike,
    output: Output = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    seed: int | None = None,
    max_time: float | None = None,
    overwrite: bool = False,
    progress: Callable[[Progress], None] | None = None,
) -> Result:
    """Fit a job, or continue the fit that `output` holds.

    `job` is a job file or a mapping of the same form, and `overrides` has dotted keys. Under MPI,
    call it on every rank. Check `converged` on the result: `max_time` (seconds) and
    `sampler.max_calls` can stop a run early. A signal raises `Interrupted` once the work is saved.
    """
    changes = {**(overrides or {}), **({} if seed is None else {"sampler.seed": seed})}
    control = _control(output, overwrite, max_time, progress)
    return _unless_interrupted(
        together(lambda team: fit_job(team, load_job(job, changes), control), world())
    )


def sample(
    log_likelihood: Callable[[Floats], float],
    priors: Mapping[str, Any],
    output: Output = None,
    *,
    name: str = "",
    max_time: float | None = None,
    overwrite: bool = False,
    progress: Callable[[Progress], None] | None = None,
    **sampler: Any,
) -> Result:
    """Sample any likelihood, as `fit` samples a job.

    `priors` are written as in a job file, and `log_likelihood` takes an array of the parameters in
    that order. Other keywords are the keys of [sampler]. `depth` is 25 by default here, to find
    narrow peaks that lie well inside broad ones.
    """
    problem = PythonModel(log_likelihood, priors)
    task = Task(
        problem, validated(SamplerOptions, {"depth": 25} | sampler, "sampler"), 1.0, name, "python"
    )
    control = _control(output, overwrite, max_time, progress)
    return _unless_interrupted(together(lambda team: run(team, task, control), world(), problem))


def _control(
    output: Output,
    overwrite: bool,
    max_time: float | None,
    progress: Callable[[Progress], None] | None,
) -> Control:
    return Control(None if output is None else Path(output), overwrite, max_time, progress=progress)


def _unless_interrupted(result: Result) -> Result:
    if result.record.header.stopped.startswith("received SIG"):
        raise Interrupted(result)
    return result
