import sys
from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.common import (
    STOPPED,
    Assignments,
    BatchTime,
    Departures,
    JobFile,
    TableOrJson,
    Workers,
    departure_overrides,
    print_found,
    reporting_errors,
)


def calibrate(
    job: JobFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the simulations and their fits.")
    ] = Path("calibration"),
    simulations: Annotated[int, typer.Option("--simulations", "-n")] = 60,
    assignments: Assignments = None,
    at_truth: Annotated[
        bool, typer.Option("--at-truth", help="Keep the job's [truth]: a forecast for one object.")
    ] = False,
    departures: Departures = None,
    workers: Workers = None,
    max_time: BatchTime = None,
    format: TableOrJson = TableOrJson.table,
) -> None:
    """Fit simulations drawn from a job's priors, and report coverage, ranks and bias."""
    from hpcblr.parallel import is_leader, signals

    with signals.catching(), reporting_errors():
        from hpcblr.campaign import calibration
        from hpcblr.campaign.batching import BatchInterrupted
        from hpcblr.report.comparison import calibration as render
        from hpcblr.workflow.documents import parse_assignments

        try:
            found = calibration.calibrate(
                job,
                output,
                simulations=simulations,
                overrides=departure_overrides(departures) | parse_assignments(assignments or []),
                at_truth=at_truth,
                workers=workers,
                max_time=max_time,
                report=lambda line: print(line, file=sys.stderr, flush=True),
            )
        except BatchInterrupted:
            raise typer.Exit(STOPPED) from None
        if is_leader():
            print_found(found, render, format)
        if found["converged"] < simulations:
            raise typer.Exit(STOPPED)
