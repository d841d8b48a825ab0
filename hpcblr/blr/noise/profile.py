"""The line's mean profile, which sets the scales of the noise model."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from hpcblr.base import Bools, Floats
from hpcblr.blr.observed import Observed


@dataclass(frozen=True)
class MeanProfile:
    """Arrays over the pixels, in units of the data's mean flux."""

    velocity: Floats
    flux: Floats
    """The weighted mean over the epochs, interpolated where no epoch has data."""
    weight: Floats
    """One over the typical error, and 0 where no epoch has data."""
    pixel: float
    """The usual width of one, in km/s."""
    width: float
    """The line's, as the σ of a Gaussian with the same quartiles, in km/s."""

    @classmethod
    def of(cls, observed: Observed) -> "MeanProfile":
        weights, velocity = (observed.mean_flux / observed.error) ** 2, observed.velocity
        total, counts = weights.sum(axis=0), np.count_nonzero(weights, axis=0)
        live = counts > 0
        flux = (observed.flux / observed.mean_flux * weights).sum(axis=0)[live] / total[live]
        flux = np.interp(velocity, velocity[live], flux)
        pixel = float(np.median(np.diff(observed.bounds, axis=0)))
        width = max(quartile_width(flux, observed.bounds), pixel)
        return cls(velocity, flux, np.sqrt(total / np.maximum(counts, 1)), pixel, width)

    @property
    def live(self) -> Bools:
        """The pixels that some epoch has."""
        return self.weight > 0

    def smoothed(self, sigma: float) -> Floats:
        """The flux, blurred by `sigma` km/s."""
        return gaussian_filter1d(self.flux, sigma / self.pixel, mode="nearest")

    def derivatives(self, sigma: float) -> Floats:
        """(3, pixels): that flux, and its first two derivatives by velocity."""
        flux, velocity = self.smoothed(sigma), self.velocity
        if len(flux) < 3:
            return np.array([flux, 0 * flux, 0 * flux])
        bend = 2 * np.diff(np.diff(flux) / np.diff(velocity)) / (velocity[2:] - velocity[:-2])
        return np.array([flux, np.gradient(flux, velocity), np.pad(bend, 1)])

    @property
    def snr(self) -> float:
        """The rms of the flux over its typical error, among the pixels that have data."""
        return float(
            np.sqrt(np.mean((self.smoothed(self.width / 8) * self.weight)[self.live] ** 2))
        )


def quartile_width(flux: Floats, bounds: Floats) -> float:
    """The σ of a Gaussian with the same quartiles, in km/s."""
    total = np.r_[0, np.cumsum(np.maximum(flux, 1e-6) * (bounds[1] - bounds[0]))]
    quartiles = np.interp([0.25, 0.75], total / total[-1], np.r_[bounds[0, 0], bounds[1]])
    return float(np.ptp(quartiles)) / 1.349
