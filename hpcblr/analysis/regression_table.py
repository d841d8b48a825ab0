"""The columns of a regression: values, errors and limits, from a file or a table in memory."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hpcblr.analysis.regression_sampler import Measurements
from hpcblr.base import Bools, Floats, InputError, Ints
from hpcblr.data.arrays import columns_of
from hpcblr.data.assignment import find_column
from hpcblr.data.cells import Cells, Column, Origin, measured_numbers
from hpcblr.data.files import read_cells
from hpcblr.data.filters import labels
from hpcblr.data.layout import Expected
from hpcblr.data.limits import check_size
from hpcblr.data.roles import ERROR, plain

MAX_ROWS = 100_000
Spread = str | float | None
"""A column's name, one number for every row, or None for the column with the usual name."""
ZeroError = Literal["limit", "exact"] | None

_SIDES = {"<": 1, "≤": 1, ">": -1, "≥": -1}
_FLAGS = dict.fromkeys(["true", "t", "yes", "y", *_SIDES], "1") | dict.fromkeys(
    ["false", "f", "no", "n"], "0"
)


@dataclass(frozen=True)
class Request:
    """Which columns to fit."""

    y: str
    x: Sequence[str]
    y_error: Spread
    x_error: Sequence[Spread]
    correlation: Sequence[str | float]
    upper_limit: str | None
    lower_limit: str | None
    exclude: str | None
    zero_error: ZeroError


def read_measurements(table: Any, request: Request) -> tuple[Measurements, list[str]]:
    sheet = _Sheet(_cells(table, [request.y, *request.x]))
    (y, side), y_error = (
        sheet.values(request.y, "-y"),
        sheet.errors(request.y, request.y_error, "y"),
    )
    x, x_sides = np.stack([sheet.values(name, "-x") for name in request.x], axis=-1)
    x_error = np.column_stack(
        [sheet.errors(*pair, "x") for pair in zip(request.x, request.x_error, strict=True)]
    )
    correlation = np.column_stack(
        [sheet.numbers(given, "--correlation") for given in request.correlation]
    )
    side[sheet.flags(request.upper_limit, "--upper-limit")] = 1
    side[sheet.flags(request.lower_limit, "--lower-limit")] = -1
    y_error[(side != 0) & ~(y_error > 0)] = 0

    sheet.drop(sheet.flags(request.exclude, "--exclude"), f"marked in {request.exclude}")
    sheet.drop(~np.isfinite(np.c_[y, x]).all(axis=1), "with a missing value")
    sheet.drop(x_sides.any(axis=1), "with a limit in a covariate")
    sheet.drop(
        ~np.isfinite(np.c_[y_error, x_error, correlation]).all(axis=1), "with a missing error"
    )
    sheet.refuse((np.c_[y_error, x_error] < 0).any(axis=1), "an error is negative. Give its size.")
    sheet.refuse(
        (correlation**2).sum(axis=1) >= 1,
        "the correlations of y's error with those of x must lie between −1 and 1, and their "
        "squares must sum to less than 1.",
    )
    for name, errors in zip(request.x, x_error.T, strict=True):
        zeros = sheet.marked_by_zero(name, errors, sheet.used, request.zero_error, "--exclude")
        sheet.drop(zeros, "with a limit in a covariate")
    detected = sheet.used & (side == 0)
    side[
        sheet.marked_by_zero(request.y, y_error, detected, request.zero_error, "--upper-limit")
    ] = 1
    # Ties are broken by value, so that the order of the rows cannot reach the result.
    rows = np.flatnonzero(sheet.used)
    rows = rows[np.lexsort(np.c_[correlation, side, y_error, x_error, y, x][rows].T)]
    arrays = (array[rows] for array in (x, x_error, y, y_error, correlation, side))
    return Measurements(*arrays), sheet.notes


def _cells(table: Any, names: list[str]) -> Cells:
    if not isinstance(table, str | PathLike):
        return Cells(Origin("The table"), columns_of(table, "The table"))
    wanted = set(map(plain, names))
    expected = Expected(lambda name: plain(name) in wanted, named_rows=True)
    return read_cells(Path(table), expected, max_lines=2 * MAX_ROWS, as_text=True)


