"""The table of objects: a name for each, and the job keys in which it differs from the template."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hpcblr.base import InputError
from hpcblr.campaign.key_units import check_unit
from hpcblr.campaign.scans import plain
from hpcblr.data import read_table
from hpcblr.parameters import CATALOGUE
from hpcblr.workflow.documents import anchored, names_files, parse_value

_PARAMETERS = {name.lower(): name for name in CATALOGUE}
FOOTERS = ("total", "totals", "sum", "mean", "average", "grand total")


@dataclass(frozen=True)
class Row:
    name: str
    overrides: dict[str, Any]
    columns: dict[str, Any]
    """The cells, for the summary table."""
    fault: str = ""


def read_objects(
    objects: Any, folder: Path, carry: Collection[str], template: Mapping[str, Any]
) -> tuple[list[Row], list[str]]:
    """Rows and notes, from a file, an astropy table, a mapping of columns or a list of rows."""
    source, notes = "objects", []
    if isinstance(objects, str | PathLike):
        path = folder / Path(objects).expanduser()
        source, folder, objects = str(path), path.parent, read_table(path)
        # A file called 0957 is no more a number than an object is.
        if numeric := [
            c.name
            for c in objects.itercols()
            if names_files(c.name.lower()) and c.dtype.kind == "f"
        ]:
            objects = read_table(path, text_columns=["name", *numeric])
        notes = objects.meta["notes"]
    rows: list[Row] = []
    places: dict[str, str] = {}
    for place, cells in _records(objects, source, carry):
        if "name" not in cells:
            raise InputError(
                f"{source} needs a header with one column called name. It has: {', '.join(cells)}"
            )
        if absent := [key for key in carry if key not in cells]:
            raise InputError(f"carry: {source} has no column {absent[0]!r}")
        if all(cell is None for cell in cells.values()):
            continue
        name = cells.pop("name")
        name = "" if name is None else str(name)
        if not name or "\0" in name:
            raise InputError(f"{source}, {place}: the object has no name. Give it one.")
        if name in places:
            raise InputError(
                f"{source}, {place}: {name!r} is also the name on {places[name]}. Rename one."
            )
        places[name] = place
        try:
            rows.append(_row(name, cells, folder, carry, template))
        except InputError as error:
            rows.append(Row(name, {}, cells, f"{source}, {place}: {error}"))
    if not rows:
        raise InputError(f"{source} lists no objects.")
    if len(rows) > 1 and (last := rows[-1].name).casefold().rstrip(":") in FOOTERS:
        raise InputError(f"{source}, {places[last]}: {last!r} is not an object. Remove the row.")
    return rows, notes


def _is_list(cell: str) -> bool:
    """Of files. A name may start with a bracket too, as [OIII].txt does."""
    return cell.startswith("[") and cell[1:].lstrip().startswith(('"', "'", "{"))


def _records(objects: Any, source: str, carry: Collection[str]) -> Iterator[tuple[str, Any]]:
    lines = getattr(objects, "meta", {}).get("lines")
    if hasattr(objects, "keys"):
        columns = {key: objects[key] for key in objects.keys()}  # noqa: SIM118
        for key, column in columns.items():
            _check_unit(source, key, column, carry)
        if len({len(column) for column in columns.values()}) > 1:
            raise InputError(f"{source}: the columns differ in length.")
        objects = [dict(zip(columns, r, strict=True)) for r in zip(*columns.values(), strict=True)]
    if not isinstance(objects, list | tuple) or not all(isinstance(r, Mapping) for r in objects):
        raise InputError("objects: give the path of a table, a table, or a list of rows.")
    keys: dict[str, str] = {}
    for heading in dict.fromkeys(heading for row in objects for heading in row):
        if (first := keys.setdefault(_key(heading, carry), heading)) != heading:
            raise InputError(f"{source}: {first!r} and {heading!r} are one column. Remove one.")
    for index, row in enumerate(objects):
        for heading, cell in row.items():
            _check_unit(source, heading, cell, carry)
        cells = {key: _cell(row.get(heading)) for key, heading in keys.items()}
        yield f"row {index + 1}" if lines is None else f"line {lines[index]}", cells


def _check_unit(source: str, key: str, column: Any, carry: Collection[str]) -> None:
    if (key := _key(key, carry)) not in carry:
        check_unit(source, key, str(getattr(column, "unit", None) or ""))


def _key(heading: str, carry: Collection[str]) -> str:
    """Spreadsheets capitalise headings. Job keys are in lower case, but for some parameters."""
    heading = _tidy(str(heading))
    if carried := [key for key in carry if key.casefold() == heading.casefold()]:
        return heading if heading in carried else carried[0]
    parts = heading.split(".")
    spelt = [part.lower() for part in parts[:2]] + parts[2:]
    if spelt[0] in ("priors", "truth") and len(parts) > 1:
        spelt[1] = _PARAMETERS.get(spelt[1], parts[1])
    return ".".join(spelt)


def _tidy(text: str) -> str:
    return text.replace("\xa0", " ").strip()


def _cell(cell: Any) -> Any:
    """None for an empty one."""
    if hasattr(cell, "unit") and not cell.ndim:
        cell = cell.value
    if cell is np.ma.masked:
        return None
    if isinstance(cell, np.generic) or (isinstance(cell, np.ndarray) and cell.shape in ((), (2,))):
        cell = cell.tolist()
    if isinstance(cell, float):
        return None if math.isnan(cell) else plain(cell)
    if isinstance(cell, bytes):
        cell = cell.decode()
    return (_tidy(cell) or None) if isinstance(cell, str) else cell


def _row(
    name: str,
    cells: dict[str, Any],
    folder: Path,
    carry: Collection[str],
    template: Mapping[str, Any],
) -> Row:
    overrides = {}
    for key, cell in cells.items():
        if key in carry:
            continue
        table, _, last = key.rpartition(".")
        if cell is not None:
            is_toml = isinstance(cell, str) and (not names_files(key) or _is_list(cell))
            overrides[key] = parse_value(cell) if is_toml else cell
        # The template's would be another object's.
        elif key == "redshift" or (last == "file" and "file" in template.get(table, {})):
            raise InputError(f"{key} is empty. Fill it in, or remove the row.")
    shown = {key: cell for key, cell in cells.items() if not key.endswith(".data")}
    return Row(name, anchored(overrides, folder), shown)
