"""Open a file of any supported kind as a table. Its content decides the kind, not its name."""

from codecs import BOM_UTF8
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hpcblr.base import InputError
from hpcblr.data.archives import read_votable
from hpcblr.data.binary import read_fits, read_hdf5
from hpcblr.data.cells import Cells, to_numbers
from hpcblr.data.layout import Expected
from hpcblr.data.limits import MAX_BYTES, MAX_VALUES, check_size
from hpcblr.data.text import read_text

if TYPE_CHECKING:
    from astropy.table import Table

_BY_SIGNATURE = {
    b"SIMPLE  =": ("FITS", read_fits),
    b"\x1f\x8b": ("FITS, the only kind that may be compressed", read_fits),
    b"\x89HDF": ("HDF5", read_hdf5),
    b"<?xml": ("a VOTable", read_votable),
    b"<VOTABLE": ("a VOTable", read_votable),
}


def read_cells(
    path: Path,
    expected: Expected,
    *,
    table: str | None = None,
    max_lines: int = MAX_VALUES,
    as_text: bool = False,
) -> Cells:
    try:
        if not path.is_file():
            raise InputError(
                f"{path}: there is no such file. Paths are relative to the file that names them."
            )
        check_size(str(path), path.stat().st_size, MAX_BYTES, "bytes")
        with path.open("rb") as file:
            start = file.read(64).removeprefix(BOM_UTF8).lstrip()
        for magic, (kind, read) in _BY_SIGNATURE.items():
            if start.startswith(magic):
                try:
                    return read(path, expected, table)
                except InputError:
                    raise
                except Exception as error:  # Damaged files fail with no common base class.
                    raise InputError(
                        f"{path} cannot be read as {kind}: {error}. Check that it is complete."
                    ) from None
        if table is not None:
            raise InputError(f"{path} is plain text, so it has one table. Remove `table`.")
        return read_text(path, expected, max_lines, as_text)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error}. Check the file.") from None


def read_table(path: Path | str, *, text_columns: Collection[str] = ("name",)) -> "Table":
    """Read any table. `meta["lines"]` holds each row's line number, for a text file, and
    `meta["notes"]` names any comments that look like rows.

    Columns of numbers become floats and the others strings; empty cells are masked. Those named
    in `text_columns`, in any letter case, stay strings, so that an object called 0957 keeps its
    name; they also mark the header. Without one, columns are called col1, col2 and so on.
    """
    from astropy.table import MaskedColumn, Table

    verbatim = {name.casefold() for name in text_columns}
    expected = Expected(lambda name: name.casefold() in verbatim, in_comment=1, named_rows=True)
    cells = read_cells(Path(path), expected, as_text=True)
    table = Table(meta={"lines": cells.origin.lines, "notes": cells.notes})
    for index, column in enumerate(cells.columns, 1):
        name, values = column.name or f"col{index}", column.values
        if name in table.colnames:
            raise InputError(f"{path}: two columns are called {name!r}. Rename or remove one.")
        missing = np.ma.getmaskarray(values)
        if values.dtype == object:
            numbers, unreadable = to_numbers(values)
            if unreadable.any() or name.casefold() in verbatim:
                values, missing = values.astype(str), missing | (values == "")
            else:
                values, missing = numbers, np.isnan(numbers)
        table[name] = MaskedColumn(values, mask=missing, unit=column.unit or None)
    return table
