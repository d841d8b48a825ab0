"""A reverberation-mapping campaign, as a model that can be sampled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from hpcblr.base import Floats, Labelled, Section
from hpcblr.blr.forward import Forward, Timeline, mean_flux, pad
from hpcblr.blr.grids import Quadrature
from hpcblr.blr.native import kernel
from hpcblr.blr.pictures import pictures
from hpcblr.blr.priors import Overrides, parameter_space
from hpcblr.blr.temperature import residual_temperature
from hpcblr.data import LightCurve, Spectra
from hpcblr.methods.problem import FINER, Problem
from hpcblr.parameters import describe

MAX_SPECTRA_VALUES = 20_000_000
"""Large data sets keep model spectra for fewer draws, to stay within this many values."""


class ModelOptions(Section):
    outer_radius: float | None = Field(default=None, gt=0)
    """Light-days. By default, half the campaign's length."""


class Reverberation(Problem):
    max_fidelity = 5

    def __init__(
        self,
        continuum: LightCurve,
        spectra: Spectra,
        priors: Overrides,
        options: ModelOptions,
        notes: Sequence[str] = (),
    ) -> None:
        self.continuum, self.spectra, self.notes = continuum, spectra, notes
        outer_radius = options.outer_radius or np.ptp(np.r_[continuum.time, spectra.time]) / 2
        self.timeline = Timeline.of(continuum, spectra.time, float(outer_radius))
        self.settings = {"model.outer_radius": self.timeline.outer_radius}
        self.space, self.layout, self.widths = parameter_space(
            priors, spectra, self.timeline.outer_radius, len(self.timeline.nodes)
        )
        self.mean_flux = mean_flux(spectra)
        self._built: dict[int, tuple[Forward, kernel.Posterior]] = {}
        self.columns = list(self.quantities(np.zeros((1, self.layout.n_coordinates)), 0))
        self.watched = [
            n for n in ("log_mass", "tau_mean", "theta_i", "theta_o") if n in self.columns
        ]
        self.parameters = {name: describe(name) for name in (*self.columns, *self.space.index)}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": {}}

    def _build(self, fidelity: int) -> tuple[Forward, kernel.Posterior]:
        if fidelity not in self._built:
            space, spectra = self.space, self.spectra
            forward = Forward(space, self.timeline, spectra, self.widths, Quadrature.at(fidelity))
            noise = kernel.WhiteNoise(
                pad(spectra.flux / self.mean_flux), pad(self.mean_flux / spectra.error)
            )
            posterior = kernel.Posterior(
                space.template, space.places, space.rows, forward.line, noise
            )
            self._built[fidelity] = forward, posterior
        return self._built[fidelity]

    def forward(self, fidelity: int) -> Forward:
        return self._build(fidelity)[0]

    def capsule(self, fidelity: int) -> object:
        return self._build(fidelity)[1].capsule

    def log_prior(self, x: Floats) -> float:
        """The continuum light curve's log marginal likelihood at one row of coordinates."""
        return self._build(0)[1].log_prior(x)

    def log_likelihood_at(self, values: Floats, fidelity: int) -> Floats:
        posterior = self._build(fidelity)[1]
        return np.array([posterior.log_likelihood(row) for row in values])

    def predict(self, values: Floats, fidelity: int) -> dict[str, Labelled]:
        spectra = np.array([self.model_spectra(row, fidelity) for row in values])
        return {"spectra": Labelled(spectra)}

    def measure(self, x: Floats, log_l: Floats, fidelity: int) -> tuple[Floats, Floats]:
        columns = np.array(list(self.quantities(x, fidelity).values()))
        return self.log_likelihood(x, fidelity + FINER), columns.T

    def quantities(self, x: Floats, fidelity: int) -> dict[str, Floats]:
        """The free parameters and what derives from them, for each row of coordinates."""
        values, forward = self.space.values(x), self.forward(fidelity)
        p = {name: values[:, place] for name, place in self.space.index.items()}
        found = {name: p[name] for name in self.space.free[: self.layout.n_saved]}
        if len(self.widths) > 1:
            found["resolution"] = np.array(
                [forward.instrument.resolution(v).mean() for v in values]
            )
        return (
            found
            | forward.sizes(values)
            | {
                "r_min": p["mu"] * p["F"],
                "sigma_r": p["mu"] * p["beta"] * (1 - p["F"]),
            }
        )

    def model_spectra(self, values: Floats, fidelity: int) -> Floats:
        """In the data's units."""
        return self.mean_flux * self.forward(fidelity).spectra(values).astype(float)

    def temperature(self, x: Floats, local_temperature: float, fidelity: int) -> float:
        residuals = (
            (self.spectra.flux - self.model_spectra(values, fidelity)) / self.spectra.error
            for values in self.space.values(x)
        )
        return residual_temperature(residuals, self.spectra.usable.mean(), local_temperature)

    def data(self) -> dict[str, Labelled]:
        curve, spectra = self.continuum, self.spectra
        return {
            "continuum/time": Labelled(curve.time, "d"),
            "continuum/flux": Labelled(curve.flux),
            "continuum/error": Labelled(curve.error),
            "spectra/time": Labelled(spectra.time, "d"),
            "spectra/wavelength": Labelled(spectra.wavelength, "Angstrom"),
            "spectra/rest_wavelength": Labelled(np.array(spectra.rest_wavelength), "Angstrom"),
            "spectra/flux": Labelled(spectra.flux),
            "spectra/error": Labelled(spectra.error),
        }

    def draws(self, x: Floats, fidelity: int, rng: np.random.Generator) -> dict[str, Labelled]:
        values, forward = self.space.values(x), self.forward(fidelity)
        few = values[: max(MAX_SPECTRA_VALUES // self.spectra.flux.size, 1)]
        continua = self.continuum.flux.mean() * np.array([forward.continuum(v) for v in values])
        resolution = np.array([forward.instrument.resolution(v) for v in values])
        named = [self.space.named(v) for v in values]
        return {
            **{
                f"parameters/{name}": Labelled(column, self.parameters[name].unit)
                for name, column in self.quantities(x, fidelity).items()
            },
            **self.predict(few, fidelity + FINER),
            "continuum": Labelled(continua),
            "continuum_time": Labelled(self.timeline.nodes, "d"),
            "resolution": Labelled(resolution * np.ones(len(self.spectra.time)), "km/s"),
            **pictures(named, self.timeline.outer_radius, self.spectra, rng),
        }
