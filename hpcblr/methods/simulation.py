"""Draws a model from its priors, and observes it with the plain cloud model."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from hpcblr.base import Floats
from hpcblr.blr.clouds import cloud_spectra, cloud_uniforms, draw_clouds
from hpcblr.blr.simulation import SimulatedNoise
from hpcblr.methods.line_model import LineModel

N_CLOUDS = 2**19
N_TRIALS = 4096


def observe(
    model: LineModel, noise: SimulatedNoise, rng: np.random.Generator
) -> tuple[Floats, dict[str, float]]:
    """Noisy fluxes (epochs, pixels) in place of the model's own, and the truth behind them."""
    x, observed = _prior_draw(model, rng), model.observed
    values, forward = model.values(x, 0)[0], model.forward(0)
    p = model.space.named(values)
    clouds = draw_clouds(model.setup, p, cloud_uniforms(N_CLOUDS, rng))
    resolution = forward.instrument.resolution(values) * np.ones(len(observed.time))
    clean = model.mean_flux * cloud_spectra(
        model.setup, p, clouds, resolution, forward.continuum(values)
    )
    flux = noise.added_to(clean, observed, rng)

    truth = {name: p[name] for name in model.parameters if name in p and "[" not in name}
    truth |= {name: float(column[0]) for name, column in model.quantities(values[None], 3).items()}
    # A fit measures the line's flux against the mean of the data that it is given.
    truth["line_flux"] *= model.mean_flux / replace(observed, flux=flux).mean_flux
    truth["log_likelihood"] = float(-np.sum(((flux - clean) / observed.error) ** 2) / 2)
    return flux, truth


def _prior_draw(model: LineModel, rng: np.random.Generator) -> Floats:
    """One row of coordinates, with the tilted ones resampled by the prior's further factor."""
    x = rng.standard_normal((1, model.layout.n_coordinates))
    tilted = [place for place, name in enumerate(model.space.free) if name in model.tilted]
    trials = rng.standard_normal((N_TRIALS if tilted else 1, len(tilted)))
    log_weights = np.empty(len(trials))
    for i, trial in enumerate(trials):
        x[0, tilted] = trial
        log_weights[i] = model.log_prior(x[0])
    x[0, tilted] = trials[rng.choice(len(trials), p=softmax(log_weights))]
    return x
