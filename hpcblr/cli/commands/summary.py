from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from hpcblr.cli.common import TableOrJson, print_found, reporting_errors, show


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    ecsv = "ecsv"
    latex = "latex"


def numbers(text: str | None, option: str) -> tuple[float, ...] | None:
    """Of an option that takes them with commas between."""
    try:
        return None if text is None else tuple(map(float, text.replace("−", "-").split(",")))
    except ValueError:
        raise typer.BadParameter("give numbers with commas between", param_hint=option) from None


VpSigma = Annotated[
    str | None,
    typer.Option(
        metavar="LOG[,ERROR]",
        help="Your own virial product for the rms spectrum's σ, in solar masses.",
    ),
]
VpFwhm = Annotated[
    str | None, typer.Option(metavar="LOG[,ERROR]", help="The same for the mean spectrum's FWHM.")
]
Luminosity = Annotated[
    str | None,
    typer.Option(metavar="LOG[,ERROR]", help="λL_λ(5100 Å) in erg/s, in place of the job's."),
]


def given_values(**texts: str | None) -> dict[str, Any]:
    return {
        name: numbers(text, "--" + name.replace("_", "-"))
        for name, text in texts.items()
        if text is not None
    }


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
    virial: Annotated[
        bool, typer.Option("--virial", help="Add the virial factors and the Eddington ratio.")
    ] = False,
    log_vp_sigma: VpSigma = None,
    log_vp_fwhm: VpFwhm = None,
    log_l5100: Luminosity = None,
    format: Format = Format.table,
) -> None:
    """Print a result's verdict, modes and parameters."""
    with reporting_errors():
        from hpcblr.base import InputError
        from hpcblr.campaign.load import Campaign, load
        from hpcblr.report import campaign_summary, comparison
        from hpcblr.report.summary import FORMATS, terminal

        given = given_values(
            log_vp_sigma=log_vp_sigma, log_vp_fwhm=log_vp_fwhm, log_l5100=log_l5100
        )
        loaded = load(result)
        if isinstance(loaded, Campaign):
            if scan or where or temperature is not None or virial or given:
                raise InputError(
                    "--temperature, --where, --scan and --virial need a task's own result file; "
                    "`hpcblr status --format json` lists them."
                )
            print(campaign_summary.FORMATS[format](loaded))
            return
        if virial or given:
            loaded = loaded.with_virial_factors(**given)
        if scan:
            if temperature is not None or format not in (Format.table, Format.json):
                raise InputError("--scan chooses its own temperatures, and prints a table or JSON.")
            print_found(loaded.scan(where=where), comparison.temperature_scan, TableOrJson(format))
        elif format == Format.table:
            show(terminal(loaded.summary(temperature=temperature, where=where)))
        else:
            print(FORMATS[format](loaded.summary(temperature=temperature, where=where)))