class _Sheet:
    """A table, and which of its rows are still in use."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.origin = cells, cells.origin
        self.n_rows = max((len(np.atleast_1d(c.values)) for c in cells.columns), default=0)
        check_size(self.origin.name, self.n_rows, MAX_ROWS, "rows")
        self.used = np.ones(self.n_rows, bool)
        self.notes = list(cells.notes)

    def column(self, name: str, option: str) -> Column:
        column = self.cells.columns[find_column(self.cells, name, option)]
        if column.values.shape != (self.n_rows,):
            raise InputError(
                f"{self.origin.name}: {name} needs one value in each of {self.n_rows} rows."
            )
        return column

    def numbers(self, given: str | float, option: str) -> Floats:
        if not isinstance(given, str):
            return np.full(self.n_rows, float(given))
        return measured_numbers(self.origin, given, self.column(given, option).values)

    def values(self, name: str, option: str) -> tuple[Floats, Ints]:
        """A cell such as <5 is a limit."""
        column = self.column(name, option)
        if column.values.dtype.kind not in "OSU":
            return measured_numbers(self.origin, name, column.values), np.zeros(self.n_rows, int)
        text = self._text(column)
        bare = np.array([cell.lstrip("<≤>≥= ") for cell in text], object)
        return measured_numbers(self.origin, name, bare), np.array(
            [_SIDES.get(cell[:1], 0) for cell in text], int
        )

    def _text(self, column: Column) -> list[str]:
        return list(np.where(np.ma.getmaskarray(column.values), "", labels(column)))

    def errors(self, name: str, given: Spread, axis: str) -> Floats:
        if given is None:
            stem = re.escape(plain(self.column(name, f"-{axis}").name))
            usual = rf"{stem}({ERROR}|sig|sigma)|(e|d|sig|sigma|{ERROR}){stem}"
            found = [c.name for c in self.cells.columns if re.fullmatch(usual, plain(c.name))]
            if len(found) != 1:
                raise InputError(
                    f"{self.origin.name}: {'more than one' if found else 'no'} column has a usual "
                    f"name for the error of {name}, such as {name}_err. Name one with "
                    f"--{axis}-error, or give a number for all rows (0 for exact values)."
                )
            given = found[0]
        return self.numbers(given, f"--{axis}-error")

    def flags(self, name: str | None, option: str) -> Bools:
        if name is None:
            return np.zeros(self.n_rows, bool)
        cells = [_FLAGS.get(cell.lower(), cell) for cell in self._text(self.column(name, option))]
        numbers = np.nan_to_num(measured_numbers(self.origin, name, np.array(cells, object)))
        self.refuse(~np.isin(numbers, (0, 1)), f"{option} needs {name} to be 1 or 0 in each row.")
        return numbers == 1

    def drop(self, rows: Bools, reason: str) -> None:
        if (new := np.flatnonzero(rows & self.used)).size:
            first = self.origin.place(new[0])
            self.notes.append(
                f"Left out {new.size:,} of {self.n_rows:,} rows {reason} (first at {first})."
            )
            self.used[new] = False

    def refuse(self, rows: Bools, fault: str) -> None:
        for row in np.flatnonzero(rows & self.used)[:1]:
            raise InputError(f"{self.origin.at(row)}: {fault}")

    def marked_by_zero(
        self, name: str, errors: Floats, among: Bools, rule: ZeroError, option: str
    ) -> Bools:
        """Tables often mark a limit by an error of zero. As a detection it would bend the line."""
        zeros = among & (errors == 0) & (errors[among] > 0).any()
        if rule is None:
            self.refuse(
                zeros,
                f"the error of {name} is zero here and not elsewhere, which often marks a limit. "
                f"Say which it is with --zero-error limit or --zero-error exact, or mark such rows "
                f"with {option} COLUMN.",
            )
        return zeros & (rule == "limit")
