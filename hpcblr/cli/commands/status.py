from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.common import reporting_errors


class Format(StrEnum):
    table = "table"
    json = "json"


def status(
    folder: Annotated[Path, typer.Argument(help="The output folder of a batch.")],
    format: Format = Format.table,
) -> None:
    """Show how far a campaign has come, and why any task failed. Safe on a live run."""
    with reporting_errors():
        from hpcblr.campaign.folder import status
        from hpcblr.report.campaign_status import as_json, lines

        found = status(folder)
        print(as_json(found) if format == Format.json else "\n".join(lines(found)))
