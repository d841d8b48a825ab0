"""Each method and model option, from simulation to summary."""

import json
import os
import subprocess
import sys
from pathlib import Path

import campaigns
import numpy as np
import pytest
from scipy import stats

import hpcblr
from hpcblr.blr.size import Size
from hpcblr.data import Spectra
from hpcblr.workflow.job import load_job

SHAPE = {"theta_i": 35, "theta_o": 25, "kappa": -0.2, "gamma": 1, "xi": 1, "line_flux": 1}
INSTRUMENT = {"resolution": 500, "narrow_fraction": 0, "line_shift": 0}
GAMMA = {"mu": 5, "beta": 0.8, "F": 0.3}
SINGLE = {
    "method": "single-epoch",
    "redshift": 0.02,
    "simulation": {"pixels": 30, "snr": 15},
    "size": {"lag": 5},
    "truth": {"log_mass": 7.1} | SHAPE | GAMMA,
    "priors": {"response": 0.5, "beta": 0.8, "F": 0.3} | SHAPE | INSTRUMENT,
    "model": {"dynamics": "circular"},
    "sampler": {"particles": 16, "target_ess": 60},
}

# For each variant: the parameters that are free, with their truths, and others that are fixed.
RECOVERED = {
    "2012": ({"lambda_orbit": 0.5, "q_inflow": 0.9}, GAMMA),
    "circular": ({"log_mass": 7.1}, GAMMA),
    "power-law": ({"alpha": 1.5, "r_0": 2}, {"outer_ratio": 10}),
    "double-power-law": ({"alpha": 2, "r_0": 4}, {"inner_ratio": 5, "outer_ratio": 5}),
    "nonlinear": ({"delta": 1.5}, GAMMA),
    "trend": ({"trend_1": 0.8, "trend_2": -0.5}, GAMMA),
    "responsivity": ({"eta_1": 0.9}, GAMMA | {"eta_0": 0.2, "responsivity_index": 1}),
    "emissivity": ({"emissivity_index": -1.2}, GAMMA),
}


def variant_job(variant, folder):
    free, fixed = RECOVERED[variant]
    fixed = {"log_mass": 7.1, "response": 1, "continuum_tau": 50} | SHAPE | INSTRUMENT | fixed
    job = campaigns.TINY | {
        "model": {"dynamics": "circular"} | campaigns.VARIANTS[variant],
        "simulation": campaigns.TINY["simulation"] | {"snr": 20},
        "priors": {name: value for name, value in fixed.items() if name not in free},
        "truth": free,
    }
    return hpcblr.simulate(job, folder)


def assert_recovered(summary, names):
    assert summary["converged"]
    for name in names:
        entry = summary["parameters"][name]
        assert abs(entry["median"] - entry["truth"]) < 2 * (entry["upper"] - entry["lower"]), name
        assert "unconstrained" not in entry["flags"], name


@pytest.mark.parametrize("variant", RECOVERED)
@pytest.mark.slow
def test_variant_recovers_its_simulation_and_returns_its_priors(variant, tmp_path):
    job = variant_job(variant, tmp_path)
    assert_recovered(hpcblr.fit(job).summary(), RECOVERED[variant][0])

    flat = hpcblr.fit(job, overrides={"temperature": 1e12, "sampler.target_ess": 150})
    for name in RECOVERED[variant][0]:
        x = stats.norm.ppf(flat.record.header.free_priors()[name].cdf(flat.samples[name]))
        ess = flat.summary()["parameters"][name]["ess"]
        assert abs(flat.weights() @ x) < 4 / np.sqrt(ess), name
        assert abs(flat.weights() @ x**2 - 1) < 6 / np.sqrt(ess), name


@pytest.mark.slow
def test_evidence_prefers_the_model_that_made_the_data(tmp_path, cli):
    job = variant_job("2012", tmp_path)
    free_mass = {"priors.log_mass": {"uniform": [6, 8]}}
    hpcblr.fit(job, tmp_path / "true.h5", overrides=free_mass)
    rival = free_mass | {"model.dynamics": "circular", "truth": {}, "temperature": 2}
    hpcblr.fit(job, tmp_path / "rival.h5", overrides=rival)
    found = json.loads(
        cli("compare", tmp_path / "true.h5", tmp_path / "rival.h5", "--format", "json").stdout
    )
    true, rival = found["results"]
    assert found["temperature"] == true["temperature"] == 2
    assert rival["log_bayes_factor"] == rival["log_evidence"] - true["log_evidence"]
    assert rival["log_bayes_factor"] < -5 * rival["log_bayes_factor_error"]
    assert (
        "ln Bayes factor over 1: -"
        in cli("compare", tmp_path / "true.h5", tmp_path / "rival.h5").stdout
    )


