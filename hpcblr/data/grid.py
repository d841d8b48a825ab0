"""Find the one wavelength grid that the rows of all epochs lie on."""

from collections.abc import Callable

import numpy as np

from hpcblr.base import Floats, InputError, Ints

# Distances between wavelengths, in pixels: the same pixel after rounding, and distinct pixels.
_JITTER = 0.11
_APART = 0.75


def shared_grid(epoch: Ints, wavelength: Floats, at: Callable[[int], str]) -> tuple[Floats, Ints]:
    """The increasing grid and each row's pixel. `at` names the place of a row in its source."""
    values, value_of_row, counts = np.unique(wavelength, return_inverse=True, return_counts=True)
    order = np.argsort(epoch * len(values) + value_of_row, kind="stable")
    step = np.where(np.diff(epoch[order]) == 0, np.diff(wavelength[order]), np.inf)
    for repeat in np.flatnonzero(step == 0)[:1]:
        raise InputError(
            f"{at(order[repeat + 1])}: this time and wavelength repeat those of "
            f"{at(order[repeat])}. Remove one row, or give each spectrum its own time."
        )

    # The size of a pixel is measured within epochs, and locally, since any spacing is allowed.
    size = np.full(len(values), np.inf)
    np.minimum.at(size, value_of_row[order], np.minimum(np.r_[np.inf, step], np.r_[step, np.inf]))
    size[np.isinf(size)] = size.min() if np.isfinite(size.min()) else np.spacing(values[-1])
    # Beside missing rows a pixel looks too large, so the second pass takes its smallest size.
    for _ in range(2):
        starts = np.r_[True, _distances(values, size) > _JITTER]
        first, pixel = np.flatnonzero(starts), np.cumsum(starts) - 1
        size = np.minimum.reduceat(size, first)[pixel]

    between = np.r_[False, starts[1:] & (_distances(values, size) < _APART)]
    drifted = values - values[first][pixel] > _JITTER * size
    for value in np.flatnonzero(between | drifted)[:1]:
        # The rarer of two neighbours is more likely the one at fault.
        odd = value if counts[value] <= counts[value - 1] else value - 1
        raise InputError(
            f"{at(int(np.argmax(value_of_row == odd)))}: {values[odd]:.3f} Å lies between the "
            "pixels of other epochs. All epochs must share one wavelength grid: resample them "
            "onto one, or leave the odd ones out with `drop_epochs`."
        )

    # The median row of each pixel, so that a few rounded epochs do not move the grid.
    rows_through = np.cumsum(counts)
    middle = rows_through[first] - counts[first] + np.add.reduceat(counts, first) // 2
    return values[np.searchsorted(rows_through, middle, side="right")], pixel[value_of_row]


def _distances(values: Floats, size: Floats) -> Floats:
    in_pixels: Floats = np.diff(values) / np.minimum(size[1:], size[:-1])
    return in_pixels
