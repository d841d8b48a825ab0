"""A table as it was given, before its columns have a meaning, and its cells as numbers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpcblr.base import Bools, Floats, InputError, Ints

SPREADSHEET_ERROR = r"#(?:N/A|DIV/0!|VALUE!|NUM!|REF!|NAME\?)"
MISSING_MARKS = (-99.0, -99.9, -99.99, -999.0, -9999.0)
BLOCK = "block"
"""The name by which `select` knows the titled blocks of a file."""
_MISSING = re.compile(rf"|-+|\.\.\.|n/?a|null|none|indef|{SPREADSHEET_ERROR}", re.IGNORECASE)
# Typeset minus signs come with tables copied from papers, and D exponents with Fortran.
_SPELLINGS = str.maketrans("−Dd", "-ee")


@dataclass(frozen=True)
class Column:
    name: str
    """Empty without a header."""
    unit: str
    values: NDArray[Any]


@dataclass(frozen=True)
class Origin:
    """Where rows came from, for messages."""

    name: str
    lines: Ints | None = None
    """Each row's line in its file."""
    shape: tuple[int, ...] | None = None
    """Of the matrices that the rows were unrolled from."""
    indices: Ints | None = None
    """Each row's index in its source, once some have been left out."""

    def subset(self, keep: Bools) -> "Origin":
        if self.lines is not None:
            return replace(self, lines=self.lines[keep])
        indices = np.flatnonzero(keep) if self.indices is None else self.indices[keep]
        return replace(self, indices=indices)

    def place(self, row: int | np.integer[Any]) -> str:
        if self.lines is not None:
            return f"line {self.lines[row]}"
        index = [*np.unravel_index(row, self.shape)] if self.shape else [row]
        if self.indices is not None:
            index[0] = self.indices[index[0]]
        return f"index [{', '.join(map(str, index))}]"

    def at(self, row: int | np.integer[Any]) -> str:
        return f"{self.name}, {self.place(row)}"


@dataclass(frozen=True)
class Cells:
    origin: Origin
    columns: list[Column]
    header: Mapping[str, Any] = field(default_factory=dict)
    """The keywords of a FITS file."""
    extras: list[Column] = field(default_factory=list)
    """What the file says of each row outside its columns, such as the block that it is in."""
    good_times: Floats | None = None
    """(intervals, 2): a FITS file's GTI, in seconds from its reference date."""
    notes: list[str] = field(default_factory=list)
    """On lines that were left out, and might have been rows."""

    def named(self, name: str) -> Column | None:
        """The column or extra with this name, in any letter case."""
        everything = (*self.columns, *self.extras)
        return next((c for c in everything if c.name.casefold() == name.casefold()), None)

    def subset(self, keep: Bools) -> "Cells":
        """These rows alone."""
        columns, extras = (
            [replace(column, values=column.values[keep]) for column in group]
            for group in (self.columns, self.extras)
        )
        return replace(self, origin=self.origin.subset(keep), columns=columns, extras=extras)


def number(cell: str) -> float | None:
    for spelling in (cell, cell.translate(_SPELLINGS)):
        try:
            return float(spelling)
        except ValueError:
            continue
    return None


def to_numbers(values: NDArray[Any]) -> tuple[Floats, Bools]:
    """Native doubles with NaN for what is missing, and which cells hold something else."""
    cells, missing = np.ma.getdata(values), np.ma.getmaskarray(values)
    unreadable = np.zeros(len(cells), bool)
    if cells.dtype.kind in "cmMV":
        # NumPy would cast these, dropping an imaginary part or the unit of a date.
        return np.full(len(cells), np.nan), ~missing
    try:
        numbers = cells.astype(float)
    except (ValueError, TypeError):
        numbers = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells.astype(str) if cells.dtype.kind == "S" else cells):
            text = str(cell).strip()
            if (value := number(text)) is not None:
                numbers[row] = value
            else:
                unreadable[row] = not _MISSING.fullmatch(text)
    numbers[missing] = np.nan
    return numbers, unreadable & ~missing


def measured_numbers(origin: Origin, name: str, values: NDArray[Any]) -> Floats:
    """A column of a catalogue, with NaN for what is missing or marked as missing."""
    numbers, unreadable = to_numbers(values)
    for row in np.flatnonzero(unreadable)[:1]:
        raise InputError(
            f"{origin.at(row)}: {name} is {str(values[row])!r}, which is not a number. "
            "Write plain numbers, with errors in their own columns and nan for a missing value."
        )
    return np.where(np.isin(numbers, MISSING_MARKS), np.nan, numbers)
