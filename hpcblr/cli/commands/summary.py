from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.common import TableOrJson, print_found, reporting_errors, show


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    latex = "latex"


def summary(
    result: Annotated[Path, typer.Argument(help="A result file, or a campaign's file or folder.")],
    temperature: Annotated[
        float | None, typer.Option(metavar="T", help="Weight the samples at this temperature.")
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="CONDITION", help="Such as 'theta_i > 12'.")
    ] = None,
    scan: Annotated[
        bool, typer.Option("--scan", help="Show how the result changes with the temperature.")
    ] = False,
    format: Format = Format.table,
) -> None:
    """Print a result's verdict, modes and parameters."""
    with reporting_errors():
        from hpcblr.base import InputError
        from hpcblr.campaign.load import Campaign, load
        from hpcblr.report import campaign_summary, comparison
        from hpcblr.report.summary import FORMATS, terminal

        loaded = load(result)
        if isinstance(loaded, Campaign):
            if scan or where or temperature is not None:
                raise InputError(
                    "--temperature, --where and --scan need a task's own result file; "
                    "`hpcblr status --format json` lists them."
                )
            print(campaign_summary.FORMATS[format](loaded))
        elif scan:
            if temperature is not None or format in (Format.csv, Format.latex):
                raise InputError("--scan chooses its own temperatures, and prints a table or JSON.")
            print_found(loaded.scan(where=where), comparison.temperature_scan, TableOrJson(format))
        elif format == Format.table:
            show(terminal(loaded.summary(temperature=temperature, where=where)))
        else:
            print(FORMATS[format](loaded.summary(temperature=temperature, where=where)))
