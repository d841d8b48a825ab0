from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.common import BAD_INPUT, Assignments, Overwrite, reporting_errors, show


class Format(StrEnum):
    table = "table"
    json = "json"


def check(
    target: Annotated[Path, typer.Argument(help="A job or campaign file (TOML).")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Draw the data (PNG, PDF or SVG).")
    ] = None,
    assignments: Assignments = None,
    cost: Annotated[bool, typer.Option(help="Sample for a few seconds to time the fit.")] = True,
    overwrite: Overwrite = False,
    format: Format = Format.table,
) -> None:
    """Show how the data are read, whether they can constrain a fit, the priors and the cost."""
    with reporting_errors():
        from hpcblr.campaign.check import check
        from hpcblr.parallel.launch import is_leader
        from hpcblr.report.check import as_json, terminal
        from hpcblr.report.quicklook import quick_look
        from hpcblr.workflow.documents import parse_assignments

        found = check(target, overrides=parse_assignments(assignments or []), cost=cost)
        if is_leader():
            if format == Format.json:
                print(as_json(found))
            else:
                show(terminal(found))
            if output:
                quick_look(found, output, overwrite=overwrite)
        if found.verdict == "bad":
            raise typer.Exit(BAD_INPUT)
