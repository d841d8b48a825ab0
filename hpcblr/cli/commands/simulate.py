import shlex
from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.common import (
    Assignments,
    Departures,
    JobFile,
    Overwrite,
    departure_overrides,
    reporting_errors,
)


def simulate(
    job: JobFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    assignments: Assignments = None,
    seed: Annotated[int, typer.Option(help="For the parameters, the continuum and the noise.")] = 0,
    departures: Departures = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate a job's campaign from its [truth] or its priors, as a new job to fit."""
    with reporting_errors():
        from hpcblr.workflow import simulation
        from hpcblr.workflow.documents import parse_assignments

        overrides = departure_overrides(departures) | parse_assignments(assignments or [])
        announce(
            simulation.simulate(job, output, overrides=overrides, seed=seed, overwrite=overwrite)
        )


def announce(job: Path) -> None:
    command = ["hpcblr", "fit", str(job), "-o", str(job.with_name("result.h5"))]
    print(f"Wrote {job} and its data. To fit it:\n  {shlex.join(command)}")
