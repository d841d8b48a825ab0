"""Blank observations on a regular cadence, for a simulation to fill."""

from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from hpcblr.base import SPEED_OF_LIGHT, Section
from hpcblr.data import LightCurve, Spectra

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
    pixels: int = Field(default=48, ge=8, le=50_000)
    snr: float = Field(default=20.0, gt=0)
    """The window's mean flux over a pixel's error."""

    @property
    def n_continuum(self) -> int:
        return int((self.lead + self.cadence * (self.epochs - 1)) / self.continuum_cadence) + 1

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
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
        keep, spread = np.exp(-times[1] / tau), sigma_hat * np.sqrt(tau / 2)
        walk = spread * rng.standard_normal(len(times))
        for i in range(1, len(walk)):
            walk[i] = keep * walk[i - 1] + np.sqrt(1 - keep**2) * walk[i]
        errors = np.full(len(times), self.continuum_error)
        curve = LightCurve(times, mean + walk + errors * rng.standard_normal(len(times)), errors)

        epochs = (self.lead + self.cadence * np.arange(self.epochs)) / (1 + redshift)
        velocities = np.linspace(-self.half_width, self.half_width, self.pixels)
        wavelengths = self.rest_wavelength * (1 + velocities / SPEED_OF_LIGHT)
        ones = np.ones((self.epochs, self.pixels))
        return curve, Spectra(epochs, wavelengths, ones, ones / self.snr, self.rest_wavelength)
