from pathlib import Path
from typing import Annotated

import typer

from hpcblr.cli.commands.simulate import announce
from hpcblr.cli.common import Overwrite, reporting_errors


def example(
    folder: Annotated[Path, typer.Argument(help="The folder to write.")],
    overwrite: Overwrite = False,
) -> None:
    """Write a small simulated campaign and its job file."""
    with reporting_errors():
        from hpcblr.workflow import simulation

        announce(simulation.example(folder, overwrite=overwrite))
