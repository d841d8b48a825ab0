"""Find the separator, the header and the first row of a text table from its opening lines."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from statistics import multimode
from typing import TypeVar

from hpcblr.base import InputError
from hpcblr.data.cells import SPREADSHEET_ERROR, number

T = TypeVar("T")

_SAMPLE = 60
_COMMENT = re.compile(rf'\s*"?(?!{SPREADSHEET_ERROR})[#%!]+')
_QUOTED_NAME = re.compile(r'\s*"[#%!](?:[^"]*"[\s,;]+[^\s,;]|[^\s"][^"]*"\s*$)')
_LIKE_A_NAME = re.compile(r"\s*[#%!]+[^\s#%!]")
_TRAILING_COMMENT = re.compile(rf"\s(?!{SPREADSHEET_ERROR}|#\d)#.*")
_FILLER = ' \t\n,;"-=`\xa0'
_BRACKETED = r"\([^)]*\)|\[[^\]]*\]"
_WORD_WITH_UNIT = re.compile(rf'"[^"]*"|{_BRACKETED}|[^\s(\[]+(?:\s*(?:{_BRACKETED}))?|\S+')
_UNIT_IN_BRACKETS = re.compile(r"(.+?)\s*[(\[（]([^\[\]]*)[)\]）]")


@dataclass(frozen=True)
class Layout:
    separator: str | None
    """None for any run of white space."""
    first_line: int
    names: list[str]
    """Empty without a header."""
    units: list[str]
    named_rows: bool = False
    """As in `Expected`."""


@dataclass(frozen=True)
class Expected:
    """The column names that tell a header from a title."""

    is_name: Callable[[str], bool]
    in_comment: int = 2
    """How many make a comment a header. Prose can hold "time" or "flux" by chance."""
    is_value: Callable[[str], bool] = lambda cell: False
    """Text that marks a row as data, in a table that may hold no numbers."""
    named_rows: bool = False
    """Whether a row may start with a name, which may start as a comment does."""


@dataclass(frozen=True)
class _Header:
    line: int
    cells: list[str]
    known: int
    fits: bool
    commented: bool

    @property
    def rank(self) -> tuple[int, ...]:
        # Comments lead up to a header, whereas rows of plain text follow theirs.
        position = self.line if self.commented else -self.line
        return self.fits, min(self.known, 2), not self.commented, self.known, position


def content(
    lines: Iterable[str], first_line: int = 1, named_rows: bool = False
) -> Iterator[tuple[int, str]]:
    """Numbered lines without comments, blank rows and rules.

    With `named_rows`, a name in quotes is no comment, whatever it starts with.
    """
    for line_number, line in enumerate(lines, 1):
        start = line.lstrip(_FILLER)
        if not start or line_number < first_line:
            continue
        if named_rows and _QUOTED_NAME.match(line):
            yield line_number, line
            continue
        if start[0] in "#%!" and _COMMENT.match(line):
            continue
        yield line_number, _TRAILING_COMMENT.sub("", line) if "#" in line else line


def opening(lines: Iterable[str]) -> list[str]:
    """Enough of a file to show its layout, however long its comments are."""
    seen: list[str] = []
    count = 0
    for line in lines:
        seen.append(line)
        count += any(content([line]))
        if count == _SAMPLE:
            break
    return seen


def split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [word.strip('"') for word in _WORD_WITH_UNIT.findall(line)]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def find_layout(origin: str, lines: list[str], expected: Expected) -> Layout:
    numbered = dict(content(lines))
    if not numbered:
        raise InputError(f"{origin} holds no table. Check that it is the file you meant.")
    separator = _separator(list(numbered.values()))
    rows = {line_number: split(line, separator) for line_number, line in numbered.items()}
    body = _later_half(list(rows.values()))
    width = max(multimode(map(len, body)))
    filled = max(len(_trimmed(row)) for row in body if len(row) == width)
    numeric = len({i for row in body for i, cell in enumerate(row) if _is_number(cell)})
    end = len(lines) + 1
    data = (n for n, r in rows.items() if _is_data(r, numeric) or any(map(expected.is_value, r)))
    first = next(data, end)

    headers = _headers(lines[: first - 1], separator, range(filled, width + 1), expected)
    header = max(headers, key=lambda header: header.rank, default=None)
    if header is None:
        return Layout(separator, first if first < end else min(rows), [], [])
    if not header.fits:
        raise InputError(
            f"{origin}, line {header.line}: the header has {len(header.cells)} names, but the rows "
            f"have {filled} columns. Give each column one name, in quotes if it has spaces, and "
            "write numbers with a decimal point and no thousands separator."
        )
    cells = header.cells + [""] * (width - len(header.cells))
    names, units = map(list, zip(*map(_name_and_unit, cells), strict=True))
    below, last = [n for n in rows if n > header.line], header.line
    # In a table of measurements, though not in a list of objects, a row of words holds units.
    if below and header.known > 1 and 2 * numeric > filled:
        row = rows[below[0]]
        if len(row) == width and not any(map(_is_number, row)):
            units = [own or cell.strip("()[]-") for own, cell in zip(units, row, strict=True)]
            last = below[0]
    return Layout(separator, last + 1, names, units, expected.named_rows)


def notes_on_comments(origin: str, lines: Iterable[str], layout: Layout) -> list[str]:
    """A note on the lines that may be comments, or rows whose names start with #, % or !."""
    doubtful = [
        f"{line_number} ({cells[0]!r})"
        for line_number, line in enumerate(lines, 1)
        if line_number >= layout.first_line
        and _LIKE_A_NAME.match(line)
        and (len(cells := split(line, layout.separator)) > 1 or len(layout.names) == 1)
    ]
    if not doubtful:
        return []
    more = f" and {len(doubtful) - 5:,} more" if len(doubtful) > 5 else ""
    return [
        f"{origin}: left out as comments: line {', '.join(doubtful[:5])}{more}. If that is an "
        "object's name, put it in double quotes."
    ]


