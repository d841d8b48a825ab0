"""Exit statuses, options and printing that the commands share."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

if TYPE_CHECKING:
    from rich.console import RenderableType

FAILED, BAD_INPUT, STOPPED = 1, 2, 75

JobFile = Annotated[Path, typer.Argument(help="The job file (TOML).")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Replace a dotted job key with a TOML value."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what the output holds.")]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Without MPI. By default, one for each core.")
]
BatchTime = Annotated[
    float | None, typer.Option(min=0, metavar="SECONDS", help="Save and stop after this long.")
]
Departures = Annotated[
    str | None,
    typer.Option(
        metavar="random|KIND,...", help="Let the gas and the spectra depart from the model."
    ),
]
Strict = Annotated[
    bool, typer.Option("--strict", help="Exit 75 only if more time would help, and else 1.")
]


class TableOrJson(StrEnum):
    table = "table"
    json = "json"


def departure_overrides(departures: str | None) -> dict[str, Any]:
    """The job keys that --departures stands for."""
    if departures is None:
        return {}
    kinds = [kind.strip() for kind in departures.split(",")]
    return {
        "departures.random": "random" in kinds,
        "departures.always": [kind for kind in kinds if kind != "random"],
    }


def is_terminal(stream: TextIO) -> bool:
    """Open MPI gives every rank a terminal, even when the job's output goes to a log."""
    return stream.isatty() and "OMPI_COMM_WORLD_SIZE" not in os.environ


@contextmanager
def reporting_errors() -> Iterator[None]:
    """One message and the right exit status, however many ranks meet the error."""
    from hpcblr.base import InputError
    from hpcblr.parallel.launch import is_leader

    try:
        yield
    except (typer.Exit, BrokenPipeError):
        raise
    except Exception as error:
        expected = isinstance(error, InputError | OSError)
        if is_leader():
            if not expected:
                raise
            print(f"hpcblr: {error}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT if isinstance(error, InputError) else FAILED) from None


def show(renderables: "Iterable[RenderableType]") -> None:
    from rich.console import Console

    console = Console() if is_terminal(sys.stdout) else Console(width=200, force_terminal=False)
    for renderable in renderables:
        console.print(renderable)


def print_found(
    found: Any, render: "Callable[[Any], Iterable[RenderableType]]", format: TableOrJson
) -> None:
    if format == TableOrJson.json:
        print(json.dumps(found, indent=2))
    else:
        show(render(found))
