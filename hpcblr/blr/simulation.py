"""The cadence and the noise of simulated observations."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from hpcblr.base import SPEED_OF_LIGHT, Floats, Section
from hpcblr.blr.observed import Observed
from hpcblr.data import LightCurve, Spectra
from hpcblr.data.lines import identify

CONTINUUM = {"continuum_mean": 1.0, "continuum_tau": 50.0, "continuum_sigma_hat": 0.04}
"""A typical low-mass Seyfert, for the hyperparameters that the truth does not give."""


class RegularCampaign(Section):
    """A job's [simulation]. Times are observed days."""

    epochs: int = Field(default=40, ge=3, le=10_000)
    cadence: float = Field(default=2.0, gt=0)
    lead: float = Field(default=30.0, ge=0)
    """How long before the first spectrum the continuum's monitoring starts."""
    continuum_cadence: float = Field(default=1.0, gt=0)
    continuum_error: float = Field(default=0.015, gt=0)
    """Over the mean flux."""
    rest_wavelength: float = Field(default=4861.33, gt=0)
    half_width: float = Field(default=5000.0, gt=0, le=1e5)
    """Of the window, in km/s."""
    pixels: int = Field(default=48, ge=1, le=50_000)
    """1 gives an integrated line light curve."""
    snr: float = Field(default=20.0, gt=0)
    """The window's mean flux over a pixel's error."""

    @property
    def n_continuum(self) -> int:
        return int((self.lead + self.cadence * (self.epochs - 1)) / self.continuum_cadence) + 1

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if 1 < self.pixels < 8:
            raise ValueError("spectra have at least 8 pixels")
        if not 5 <= self.n_continuum <= 1_000_000 or self.epochs * self.pixels > 20_000_000:
            raise ValueError(
                "a simulation has 5 to a million continuum points, and at most 20 million pixels"
            )
        return self

    def observe(
        self, redshift: float, truth: Mapping[str, float], rng: np.random.Generator
    ) -> tuple[LightCurve, Spectra]:
        """A simulated light curve, and flat spectra with the right errors."""
        mean, tau, sigma_hat = (truth.get(name, value) for name, value in CONTINUUM.items())
        times = np.arange(self.n_continuum) * self.continuum_cadence / (1 + redshift)
        walk = damped_walk(
            sigma_hat * np.sqrt(tau / 2) * rng.standard_normal(len(times)), times, tau
        )
        errors = np.full(len(times), self.continuum_error)
        curve = LightCurve(times, mean + walk + errors * rng.standard_normal(len(times)), errors)
        return curve, self.blank_spectra(redshift)

    def blank_spectra(self, redshift: float) -> Spectra:
        epochs = (self.lead + self.cadence * np.arange(self.epochs)) / (1 + redshift)
        velocities = np.linspace(-self.half_width, self.half_width, self.pixels)
        wavelengths = self.rest_wavelength * (1 + velocities / SPEED_OF_LIGHT)
        ones = np.ones((self.epochs, self.pixels))
        line = identify(self.rest_wavelength)
        return Spectra(epochs, wavelengths, ones, ones / self.snr, self.rest_wavelength, line=line)


class SimulatedNoise(Section):
    """A job's [simulated_noise]: how the simulated noise departs from what the errors say."""

    scale: float = Field(default=1, ge=0)
    """The noise over the errors."""
    smoothing: float = Field(default=0, ge=0, le=1000)
    """The σ, in pixels, of a Gaussian that smooths it. Its rms is kept."""
    memory: float = Field(default=0, ge=0)
    """Its correlation time, in rest-frame days."""
    calibration: float = Field(default=0, ge=0, le=1)
    """The fractional error of each night's flux."""

    def added_to(self, clean: Floats, observed: Observed, rng: np.random.Generator) -> Floats:
        reach = int(4 * self.smoothing)
        window = np.exp(-0.5 * (np.arange(-reach, reach + 1) / (self.smoothing or 1)) ** 2)
        white = rng.standard_normal((len(clean), clean.shape[1] + 2 * reach))
        noise = np.array(
            [np.convolve(row, window / np.linalg.norm(window), "valid") for row in white]
        )
        if self.memory:
            noise = damped_walk(noise, observed.time, self.memory)
        nightly = 1 + self.calibration * rng.standard_normal((len(clean), 1))
        return np.where(np.isfinite(observed.error), clean * nightly, 0) + (
            self.scale * noise * np.nan_to_num(observed.error, posinf=0)
        )


def damped_walk(kicks: Floats, times: Floats, memory: float) -> Floats:
    """A damped random walk along the first axis, with the variance of the kicks."""
    walk = kicks.copy()
    for i, keep in enumerate(np.exp(-np.diff(times) / memory), 1):
        walk[i] = keep * walk[i - 1] + np.sqrt(1 - keep**2) * walk[i]
    return walk