def _is_data(row: list[str], numeric_columns: int) -> bool:
    """A damaged first row must count as data, to be reported and not skipped as a title."""
    count = sum(map(_is_number, row))
    return _is_number(row[0]) or 2 * count > numeric_columns > 0


def _headers(
    lines: list[str], separator: str | None, widths: range, expected: Expected
) -> Iterator[_Header]:
    """Every way in which a line above the data could be their header."""
    for n, line in enumerate(lines, 1):
        if comment := _COMMENT.match(line):
            text = re.sub(r"^\s*\w+:", "", line[comment.end() :])  # As in "# columns: ...".
        else:
            text = "".join(text for _, text in content([line]))
        # A header typed by hand often has other separators than the rows that a program wrote.
        for mark in (separator, None, ",") if text.strip() else ():
            cells = _trimmed(split(text, mark))
            known = sum(expected.is_name(_name_and_unit(cell)[0]) for cell in cells)
            fits = len(cells) in widths and not any(map(_is_number, cells))
            if comment:
                possible = fits and known >= expected.in_comment
            else:
                possible = known > 1 or (fits and mark == separator)
            if possible:
                yield _Header(n, cells, known, fits, bool(comment))


def _separator(lines: list[str]) -> str | None:
    body = _later_half(lines)
    # Notes in a table with commas may hold the other marks, but its header then lacks them.
    widths = {mark: {len(split(line, mark)) for line in lines} for mark in ";\t,"}
    even = [mark for mark, found in widths.items() if len(found) == 1 and found != {1}]
    for mark in "," if even == [","] else ";\t,":
        rows = [split(line, mark) for line in body]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            continue
        # Tabs that only align columns, and commas inside spaced numbers, separate nothing.
        aligned = mark == "\t" and len({line.count(mark) for line in lines if mark in line}) > 1
        words = [cell.split(" ") for cell in rows[-1]]
        if not aligned and not any(len(w) > 1 and all(map(_is_number, w)) for w in words):
            return mark
    return None


def _later_half(rows: list[T]) -> list[T]:
    """Titles and headers come first, so these show what the data look like."""
    return rows[len(rows) // 2 :]


def _is_number(cell: str) -> bool:
    return number(cell.replace(",", "")) is not None


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((i + 1 for i, cell in enumerate(row) if cell), default=0)]


def _name_and_unit(cell: str) -> tuple[str, str]:
    match = _UNIT_IN_BRACKETS.fullmatch(cell)
    return (match[1], match[2].strip()) if match else (cell, "")
