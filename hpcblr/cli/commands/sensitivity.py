import sys
from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.commands.batch import Restart
from hpcblr.cli.commands.lag import print_findings
from hpcblr.cli.commands.summary import Format
from hpcblr.cli.common import (
    FAILED,
    STOPPED,
    Assignments,
    BatchTime,
    JobFile,
    Workers,
    reporting_errors,
)


def sensitivity(
    job: JobFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the fits, table and figure.")
    ],
    assignments: Assignments = None,
    workers: Workers = None,
    max_time: BatchTime = None,
    overwrite: Restart = False,
    format: Format = Format.table,
) -> None:
    """Refit a job under other assumptions, and give one mass with its systematic error."""
    from hpcblr.parallel import is_leader, signals

    with signals.catching(), reporting_errors():
        from hpcblr.campaign.batching import BatchInterrupted
        from hpcblr.report import study
        from hpcblr.report.sensitivity import of_sensitivity
        from hpcblr.workflow.documents import parse_assignments

        try:
            found = study.sensitivity(
                job,
                output,
                overrides=parse_assignments(assignments or []),
                workers=workers,
                max_time=max_time,
                overwrite=overwrite,
                report=lambda line: print(line, file=sys.stderr, flush=True),
            )
        except BatchInterrupted:
            raise typer.Exit(STOPPED) from None
        if is_leader():
            print_findings(of_sensitivity(found.summary), format)
            print(f"The page, tables and figure are in {output}.", file=sys.stderr)
        if not found.converged:
            failed = any(variant["state"] == "failed" for variant in found.summary["variants"])
            if is_leader() and not failed:
                print("Run the same command to continue.", file=sys.stderr)
            raise typer.Exit(FAILED if failed else STOPPED)
