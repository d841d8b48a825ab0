"""Tables and arrays handed over from Python."""

from dataclasses import replace
from typing import Any

import numpy as np

from hpcblr.base import InputError
from hpcblr.data.cells import Column, Origin
from hpcblr.data.limits import check_size

_PER_PIXEL = ("wavelength", "log_wavelength", "velocity", "mask", "wdisp")
_PER_VALUE = ("flux", "error", "ivar", "variance")


def columns_of(data: Any, origin: str) -> list[Column]:
    if hasattr(data, "keys"):
        names = list(data.keys())
    elif isinstance(data, np.ndarray) and data.dtype.names:
        names = list(data.dtype.names)
    elif isinstance(data, np.ndarray) and data.ndim == 2 and data.shape[1] <= 100:
        return [_column("", values, origin) for values in data.T]
    else:
        raise InputError(
            f"{origin} is a {type(data).__name__} without named columns. Give an astropy table, "
            "a structured array, or a dictionary of arrays such as {'time': ..., 'flux': ...}."
        )
    return [_column(str(name), data[name], origin) for name in names]


def _column(name: str, values: Any, origin: str) -> Column:
    if hasattr(values, "jd1"):  # An astropy Time, known without importing astropy.
        return Column(name, "MJD", np.ma.array(np.asarray(values.unmasked.mjd), mask=values.mask))
    unit = str(getattr(values, "unit", None) or "")
    try:
        bare = np.asarray(getattr(values, "unmasked", values))
    except (ValueError, TypeError) as error:
        raise InputError(f"{origin}: {name!r} is not an array ({error}). Make it one.") from None
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        bare = np.ma.array(bare, mask=np.asarray(values.mask))
    return Column(name, unit, bare)


def as_rows(
    columns: dict[str, Column], origin: Origin, max_rows: int
) -> tuple[dict[str, Column], Origin]:
    """Give every role one value per row, unrolling (epochs, pixels) matrices."""
    shape = columns.get("flux", next(iter(columns.values()))).values.shape
    is_matrix = len(shape) == 2 and any(role in columns for role in _PER_PIXEL[:3])
    if len(shape) != 1 and not is_matrix:
        raise InputError(f"{origin.name}: the data have shape {shape}. Give one value per row.")
    if 0 in shape:
        raise InputError(f"{origin.name} has no rows. Check that it is complete.")
    check_size(origin.name, int(np.prod(shape)), max_rows, "values")
    rows = {}
    for role, column in columns.items():
        values = column.values
        if values.ndim == 0 and role not in _PER_VALUE:
            values = np.broadcast_to(values, shape)
        elif is_matrix and role not in _PER_VALUE:
            axis = int(role in _PER_PIXEL)
            if values.shape == (shape[axis],):
                values = np.expand_dims(values, 1 - axis).repeat(shape[1 - axis], 1 - axis)
        if values.shape != shape:
            raise InputError(
                f"{origin.name}: {role} has shape {column.values.shape}, which does not go with "
                f"{shape}. Give columns of one length or, for spectra, flux and error as "
                "(epochs, pixels) with a time for each epoch and a wavelength for each pixel."
            )
        rows[role] = replace(column, values=values.ravel())
    return rows, replace(origin, lines=None, shape=shape) if is_matrix else origin
