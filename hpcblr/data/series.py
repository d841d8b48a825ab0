"""Validated rest-frame measurements, as the models see them."""

from dataclasses import dataclass

import numpy as np

from hpcblr.base import Bools, Floats


@dataclass(frozen=True)
class LightCurve:
    """Usable points in time order. Times are observed days over (1 + z), and may repeat."""

    time: Floats
    flux: Floats
    error: Floats


@dataclass(frozen=True)
class EpochWidths:
    """A Gaussian σ in km/s for each epoch, with its error (0 where it is exact)."""

    width: Floats
    error: Floats


@dataclass(frozen=True)
class Spectra:
    """Line profiles on one increasing rest-frame wavelength grid, in time order.

    `flux` and `error` have shape (epochs, pixels), and flux is a density per unit wavelength.
    A masked pixel has flux 0 and an infinite error. No epoch is wholly masked, nor is the
    first or the last pixel.
    """

    time: Floats
    wavelength: Floats
    flux: Floats
    error: Floats
    rest_wavelength: float
    resolution: EpochWidths | None = None
    oiii_width: EpochWidths | None = None

    @property
    def usable(self) -> Bools:
        return np.isfinite(self.error)

    @property
    def pixel_bounds(self) -> tuple[Floats, Floats]:
        """Each pixel's lower and upper wavelength. A gap in the grid belongs to no pixel."""
        step = np.diff(self.wavelength)
        beside = np.minimum(np.r_[step[1:], np.inf], np.r_[np.inf, step[:-1]])
        half = np.where(step > 1.5 * beside, beside, step) / 2
        return self.wavelength - np.r_[half[0], half], self.wavelength + np.r_[half, half[-1]]
