"""The command line. Each command parses its arguments, makes one library call and prints.

The library is imported inside the commands, so that `--help` answers at once.
"""

import os
from importlib import import_module
from pkgutil import iter_modules

import typer

from hpcblr.cli import commands

app = typer.Typer(
    help="Black hole masses from models of the broad line region.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in iter_modules(commands.__path__):
    app.command()(getattr(import_module(f"{commands.__name__}.{module.name}"), module.name))


def main() -> None:
    # Before NumPy loads: hundreds of ranks would each start a thread for every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    app()
