"""Simulates a job's campaign with the plain cloud model, and writes it as a job to fit."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hpcblr.base import Floats, InputError
from hpcblr.blr.clouds import cloud_spectra, cloud_uniforms, draw_clouds
from hpcblr.blr.forward import mean_flux
from hpcblr.blr.priors import NAMES
from hpcblr.blr.simulation import CONTINUUM
from hpcblr.data import LightCurve, Spectra, check_campaign, write_light_curve, write_spectra
from hpcblr.methods.reverberation import Reverberation
from hpcblr.sampling.levels import normalised
from hpcblr.workflow.job import JobLike, load_job
from hpcblr.workflow.jobs.reverberation import ReverberationJob

N_CLOUDS = 2**19
FILES = ("continuum.txt", "spectra.txt", "job.toml")

EXAMPLE = {
    "name": "Simulated Seyfert",
    "redshift": 0.02,
    "simulation": {"epochs": 30, "cadence": 2.0, "pixels": 40, "snr": 12},
    "priors": {"resolution": 300, "narrow_width": 120, "line_shift": {"normal": [0, 50]}},
    "truth": {
        **{"log_mass": 7.0, "mu": 5.0, "beta": 0.9, "F": 0.3, "theta_i": 30, "theta_o": 30},
        **{"kappa": -0.3, "gamma": 3, "xi": 0.3, "f_ellip": 0.2, "f_flow": 0.25, "theta_e": 20},
        **{"sigma_turb": 0.01, "sigma_rho_circ": 0.01, "sigma_rho_rad": 0.01},
        **{"sigma_theta_circ": 0.03, "sigma_theta_rad": 0.03},
        **{"line_shift": 0, "narrow_fraction": 0.05, "line_flux": 1, "response": 1},
    },
}


def simulate(
    job: JobLike,
    folder: str | PathLike[str],
    *,
    overrides: Mapping[str, Any] | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Path:
    """Write simulated data and a job for them into `folder`, and return the job's path.

    Parameters come from the job's [truth], and otherwise from its priors. The cadence, pixels and
    errors are those of its data, whose continuum light curve is kept, or of its [simulation].
    """
    template, folder = load_job(job, overrides), Path(folder)
    if not isinstance(template, ReverberationJob):
        raise InputError(f"simulate does not take {template.method} jobs.")
    if seed < 0:
        raise InputError(f"The seed is {seed}, and must not be negative.")
    if not overwrite and (taken := [name for name in FILES if (folder / name).exists()]):
        raise InputError(
            f"{folder} already holds {', '.join(taken)}. Choose another folder, or use --overwrite."
        )
    curve, spectra, truth = simulated(template, np.random.default_rng(seed))
    continuum_file, spectra_file, job_file = FILES
    document = template.document() | {
        "continuum": {"file": continuum_file},
        "spectra": {"file": spectra_file, "rest_wavelength": spectra.rest_wavelength},
        "truth": {name: float(f"{value:.6g}") for name, value in truth.items()},
    }
    document.pop("simulation", None)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / job_file).write_text(type(template).model_validate(document).toml(), "utf-8")
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}") from None
    write_light_curve(folder / continuum_file, curve, redshift=template.redshift)
    write_spectra(folder / spectra_file, spectra, redshift=template.redshift)
    return folder / job_file


def example(folder: str | PathLike[str], *, overwrite: bool = False) -> Path:
    """Write the demo job and its simulated data into `folder`, and return the job's path."""
    return simulate(EXAMPLE, folder, overwrite=overwrite)


def simulated(
    job: ReverberationJob, rng: np.random.Generator
) -> tuple[LightCurve, Spectra, dict[str, float]]:
    given = {name: value for name, value in job.truth.items() if name in NAMES}
    if job.simulation is None:
        curve, blank, _ = job.read()
    elif job.continuum or job.spectra:
        raise InputError("The job has both a [simulation] cadence and data. Keep one of them.")
    else:
        curve, blank = job.simulation.observe(job.redshift, given, rng)
        check_campaign(curve, blank)
        given = CONTINUUM | given
        for name in ("continuum_mean", "continuum_sigma_hat"):
            given[name] /= curve.flux.mean()
    if blank.resolution or blank.oiii_width or isinstance(job.priors.get("resolution"), list):
        given.pop("resolution", None)  # a mean over epochs, which cannot be imposed
    try:
        model = Reverberation(curve, blank, job.priors | given, job.model)
    except InputError as error:
        name = str(error).partition(":")[0].removeprefix("priors.")
        raise InputError(str(error).replace("priors.", "truth.", name in given)) from None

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
    return curve, spectra, truth


def _prior_draw(model: Reverberation, rng: np.random.Generator) -> Floats:
    """One row of coordinates, with the continuum's hyperparameters drawn given its light curve."""
    x = rng.standard_normal((1, model.layout.n_coordinates))
    hyper = slice(model.layout.n_joint, model.layout.n_saved)
    trials = rng.standard_normal((4096 if model.layout.separate else 1, model.layout.separate))
    log_weights = np.empty(len(trials))
    for i, trial in enumerate(trials):
        x[0, hyper] = trial
        log_weights[i] = model.log_prior(x[0])
    x[0, hyper] = trials[rng.choice(len(trials), p=normalised(log_weights))]
    return x
