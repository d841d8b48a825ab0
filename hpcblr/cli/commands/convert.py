import sys
from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.common import Overwrite, reporting_errors


def convert(
    parameters: Annotated[Path, typer.Argument(help="A BRAINS parameter file.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The job file. By default it is printed.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn a BRAINS parameter file into a job, and list what has no equivalent."""
    with reporting_errors():
        from hpcblr.workflow.convert import convert

        conversion = convert(parameters, output, overwrite=overwrite)
        if output is None:
            sys.stdout.write(conversion.toml())
        else:
            print(*conversion.remarks(), f"Wrote {output}. Next: hpcblr check {output}", sep="\n")
