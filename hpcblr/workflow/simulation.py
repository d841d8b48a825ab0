"""Simulates a job's observations, and writes them as a job to fit."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tomli_w

from hpcblr.base import InputError
from hpcblr.store.atomic import replacing
from hpcblr.store.outputs import check_output
from hpcblr.workflow.job import Job, JobLike, load_job

JOB_FILE = "job.toml"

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
    files = simulated_files(template, seed)
    taken = [name for name in files if (folder / name).exists()]
    for name in taken:
        check_output(folder / name, overwrite=True, inputs=template.inputs())
    if taken and not overwrite:
        raise InputError(
            f"{folder} already holds {', '.join(taken)}. Choose another folder, or use --overwrite."
        )
    write_files(folder, files)
    return folder / JOB_FILE


def simulated_files(template: Job, seed: int) -> dict[str, bytes]:
    """The contents of a simulation's files, by name. Its job file is the last."""
    if seed < 0:
        raise InputError(f"The seed is {seed}, and must not be negative.")
    with TemporaryDirectory() as scratch:
        document = template.simulated_files(Path(scratch), np.random.default_rng(seed))
        document["truth"] = {k: float(f"{value:.6g}") for k, value in document["truth"].items()}
        files = {path.name: path.read_bytes() for path in sorted(Path(scratch).iterdir())}
    return files | {JOB_FILE: tomli_w.dumps(document).encode()}


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Each is written whole or not at all."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            with replacing(folder / name) as temporary:
                temporary.write_bytes(content)
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}") from None


def example(folder: str | PathLike[str], *, overwrite: bool = False) -> Path:
    """Write the demo job and its simulated data into `folder`, and return the job's path."""
    return simulate(EXAMPLE, folder, overwrite=overwrite)
