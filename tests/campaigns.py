"""Small made-up campaigns, and the cloud oracle's answer for them."""

from dataclasses import replace

import numpy as np

from hpcblr.blr.clouds import cloud_spectra, cloud_uniforms, draw_clouds
from hpcblr.blr.simulation import RegularCampaign
from hpcblr.methods.reverberation import ModelOptions, Reverberation
from hpcblr.parameters.priors import parse_prior
from hpcblr.workflow.simulation import EXAMPLE

TRUTH = EXAMPLE["truth"]
FREE = ("log_mass", "mu", "theta_i", "response")

TINY = {
    "name": "tiny",
    "redshift": 0.02,
    "temperature": 1,
    "simulation": {"epochs": 8, "cadence": 4, "continuum_cadence": 3, "pixels": 16, "snr": 5},
    "truth": TRUTH,
    "priors": {name: value for name, value in TRUTH.items() if name not in FREE}
    | {"resolution": 500, "narrow_width": 120, "continuum_tau": 50},
    "sampler": {"particles": 16, "target_ess": 40},
}
"""A job that fits in about a second."""


def observations(redshift=0.0, **campaign):
    settings = {"epochs": 12, "cadence": 3, "pixels": 60} | campaign
    return RegularCampaign(**settings).observe(redshift, {}, np.random.default_rng(1))


def model(curve=None, spectra=None, options=None, **priors):
    if curve is None:
        curve, spectra = observations()
    if spectra.resolution is None and spectra.oiii_width is None:
        priors.setdefault("resolution", 300)
    parsed = {name: parse_prior(prior) for name, prior in priors.items()}
    return Reverberation(curve, spectra, parsed, ModelOptions(**options or {}))


def values_at(problem, rng=None, **parameters):
    """The example's truth with some changes, and a random continuum."""
    x = (rng or np.random.default_rng(0)).standard_normal((1, problem.layout.n_coordinates))
    values = problem.space.values(x)[0]
    walk = {"continuum_mean": 1, "continuum_tau": 50, "continuum_sigma_hat": 0.04}
    for name, value in (TRUTH | walk | parameters).items():
        if name in problem.space.index:
            values[problem.space.index[name]] = value
    return values


def varied_models(problem, n, rng):
    """Prior draws, of all inclinations, whose line fills a fair part of the window."""
    while n:
        x = rng.standard_normal((1, problem.layout.n_coordinates))
        drawn = problem.space.named(problem.space.values(x)[0])
        drawn |= {"mu": np.exp(rng.uniform(0, np.log(15))), "theta_i": rng.uniform(3, 85)}
        drawn |= {"response": rng.uniform(0.5, 1.5), "narrow_fraction": 0}
        values = values_at(problem, rng, **{k: v for k, v in drawn.items() if "continuum" not in k})
        profile = problem.forward(2).spectra(values).mean(axis=0)
        filled = np.mean(profile > profile.max() / 2)
        if 0.15 < filled < 0.6 and max(profile[0], profile[-1]) < 0.3 * profile.max():
            n -= 1
            yield values


def oracle(problem, values, n_clouds=2**17):
    p, forward = problem.space.named(values), problem.forward(0)
    uniforms = cloud_uniforms(n_clouds, np.random.default_rng(2))
    clouds = draw_clouds(p, problem.timeline.outer_radius, uniforms)
    resolution = forward.instrument.resolution(values) * np.ones(len(problem.spectra.time))
    nodes = problem.timeline.nodes
    return cloud_spectra(clouds, p, problem.spectra, resolution, nodes, forward.continuum(values))


def error(found, expected):
    """The rms difference, in per cent of the peak."""
    return 100 * np.sqrt(np.mean((found - expected) ** 2)) / expected.max()


def with_flux(problem, values, noise=0.0):
    """The problem's spectra, holding the model at `values`."""
    flux = problem.model_spectra(values, 3)
    return replace(problem.spectra, flux=flux + noise * problem.spectra.error)
