"""Small made-up campaigns, and the cloud oracle's answer for them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hpcblr.blr.clouds import cloud_spectra, cloud_uniforms, draw_clouds
from hpcblr.blr.options import ModelOptions
from hpcblr.blr.simulation import RegularCampaign
from hpcblr.data import LightCurve, Spectra
from hpcblr.methods.line_model import Choices
from hpcblr.methods.reverberation import Reverberation
from hpcblr.methods.single_epoch import SingleEpoch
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


def by_default(job):
    """The job with the default likelihood, which its temperature would make white."""
    return {key: value for key, value in job.items() if key not in ("temperature", "likelihood")}


def observations(redshift=0.0, **campaign):
    settings = {"epochs": 12, "cadence": 3, "pixels": 60} | campaign
    return RegularCampaign(**settings).observe(redshift, {}, np.random.default_rng(1))


def model(curve=None, spectra=None, options=None, likelihood="white", **priors):
    if curve is None:
        curve, spectra = observations()
    if isinstance(spectra, Spectra) and not (spectra.resolution or spectra.oiii_width):
        priors.setdefault("resolution", 300)
    parsed = {name: parse_prior(prior) for name, prior in priors.items()}
    return Reverberation(curve, spectra, Choices(parsed, ModelOptions(**options or {}), likelihood))


def values_at(problem, rng=None, **parameters):
    """The example's truth with some changes, and a random continuum."""
    x = (rng or np.random.default_rng(0)).standard_normal((1, problem.layout.n_coordinates))
    values = problem.space.values(x)[0]
    walk = {"continuum_mean": 1, "continuum_tau": 50, "continuum_sigma_hat": 0.04}
    for name, value in (TRUTH | walk | parameters).items():
        if name in problem.space.free or (name in parameters and name in problem.parameters):
            values[problem.space.index[name]] = value
    return values


def varied_models(problem, n, rng):
    """Prior draws, of all inclinations, whose line fills a fair part of the window."""
    while n:
        x = rng.standard_normal((1, problem.layout.n_coordinates))
        drawn = problem.space.named(problem.values(x, 0)[0])
        size = np.exp(rng.uniform(0, np.log(15)))
        drawn |= {"mu": size, "r_0": size / 2, "theta_i": rng.uniform(3, 85)}
        drawn |= {"response": rng.uniform(0.5, 1.5), "narrow_fraction": 0}
        values = values_at(problem, rng, **{k: v for k, v in drawn.items() if "continuum" not in k})
        profile = problem.forward(2).spectra(values).mean(axis=0)
        filled = np.mean(profile > profile.max() / 2)
        edge = max(profile[0], profile[-1]) / profile.max()
        if len(profile) == 1 or (0.15 < filled < 0.6 and edge < 0.3):
            n -= 1
            yield values


def oracle(problem, values, n_clouds=2**17):
    p, forward = problem.space.named(values), problem.forward(0)
    clouds = draw_clouds(problem.setup, p, cloud_uniforms(n_clouds, np.random.default_rng(2)))
    resolution = forward.instrument.resolution(values) * np.ones(len(problem.observed.time))
    return cloud_spectra(problem.setup, p, clouds, resolution, forward.continuum(values))


def error(found, expected):
    """The rms difference, in per cent of the peak."""
    return 100 * np.sqrt(np.mean((found - expected) ** 2)) / expected.max()


def with_flux(problem, values, noise=0.0):
    """The problem's spectra, holding the model at `values`."""
    flux = problem.model_spectra(values, 3)
    return replace(problem.observed.spectra, flux=flux + noise * problem.observed.error)


CUSTOM = str(Path(__file__).parents[1] / "jobs" / "custom" / "parts.py")
VARIANTS = {
    "2012": {"dynamics": "2012"},
    "circular": {"dynamics": "circular"},
    "power-law": {"radial": "power-law"},
    "double-power-law": {"radial": "double-power-law"},
    "nonlinear": {"nonlinear": True},
    "trend": {"trend": 2},
    "responsivity": {"responsivity": True},
    "emissivity": {"emissivity": True},
    "custom": {
        "radial": {"file": CUSTOM, "class": "LogNormalRing"},
        "dynamics": {"file": CUSTOM, "class": "SpirallingWind"},
    },
    "line-curve": {},
    "single-epoch": {},
}
"""The [model] table of each."""


def variant(name, curve=None, spectra=None):
    if curve is None:
        curve, spectra = observations()
    if name == "single-epoch":
        return SingleEpoch(spectra, 3, 5.0, 0.2, Choices({"resolution": 300.0}))
    if name == "line-curve":
        spectra = LightCurve(spectra.time, spectra.flux[:, 0], spectra.error[:, 0])
    return model(curve, spectra, VARIANTS[name])
