"""Validated rest-frame measurements, as the models see them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hpcblr.base import Bools, Floats, Ints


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
    line: str | None = None
    """Halpha, Hbeta, MgII, CIV or Lyalpha."""
    narrow_width: tuple[float, float] | None = None
    """The intrinsic σ of the narrow lines and its error, in km/s."""
    systemic_velocity: tuple[float, float] | None = None
    """Of the narrow lines, relative to the job's redshift, and its error, in km/s."""
    flux_5100: float | None = None
    """In erg/s/cm²/Å, such that λL_λ = 4π D_L² · 5100 Å · flux_5100. The mean over epochs."""
    epoch_flux_5100: Floats | None = None
    """The same for each epoch."""

    @property
    def usable(self) -> Bools:
        return np.isfinite(self.error)

    @property
    def snr(self) -> Floats:
        """Each epoch's mean signal-to-noise ratio per usable pixel."""
        return (self.flux / self.error).sum(axis=1) / self.usable.sum(axis=1)

    def take(self, epochs: Sequence[int] | Ints) -> "Spectra":
        """These epochs alone, in time order, without end pixels that none of them can use."""
        index = np.unique(np.arange(len(self.time))[np.asarray(epochs)])
        live = np.flatnonzero(self.usable[index].any(axis=0))
        span = slice(live[0], live[-1] + 1)
        resolution, oiii_width = (
            widths and EpochWidths(widths.width[index], widths.error[index])
            for widths in (self.resolution, self.oiii_width)
        )
        each = None if self.epoch_flux_5100 is None else self.epoch_flux_5100[index]
        return replace(
            self,
            time=self.time[index],
            wavelength=self.wavelength[span],
            flux=self.flux[index, span],
            error=self.error[index, span],
            resolution=resolution,
            oiii_width=oiii_width,
            flux_5100=self.flux_5100 if each is None else float(each.mean()),
            epoch_flux_5100=each,
        )

    @property
    def pixel_bounds(self) -> tuple[Floats, Floats]:
        return pixel_bounds(self.wavelength)

    def without(self, pixels: Bools) -> "Spectra":
        """With these pixels masked in every epoch."""
        return replace(
            self, flux=np.where(pixels, 0.0, self.flux), error=np.where(pixels, np.inf, self.error)
        )

    def mean(self) -> "Spectra":
        """One epoch: each pixel's unweighted mean over the epochs that have it."""
        usable = self.usable
        count = np.maximum(usable.sum(axis=0), 1)
        error = np.hypot.reduce(np.where(usable, self.error, 0), axis=0) / count
        return Spectra(
            self.time.mean(keepdims=True),
            self.wavelength,
            (self.flux / count).sum(axis=0)[None],
            np.where(usable.any(axis=0), error, np.inf)[None],
            self.rest_wavelength,
            line=self.line,
        )


def pixel_bounds(wavelength: Floats) -> tuple[Floats, Floats]:
    """Each pixel's lower and upper wavelength. A gap in the grid belongs to no pixel."""
    step = np.diff(wavelength)
    beside = np.minimum(np.r_[step[1:], np.inf], np.r_[np.inf, step[:-1]])
    half = np.where(step > 1.5 * beside, beside, step) / 2
    return wavelength - np.r_[half[0], half], wavelength + np.r_[half, half[-1]]
