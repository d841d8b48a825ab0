"""Read a series of spectra."""

from pathlib import Path

import numpy as np

from hpcblr.base import SPEED_OF_LIGHT, Bools, Floats, InputError
from hpcblr.data.grid import shared_grid
from hpcblr.data.limits import MAX_EPOCHS, MAX_PIXELS, MAX_VALUES, check_size
from hpcblr.data.lines import LINES, identify, in_medium
from hpcblr.data.roles import SPECTRA
from hpcblr.data.rows import Rows, read_rows, usable_rows
from hpcblr.data.series import Spectra
from hpcblr.data.sources import SpectraSource
from hpcblr.data.units import is_per_frequency
from hpcblr.data.widths import epoch_widths

MIN_PIXELS = 3
_MIN_FILLED = 0.2
"""The share of epochs × pixels below which rows do not amount to a series of spectra."""


def read_spectra(
    source: SpectraSource, *, redshift: float, folder: Path
) -> tuple[Spectra, list[str]]:
    """The spectra in the rest frame, and notes for the user on what was left out."""
    notes: list[str] = []
    stretch = source.stretch(redshift)
    rows = read_rows(source, SPECTRA, folder, MAX_VALUES, notes)
    if "time" not in rows.values:
        rows.values["time"] = np.full(len(rows.flagged), float(rows.header.get("MJD", 0)))
    name, usable = rows.origin.name, usable_rows(rows, notes)
    medium = source.medium or ("vacuum" if rows.header.get("VACUUM") else "air")
    rest = source.rest_wavelength or in_medium(LINES[str(source.line)], medium, redshift)
    line = rest * stretch
    if "wdisp" in rows.values:
        near = np.abs(rows.values["wavelength"] / line - 1) < 0.01
        width = np.median(rows.values["wdisp"][near]) if near.any() else np.nan
        rows.values["resolution"] = np.full(len(near), width * 1e-4 * np.log(10) * SPEED_OF_LIGHT)
    wavelength = rows.values.get("wavelength")
    if wavelength is None:
        wavelength = line * (1 + rows.values["velocity"] / SPEED_OF_LIGHT)
    times = _choose_epochs(source, rows, usable, notes)

    # Masked rows still mark out the grid, so that masking a pixel does not widen its neighbours.
    within = (wavelength[usable].min() <= wavelength) & (wavelength <= wavelength[usable].max())
    index = np.flatnonzero(np.isin(rows.values["time"], times) & within)
    epoch = np.searchsorted(times, rows.values["time"][index])
    grid, pixel = shared_grid(epoch, wavelength[index], lambda row: rows.origin.at(index[row]))
    check_size(name, len(grid), MAX_PIXELS, "pixels")
    check_size(name, len(times) * len(grid), MAX_VALUES, "epochs × pixels")
    if len(index) < _MIN_FILLED * len(times) * len(grid):
        raise InputError(
            f"{name}: {len(index):,} rows are spread over {len(times):,} times and {len(grid):,} "
            "wavelengths. Give all rows of a spectrum exactly the same time, and check `columns`."
        )
    row_of = np.full((len(times), len(grid)), -1)
    row_of[epoch, pixel] = index

    in_window, in_mask = _choose_pixels(source, name, grid, notes)
    good = (row_of >= 0) & usable[row_of] & in_window & ~in_mask
    live = np.flatnonzero(good.any(axis=0))
    _check_coverage(source, name, grid, grid[live], line)
    kept, span = good.any(axis=1), slice(live[0], live[-1] + 1)
    if not kept.all():
        notes.append(f"{name}: dropped {_listed(times[~kept])}, wholly masked in the window.")
    times, grid, row_of, good = times[kept], grid[span], row_of[kept, span], good[kept, span]
    if absent := np.count_nonzero(row_of < 0):
        notes.append(f"{name}: masked {absent:,} of {row_of.size:,} pixels that have no row.")

    flux = np.where(good, rows.values["flux"][row_of], 0.0)
    error = np.where(good, rows.values["error"][row_of], np.inf)
    if is_per_frequency(rows.columns["flux"]):
        flux, error = flux * (line / grid) ** 2, error * (line / grid) ** 2
        notes.append(f"{name}: converted the flux from per unit frequency to per unit wavelength.")
    if not np.sum(flux / flux.size) > 0:
        raise InputError(
            f"{name}: the mean flux in the window is not positive, so there is no emission line "
            "to fit. Check `columns`, `window` and the continuum that was subtracted."
        )
    resolution, oiii_width = (
        epoch_widths(role, file and folder / file, rows, row_of[good], times, notes)
        for role, file in (("resolution", source.resolution_file), ("oiii_width", source.oiii_file))
    )
    return Spectra(
        times / stretch, grid / stretch, flux, error, rest, resolution, oiii_width, identify(rest)
    ), notes


