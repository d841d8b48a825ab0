"""Text tables, with the line that each row came from."""

import csv
import re
from array import array
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from hpcblr.base import InputError, Ints
from hpcblr.data.archives import archive_reader
from hpcblr.data.blocks import has_blocks, with_block_times, with_block_titles
from hpcblr.data.cells import Cells, Column, Origin, number
from hpcblr.data.layout import Expected, Layout, content, find_layout, notes_on_comments, opening
from hpcblr.data.limits import check_size

_NOT_TEXT = "is not UTF-8 text, FITS or HDF5. Save a workbook or other text as UTF-8 CSV."


def read_text(path: Path, expected: Expected, max_lines: int, as_text: bool) -> Cells:
    with path.open("rb") as raw:
        count = sum(block.count(b"\n") for block in iter(lambda: raw.read(1 << 20), b""))
    check_size(str(path), count, max_lines, "lines")
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = opening(file)
            if any("\0" in line for line in lines):
                raise InputError(f"{path} {_NOT_TEXT}")
            if read_archive := archive_reader(lines):
                return read_archive(path, lines + file.readlines())
            layout = find_layout(str(path), lines, expected)
            cells = _read_plain(path, file, layout, as_text)
            file.seek(0)
            if layout.named_rows:
                cells = replace(cells, notes=notes_on_comments(str(path), file, layout))
                file.seek(0)
            if has_blocks(lines):
                return with_block_times(cells, file)
            return with_block_titles(cells, file)
    except UnicodeDecodeError:
        raise InputError(f"{path} {_NOT_TEXT}") from None
    except csv.Error as error:
        raise InputError(f"{path} cannot be read: {error}. Check the file.") from None


def _read_plain(path: Path, file: TextIO, layout: Layout, as_text: bool) -> Cells:
    try:
        matrix, lines = _parse(path, file, layout, object if as_text else float)
    except InputError:
        # Several times slower, but it keeps text and empty cells.
        matrix, lines = _parse(path, file, layout, object)
    if matrix.dtype == object:
        matrix = np.frompyfunc(str.strip, 1, 1)(matrix)
        if layout.separator != ",":
            _use_decimal_points(matrix)
    width = matrix.shape[1]
    columns = [Column("", "", values) for values in matrix.T]
    if any(layout.names[width:]):
        raise InputError(
            f"{path}, line {lines[0]}: the row has fewer columns than the header. "
            "Write nan for a missing value."
        )
    for i, (name, unit) in enumerate(zip(layout.names[:width], layout.units, strict=False)):
        columns[i] = replace(columns[i], name=name, unit=unit)
    # Spreadsheets pad rows with separators.
    columns = [c for c in columns if c.name or matrix.dtype != object or any(c.values)]
    return Cells(Origin(str(path), lines), columns)


def _parse(path: Path, file: TextIO, layout: Layout, dtype: type) -> tuple[NDArray[Any], Ints]:
    lines = array("q")

    def rows() -> Iterator[str]:
        for line_number, line in content(file, layout.first_line, layout.named_rows):
            lines.append(line_number)
            if '"' in line:
                if line.count('"') % 2:
                    raise InputError(f"{path}, line {line_number}: close the quotation mark.")
                line = re.sub(r'(?<=[,;]) +"', '"', line)
            yield line
        if not lines:
            raise InputError(f"{path} has a header but no rows. Check that it is complete.")

    file.seek(0)
    try:
        matrix: NDArray[Any] = np.loadtxt(
            rows(), dtype, comments=None, delimiter=layout.separator, quotechar='"', ndmin=2
        )
    except (InputError, UnicodeDecodeError):
        raise
    except ValueError:
        # NumPy takes one line at a time, so the last one handed over is at fault.
        raise InputError(
            f"{path}, line {lines[-1]}: the number of columns differs from that on line "
            f"{lines[0]}. Write nan for a missing value, put text with spaces in quotes, and "
            "start lines that are not data with #."
        ) from None
    return matrix, np.array(lines)


def _use_decimal_points(matrix: NDArray[Any]) -> None:
    """Rewrite decimal commas, unless the commas could be separating thousands."""
    with_comma = np.frompyfunc(lambda cell: "," in cell, 1, 1)(matrix).astype(bool)
    with_comma[with_comma] = [number(c.replace(",", ".")) is not None for c in matrix[with_comma]]
    if all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for cell in matrix[with_comma]):
        return
    if not any("." in cell and number(cell) is not None for cell in matrix.flat):
        matrix[with_comma] = [cell.replace(",", ".") for cell in matrix[with_comma]]
