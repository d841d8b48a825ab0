"""The summary table, built a row at a time: one for each task."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hpcblr.analysis import caveats
from hpcblr.analysis.adequacy import complaints
from hpcblr.analysis.summary import QUANTILES, Summary
from hpcblr.base import Labelled

NUMBERS = ("temperature", "log_evidence", "log_evidence_error", "ess", "cpu_seconds")
BLANK_ROW: dict[str, Any] = {
    **dict.fromkeys(("name", "state", "reason", "method"), ""),
    **dict.fromkeys(("converged", "adequate"), False),
    **dict.fromkeys(("fit_grade", "fit_checks"), ""),
    "n_modes": 0,
    **dict.fromkeys(NUMBERS, np.nan),
    **dict.fromkeys(("failed_checks", "flags", "remarks", "notes"), ""),
}
"""The columns that every table has, as a task with no fit fills them."""
ENDINGS = (*QUANTILES, *caveats.LIMITS)
"""Of the names of a parameter's columns. It has those for limits only if some fit needs them."""


def result_columns(columns: Sequence[str]) -> set[str]:
    """Those of a table's columns that come from the fits, and not from the campaign's own files."""
    fitted = {key.removesuffix("_median") for key in columns if key.endswith("_median")}
    return {*BLANK_ROW, *(f"{name}_{ending}" for name in fitted for ending in ENDINGS)}


class TableBuilder:
    def __init__(self, given: Sequence[Mapping[str, Any]]) -> None:
        """`given` has each task's own columns."""
        self.given = given
        self.columns = {key: self._filled(blank) for key, blank in BLANK_ROW.items()}

    def _filled(self, blank: Any, unit: str = "") -> Labelled:
        kind = object if isinstance(blank, str) else type(blank)
        return Labelled(np.full(len(self.given), blank, kind), unit)

    def add(self, row: int, name: str, state: str, reason: str, summary: Summary | None) -> None:
        cells = {"name": name, "state": state, "reason": reason}
        for key, cell in (cells | (_verdicts(summary) if summary else {})).items():
            if key not in self.columns:
                self.columns[key] = self._filled("")
            if cell is not None:
                self.columns[key].values[row] = _text(cell) if isinstance(cell, str) else cell
        for parameter, entry in summary["parameters"].items() if summary else ():
            for ending, number in caveats.tabulated(entry).items():
                key = f"{parameter}_{ending}"
                if key not in self.columns and (ending in QUANTILES or number is not None):
                    self.columns[key] = self._filled(np.nan, entry["unit"])
                if number is not None:
                    self.columns[key].values[row] = number

    def finish(self) -> dict[str, Labelled]:
        """A task's own column that has the name of a result, such as temperature, is `input.*`."""
        keys = dict.fromkeys(key for row in self.given for key in row)
        given = {
            f"input.{key}" if key in self.columns else key: _column(
                [r.get(key) for r in self.given]
            )
            for key in keys
        }
        return {"name": self.columns["name"]} | given | self.columns


def records_of(columns: Mapping[str, Labelled]) -> list[dict[str, Any]]:
    """A table's rows, with None for a missing number."""
    rows = zip(*(column.values.tolist() for column in columns.values()), strict=True)
    return [
        {
            key: None if isinstance(cell, float) and not math.isfinite(cell) else cell
            for key, cell in zip(columns, row, strict=True)
        }
        for row in rows
    ]


def _verdicts(summary: Summary) -> dict[str, Any]:
    """A fit's cells, apart from those of its parameters."""
    copied = ("method", "converged", "adequate", "fit_grade", *NUMBERS, "mass_relation")
    return {key: summary[key] for key in copied if key in summary} | {
        "n_modes": len(summary["modes"]),
        "fit_checks": "; ".join(complaints(summary)),
        "failed_checks": "; ".join(caveats.failed_checks(summary)),
        "flags": "; ".join(caveats.flags(summary["parameters"])),
        "remarks": " ".join(caveats.remarks(summary)),
        "notes": " ".join(summary["notes"]),
    }


def _column(cells: list[Any]) -> Labelled:
    if all(type(cell) is int and abs(cell) < 2**63 for cell in cells):
        return Labelled(np.array(cells))
    if all(isinstance(c, int | float | None) and not isinstance(c, bool) for c in cells):
        return Labelled(np.array(cells, float))
    return Labelled(np.array(["" if c is None else _text(as_text(c)) for c in cells], object))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _text(text: str) -> str:
    """HDF5 ends a string at a null."""
    return text.replace("\0", "\\0")
