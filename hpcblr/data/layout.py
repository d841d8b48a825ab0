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


def content(lines: Iterable[str], first_line: int = 1) -> Iterator[tuple[int, str]]:
    """Numbered lines without comments, blank rows and rules."""
    for line_number, line in enumerate(lines, 1):
        start = line.lstrip(_FILLER)
        if not start or line_number < first_line:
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


def find_layout(origin: str, lines: list[str], is_name: Callable[[str], bool]) -> Layout:
    """`is_name` recognises expected column names, which tell a header from a title."""
    numbered = dict(content(lines))
    if not numbered:
        raise InputError(f"{origin} holds no table. Check that it is the file you meant.")
    separator = _separator(list(numbered.values()))
    rows = {line_number: split(line, separator) for line_number, line in numbered.items()}
    body = _later_half(list(rows.values()))
    width = max(multimode(map(len, body)))
    numeric = {i for row in body for i, cell in enumerate(row) if _is_number(cell)}
    filled = max(len(_trimmed(row)) for row in body if len(row) == width)

    def is_data(row: list[str]) -> bool:
        # A damaged first row must count as data, to be reported and not skipped as a title.
        count = sum(map(_is_number, row))
        return _is_number(row[0]) or 2 * count > max(len(numeric), 1) or count == len(numeric) > 0

    end = len(lines) + 1
    first = next((n for n, row in rows.items() if is_data(row)), end)
    candidates = []
    for n, line in enumerate(lines[: first - 1], 1):
        comment = _COMMENT.match(line)
        text = re.sub(r"^\s*\w+:", "", line[comment.end() :]) if comment else numbered.get(n, "")
        for mark in (separator, None, ",") if text.strip() else ():
            names = _trimmed(split(text, mark))
            known = sum(is_name(_name_and_unit(name)[0]) for name in names)
            fits = filled <= len(names) <= width and not any(map(_is_number, names))
            # Prose can hold one column's name by chance, but seldom two.
            if known >= 2 and (fits or not comment):
                candidates.append((fits, known, not comment, n if comment else -n, names))
            elif fits and not comment and mark == separator:
                candidates.append((fits, known, True, -n, names))
    if not candidates:
        return Layout(separator, first if first < end else min(rows), [], [])

    fits, _, _, position, header = max(candidates)
    below = [n for n in rows if n > abs(position)]
    if not fits:
        raise InputError(
            f"{origin}, line {abs(position)}: the header has {len(header)} names, but the rows "
            f"have {filled} columns. Give each column one name, in quotes if it has spaces, and "
            "write numbers with a decimal point and no thousands separator."
        )
    header += [""] * (width - len(header))
    names, units = map(list, zip(*map(_name_and_unit, header), strict=True))
    if below and below[0] < first and 0 in numeric:
        row = rows[below[0]]
        if len(row) == width and not any(map(_is_number, row)):
            units = [own or cell.strip("()[]-") for own, cell in zip(units, row, strict=True)]
            del below[0]
    return Layout(separator, below[0] if below else end, names, units)


def _separator(lines: list[str]) -> str | None:
    body = _later_half(lines)
    for mark in ";\t,":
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
