"""Which files an output may replace."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path

from hpcblr.base import InputError
from hpcblr.store.atomic import target_of


def check_output(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse a file that cannot be written, that is one of `inputs`, or that exists unasked."""
    if path.is_dir():
        raise InputError(f"The output {path} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"The output {path} is in a folder that does not exist.")
    if not path.exists():
        return
    if any(source.exists() and source.samefile(path) for source in inputs):
        raise InputError(f"{path} is an input of this command. Choose another output.")
    if not overwrite:
        raise InputError(f"{path} exists. Choose another output, or use --overwrite.")


def set_aside(path: Path, label: str) -> Path:
    """Give a file a free name with `label` in it, and return that. A symbolic link stays."""
    path = target_of(path)
    return path.rename(unused_name(path, label))


def unused_name(path: Path, label: str) -> Path:
    """A free name beside `path`: result.LABEL.h5, then result.LABEL-2.h5 and so on."""
    labels = (label if number == 1 else f"{label}-{number}" for number in count(1))
    names = (path.with_suffix(f".{each}{path.suffix}") for each in labels)
    return next(name for name in names if not name.exists())
