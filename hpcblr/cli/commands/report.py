from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.commands.population import Workers
from hpcblr.cli.commands.summary import Luminosity, VpFwhm, VpSigma, given_values
from hpcblr.cli.common import Overwrite, reporting_errors


class Figures(StrEnum):
    both = "both"
    pdf = "pdf"
    png = "png"
    none = "none"


def report(
    sources: Annotated[list[Path], typer.Argument(help="A result file, several, or a campaign.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    against: Annotated[
        Path | None, typer.Option(metavar="RESULT", help="A fit to compare one result with.")
    ] = None,
    plots: Annotated[
        list[str] | None,
        typer.Option("--plot", metavar="Y:X", help="For an index, such as log_mass:sigma_star."),
    ] = None,
    figures: Annotated[Figures, typer.Option(help="The files to keep of each.")] = Figures.both,
    pages: Annotated[bool, typer.Option(help="Give each fit of an index its own page.")] = True,
    log_vp_sigma: VpSigma = None,
    log_vp_fwhm: VpFwhm = None,
    log_l5100: Luminosity = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a web page with the verdict, figures and tables of a result or a campaign."""
    with reporting_errors():
        from hpcblr.report import writing

        page = writing.write_report(
            sources,
            output,
            against=against,
            plots=plots or (),
            figures={"both": writing.FORMATS, "none": ()}.get(figures, figures.value),
            pages=pages,
            workers=workers,
            overwrite=overwrite,
            **given_values(log_vp_sigma=log_vp_sigma, log_vp_fwhm=log_vp_fwhm, log_l5100=log_l5100),
        )
        print(f"Wrote {page}")
