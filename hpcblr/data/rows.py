"""From a source to columns of numbers by role, and which of their rows can be used."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpcblr.base import Bools, Floats, InputError
from hpcblr.data import units
from hpcblr.data.arrays import as_rows, columns_of
from hpcblr.data.assignment import assign
from hpcblr.data.cells import Cells, Column, Origin, to_numbers
from hpcblr.data.layout import Expected
from hpcblr.data.roles import Roles, is_magnitude
from hpcblr.data.sources import Source
from hpcblr.data.text import read_cells

_MISSING_FLUX = (-99.0, -999.0, -9999.0)


@dataclass(frozen=True)
class Rows:
    """Values in days, Å and km/s, in the source's order and frame; NaN where missing."""

    origin: Origin
    values: dict[str, Floats]
    flagged: Bools
    """By the mask column."""
    per_frequency: bool


def read_rows(source: Source, roles: Roles, folder: Path, max_rows: int, notes: list[str]) -> Rows:
    if source.file is None:
        cells = Cells(Origin("`data`"), columns_of(source.data, "`data`"))
    else:
        own = source.columns.values() if isinstance(source.columns, dict) else ()
        cells = read_cells(
            folder / source.file,
            Expected(lambda name: bool(roles.of(name)) or is_magnitude(name) or name in own),
            max_lines=max_rows,
        )
    columns, origin = as_rows(assign(cells, roles, source.columns, notes), cells.origin, max_rows)
    flagged = np.zeros(len(columns["time"].values), bool)
    if "mask" in columns:
        flagged = np.nan_to_num(_numbers("mask", _as_flags(columns["mask"]), origin, flagged)) != 0
        del columns["mask"]
    scales = {role: units.scale(role, columns, origin.name) for role in columns}
    with np.errstate(over="ignore"):
        values = {r: _numbers(r, c, origin, flagged) * scales[r] for r, c in columns.items()}
    per_frequency = "flux" in columns and units.is_per_frequency(columns["flux"])
    return Rows(origin, values, flagged, per_frequency)


def usable_rows(rows: Rows, notes: list[str]) -> Bools:
    """Each row that is left out is counted once, under its first fault."""
    flux, error = rows.values["flux"], rows.values["error"]
    faults = {"marked in the mask column": rows.flagged}
    for role in ("time", "wavelength", "velocity"):
        if role in rows.values:
            faults[f"with a missing or infinite {role}"] = ~np.isfinite(rows.values[role])
    faults["with a missing or infinite flux"] = ~np.isfinite(flux) | np.isin(flux, _MISSING_FLUX)
    faults["with a missing, infinite, zero or negative error"] = ~np.isfinite(error) | (error <= 0)
    usable = np.ones(len(flux), bool)
    found = []
    for fault, applies in faults.items():
        new = np.flatnonzero(applies & usable)
        if new.size:
            found.append(f"{new.size:,} of {len(flux):,} points {fault}")
            notes.append(
                f"{rows.origin.name}: masked {found[-1]} (first at {rows.origin.place(new[0])})."
            )
            usable[new] = False
    if not usable.any():
        raise InputError(
            f"{rows.origin.name} has no usable points: {'; '.join(found)}. "
            "Check the order of the columns, and set `columns` if it differs."
        )
    return usable


def _as_flags(column: Column) -> Column:
    if column.values.dtype.kind not in "OU":
        return column
    words = {"true": "1", "false": "0"}
    cells = [words.get(str(cell).lower(), str(cell)) for cell in column.values]
    return Column(column.name, "", np.array(cells, object))


def _numbers(role: str, column: Column, origin: Origin, ignored: Bools) -> Floats:
    numbers, unreadable = to_numbers(column.values)
    for row in np.flatnonzero(unreadable & ~ignored)[:1]:
        raise InputError(
            f"{origin.at(row)}: the {role} {str(column.values[row])!r} is not a number. Write "
            "plain numbers such as 54321.5, with a decimal point and no thousands separator or "
            "unit; write nan for a missing value, and start lines that are not data with #."
        )
    return numbers
