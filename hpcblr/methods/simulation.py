"""Draws a model from its priors, and observes it with the plain cloud model."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from hpcblr.base import Floats
from hpcblr.blr.clouds import Clouds, cloud_spectra, cloud_uniforms, draw_orbits, view_orbits
from hpcblr.blr.departures import Drawn, Exposures, Scene
from hpcblr.blr.simulation import SimulatedNoise
from hpcblr.data import LightCurve
from hpcblr.methods.line_model import LineModel

N_CLOUDS = 2**19
N_TRIALS = 4096


@dataclass(frozen=True)
class Simulated:
    """Data in place of a model's own, and the truth behind them."""

    flux: Floats
    """(epochs, pixels)"""
    continuum: LightCurve | None
    truth: dict[str, float]


def observe(
    model: LineModel, noise: SimulatedNoise, departures: Drawn, rng: np.random.Generator
) -> Simulated:
    """One draw from the model's priors, as its instrument would see it with these departures."""
    x, observed, nodes = _prior_draw(model, rng), model.observed, model.timeline.nodes
    values, forward = model.values(x, 0)[0], model.forward(0)
    p, continuum = model.space.named(values), forward.continuum(values)
    orbits = draw_orbits(model.setup, p, cloud_uniforms(N_CLOUDS, rng))
    resolution = forward.instrument.resolution(values) * np.ones(len(observed.time))
    scene = departures.change_scene(Scene(p, orbits, nodes, continuum, resolution))

    clouds = view_orbits(model.setup, p, scene.orbits)
    clean = model.mean_flux * cloud_spectra(model.setup, p, clouds, scene.resolution, scene.driver)
    exposures = departures.change_exposures(
        Exposures(
            time=observed.time,
            velocity=observed.velocity,
            flux=clean,
            error=observed.error,
            noise=noise,
            brightness=np.interp(observed.time, nodes, continuum),
            continuum=model.continuum,
        )
    )
    flux = exposures.noise.added_to(exposures.flux, observed, rng)

    truth = {name: p[name] for name in model.parameters if name in p and "[" not in name}
    truth |= {name: float(column[0]) for name, column in model.quantities(values[None], 3).items()}
    if scene.orbits is not orbits:
        truth |= _sizes(clouds)
    # A fit measures the line's flux against the mean of the data that it is given.
    truth["line_flux"] *= model.mean_flux / replace(observed, flux=flux).mean_flux
    if not departures.dice:
        truth["log_likelihood"] = float(-np.sum(((flux - clean) / observed.error) ** 2) / 2)
    return Simulated(flux, exposures.continuum, truth)


def _sizes(clouds: Clouds) -> dict[str, float]:
    """The radii and lags of gas that the model's parameters no longer describe."""
    sizes, weights = {}, clouds.weight
    for name, values in (("r", clouds.radius), ("tau", clouds.lag)):
        median = np.quantile(values, 0.5, weights=weights, method="inverted_cdf")
        sizes[f"{name}_mean"] = float(np.average(values, weights=weights))
        sizes[f"{name}_median"] = float(median)
    return sizes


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
