"""A reverberation-mapping campaign, as a model that can be sampled."""

from typing import Any

import numpy as np
from pydantic import Field

from hpcblr.base import Floats, Section
from hpcblr.blr.forward import Forward, Timeline, pad, window_weights
from hpcblr.blr.grids import Quadrature
from hpcblr.blr.native import kernel
from hpcblr.blr.priors import Overrides, parameter_space
from hpcblr.data import LightCurve, Spectra

FINER = 3
"""The rungs of fidelity between the walk's likelihood and the one that sets the weights."""


class ModelOptions(Section):
    outer_radius: float | None = Field(None, gt=0)
    """Light-days. By default, half the campaign's length."""


class Reverberation:
    def __init__(
        self, continuum: LightCurve, spectra: Spectra, priors: Overrides, options: ModelOptions
    ) -> None:
        self.continuum, self.spectra = continuum, spectra
        outer_radius = options.outer_radius or np.ptp(np.r_[continuum.time, spectra.time]) / 2
        self.timeline = Timeline.of(continuum, spectra.time, float(outer_radius))
        self.space, self.layout, self.widths = parameter_space(
            priors, spectra, self.timeline.outer_radius, len(self.timeline.nodes)
        )
        weights = spectra.usable * window_weights(spectra)
        self.mean_flux = float((spectra.flux * weights).sum() / weights.sum())
        self._built: dict[int, tuple[Forward, kernel.Posterior]] = {}
        self.columns = list(self.quantities(np.zeros((1, self.layout.n_coordinates)), 0))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": {}}

    def _build(self, fidelity: int) -> tuple[Forward, kernel.Posterior]:
        if fidelity not in self._built:
            space, spectra = self.space, self.spectra
            forward = Forward(space, self.timeline, spectra, self.widths, Quadrature.at(fidelity))
            noise = kernel.WhiteNoise(
                pad(spectra.flux / self.mean_flux), pad(self.mean_flux / spectra.error)
            )
            posterior = kernel.Posterior(space.template, space.places, space.rows, forward.line, noise)
            self._built[fidelity] = forward, posterior
        return self._built[fidelity]

    def forward(self, fidelity: int) -> Forward:
        return self._build(fidelity)[0]

    def capsule(self, fidelity: int) -> object:
        return self._build(fidelity)[1].capsule

    def log_likelihood(self, x: Floats, fidelity: int) -> Floats:
        """−χ²/2 for each row of coordinates."""
        posterior = self._build(fidelity)[1]
        return np.array([posterior.log_likelihood(row) for row in np.asarray(x, float)])

    def measure(self, x: Floats, log_l: Floats, fidelity: int) -> tuple[Floats, Floats]:
        columns = np.array(list(self.quantities(x, fidelity).values()), np.float32)
        return self.log_likelihood(x, fidelity + FINER), columns.T

    def quantities(self, x: Floats, fidelity: int) -> dict[str, Floats]:
        """The free parameters and what derives from them, for each row of coordinates."""
        values, forward = self.space.values(x), self.forward(fidelity)
        p = {name: values[:, place] for name, place in self.space.index.items()}
        found = {name: p[name] for name in self.space.free[: self.layout.n_saved]}
        if len(self.widths) > 1:
            found["resolution"] = np.array([forward.instrument.resolution(v).mean() for v in values])
        return found | forward.sizes(values) | {
            "r_min": p["mu"] * p["F"],
            "sigma_r": p["mu"] * p["beta"] * (1 - p["F"]),
        }
