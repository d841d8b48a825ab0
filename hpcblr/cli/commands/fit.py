import time
from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.common import (
    FAILED,
    STOPPED,
    Assignments,
    JobFile,
    Overwrite,
    Strict,
    reporting_errors,
    show,
)


def fit(
    job: JobFile,
    output: Annotated[Path, typer.Option("--output", "-o", help="The result file (HDF5).")],
    assignments: Assignments = None,
    seed: Annotated[int | None, typer.Option(help="Short for --set sampler.seed=N.")] = None,
    max_time: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="Save and stop after this long.")
    ] = None,
    checkpoint_every: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How often to save.")
    ] = 60,
    strict: Strict = False,
    overwrite: Overwrite = False,
) -> None:
    """Fit a job, or continue its fit. Start it with mpiexec to use several cores."""
    started = time.monotonic()
    from hpcblr.parallel import Team, signals, together, world

    with signals.catching(), reporting_errors():
        from hpcblr.cli.progress import reporter
        from hpcblr.report.summary import terminal
        from hpcblr.workflow.documents import parse_assignments
        from hpcblr.workflow.fitting import fit_job
        from hpcblr.workflow.job import load_job
        from hpcblr.workflow.run import OUT_OF_TIME, Control

        def lead(team: Team) -> int:
            seeding = [] if seed is None else [f"sampler.seed={seed}"]
            loaded = load_job(job, parse_assignments([*(assignments or []), *seeding]))
            with reporter() as progress:
                control = Control(output, overwrite, max_time, checkpoint_every, progress, started)
                result = fit_job(team, loaded, control)
            show(terminal(result.record.summary))
            if result.converged:
                return 0
            if result.record.header.stopped.startswith(OUT_OF_TIME):
                print(f"The work is saved in {output}. Run the same command to continue.")
                return STOPPED
            print(f"The work is saved in {output}. Lift that limit to continue it.")
            return FAILED if strict else STOPPED

        raise typer.Exit(together(lead, world()))
