import sys
from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.common import (
    FAILED,
    STOPPED,
    Assignments,
    BatchTime,
    Strict,
    Workers,
    reporting_errors,
)

CampaignFile = Annotated[Path, typer.Argument(help="The campaign file (TOML).")]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")]
Restart = Annotated[
    bool, typer.Option("--overwrite", help="Restart the tasks whose data or priors have changed.")
]


def batch(
    campaign: CampaignFile,
    output: OutputFolder,
    assignments: Assignments = None,
    workers: Workers = None,
    max_time: BatchTime = None,
    checkpoint_every: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="How often each fit saves.")
    ] = 60,
    part: Annotated[
        str, typer.Option(metavar="I/N", help="Run only every Nth task from the Ith, for arrays.")
    ] = "0/1",
    strict: Strict = False,
    overwrite: Restart = False,
) -> None:
    """Run a campaign, or what is missing of it. Under MPI, start one rank more than the cores."""
    from hpcblr.parallel import is_leader, signals

    with signals.catching(), reporting_errors():
        from hpcblr.campaign import batching
        from hpcblr.campaign.parts import parse_part
        from hpcblr.report.campaign_status import lines, printable
        from hpcblr.workflow.documents import parse_assignments

        try:
            status = batching.batch(
                campaign,
                output,
                overrides=parse_assignments(assignments or []),
                workers=workers,
                max_time=max_time,
                checkpoint_every=checkpoint_every,
                part=parse_part(part),
                overwrite=overwrite,
                report=lambda line: print(printable(line), file=sys.stderr, flush=True),
            )
        except batching.BatchInterrupted as interruption:
            status = interruption.status
        if is_leader():
            print("\n".join(lines(status)), flush=True)
            if status.interrupted:
                print(f"Stopped by {status.interrupted}. Run the same command to continue.")
                sys.stdout.flush()
        if not status.complete:
            failed = not status.interrupted and (strict or status.counts["failed"])
            raise typer.Exit(FAILED if failed else STOPPED)
