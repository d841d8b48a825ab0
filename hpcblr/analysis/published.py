"""A table of published values, with a row for each object and errors on one side or both."""

import re
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hpcblr.analysis import virial
from hpcblr.analysis.caveats import LIMITS
from hpcblr.analysis.members import split_normal
from hpcblr.base import Floats, InputError
from hpcblr.data.arrays import columns_of
from hpcblr.data.cells import Cells, Origin, measured_numbers
from hpcblr.data.files import read_cells
from hpcblr.data.filters import labels
from hpcblr.data.layout import Expected
from hpcblr.data.limits import check_size

MAX_ROWS = 20_000
NAMES = ("object", "name")
_ERROR = "(?:err|error|unc)"
_ROLES = {
    "lower_limit": "(.+)_lower_limit",
    "upper_limit": "(.+)_upper_limit",
    "plus": rf"(.+?)_(?:{_ERROR}_?(?:plus|up|hi|high)|plus)",
    "minus": rf"(.+?)_(?:{_ERROR}_?(?:minus|down|lo|low)|minus)",
    "error": rf"(.+)_{_ERROR}",
    "lower": "(.+)_lower",
    "upper": "(.+)_upper",
    "value": "(.+?)(?:_median)?",
}
_PAIRS = {"plus": "minus", "minus": "plus", "lower": "upper", "upper": "lower"}
_ALIASES = {"log_mbh": "log_mass", "f": "F"}


class Intervals:
    """The quantities among some columns: `x`, with `x_err`, or `x_err_plus` and `x_err_minus`, or
    the percentiles `x_lower` and `x_upper`. A fault is raised only if its quantity is asked for.
    """

    def __init__(self, columns: Mapping[str, Any], origin: Origin) -> None:
        self.origin = origin
        self._parts: dict[str, dict[str, Any]] = {}
        for heading, cells in columns.items():
            key = re.sub(r"[\s-]+", "_", heading.strip().lower())
            for role, pattern in _ROLES.items():
                if match := re.fullmatch(pattern, key):
                    parts = self._parts.setdefault(canonical(match[1]), {})
                    parts["twice" if role in parts else role] = cells
                    break
        self.names = [name for name, parts in self._parts.items() if "value" in parts]

    def has_errors(self, name: str) -> bool:
        return len(self._parts[name]) > 1

    def samples(self, name: str) -> list[Floats | None]:
        """For each row. None where it has no value."""
        parts = {
            role: measured_numbers(self.origin, name, cells)
            for role, cells in self._parts[name].items()
        }
        for limits in (parts.pop(role) for role in LIMITS if role in parts):
            if (rows := np.flatnonzero(np.isfinite(limits))).size:
                raise InputError(
                    f"{self.origin.at(rows[0])}: {name} is only a limit. Give the campaign or the "
                    "result itself, whose samples can count, or use `hpcblr regress`."
                )
        kinds = {frozenset({role, _PAIRS.get(role, role)}) for role in parts.keys() - {"value"}}
        if len(kinds) > 1 or "twice" in parts or not all(kind <= parts.keys() for kind in kinds):
            raise InputError(
                f"{self.origin.name}: give {name} once, with either {name}_err, or "
                f"{name}_err_plus and {name}_err_minus, or {name}_lower and {name}_upper."
            )
        value = parts["value"]
        if "lower" in parts:
            down, up = value - parts["lower"], parts["upper"] - value
        else:
            both = parts.get("error", np.zeros_like(value))
            down, up = np.abs(parts["minus"]) if "minus" in parts else both, parts.get("plus", both)
        for row in np.flatnonzero(
            np.isfinite(value) & ~((down >= 0) & (up >= 0) & (down + up < np.inf))
        )[:1]:
            raise InputError(
                f"{self.origin.at(row)}: the error of {name} is missing or negative, or its bounds "
                "do not enclose it. Correct it, or leave the value empty."
            )
        triples = list(zip(value, down, up, strict=True))
        for row in np.flatnonzero(np.isfinite(value)) if name in virial.RANGES else ():
            try:
                virial.check_logarithm(name, value[row], up[row])
            except InputError as error:
                raise InputError(f"{self.origin.at(row)}: {error}") from None
        return [split_normal(name, *row) if np.isfinite(row[0]) else None for row in triples]


def canonical(name: str) -> str:
    """Headings are matched whatever their case."""
    key = re.sub(r"[\s-]+", "_", name.strip().lower())
    return _ALIASES.get(key, key)


def read_published(table: Any, notes: list[str]) -> Iterator[tuple[list[str], Intervals]]:
    """The objects' names and their values: once, or for each value of a column `parameter`."""
    if isinstance(table, str | PathLike):
        expected = Expected(lambda heading: heading.strip().casefold() in NAMES, 1, named_rows=True)
        cells = read_cells(Path(table), expected, max_lines=20 * MAX_ROWS, as_text=True)
    else:
        cells = Cells(Origin("The table"), columns_of(table, "The table"))
    notes += cells.notes
    origin, headings = cells.origin, [canonical(column.name or "") for column in cells.columns]
    columns = {}
    for heading, column in zip(headings, cells.columns, strict=True):
        if heading in columns:
            raise InputError(f"{origin.name}: two columns are called {heading!r}. Remove one.")
        if heading and column.values.ndim == 1:
            columns[heading] = column
    if len({len(column.values) for column in columns.values()}) > 1:
        raise InputError(f"{origin.name}: the columns differ in length.")
    if not (key := next((name for name in NAMES if name in columns), None)):
        raise InputError(
            f"{origin.name} needs a header with a column called name or object. "
            f"It has: {', '.join(columns) or 'no headings'}"
        )
    names = np.array([" ".join(label.split()) for label in labels(columns.pop(key))])
    check_size(origin.name, len(set(names)), MAX_ROWS, "objects")
    for row, name in enumerate(names):
        if not name or name.casefold().rstrip(":") in ("mean", "average", "median", "total", "sum"):
            raise InputError(f"{origin.at(row)}: {str(name)!r} names no object. Remove the row.")
    if "parameter" not in columns:
        yield _once(names, origin), Intervals({h: c.values for h, c in columns.items()}, origin)
        return
    kinds = np.array(labels(columns.pop("parameter")))
    for kind in dict.fromkeys(kinds):
        rows, part = kinds == kind, origin.subset(kinds == kind)
        renamed = {f"{kind}_{h}".removesuffix("_value"): c.values[rows] for h, c in columns.items()}
        yield _once(names[rows], part), Intervals(renamed, part)


def _once(names: Any, origin: Origin) -> list[str]:
    first: dict[str, int] = {}
    for row, name in enumerate(names.tolist()):
        if first.setdefault(name, row) != row:
            raise InputError(
                f"{origin.at(row)}: {name!r} is also on {origin.place(first[name])}. Keep one row "
                "for each object, or give them different names."
            )
    return list(first)
