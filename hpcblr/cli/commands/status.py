from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.common import FAILED, reporting_errors


class Format(StrEnum):
    table = "table"
    json = "json"


def status(
    folder: Annotated[Path, typer.Argument(help="The output folder of a batch.")],
    format: Format = Format.table,
    part: Annotated[
        str, typer.Option(metavar="I/N", help="Show only every Nth task from the Ith, for arrays.")
    ] = "0/1",
    unfinished: Annotated[
        bool,
        typer.Option(
            "--unfinished", help="Exit 0 only if work has begun and more time would help, else 1."
        ),
    ] = False,
) -> None:
    """Show how far a campaign has come, and why any task failed. Safe on a live run."""
    with reporting_errors():
        from hpcblr.campaign.folder import status
        from hpcblr.campaign.parts import is_unfinished, parse_part, status_of_part
        from hpcblr.report.campaign_status import as_json, lines

        found = status_of_part(status(folder), parse_part(part))
        print(as_json(found) if format == Format.json else "\n".join(lines(found)))
        if unfinished and not is_unfinished(found):
            raise typer.Exit(FAILED)
