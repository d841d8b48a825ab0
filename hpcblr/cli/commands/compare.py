from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.common import TableOrJson, print_found, reporting_errors


def compare(
    results: Annotated[
        list[Path], typer.Argument(help="Result files; the first is the reference.")
    ],
    temperature: Annotated[
        float | None, typer.Option(metavar="T", help="By default, the largest of the results'.")
    ] = None,
    format: TableOrJson = TableOrJson.table,
) -> None:
    """Set results side by side, with Bayes factors if their data are the same."""
    with reporting_errors():
        from hpcblr.analysis import comparison
        from hpcblr.report.comparison import comparison as render

        print_found(comparison.compare(*results, temperature=temperature), render, format)