def _choose_epochs(source: SpectraSource, rows: Rows, usable: Bools, notes: list[str]) -> Floats:
    """Epochs with no usable row are not numbered, exactly as if they had been deleted."""
    name, time = rows.origin.name, rows.values["time"]
    times = np.unique(time[usable])
    check_size(name, len(times), MAX_EPOCHS, "epochs (distinct times)")
    empty = np.setdiff1d(time[~usable & np.isfinite(time)], times)
    if empty.size:
        notes.append(f"{name}: dropped {_listed(empty)}, wholly masked.")
    dropped = sorted(set(source.drop_epochs))
    if dropped:
        if dropped[-1] >= len(times) or len(dropped) == len(times):
            raise InputError(
                f"{name}: `drop_epochs` is {dropped}, but the usable epochs are 0 to "
                f"{len(times) - 1}. Count from 0 in time order, and keep at least one."
            )
        notes.append(f"{name}: dropped {_listed(times[dropped])}, as `drop_epochs` says.")
    times = np.intersect1d(np.delete(times, dropped), time[rows.in_range])
    if not times.size:
        raise InputError(f"{name}: no usable epoch is left in `time_range`. Widen it.")
    return times


def _choose_pixels(
    source: SpectraSource, name: str, grid: Floats, notes: list[str]
) -> tuple[Bools, Bools]:
    lo, hi = source.window or (-np.inf, np.inf)
    in_window = (lo <= grid) & (grid <= hi)
    if not in_window.all():
        notes.append(f"{name}: kept the {in_window.sum():,} of {len(grid):,} pixels in `window`.")
    in_mask = np.zeros(len(grid), bool)
    for lo, hi in source.mask:
        inside = (lo <= grid) & (grid <= hi) & in_window
        notes.append(f"{name}: `mask` {lo:g}–{hi:g} Å covers {inside.sum():,} of the pixels.")
        in_mask |= inside
    return in_window, in_mask


def _check_coverage(
    source: SpectraSource, name: str, grid: Floats, live: Floats, line: float
) -> None:
    if len(live) < MIN_PIXELS:
        raise InputError(
            f"{name}: {len(live)} usable pixels are left of {grid[0]:g}–{grid[-1]:g} Å, and a fit "
            f"needs {MIN_PIXELS}. Give `window` and `mask` in Å in the {source.frame} frame, and "
            "check `columns`."
        )
    if live[0] <= 0:
        raise InputError(
            f"{name}: a wavelength is {live[0]:g} Å. If that column holds velocities, say so in "
            "the header or in `columns`."
        )
    if not live[0] < line < live[-1]:
        raise InputError(
            f"{name}: the line falls at {line:g} Å in the {source.frame} frame, outside the "
            f"window of {live[0]:g}–{live[-1]:g} Å. Check `redshift`, `rest_wavelength`, `frame`, "
            "`window` and `columns`."
        )


def _listed(times: Floats) -> str:
    shown = ", ".join(f"{time:.3f}" for time in times[:5]) + (", ..." if len(times) > 5 else "")
    return f"1 epoch (time {shown})" if len(times) == 1 else f"{len(times)} epochs (times {shown})"
