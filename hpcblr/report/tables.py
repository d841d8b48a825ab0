"""Tables of intervals, for the terminal, LaTeX, CSV and ECSV."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from hpcblr.analysis.adequacy import is_withheld
from hpcblr.analysis.caveats import tabulated
from hpcblr.analysis.summary import QUANTILES, Summary
from hpcblr.report.numbers import WITHHELD, interval
from hpcblr.report.text import inert, one_line, tex, unit_in_tex

Cell = Summary | str | None
"""An interval, as in a summary's `parameters`, or plain text."""
ROWS_PER_PAGE = 36
LONGEST_CAPTION = 2000
"""Characters."""


@dataclass(frozen=True)
class Row:
    name: str
    cells: Sequence[Cell]
    label: str = ""
    """TeX for the name, in math mode."""
    unit: str = ""

    @classmethod
    def of(cls, name: str, entries: Sequence[Summary | None]) -> "Row":
        first = next(entry for entry in entries if entry)
        return cls(name, entries, first["label"], first["unit"])


@dataclass(frozen=True)
class Sheet:
    title: str
    headings: Sequence[str]
    """Of the names, then of each cell."""
    rows: Sequence[Row]
    notes: Sequence[str] = ()

    @property
    def has_units(self) -> bool:
        return any(row.unit for row in self.rows)


def flags(cell: Cell) -> str:
    return ", ".join(cell.get("flags", ())) if isinstance(cell, dict) else ""


def plain_table() -> Table:
    return Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def as_text(cell: Cell) -> str:
    if not isinstance(cell, dict):
        return cell or ""
    median, down, up = interval(cell)
    return f"{median} −{down} +{up}" if up else median


def aligned(sheet: Sheet) -> Iterator[str]:
    """The lines of a long sheet of plain cells. Rich would take a millisecond for each row."""
    rows = [[one_line(as_text(cell)) for cell in (row.name, *row.cells)] for row in sheet.rows]
    rows = [list(sheet.headings), *rows] if rows else []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield one_line(sheet.title)
    yield from ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in rows)
    yield from map(one_line, sheet.notes)


def terminal(sheets: Sequence[Sheet]) -> Iterator[RenderableType]:
    for number, sheet in enumerate(sheets):
        yield Text("\n" * bool(number) + one_line(sheet.title), "bold")
        table, noted = plain_table(), any(flags(c) for row in sheet.rows for c in row.cells)
        for heading in (*sheet.headings, *["unit"] * sheet.has_units, *["note"] * noted):
            table.add_column(Text(heading))
        for row in sheet.rows:
            note = ", ".join(dict.fromkeys(filter(None, map(flags, row.cells))))
            cells = (
                row.name,
                *map(as_text, row.cells),
                *[row.unit] * sheet.has_units,
                *[note] * noted,
            )
            table.add_row(*(Text(one_line(cell)) for cell in cells))
        if sheet.rows:
            yield table
        yield from (Text(one_line(note)) for note in sheet.notes)


def _tex_cell(cell: Cell) -> str:
    if not isinstance(cell, dict):
        return tex(cell or "")
    if is_withheld(cell):
        return WITHHELD
    median, down, up = interval(cell)
    if not median:
        return r"\ldots"
    power = re.search(r"e\+?(-?)0*(\d+)", median)
    median, down, up = (text.partition("e")[0] for text in (median, down, up))
    scale = rf"\times10^{{{power[1]}{power[2]}}}" if power else ""
    return f"${median}_{{-{down}}}^{{+{up}}}{scale}$" if up else f"${median}{scale}$"


def tabular(sheet: Sheet, rows: slice = slice(None)) -> list[str]:
    """The lines of a LaTeX tabular, with these of the sheet's rows."""
    units = sheet.has_units
    head = [tex(text) for text in (sheet.headings[0], *["Unit"] * units, *sheet.headings[1:])]
    body = [
        # The braces keep a leading [ or * from the \\ before it.
        [f"${row.label}$" if row.label else f"{{{tex(row.name)}}}"]
        + [unit_in_tex(row.unit)] * units
        + [_tex_cell(cell) for cell in row.cells]
        for row in sheet.rows[rows]
    ]
    first, *rest = (" & ".join(cells) + r" \\" for cells in [head, *body])
    return [
        rf"\begin{{tabular}}{{{'l' * (1 + units)}{'c' * (len(sheet.headings) - 1)}}}",
        *(r"\hline", first, r"\hline", *rest, r"\hline"),
        r"\end{tabular}",
    ]


def as_latex(sheets: Sequence[Sheet]) -> str:
    """A table environment for each sheet, or for each page of it. They need no package.

    Notes go into the caption or, if they are too long for that, into paragraphs after the table.
    """
    lines = []
    for sheet in sheets:
        is_short = sum(map(len, sheet.notes)) <= LONGEST_CAPTION
        in_caption, after = (sheet.notes, ()) if is_short else ((), sheet.notes)
        for start in range(0, max(len(sheet.rows), 1), ROWS_PER_PAGE):
            caption = " ".join([sheet.title, *(["(Continued.)"] if start else in_caption)])
            lines += [
                *[r"\clearpage"] * bool(start),
                r"\begin{table}",
                rf"\caption{{{tex(caption)}}}",
                r"\renewcommand{\arraystretch}{1.2}",
                *tabular(sheet, slice(start, start + ROWS_PER_PAGE)),
                r"\end{table}",
            ]
        lines += [rf"\par {tex(note)}" for note in after]
    return "\n".join(lines)


def record(entry: Summary, **keys: Any) -> dict[str, Any]:
    """A row of a CSV or ECSV file."""
    numbers = {key: tabulated(entry)[key] for key in QUANTILES}
    return keys | numbers | {"unit": entry["unit"], "flags": flags(entry)}


def as_csv(records: Sequence[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    plain = csv.writer(text, lineterminator="\n")
    quoting = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in [list(records[0]), *(list(record.values()) for record in records)]:
        cells = [inert(cell) for cell in row]
        # Bare, such a name would start a comment.
        writer = quoting if str(cells[0]).startswith(("#", "%", "!")) else plain
        writer.writerow(cells)
    return text.getvalue().rstrip("\n")


def as_ecsv(records: Sequence[Mapping[str, Any]], meta: Mapping[str, Any]) -> str:
    from astropy import table

    columns = []
    for key in records[0]:
        cells = [row[key] for row in records]
        blank = "" if any(isinstance(cell, str) for cell in cells) else 0.0
        values = [blank if cell is None else cell for cell in cells]
        columns.append(table.MaskedColumn(values, key, mask=[cell is None for cell in cells]))
    return ecsv_of(table.Table(columns, meta=json.loads(json.dumps(meta))))


def ecsv_of(table: Any) -> str:
    """Of an astropy table."""
    text = io.StringIO()
    table.write(text, format="ascii.ecsv")
    # Astropy leaves a first cell such as #1 bare, and then reads its row as a comment.
    return re.sub(r"^(#\S+)", r'"\1"', text.getvalue(), flags=re.MULTILINE).rstrip("\n")


@dataclass(frozen=True)
class Findings:
    """One set of numbers, in the three shapes that the formats need."""

    summary: Summary
    sheets: Sequence[Sheet]
    records: Sequence[Mapping[str, Any]]

    def text(self, format: str) -> str:
        match format:
            case "json":
                return json.dumps(self.summary, indent=2)
            case "csv":
                return as_csv(self.records)
            case "ecsv":
                return as_ecsv(self.records, {"notes": self.summary.get("notes", [])})
        return as_latex(self.sheets)
