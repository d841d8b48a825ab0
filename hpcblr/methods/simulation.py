"""Draws a model from its priors, and observes it with the plain cloud model."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from hpcblr.base import Floats
from hpcblr.blr.clouds import cloud_spectra, cloud_uniforms, draw_clouds
from hpcblr.blr.forward import mean_flux
from hpcblr.blr.priors import NAMES
from hpcblr.data import Spectra
from hpcblr.methods.reverberation import Reverberation

N_CLOUDS = 2**19


def observe(model: Reverberation, rng: np.random.Generator) -> tuple[Spectra, dict[str, float]]:
    """Noisy spectra in place of the model's own, and the truth behind them."""
    blank = model.spectra
    x = _prior_draw(model, rng)
    values, forward = model.space.values(x)[0], model.forward(0)
    p = model.space.named(values)
    clouds = draw_clouds(p, model.timeline.outer_radius, cloud_uniforms(N_CLOUDS, rng))
    resolution = forward.instrument.resolution(values) * np.ones(len(blank.time))
    clean = model.mean_flux * cloud_spectra(
        clouds, p, blank, resolution, model.timeline.nodes, forward.continuum(values)
    )
    noise = np.where(blank.usable, blank.error, 0) * rng.standard_normal(clean.shape)
    spectra = replace(blank, flux=np.where(blank.usable, clean + noise, 0))

    truth = {name: p[name] for name in NAMES if name in p}
    truth |= {name: float(column[0]) for name, column in model.quantities(x, 3).items()}
    # A fit measures the line's flux against the mean of the data that it is given.
    truth["line_flux"] *= model.mean_flux / mean_flux(spectra)
    return spectra, truth


def _prior_draw(model: Reverberation, rng: np.random.Generator) -> Floats:
    """One row of coordinates, with the continuum's hyperparameters drawn given its light curve."""
    x = rng.standard_normal((1, model.layout.n_coordinates))
    hyper = slice(model.layout.n_joint, model.layout.n_saved)
    trials = rng.standard_normal((4096 if model.layout.separate else 1, model.layout.separate))
    log_weights = np.empty(len(trials))
    for i, trial in enumerate(trials):
        x[0, hyper] = trial
        log_weights[i] = model.log_prior(x[0])
    x[0, hyper] = trials[rng.choice(len(trials), p=softmax(log_weights))]
    return x
