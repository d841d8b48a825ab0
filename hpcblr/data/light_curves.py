"""Read a light curve."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hpcblr.base import Floats, InputError, Ints
from hpcblr.data.assignment import find_column
from hpcblr.data.cells import Cells
from hpcblr.data.filters import labels, listed, selected
from hpcblr.data.limits import MAX_POINTS
from hpcblr.data.roles import LIGHT_CURVE, plain
from hpcblr.data.rows import Rows, cells_of, rows_of, usable_rows
from hpcblr.data.series import LightCurve
from hpcblr.data.sources import LightCurveSource
from hpcblr.data.units import in_magnitudes

ZERO_POINT = 16.4
"""AB magnitudes become mJy."""
_BAND_NAMES = ("band", "filter", "filtercode", "filterid", "fid", "passband")


def read_light_curve(
    source: LightCurveSource, *, redshift: float, folder: Path
) -> tuple[LightCurve, list[str]]:
    """The usable points in the rest frame, and notes for the user on what was left out."""
    notes: list[str] = []
    stretch = source.stretch(redshift)
    cells = selected(cells_of(source, LIGHT_CURVE, folder, MAX_POINTS), source.select, notes)
    rows = rows_of(cells, source, LIGHT_CURVE, MAX_POINTS, notes)
    name, magnitudes = rows.origin.name, _holds_magnitudes(source, rows)
    if magnitudes:
        rows = _as_fluxes(rows)
        notes.append(f"{name}: converted magnitudes to fluxes (mJy, if they are AB).")
    index = np.flatnonzero(usable_rows(rows, notes) & rows.in_range)
    if not index.size:
        raise InputError(f"{name}: no usable point is left in `time_range`. Widen it.")
    # Ties are broken by value, so that the order of the rows cannot reach the result.
    index = index[np.lexsort([rows.values[role][index] for role in ("error", "flux", "time")])]
    time, flux, error = (rows.values[role][index] for role in ("time", "flux", "error"))
    _check_bands(source, cells, index, flux, error, magnitudes, notes)
    if np.mean(error > np.abs(flux)) > 0.5:
        notes.append(f"{name}: most errors exceed their fluxes. Check `columns`.")
    return LightCurve(time / stretch, flux, error, replace(rows.clock, stretch=stretch)), notes


def _holds_magnitudes(source: LightCurveSource, rows: Rows) -> bool:
    column = rows.columns.get("mag") or rows.columns["flux"]
    if source.magnitudes is not None:
        return source.magnitudes
    if "mag" in rows.columns or in_magnitudes(column):
        return True
    usable = usable_rows(rows, []) & (np.abs(rows.values["flux"]) < 90)
    if column.unit or LIGHT_CURVE.of(column.name) == "flux" or usable.sum() < 3:
        return False
    low, middle, high = np.percentile(rows.values["flux"][usable], [5, 50, 95])
    error = np.median(rows.values["error"][usable])
    # Fluxes of this size are seldom both so steady and so precise.
    if low > 8 and high < 26 and high - low < 0.15 * middle and error < 0.008 * middle:
        raise InputError(
            f"{rows.origin.name}: values near {middle:.4g} ± {error:.2g} look like magnitudes, and "
            "nothing says what they are. Set magnitudes = true, or magnitudes = false for fluxes."
        )
    return False


def _as_fluxes(rows: Rows) -> Rows:
    magnitude, error = rows.values["flux"], rows.values["error"]
    # No real magnitude is near 99, nor its error near 9.99, the usual marks of a non-detection.
    magnitude = np.where((np.abs(magnitude) < 90) & ~(error > 9), magnitude, np.nan)
    if np.count_nonzero(np.abs(rows.values["flux"]) > 100) > len(magnitude) / 2:
        raise InputError(f"{rows.origin.name}: these cannot be magnitudes. Set magnitudes = false.")
    flux = 10 ** (-0.4 * (magnitude - ZERO_POINT))
    with np.errstate(over="ignore"):
        error = 0.4 * np.log(10) * flux * error
    return replace(rows, values=rows.values | {"flux": flux, "error": error})


def _check_bands(
    source: LightCurveSource,
    cells: Cells,
    index: Ints,
    flux: Floats,
    error: Floats,
    magnitudes: bool,
    notes: list[str],
) -> None:
    """Several bands pass as one series only if they are fluxes that have been intercalibrated."""
    chosen = [find_column(cells, name, "select") for name in source.select]
    for i, column in enumerate(cells.columns):
        if plain(column.name) not in _BAND_NAMES or i in chosen:
            continue
        if column.values.ndim != 1 or index.max() >= len(column.values):
            continue
        found = labels(column)[index]
        bands, band = np.unique(found, return_inverse=True)
        if len(bands) == 1:
            continue
        # The step into a band from the point before it, in units of their errors.
        change = np.flatnonzero(np.diff(band))
        step = np.diff(flux)[change] / np.hypot(error[change], error[change + 1])
        if magnitudes or np.median(np.abs(step)) > 3:
            raise InputError(
                f"{cells.origin.name} mixes the bands {listed(found)}. Choose one, as in select = "
                f'{{ {column.name} = "{bands[0]}" }}, or list them all if they are on one scale.'
            )
        notes.append(
            f"{cells.origin.name}: rows with different {column.name!r} agree within their errors, "
            "and were read as one series."
        )
