"""Simulated jobs and tables for the suite. The seed sets their truths as well as their noise."""

import sys
import tomllib
from pathlib import Path

import numpy as np
import tomli_w

import hpcblr
from hpcblr.workflow.simulation import EXAMPLE

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from campaigns import VARIANTS  # noqa: E402

SIZES = {
    "small": (16, 24),
    "Arp 151": (43, 73),
    "NGC 5548": (51, 171),
    "10 × epochs": (430, 73),
    "10 × pixels": (43, 730),
}
"""Epochs and pixels."""
TOTAL_SNR = 100
"""Of a whole data set, so that all sizes need about as many levels."""
SAMPLER = {"particles": 16, "target_ess": 40, "max_calls": 150_000}


def line_job(rng, epochs, pixels, **more):
    truth = EXAMPLE["truth"] | {
        "log_mass": rng.uniform(6.8, 7.2),
        "mu": rng.uniform(4, 7),
        "beta": rng.uniform(0.7, 1.3),
        "theta_i": rng.uniform(20, 45),
        "theta_o": rng.uniform(20, 45),
    }
    n_fitted = pixels * (1 if "size" in more else epochs)
    campaign = {"epochs": epochs, "pixels": pixels, "cadence": 1.5}
    simulation = campaign | {"snr": TOTAL_SNR / n_fitted**0.5}
    job = EXAMPLE | {"simulation": simulation, "truth": truth, "sampler": SAMPLER} | more
    if pixels == 1:
        job["priors"], job["truth"] = {}, {name: truth[name] for name in ("mu", "beta", "theta_i")}
    if "size" in more:
        del job["truth"]["mu"]
    return job


def variability_job(rng, band, points):
    name = "variability-optical" if band == "optical" else "variability-counts"
    job = tomllib.loads((ROOT / "jobs" / name / "simulate.toml").read_text())
    job["simulation"]["points"] = points
    job["truth"]["log_tau_high"] += rng.uniform(-0.3, 0.3)
    return job


def templates(rng):
    """(feature, size): the job to simulate, and what its fit then changes."""
    found = {("reverberation", size): (line_job(rng, *shape), {}) for size, shape in SIZES.items()}
    for size, shape in (("small", SIZES["small"]), ("NGC 5548", SIZES["NGC 5548"])):
        job = line_job(rng, *shape)
        found["white likelihood", size] = job, {"likelihood": "white"}
        found |= {
            (name, size): (job, {"model": model, "sampler": SAMPLER | {"max_calls": 30_000}})
            for name, model in VARIANTS.items()
            if model
        }
    for size, n in (("small", 40), ("large", 1000)):
        found["line curve", size] = line_job(rng, n, 1), {}
        spectrum = line_job(rng, 3, n, method="single-epoch", size={"lag": 5})
        found["single epoch", size] = spectrum, {}
    for size, n in (("small", 300), ("large", 10_000)):
        for band in ("optical", "X-ray counts"):
            found[f"variability, {band}", size] = variability_job(rng, band, n), {}
    return found


def write_job(template, changes, folder, seed):
    """Also writes a campaign of two seeds beside it."""
    path = hpcblr.simulate(template, folder, seed=seed)
    job = tomllib.loads(path.read_text()) | changes
    path.write_text(tomli_w.dumps({key: value for key, value in job.items() if key != "truth"}))
    (folder / "campaign.toml").write_text('job = "job.toml"\nseeds = 2')
    return path


def write_table(path, n, rng):
    x = rng.normal(0, 1, n)
    columns = {"name": np.arange(n), "x": x, "y": 2 * x + rng.normal(0, 0.4, n)}
    columns["log_f_sigma"] = rng.normal(0.7, 0.4, n)
    columns |= {f"{name}_err": np.full(n, 0.2) for name in ("x", "y", "log_f_sigma")}
    np.savetxt(path, np.c_[*columns.values()], "%g", ",", header=",".join(columns), comments="")
