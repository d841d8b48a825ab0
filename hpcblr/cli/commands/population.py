from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.commands.lag import ReportFolder, print_findings
from hpcblr.cli.commands.summary import Format
from hpcblr.cli.common import Overwrite, reporting_errors

Workers = Annotated[
    int | None, typer.Option(min=1, help="Processes; by default one for each core.")
]


def population(
    sources: Annotated[
        list[Path], typer.Argument(help="Result files, campaigns and tables of published values.")
    ],
    parameters: Annotated[
        list[str] | None,
        typer.Option("--parameter", "-p", metavar="NAME", help="By default, both virial factors."),
    ] = None,
    against: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Fit a trend with this quantity.")
    ] = None,
    select: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="Use only these tasks of a campaign."),
    ] = None,
    repeats: Annotated[
        bool, typer.Option("--repeats", help="Count each fit of one object as an object.")
    ] = False,
    max_dispersion: Annotated[
        float | None, typer.Option(help="The bound of its flat prior; 2 for a logarithm.")
    ] = None,
    seed: int = 0,
    workers: Workers = None,
    format: Format = Format.table,
    report: ReportFolder = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the mean and dispersion of a quantity over many objects, and its trends."""
    choices = [choice.partition("=") for choice in select or []]
    if not all(sign for _, sign, _ in choices):
        raise typer.BadParameter("write COLUMN=VALUE, as in epoch=best", param_hint="--select")
    with reporting_errors():
        from hpcblr.campaign import population as library
        from hpcblr.report.findings import of_population

        found = library.population(
            *sources,
            parameters=parameters or (),
            against=against or None,
            select={key.strip(): value.strip() for key, _, value in choices},
            repeats=repeats,
            max_dispersion=max_dispersion,
            seed=seed,
            workers=workers,
        )
        print_findings(of_population(found.summary), format)
        if report:
            from hpcblr.report import writing

            writing.write_report(found, report, overwrite=overwrite)