@pytest.mark.slow
def test_users_parts_from_a_job_file_under_mpi(tmp_path):
    example = Path(__file__).parents[2] / "jobs" / "custom" / "job.toml"
    fixed = {name: SHAPE[name] for name in ("theta_i", "theta_o", "kappa", "line_flux")}
    changes = {f"priors.{name}": value for name, value in (fixed | {"log_mass": 7.2}).items()}
    changes |= {"sampler": campaigns.TINY["sampler"], "temperature": 1}
    job = hpcblr.simulate(example, tmp_path, overrides=changes)
    command = [
        "mpiexec",
        "-n",
        "2",
        sys.executable,
        "-m",
        "hpcblr",
        "fit",
        job,
        "-o",
        tmp_path / "r.h5",
    ]
    path = os.pathsep.join([f"{sys.prefix}/bin", os.environ["PATH"]])
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"PATH": path})
    summary = hpcblr.load(tmp_path / "r.h5").summary()
    assert_recovered(summary, ["radius", "thickness", "wind"])
    assert summary["parameters"]["radius"]["unit"] == "light-day"


def test_line_curve_gives_a_lag_and_no_mass(tmp_path):
    simulation = {"epochs": 25, "cadence": 2, "pixels": 1, "snr": 100}
    job = campaigns.TINY | {
        "simulation": simulation,
        "truth": GAMMA | SHAPE | {"response": 1},
        "priors": SHAPE,
    }
    result = hpcblr.fit(hpcblr.simulate(job, tmp_path))
    # tau_mean has no prior of its own to be flagged against, so mu shows that the size is measured.
    assert_recovered(result.summary(), ["mu", "tau_mean", "response"])
    assert not {"log_mass", "f_flow", "resolution"} & set(result.summary()["parameters"])
    assert result.draws["line_curve"].shape == (100, 25)


def test_correlated_likelihood_infers_its_amplitudes(tmp_path):
    job = campaigns.TINY | {
        "likelihood": "correlated",
        "temperature": "auto",
        "simulation": campaigns.TINY["simulation"] | {"snr": 15, "epochs": 12},
        "simulated_noise": {"scale": 2, "calibration": 0.1},
        "priors": campaigns.TINY["priors"] | {"theta_i": 30, "response": 1, "noise_time": 5},
    }
    summary = hpcblr.fit(hpcblr.simulate(job, tmp_path)).summary()
    assert summary["temperature"] == 1
    assert_recovered(summary, ["log_mass"])
    found = summary["parameters"]
    assert found["noise_calibration"]["median"] == pytest.approx(0.1, rel=0.5)
    assert np.hypot(
        found["noise_white"]["median"], found["noise_nightly"]["median"]
    ) == pytest.approx(2, rel=0.2)


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    job = hpcblr.simulate(SINGLE, tmp_path_factory.mktemp("single"))
    hpcblr.fit(job, job.with_name("single.h5"))
    return job


def test_single_epoch_mass_follows_the_lag_prior(single, cli):
    summary = hpcblr.load(single.with_name("single.h5")).summary()
    assert_recovered(summary, ["log_mass"])
    mass = summary["parameters"]["log_mass"]
    assert mass["upper"] - mass["lower"] == pytest.approx(0.4, rel=0.4)
    for format in ("table", "json", "csv", "latex"):
        assert (
            "The mass follows the prior"
            in cli("summary", single.with_name("single.h5"), "--format", format).stdout
        )


@pytest.mark.slow
def test_single_epoch_prior_is_the_log_normal(single):
    overrides = {
        "temperature": 1e12,
        "priors": INSTRUMENT,
        "sampler": {"particles": 32, "target_ess": 500},
    }
    parameters = hpcblr.fit(single, overrides=overrides).summary()["parameters"]
    found = np.log10([parameters["tau_mean"][key] / 5 for key in ("lower", "median", "upper")])
    np.testing.assert_allclose(found, stats.norm(0, 0.2).ppf([0.16, 0.5, 0.84]), atol=0.04)
    assert (
        parameters["kappa"]["constraint"] == parameters["theta_o"]["constraint"] == "unconstrained"
    )
    assert parameters["kappa"]["median"] == pytest.approx(0, abs=0.07)


