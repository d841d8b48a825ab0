"""Put the rows of all epochs on one wavelength grid: the one they share, or else a common one."""

from itertools import pairwise

import numpy as np

from hpcblr.base import SPEED_OF_LIGHT, Bools, Floats, InputError, Ints
from hpcblr.data.limits import MAX_PIXELS, MAX_VALUES, check_size
from hpcblr.data.rebin import coarsest_grid, rebin
from hpcblr.data.rows import Rows

# Distances between wavelengths, in pixels: the same pixel after rounding, and distinct pixels.
_JITTER = 0.11
_APART = 0.75
_MIN_FILLED = 0.2
"""The share of epochs × pixels below which rows do not amount to a series of spectra."""
_MIN_ROWS = 4


def on_one_grid(
    rows: Rows, usable: Bools, times: Floats, line: float, notes: list[str]
) -> tuple[Floats, Floats, Floats]:
    """The increasing grid, and flux and error as (times, pixels): 0 and infinity where masked."""
    name, wavelength = rows.origin.name, rows.values["wavelength"]
    # Masked rows still mark out the grid, so that masking a pixel does not widen its neighbours.
    live = wavelength[usable]
    within = (live.min() <= wavelength) & (wavelength <= live.max())
    epoch = np.searchsorted(times, rows.values["time"]).clip(max=len(times) - 1)
    index = np.flatnonzero((times[epoch] == rows.values["time"]) & within)
    index = index[_in_order(epoch[index], wavelength[index])]
    epoch, wavelength, usable = epoch[index], wavelength[index], usable[index]
    step = np.where(np.diff(epoch) == 0, np.diff(wavelength), np.inf)
    for repeat in np.flatnonzero(step == 0)[:1]:
        timed = "time" in rows.columns
        raise InputError(
            f"{rows.origin.at(index[repeat + 1])}: this time and wavelength repeat those of "
            f"{rows.origin.at(index[repeat])}. Remove one row, or give each spectrum its own time"
            + ("." if timed else ": no column was read as the time, so name it in `columns`.")
        )
    shared = _shared_grid(wavelength, step)
    starts = np.searchsorted(epoch, np.arange(len(times) + 1))
    if shared is None and np.diff(starts).min() >= _MIN_ROWS:
        grid = coarsest_grid(wavelength, starts, line)
    elif shared is None or len(index) < _MIN_FILLED * len(times) * len(shared[0]):
        raise InputError(
            f"{name}: {len(index):,} rows are spread over {len(times):,} times, with as few as "
            f"{np.diff(starts).min()} to a time. Give all rows of a spectrum exactly the same "
            "time, and check `columns`."
        )
    else:
        grid = shared[0]
    check_size(name, len(grid), MAX_PIXELS, "pixels")
    check_size(name, len(times) * len(grid), MAX_VALUES, "epochs × pixels")

    flux, error = np.zeros((len(times), len(grid))), np.full((len(times), len(grid)), np.inf)
    given = rows.values["flux"][index], rows.values["error"][index]
    if shared is not None:
        flux[epoch, shared[1]] = np.where(usable, given[0], 0.0)
        error[epoch, shared[1]] = np.where(usable, given[1], np.inf)
        if absent := flux.size - len(index):
            notes.append(f"{name}: masked {absent:,} of {flux.size:,} pixels that have no row.")
        return grid, flux, error
    for i, own in enumerate(slice(*ends) for ends in pairwise(starts)):
        flux[i], error[i] = rebin(wavelength[own], given[0][own], given[1][own], usable[own], grid)
    size = np.interp(line, grid, np.gradient(grid))
    notes.append(
        f"{name}: the epochs' grids differ, so all were rebinned to the coarsest: {grid[0]:g}–"
        f"{grid[-1]:g} Å, with {size:.3g} Å ({size / line * SPEED_OF_LIGHT:.0f} km/s) at the line."
    )
    return grid, flux, error


def _in_order(epoch: Ints, wavelength: Floats) -> Ints | slice:
    """By epoch, then by wavelength. Most files already are, and sorting is the dearest step."""
    later = np.diff(epoch)
    if np.all((later > 0) | ((later == 0) & (np.diff(wavelength) > 0))):
        return slice(None)
    return np.lexsort((wavelength, epoch))


def _shared_grid(wavelength: Floats, step: Floats) -> tuple[Floats, Ints] | None:
    """The grid and each row's pixel, if there is one grid. `step` is infinite between epochs."""
    values, counts = np.unique(wavelength, return_counts=True)
    value_of_row = np.searchsorted(values, wavelength)
    # The size of a pixel is measured within epochs, and locally, since any spacing is allowed.
    size = np.full(len(values), np.inf)
    np.minimum.at(size, value_of_row, np.minimum(np.r_[np.inf, step], np.r_[step, np.inf]))
    size[np.isinf(size)] = size.min() if np.isfinite(size.min()) else np.spacing(values[-1])
    # Beside missing rows a pixel looks too large, so the second pass takes its smallest size.
    for _ in range(2):
        starts = np.r_[True, _distances(values, size) > _JITTER]
        first, pixel = np.flatnonzero(starts), np.cumsum(starts) - 1
        size = np.minimum.reduceat(size, first)[pixel]

    between = np.r_[False, starts[1:] & (_distances(values, size) < _APART)]
    drifted = values - values[first][pixel] > _JITTER * size
    if np.any(between | drifted):
        return None

    # The median row of each pixel, so that a few rounded epochs do not move the grid.
    rows_through = np.cumsum(counts)
    middle = rows_through[first] - counts[first] + np.add.reduceat(counts, first) // 2
    return values[np.searchsorted(rows_through, middle, side="right")], pixel[value_of_row]


def _distances(values: Floats, size: Floats) -> Floats:
    in_pixels: Floats = np.diff(values) / np.minimum(size[1:], size[:-1])
    return in_pixels
