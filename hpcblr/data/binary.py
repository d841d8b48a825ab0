"""Tables in FITS and HDF5 files."""

import math
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcblr.base import Floats, InputError
from hpcblr.data.arrays import columns_of
from hpcblr.data.cells import Cells, Column, Origin
from hpcblr.data.layout import Expected
from hpcblr.data.limits import MAX_BYTES, check_size
from hpcblr.data.ogip import seconds_in, time_zero

if TYPE_CHECKING:
    import h5py

_SDSS = {"VACUUM": True, "BUNIT": "1e-17 erg/s/cm2/Angstrom"}
"""What holds for every SDSS spectrum, even if its header has been trimmed."""


def read_fits(path: Path, expected: Expected, wanted: str | None) -> Cells:
    from astropy.io import fits

    # Astropy warns of every departure from the standard, and archives are full of them.
    with warnings.catch_warnings(action="ignore"), fits.open(path, memmap=False) as hdus:
        tables = {
            hdu.name if [other.name for other in hdus].count(hdu.name) == 1 else str(i): hdu
            for i, hdu in enumerate(hdus)
            if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)
        }
        if wanted is None and "COADD" in tables:  # SDSS appends the single exposures to it.
            wanted = "COADD"
        names = {name: hdu.columns.names for name, hdu in tables.items()}
        hdu = tables[choose_table(path, names, expected, wanted)]
        check_size(str(path), hdu.size, MAX_BYTES, "bytes")
        header = {**hdus[0].header, **hdu.header}
        if hdu.name == "COADD" and {"loglam", "wdisp"} <= set(map(str.lower, hdu.columns.names)):
            header = _SDSS | header
        # Archives often store a whole spectrum as one row of vectors.
        is_packed = len(hdu.data) == 1 and any(hdu.data[n].ndim > 1 for n in hdu.columns.names)
        columns = []
        for column in hdu.columns:
            values = hdu.data[column.name]
            usual = {"FLUX": header.get("BUNIT"), "TIME": header.get("TIMEUNIT")}
            unit = column.unit or usual.get(column.name.upper()) or ""
            columns.append(Column(column.name, str(unit), values[0, ...] if is_packed else values))
        if "SPECOBJ" in tables and "Z" in tables["SPECOBJ"].columns.names:
            header["REDSHIFT"] = float(tables["SPECOBJ"].data["Z"][0])
        good_times = _good_times(hdus, header, str(path))
    return Cells(Origin(str(path)), columns, header, good_times=good_times)


def _good_times(hdus: Any, header: Mapping[str, Any], name: str) -> Floats | None:
    """Of several extensions, one for each chip, the first that the table's own header names."""
    found = [
        hdu
        for hdu in hdus[1:]
        if ("GTI" in hdu.name or hdu.header.get("HDUCLAS1") == "GTI")
        and hasattr(hdu, "columns")
        and {"START", "STOP"} <= set(map(str.upper, hdu.columns.names))
        and len(hdu.data)
    ]
    if not found:
        return None
    named = [str(value).lstrip(":") for key, value in header.items() if key.startswith("DSREF")]
    hdu = next((hdu for hdu in found if hdu.name in named), found[0])
    own = {"TIMEUNIT": header.get("TIMEUNIT", "s"), **hdu.header}
    unit = seconds_in(hdu.columns["START"].unit or own["TIMEUNIT"], name)
    return np.c_[hdu.data["START"], hdu.data["STOP"]].astype(float) * unit + time_zero(own, name)


def open_hdf5(path: Path) -> "h5py.File":
    """For reading, without locks, and whether or not this process has it open in another way.

    HDF5 refuses a second opening with other flags, unless that goes through another driver.
    """
    import h5py

    return h5py.File(path, "r", driver="stdio", locking=False)


def read_hdf5(path: Path, expected: Expected, wanted: str | None) -> Cells:
    """A table is a compound data set, as astropy writes it, or a group of arrays."""
    import h5py
    from astropy.table import Table

    with open_hdf5(path) as file:
        tables: dict[str, list[str]] = {}

        def visit(name: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset) and item.dtype.names:
                tables[name] = list(item.dtype.names)
            elif isinstance(item, h5py.Dataset):
                group, _, column = name.rpartition("/")
                tables.setdefault(group or "/", []).append(column)

        file.visititems(visit)
        name = choose_table(path, tables, expected, wanted)
        is_group = isinstance(file[name], h5py.Group)
        items = [file[name][column] for column in tables[name]] if is_group else [file[name]]
        # Compression hides the size of an array from the size of its file.
        size = sum(math.prod(item.shape) * item.dtype.itemsize for item in items)
        check_size(str(path), size, MAX_BYTES, "bytes")
        if not is_group:
            with warnings.catch_warnings(action="ignore"):
                table = Table.read(file, format="hdf5", path=name, character_as_bytes=False)
            return Cells(Origin(str(path)), columns_of(table, str(path)))
        arrays = {column: item[()] for column, item in zip(tables[name], items, strict=True)}
        units = [item.attrs.get("unit", item.attrs.get("units", "")) for item in items]
    columns = [
        replace(column, unit=unit.decode() if isinstance(unit, bytes) else str(unit))
        for column, unit in zip(columns_of(arrays, str(path)), units, strict=True)
    ]
    return Cells(Origin(str(path)), columns)


def choose_table(
    path: Path, tables: Mapping[str, Iterable[str]], expected: Expected, wanted: str | None
) -> str:
    """The name of the table to read, given the names of each one's columns."""
    if not tables:
        raise InputError(
            f"{path} holds no table. Save images as a table of wavelength, flux and error."
        )
    if wanted is None:
        found = [n for n, columns in tables.items() if sum(map(expected.is_name, columns)) > 1]
        found = found or list(tables)
    else:
        found = [n for n in tables if n.strip("/").casefold() == wanted.strip("/").casefold()]
    if len(found) != 1:
        raise InputError(
            f"{path} holds the tables {', '.join(map(repr, tables))}. "
            f'Say which one to read, as in table = "{(found or list(tables))[0]}".'
        )
    return found[0]
