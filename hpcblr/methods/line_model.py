"""The broad line region as a problem to sample: all that its methods share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from hpcblr.base import Floats, InputError, Labelled
from hpcblr.blr.dynamics import Circular
from hpcblr.blr.forward import Forward
from hpcblr.blr.grids import Quadrature
from hpcblr.blr.native import kernel
from hpcblr.blr.noise import CorrelatedNoise, white_noise, with_systematic_errors
from hpcblr.blr.observed import Observed
from hpcblr.blr.options import ModelOptions
from hpcblr.blr.pictures import pictures
from hpcblr.blr.priors import Overrides, set_up
from hpcblr.blr.ridge import ridge
from hpcblr.blr.temperature import residual_temperature
from hpcblr.blr.timeline import Timeline
from hpcblr.data import LightCurve
from hpcblr.methods.problem import FINER, QUADRATURE, Problem, random_at
from hpcblr.parameters import CATALOGUE

WATCHED = ("log_mass", "tau_mean", "theta_i", "theta_o")
MAX_SPECTRA_VALUES = 20_000_000
"""Large data sets keep model spectra for fewer draws, to stay within this many values."""

QUADRATURE_VERSION = 2
"""Raise it when a fidelity changes its nodes: a run cannot mix samples from both."""

Likelihood = Literal["white", "correlated"]


@dataclass(frozen=True)
class Choices:
    """What a job says about the model."""

    priors: Overrides = field(default_factory=dict)
    options: ModelOptions = field(default_factory=ModelOptions)
    likelihood: Likelihood = "white"


class LineModel(Problem):
    max_fidelity = 5
    tilted: Sequence[str]
    """The parameters whose priors `prior_factor` changes the most."""
    continuum: LightCurve | None = None
    continuum_unit = 1.0

    def __init__(
        self, observed: Observed, timeline: Timeline, choices: Choices, notes: Sequence[str]
    ) -> None:
        options, correlated = choices.options, choices.likelihood == "correlated"
        if observed.spectra is None:
            if "dynamics" in options.model_fields_set:
                raise InputError("model.dynamics: a [line_curve] holds no velocities. Remove it.")
            options = options.model_copy(update={"dynamics": Circular()})
        self.setup, self.layout, parameters = set_up(
            options, observed, timeline, choices.priors, correlated
        )
        self.space, self.observed, self.timeline = self.setup.space, observed, timeline
        self.mean_flux, self.notes = observed.mean_flux, notes
        self.noise = CorrelatedNoise.of(self.setup) if correlated else None
        self._built: dict[int, tuple[Forward, kernel.Posterior]] = {}
        self.settings = options.settings() | {
            "model.outer_radius": timeline.outer_radius,
            "likelihood": choices.likelihood,
            QUADRATURE: QUADRATURE_VERSION,
        }
        x = np.outer([-0.5, 0, 1], np.ones(self.layout.n_coordinates))
        trials = self.quantities(self.space.values(x), 0)
        self.columns = list(trials)
        varying = [name for name in WATCHED if name in trials and np.ptp(trials[name]) > 0]
        self.watched = varying or self.space.free[: self.layout.n_saved]
        self.parameters = parameters | {
            n: CATALOGUE[n] for n in self.columns if n not in parameters
        }

    @abstractmethod
    def prior_factor(self, forward: Forward) -> kernel.PriorFactor: ...

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": {}}

    def _build(self, fidelity: int) -> tuple[Forward, kernel.Posterior]:
        if fidelity not in self._built:
            space, forward = self.setup.space, Forward(self.setup, Quadrature.at(fidelity))
            noise: kernel.Noise
            if self.noise is None:
                noise = white_noise(self.observed, forward.line)
            else:
                noise = self.noise.likelihood(forward.line)
            self._built[fidelity] = (
                forward,
                kernel.Posterior(
                    space.template,
                    space.places,
                    space.rows,
                    noise,
                    self.prior_factor(forward),
                    ridge(self.setup, forward),
                ),
            )
        return self._built[fidelity]

    def forward(self, fidelity: int) -> Forward:
        return self._build(fidelity)[0]

    def capsule(self, fidelity: int) -> object:
        return self._build(fidelity)[1].capsule

    def log_prior(self, x: Floats) -> float:
        """ln of the prior's factor at one row of coordinates."""
        return self._build(0)[1].log_prior(x)

    def values(self, x: Floats, fidelity: int) -> Floats:
        return self._build(fidelity)[1].values_of(np.ascontiguousarray(x, float))

    def log_likelihood_at(self, values: Floats, fidelity: int) -> Floats:
        posterior = self._build(fidelity)[1]
        return np.array([posterior.log_likelihood(row) for row in values])

    def measure(self, x: Floats, log_l: Floats, fidelity: int) -> tuple[Floats, Floats]:
        values = self.values(x, fidelity)
        columns = np.array(list(self._reported(values, fidelity).values()))
        return self.log_likelihood_at(values, fidelity + FINER), columns.T

    def quantities(self, values: Floats, fidelity: int) -> dict[str, Floats]:
        """The free parameters and what derives from them, for each row of values."""
        forward = self.forward(fidelity)
        p = {name: values[:, place] for name, place in self.space.index.items()}
        found = {name: p[name] for name in self.space.free[: self.layout.n_saved]}
        if "resolution" not in p:
            found["resolution"] = np.array(
                [forward.instrument.resolution(v).mean() for v in values]
            )
        found |= forward.sizes(values)
        if {"mu", "beta", "F"} <= p.keys():
            found |= {"r_min": p["mu"] * p["F"], "sigma_r": p["mu"] * p["beta"] * (1 - p["F"])}
        return found

    def _reported(self, values: Floats, fidelity: int) -> dict[str, Floats]:
        """The `quantities`, with the systematic errors of the correlated likelihood."""
        found = self.quantities(values, fidelity)
        if self.noise is None:
            return found
        p = {name: values[:, place] for name, place in self.space.index.items()}
        return found | with_systematic_errors(p, self.space, self.noise.snr, random_at(values))

    def model_spectra(self, values: Floats, fidelity: int) -> Floats:
        """(epochs, pixels), in the data's units."""
        return self.mean_flux * self.forward(fidelity).spectra(values).astype(float)

    def predict(self, values: Floats, fidelity: int) -> dict[str, Labelled]:
        spectra = np.array([self.model_spectra(row, fidelity) for row in values])
        if self.observed.spectra is None:
            return {"line_curve": Labelled(spectra[..., 0])}
        return {"spectra": Labelled(spectra)}

    def temperature(self, x: Floats, local_temperature: float, fidelity: int) -> float:
        if self.noise is not None:
            return 1.0
        flux, error = self.observed.flux, self.observed.error
        models = (self.model_spectra(values, fidelity) for values in self.values(x, fidelity))
        residuals = ((flux - model) / error for model in models)
        return residual_temperature(residuals, np.isfinite(error).mean(), local_temperature)

    def data(self) -> dict[str, Labelled]:
        observed, spectra = self.observed, self.observed.spectra
        if spectra is None:
            return curve_arrays(
                "line_curve", observed.time, observed.flux[:, 0], observed.error[:, 0]
            )
        return curve_arrays("spectra", spectra.time, spectra.flux, spectra.error) | {
            "spectra/wavelength": Labelled(spectra.wavelength, "Angstrom"),
            "spectra/rest_wavelength": Labelled(np.array(spectra.rest_wavelength), "Angstrom"),
        }

    def draws(self, x: Floats, fidelity: int, rng: np.random.Generator) -> dict[str, Labelled]:
        values, forward = self.values(x, fidelity), self.forward(fidelity)
        quantities = self._reported(values, fidelity)
        few = values[: max(MAX_SPECTRA_VALUES // self.observed.flux.size, 1)]
        continua = self.continuum_unit * np.array([forward.continuum(v) for v in values])
        found = {
            **{
                f"parameters/{n}": Labelled(q, self.parameters[n].unit)
                for n, q in quantities.items()
            },
            **self.predict(few, fidelity + FINER),
            "continuum": Labelled(continua),
            "continuum_time": Labelled(self.timeline.nodes, "d"),
            **pictures(self.setup, values, float(np.median(quantities["tau_mean"])), rng),
        }
        if self.observed.spectra is not None:
            resolution = np.array([forward.instrument.resolution(v) for v in values])
            found["resolution"] = Labelled(resolution * np.ones(len(self.observed.time)), "km/s")
        return found


def curve_arrays(group: str, time: Floats, flux: Floats, error: Floats) -> dict[str, Labelled]:
    return {
        f"{group}/time": Labelled(time, "d"),
        f"{group}/flux": Labelled(flux),
        f"{group}/error": Labelled(error),
    }