def test_single_epoch_is_compared_without_a_bayes_factor(single, tiny_result, cli):
    found = hpcblr.compare(tiny_result, single.with_name("single.h5"))
    whole, one = found["results"]
    assert "differ" in found["bayes_refused"]
    assert "log_bayes_factor" not in one
    ends = [[r["parameters"]["mu"][end] for end in ("lower", "upper")] for r in (one, whole)]
    widths = np.ptp(ends, axis=1)
    assert one["against_first"]["mu"]["width_ratio"] == pytest.approx(widths[0] / widths[1])
    in_both = widths.sum() - np.ptp(ends)
    assert one["against_first"]["mu"]["overlap"] == pytest.approx(in_both / widths.min())
    assert (
        "Bayes factors refused" in cli("compare", tiny_result, single.with_name("single.h5")).stdout
    )


def test_epoch_selection():
    wavelength, snr = np.linspace(4800, 4920, 20), np.array([10, 19.5, 40, 21, 5, 30])
    data = {"time": np.arange(6.0), "wavelength": wavelength}
    data["flux"] = np.tile(np.exp(-(((wavelength - 4861) / 25) ** 2)), (6, 1))
    data["error"] = data["flux"] / snr[:, None]
    job = {key: value for key, value in SINGLE.items() if key != "simulation"}
    job |= {"redshift": 0, "spectra": {"data": data, "line": "Hbeta"}}

    def chosen(epoch, seed=0):
        return (
            load_job(job, {"spectra.epoch": epoch, "spectra.epoch_seed": seed})
            .problem()
            .facts["epoch"]
        )

    assert [chosen(epoch) for epoch in ("best", "worst", 3, "snr=33")] == [2, 4, 3, 5]
    assert {chosen("snr=20", seed) for seed in range(8)} == {1, 3}
    assert list(load_job(job).epoch_overrides("all")) == list("012345")
    for bad in (None, 6, "all"):
        with pytest.raises(hpcblr.InputError, match=r"spectra\.epoch"):
            chosen(bad)


def spectrum(line):
    return Spectra(*[np.zeros(1)] * 4, 4861.0, line=line)


# Raimundo et al. (2020), Table 1: redshift, flux in 1e-15 erg/s/cm²/Å, and radius in light-days.
RADII = {
    "3C 120": (0.0330, 2.71, 28.7),
    "Mrk 335": (0.0258, 5.84, 22.7),
    "Mrk 1501": (0.0893, 2.06, 49.8),
    "PG 2130+099": (0.0630, 2.53, 40.0),
    "Mrk 50": (0.0234, 1.20, 8.5),
    "Mrk 141": (0.0417, 1.09, 15.2),
    "Mrk 279": (0.0305, 3.98, 21.6),
    "Mrk 1511": (0.0339, 0.86, 10.7),
    "NGC 4593": (0.0090, 8.02, 8.4),
    "PG 1310-108": (0.0343, 1.66, 15.4),
    "Zw 229-015": (0.0279, 0.56, 6.9),
}
# Three do not agree: ours are smaller by these light-days, probably because hpcblr makes no
# correction for Galactic extinction. docs/single-epoch.md quotes them.
SHORTFALLS = {"3C 120": 9.6, "Mrk 335": 0.6, "PG 2130+099": 2.4}


@pytest.mark.parametrize("name", RADII)
def test_published_radii_agree_but_for_three_known_shortfalls(name):
    redshift, flux, published = RADII[name]
    rest = Size(flux_5100=flux * 1e-15, flux_frame="rest").centre(spectrum("Hbeta"), redshift)
    assert published - rest == pytest.approx(SHORTFALLS.get(name, 0), abs=0.1)
    observed = Size(flux_5100=flux * 1e-15 / (1 + redshift), flux_frame="observed")
    assert observed.centre(spectrum("Hbeta"), redshift) == pytest.approx(rest)


def test_a_relation_is_kept_to_its_own_line():
    own = Size(log_l5100=45, relation={"line": "MgII", "intercept": 1.5, "slope": 0.5})
    assert own.centre(spectrum("MgII"), 1) == pytest.approx(100)
    for size, line in ((Size(log_l5100=45), "MgII"), (Size(log_l5100=45), None), (own, "Hbeta")):
        with pytest.raises(hpcblr.InputError, match="was made for"):
            size.centre(spectrum(line), 1)
