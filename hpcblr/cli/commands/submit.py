import shlex
import sys
from typing import Annotated

import typer

from hpcblr.cli.commands.batch import CampaignFile, OutputFolder, Restart
from hpcblr.cli.common import FAILED, Assignments, reporting_errors


def submit(
    campaign: CampaignFile,
    output: OutputFolder,
    assignments: Assignments = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the script and a core-hour estimate instead.")
    ] = False,
    overwrite: Restart = False,
) -> None:
    """Submit a campaign to SLURM. It saves before the time limit, and requeues until it is done."""
    with reporting_errors():
        from hpcblr.campaign import slurm
        from hpcblr.report.campaign_submission import faults, outlook
        from hpcblr.workflow.documents import parse_assignments

        overrides = parse_assignments(assignments or [])
        submission = slurm.submit(
            campaign, output, overrides=overrides, overwrite=overwrite, dry_run=dry_run
        )
        for line in faults(submission):
            print(line, file=sys.stderr)
        if dry_run:
            # As comments, so that the output is still a script.
            print(submission.script, *(f"# {line}" for line in outlook(submission)), sep="\n")
        else:
            where = f" on cluster {submission.cluster}" if submission.cluster else ""
            print(f"Submitted job {submission.job_id}{where}.", *outlook(submission))
            print(f"Follow it with: hpcblr status {shlex.quote(str(output))}")
        if dry_run and submission.faults:
            raise typer.Exit(FAILED)
