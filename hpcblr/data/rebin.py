"""Bring spectra on differing grids onto one, conserving their flux, widths and information."""

from itertools import pairwise

import numpy as np

from hpcblr.base import Bools, Floats, Ints
from hpcblr.data.series import pixel_bounds

_TOUCH = 1e-3
"""The share of a new pixel that may lie on masked ones."""


def coarsest_grid(wavelength: Floats, starts: Ints, line: float) -> Floats:
    """Of the epochs' own grids with the widest pixels at the line, the longest."""
    grids = [wavelength[start:end] for start, end in pairwise(starts)]
    steps = []
    for grid in grids:
        middle = int(np.clip(np.searchsorted(grid, line), 1, len(grid) - 1))
        steps.append(np.median(np.diff(grid[max(middle - 20, 0) : middle + 20])))
    widest = max(steps)
    coarse = [grid for grid, step in zip(grids, steps, strict=True) if step > 0.99 * widest]
    return max(coarse, key=np.ptp)


def rebin(
    wavelength: Floats, flux: Floats, error: Floats, usable: Bools, grid: Floats
) -> tuple[Floats, Floats]:
    """One spectrum's flux and error on `grid`; 0 and infinity where it lacks data.

    The flux is the difference of a cubic through the cumulative flux. Sharing each pixel out
    evenly would conserve flux too, but add a blur of variance pixel² / 6.

    Each old pixel's variance is shared out whole. The scatter of one new pixel is less than that,
    since neighbours are correlated, but a fit that takes them as independent then gives any
    resolved feature its true error.
    """
    from scipy.interpolate import CubicSpline

    lower, upper = pixel_bounds(wavelength)
    edges = np.r_[lower[0], (wavelength[1:] + wavelength[:-1]) / 2, upper[-1]]
    width = np.diff(edges)
    good = usable & (width < 1.01 * (upper - lower))  # Pixels beside a gap do not fill it.
    if not good.any():
        return np.zeros(len(grid)), np.full(len(grid), np.inf)
    bounds = np.array(pixel_bounds(grid))
    size = bounds[1] - bounds[0]

    def shared(amount: Floats) -> Floats:
        return np.diff(np.interp(bounds, edges, np.r_[0, np.cumsum(amount)]), axis=0)[0]

    filled = np.interp(wavelength, wavelength[good], flux[good])
    total = CubicSpline(edges, np.r_[0, np.cumsum(filled * width)])
    covered = shared(width * good) > (1 - _TOUCH) * size
    # In units of the typical error and capped, or one huge error would swamp the running sum.
    unit = np.median(error[good])
    variance = shared((np.where(good, np.minimum(error, 1e4 * unit), 0) / unit * width) ** 2)
    covered &= variance > 0
    return (
        np.where(covered, np.diff(total(bounds), axis=0)[0] / size, 0.0),
        np.where(covered, unit * np.sqrt(np.abs(variance)) / size, np.inf),
    )
