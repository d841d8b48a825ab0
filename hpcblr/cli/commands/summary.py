from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.common import reporting_errors, show


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    latex = "latex"


def summary(
    result: Annotated[Path, typer.Argument(help="A result file (HDF5).")],
    temperature: Annotated[
        float | None, typer.Option(metavar="T", help="Weight the samples at this temperature.")
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="CONDITION", help="Such as 'theta_i > 12'.")
    ] = None,
    format: Format = Format.table,
) -> None:
    """Print a result's verdict, modes and parameters."""
    with reporting_errors():
        from hpcblr.analysis.result import load
        from hpcblr.report.summary import as_csv, as_json, as_latex, terminal

        found = load(result).summary(temperature=temperature, where=where)
        if format == Format.table:
            show(terminal(found))
        else:
            print({"json": as_json, "csv": as_csv, "latex": as_latex}[format](found))
