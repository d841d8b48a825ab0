from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.common import FAILED, reporting_errors


def doctor(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder that results will go to.")
    ] = Path(),
) -> None:
    """Check MPI, the kernel, BLAS and the output folder. Start it as you would start a fit."""
    with reporting_errors():
        from hpcblr.campaign import doctor
        from hpcblr.parallel import is_leader

        findings = doctor.doctor(output)
        if is_leader():
            for finding in findings:
                print(f"{finding.level:8}{finding.subject:9}{finding.detail}", flush=True)
        if any(finding.level == "problem" for finding in findings):
            raise typer.Exit(FAILED)
