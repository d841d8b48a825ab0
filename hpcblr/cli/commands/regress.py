from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from hpcblr.cli.commands.lag import ReportFolder
from hpcblr.cli.commands.summary import Format
from hpcblr.cli.common import STOPPED, Overwrite, reporting_errors, show


class ZeroError(StrEnum):
    limit = "limit"
    exact = "exact"


def _column(help: str, *names: str) -> Any:
    return typer.Option(*names, metavar="COLUMN", help=help)


def regress(
    table: Annotated[Path, typer.Argument(help="A table with a header (text, ECSV, FITS, HDF5).")],
    y: Annotated[str, _column("The response.", "-y")] = "y",
    x: Annotated[
        list[str] | None, _column("A covariate; repeat for more. [default: x]", "-x")
    ] = None,
    y_error: Annotated[str | None, _column("Or one number. By default the like of Y_err.")] = None,
    x_error: Annotated[list[str] | None, _column("The same, once for each -x.")] = None,
    correlation: Annotated[
        list[str] | None, _column("Or one number: between the errors of y and of each -x.")
    ] = None,
    pivot: Annotated[list[float] | None, typer.Option(help="Subtracted from each -x.")] = None,
    upper_limit: Annotated[str | None, _column("1 where y is an upper limit.")] = None,
    lower_limit: Annotated[str | None, _column("1 where y is a lower limit.")] = None,
    exclude: Annotated[str | None, _column("1 in the rows to leave out.")] = None,
    zero_error: Annotated[
        ZeroError | None, typer.Option(help="What an error of zero among others means.")
    ] = None,
    components: Annotated[int, typer.Option(help="Gaussians that describe the covariates.")] = 3,
    target_ess: Annotated[float, typer.Option(help="Effective samples to reach.")] = 1000,
    seed: int = 0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save it for mass.relation_file (JSON).")
    ] = None,
    report: ReportFolder = None,
    overwrite: Overwrite = False,
    format: Format = Format.table,
) -> None:
    """Fit a line with errors in all variables, intrinsic scatter and limits."""
    with reporting_errors():
        from hpcblr.analysis import regression
        from hpcblr.data.cells import number
        from hpcblr.report.regression import of_regression, terminal

        def given(text: str) -> str | float:
            value = number(text)
            return text if value is None else value

        found = regression.regress(
            table,
            y,
            x or "x",
            y_error=None if y_error is None else given(y_error),
            x_error=[*map(given, x_error)] if x_error else None,
            correlation=[*map(given, correlation)] if correlation else 0.0,
            pivot=pivot or 0.0,
            upper_limit=upper_limit,
            lower_limit=lower_limit,
            exclude=exclude,
            zero_error=None if zero_error is None else zero_error.value,
            components=components,
            target_ess=target_ess,
            seed=seed,
            output=output,
            overwrite=overwrite,
        )
        if format == Format.table:
            show(terminal(found.summary))
        else:
            print(of_regression(found.summary).text(format))
        if report:
            from hpcblr.report.writing import write_report

            write_report(found, report, overwrite=overwrite)
        if not found.converged:
            raise typer.Exit(STOPPED)
