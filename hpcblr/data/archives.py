"""Text formats that describe their own columns: ECSV, AAS and CDS tables, IPAC, QDP and VOTable.

Astropy parses them all. This module only tells them apart and names their columns.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from hpcblr.base import InputError
from hpcblr.data.arrays import columns_of
from hpcblr.data.binary import choose_table
from hpcblr.data.cells import BLOCK, Cells, Column, Origin
from hpcblr.data.layout import Expected, Layout, notes_on_comments

Reader = Callable[[Path, list[str]], Cells]

_QDP_COMMAND = re.compile(r"\s*READ\s+[ST]ERR(\s+\d+)+\s*", re.IGNORECASE)
_QDP_SERIES = {"col1": "time", "col2": "rate"}


def archive_reader(opening: list[str]) -> Reader | None:
    """The reader for a file that starts with these lines, or None for a plain table."""
    if opening and opening[0].startswith("# %ECSV"):
        return _read_ecsv
    if any(line.casefold().startswith("byte-by-byte description") for line in opening):
        return _read_cds
    if any(map(_QDP_COMMAND.fullmatch, opening)):
        return _read_qdp
    first = next((line for line in opening if line.strip() and line[0] != "\\"), "")
    return _read_ipac if first.startswith("|") else None


def read_votable(path: Path, expected: Expected, wanted: str | None) -> Cells:
    from astropy.io import votable

    if re.search(rb"<(\w+:)?STREAM\b[^>]*\bhref", path.read_bytes()):
        raise InputError(f"{path} only links to its data. Download it with the rows included.")
    with _parsing(path, "VOTable"):
        found = list(votable.parse(path).iter_tables())
        names = [table.name or table.ID for table in found]
        if not all(names) or len(set(names)) < len(names):
            names = [str(number) for number in range(1, len(found) + 1)]
        tables = dict(zip(names, found, strict=True))
        fields = {name: [field.name for field in table.fields] for name, table in tables.items()}
        table = tables[choose_table(path, fields, expected, wanted)].to_table(True)
    return Cells(Origin(str(path)), columns_of(table, str(path)))


@contextmanager
def _parsing(path: Path, kind: str) -> Iterator[None]:
    try:
        # Astropy warns of every departure from a standard, and archives are full of them.
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # Its readers fail in many ways, with no common base class.
        reason = " ".join(str(error).split())
        raise InputError(
            f"{path} is not valid {kind}: {reason}. Download or write it again."
        ) from None


def _parsed(path: Path, lines: list[str], kind: str, numbers: list[int]) -> Cells:
    """`numbers` ends with the numbers of the lines that hold the rows."""
    from astropy.table import Table

    with _parsing(path, kind):
        text = [line.rstrip("\n") for line in lines]
        table = Table.read(text, format=f"ascii.{kind.lower()}", guess=False)
    known = 0 < len(table) <= len(numbers)
    origin = Origin(str(path), np.array(numbers[-len(table) :]) if known else None)
    return Cells(origin, columns_of(table, origin.name))


def _numbers_of_rows(lines: list[str], comment: str = "#") -> list[int]:
    return [number for number, line in enumerate(lines, 1) if line.strip()[:1] not in comment]


def _read_ecsv(path: Path, lines: list[str]) -> Cells:
    numbers = _numbers_of_rows(lines)
    cells = _parsed(path, lines, "ECSV", numbers)
    # Astropy writes a name that starts with # as it is, and then reads its row as a comment.
    names = [column.name for column in cells.columns]
    layout = Layout("," if "," in lines[numbers[0] - 1] else None, numbers[0] + 1, names, [])
    hashed = (line if line.startswith("#") else "" for line in lines)
    return replace(cells, notes=notes_on_comments(str(path), hashed, layout))


def _read_cds(path: Path, lines: list[str]) -> Cells:
    """The AAS journals' machine-readable tables have the same form."""
    return _parsed(path, lines, "CDS", _numbers_of_rows(lines))


def _read_ipac(path: Path, lines: list[str]) -> Cells:
    return _parsed(path, lines, "IPAC", _numbers_of_rows(lines))


def _read_qdp(path: Path, lines: list[str]) -> Cells:
    """All the file's tables as one, with the title of each row's table as its block.

    Swift writes a table for each mode of its telescope, and lcurve ends one at every gap.
    """
    commands, rows, numbers, blocks = {}, [], [], []
    comments: list[str] = []
    header: list[str] = []
    title = ""
    for number, line in enumerate(lines, 1):
        words = line.partition("!")[0].split()
        if _QDP_COMMAND.fullmatch(" ".join(words)):
            commands[words[1].upper()] = " ".join(words)
        elif not words:
            comments.append(line.strip("! \t\n"))
        elif re.match(r"[-+.\d]", words[0]):  # Others are separators, or commands to plot.
            for comment in filter(None, comments):
                if len(comment.split()) == len(words):
                    header = comment.split()
                else:
                    title = comment
            comments = []
            rows.append(" ".join(words))
            numbers.append(number)
            blocks.append(title)
    if not rows:
        raise InputError(f"{path} has a header but no rows. Check that it is complete.")
    cells = _parsed(path, [*commands.values(), *rows], "QDP", numbers)
    names = header or [_qdp_name(column.name) for column in cells.columns]
    columns = [replace(c, name=name) for c, name in zip(cells.columns, names, strict=True)]
    return replace(cells, columns=columns, extras=[Column(BLOCK, "", np.array(blocks))])


def _qdp_name(name: str) -> str:
    """Astropy's col2_err becomes rate_err: by custom the first two series are time and rate."""
    series, separator, error = name.partition("_")
    return _QDP_SERIES.get(series, series) + separator + error
