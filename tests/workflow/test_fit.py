import json
import shutil
import tomllib
from pathlib import Path

import campaigns
import h5py
import numpy as np
import pytest
from scipy import stats

import hpcblr
from hpcblr.methods.problem import QUADRATURE
from hpcblr.store.result_file import write_record
from hpcblr.workflow.job import load_job


def assert_recovered(result, names, most_of_prior):
    """Each 68 % interval is near the truth, and holds less than this share of its prior."""
    parameters, priors = result.summary()["parameters"], result.record.header.free_priors()
    for name in names:
        entry = parameters[name]
        assert abs(entry["median"] - entry["truth"]) < 2 * (entry["upper"] - entry["lower"]), name
        low, high = priors[name].cdf(np.array([entry["lower"], entry["upper"]]))
        assert high - low < most_of_prior, name


def test_fit_recovers_its_simulation(tiny_result):
    result = hpcblr.load(tiny_result)
    assert_recovered(result, campaigns.FREE, most_of_prior=0.68 / 2)
    mass, lag = (result.summary()["parameters"][name] for name in ("log_mass", "tau_mean"))
    assert mass["upper"] - mass["lower"] < 1
    assert abs(lag["median"] - lag["truth"]) < 2 * (lag["upper"] - lag["lower"])


@pytest.mark.slow
def test_a_longer_campaign_recovers_the_anisotropy_and_the_inflow(tmp_path):
    freed = ("kappa", "f_ellip", "f_flow")
    job = campaigns.TINY | {
        "simulation": {"epochs": 30, "cadence": 2, "pixels": 24, "snr": 10},
        "priors": {k: prior for k, prior in campaigns.TINY["priors"].items() if k not in freed},
    }
    result = hpcblr.fit(hpcblr.simulate(job, tmp_path))
    assert result.converged
    assert_recovered(result, [*campaigns.FREE, "kappa", "f_ellip"], most_of_prior=0.68 / 4)
    # The model feels only the side of 0.5 on which f_flow lies.
    assert result.weights() @ (result.samples["f_flow"] < 0.5) > 0.99


@pytest.mark.slow
def test_flat_likelihood_returns_the_priors(tiny_job):
    document = tomllib.loads(tiny_job.read_text())
    priors = {"resolution": {"normal": [300, 30]}, "kappa": {"normal": [0.4, 0.3]}}
    overrides = {
        "priors": priors,
        "temperature": 1e12,
        "sampler.target_ess": 600,
        "sampler.particles": 32,
    }
    result = hpcblr.fit(tiny_job, overrides=overrides)
    outer = result.record.header.setup["model.outer_radius"]
    expected = {
        "log_mass": stats.uniform(np.log10(2.78e4), np.log10(1.67e9 / 2.78e4)).cdf,
        "mu": stats.loguniform(1.02e-3, outer).cdf,
        "beta": stats.uniform(0, 2).cdf,
        "theta_i": lambda theta: 1 - np.cos(np.radians(theta)),
        "gamma": stats.uniform(1, 4).cdf,
        "kappa": stats.truncnorm(-3, 1 / 3, 0.4, 0.3).cdf,
        "resolution": stats.norm(300, 30).cdf,
        "line_shift": stats.norm(0, 300).cdf,
        "response": stats.loguniform(0.1, 10).cdf,
        **dict.fromkeys(["theta_o", "theta_e"], stats.uniform(0, 90).cdf),
        **dict.fromkeys(["F", "xi", "f_ellip", "f_flow"], stats.uniform(0, 1).cdf),
        **dict.fromkeys(["sigma_turb", "sigma_rho_rad"], stats.loguniform(0.001, 0.1).cdf),
    }
    summary = result.summary()
    assert summary["log_evidence"] == pytest.approx(0, abs=1e-5)
    assert len(summary["modes"]) == 1
    for name, cdf in expected.items():
        entry = summary["parameters"][name]
        found = cdf(np.array([entry["lower"], entry["median"], entry["upper"]]))
        np.testing.assert_allclose(
            found, [0.16, 0.5, 0.84], atol=2 / np.sqrt(entry["ess"]), err_msg=name
        )
        assert entry["flags"][-1] == "unconstrained"
    assert summary["adequate"] is False
    # The continuum's light curve is never tempered.
    walk = summary["parameters"]["continuum_sigma_hat"]
    assert (
        walk["lower"] / 1.3 < document["truth"]["continuum_sigma_hat"] < 1.3 * walk["upper"] < 0.1
    )


def test_file_describes_itself(tiny_result, tiny_job):
    with h5py.File(tiny_result) as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("hpcblr result", 1)
        header, summary = (json.loads(file[name][()]) for name in ("header", "summary"))
        assert load_job(tomllib.loads(header["job"])).document() == load_job(tiny_job).document()
        assert header["setup"]["sampler.seed"] == 0
        assert header["versions"]["numpy"] == np.__version__
        assert file["samples/parameters/log_mass"].attrs["unit"] == "dex(solMass)"
        assert np.all(np.diff(file["levels/log_prior_mass"][:10]) < 0)
        weights = file["samples/weight"][()]
        for name in ("log_mass", "tau_median", "r_min"):
            values = file["samples/parameters"][name][()]
            order = np.argsort(values)
            expected = values[order][np.searchsorted(weights[order].cumsum(), [0.16, 0.5, 0.84])]
            entry = summary["parameters"][name]
            np.testing.assert_allclose([entry["lower"], entry["median"], entry["upper"]], expected)


def test_draws_fit_the_data_and_agree_with_each_other(tiny_result):
    result = hpcblr.load(tiny_result)
    draws, data = result.draws, result.data
    assert draws["spectra"].shape == (100, 8, 16)
    assert (
        0.6
        < np.mean(((draws["spectra"] - data["spectra/flux"]) / data["spectra/error"]) ** 2)
        < 1.4
    )
    continuum = np.interp(
        data["continuum/time"], draws["continuum_time"], draws["continuum"].mean(axis=0)
    )
    assert np.abs((continuum - data["continuum/flux"]) / data["continuum/error"]).max() < 3
    lags = np.average(draws["cloud_lag"], axis=1, weights=draws["cloud_weight"])
    np.testing.assert_allclose(lags, draws["parameters/tau_mean"], rtol=0.1)
    assert 0.7 < np.median(draws["transfer_function"].sum(axis=(1, 2))) <= 1


def test_arrays_fit_as_files_do(tiny_job):
    document = tomllib.loads(tiny_job.read_text())
    for table in ("continuum", "spectra"):
        path = tiny_job.with_name(document[table].pop("file"))
        document[table]["data"] = np.genfromtxt(path, names=True)
    short = {"sampler.max_calls": 3000}
    one, other = hpcblr.fit(document, overrides=short), hpcblr.fit(tiny_job, overrides=short)
    assert not one.converged
    np.testing.assert_array_equal(one.record.state.thresholds, other.record.state.thresholds)


@pytest.mark.slow
def test_unreached_temperature_is_refused_until_the_run_is_extended(tiny_job, tmp_path, cli):
    path = tmp_path / "hot.h5"
    assert cli("fit", tiny_job, "-o", path, "--set", "temperature=3000").exit_code == 0
    refusal = cli("summary", path, "--temperature", 1)
    assert refusal.exit_code == 2
    assert "--set temperature=1." in refusal.stderr
    assert cli("fit", tiny_job, "-o", path, "--set", "temperature=1").exit_code == 0
    assert json.loads(cli("summary", path, "--format", "json").stdout)["temperature"] == 1


def test_automatic_temperature_finds_understated_errors(tiny_job):
    table = np.genfromtxt(tiny_job.with_name("spectra.txt"), names=True)
    table["error"] /= 4
    overrides = {"spectra": {"data": table, "rest_wavelength": 4861.33}, "temperature": "auto"}
    assert 7 < hpcblr.fit(tiny_job, overrides=overrides).temperature < 30


def test_a_finished_run_is_left_as_it_is(tiny_job, tiny_result, tmp_path):
    again = hpcblr.fit(tiny_job, shutil.copy(tiny_result, tmp_path))
    assert again.summary() == hpcblr.load(tiny_result).summary()


def test_example_is_the_shipped_demo(tmp_path, cli):
    assert cli("example", tmp_path / "new").exit_code == 0
    shipped = Path(__file__).parents[2] / "jobs" / "demo"
    for name in ("continuum.txt", "spectra.txt"):
        np.testing.assert_allclose(
            np.loadtxt(tmp_path / "new" / name), np.loadtxt(shipped / name), atol=1e-3
        )
    assert load_job(shipped / "job.toml").priors == load_job(tmp_path / "new" / "job.toml").priors
    assert cli("example", tmp_path / "new").exit_code == 2


def test_simulation_on_a_real_cadence_draws_from_the_priors(tiny_job, tmp_path):
    jobs = [
        load_job(
            hpcblr.simulate(
                tiny_job, tmp_path / str(seed), overrides={"truth": {"mu": 3}}, seed=seed
            )
        )
        for seed in (1, 2)
    ]
    assert jobs[0].truth["mu"] == jobs[1].truth["mu"] == 3
    assert jobs[0].truth["log_mass"] != jobs[1].truth["log_mass"]
    real, simulated = load_job(tiny_job).problem(), jobs[0].problem()
    np.testing.assert_allclose(simulated.observed.time, real.observed.time)
    np.testing.assert_allclose(simulated.observed.error, real.observed.error)
    np.testing.assert_allclose(simulated.continuum.flux, real.continuum.flux)


def test_another_codes_simulation_is_fitted_at_its_truth(test_data):
    problem = load_job(test_data / "mock-inflow" / "job.toml", {"likelihood": "white"}).problem()
    truth = {"log_mass": 6.5, "mu": 4, "beta": 1, "F": 0.25, "theta_i": 20, "theta_o": 40}
    truth |= {
        "kappa": -0.4,
        "gamma": 5,
        "xi": 0.3,
        "f_ellip": 0,
        "theta_e": 0,
        "sigma_theta_rad": 0.1,
    }
    values = campaigns.values_at(problem, **truth, narrow_fraction=0)
    values[len(problem.space.index) :] = 0
    assert -2 * problem.log_likelihood_at(values[None], 3)[0] / problem.observed.flux.size < 1.15


def test_a_mask_over_the_core_biases_nothing(tiny_job):
    problem = load_job(tiny_job).problem()
    truth = load_job(tiny_job).truth
    masked = load_job(tiny_job, {"spectra.mask": [[4925, 4993]]}).problem()
    assert masked.mean_flux < 0.5 * problem.mean_flux
    whole, seen = (
        p.model_spectra(p.values_at({n: np.array([truth[n]]) for n in campaigns.FREE})[0], 1)
        for p in (problem, masked)
    )
    np.testing.assert_allclose(seen / whole, 1, atol=0.15)
    values = campaigns.values_at(masked)
    assert (
        campaigns.error(masked.forward(2).spectra(values), campaigns.oracle(masked, values)) < 0.15
    )


def test_a_finished_result_survives_an_extension_that_starts_afresh(tmp_path):
    job = hpcblr.simulate(campaigns.TINY, tmp_path, overrides={"simulation.snr": 300})
    hot = hpcblr.fit(job, tmp_path / "r.h5", overrides={"temperature": 1e4})
    colder = {"temperature": 1, "sampler.max_calls": hot.record.state.calls + 40_000}
    assert hpcblr.fit(job, tmp_path / "r.h5", overrides=colder).record.state.fidelity > 0
    assert hpcblr.load(tmp_path / "r.T10000.h5").summary() == hot.summary()


def test_free_parameters_are_watched_if_the_headline_ones_are_fixed(tiny_job):
    fixed = {f"priors.{name}": 5 for name in ("log_mass", "mu", "theta_i")}
    assert "response" in load_job(tiny_job, fixed).problem().watched
    assert load_job(tiny_job).problem().watched == ["log_mass", "tau_mean", "theta_i"]


def test_a_derived_truth_is_not_silently_ignored(tmp_path):
    with pytest.raises(hpcblr.InputError, match=r"Give truth\.mu"):
        hpcblr.simulate(campaigns.TINY | {"truth": {"tau_mean": 20}}, tmp_path)


def test_a_run_on_an_earlier_quadrature_is_kept_if_finished_and_else_samples_afresh(
    tiny_job, tiny_result, tmp_path
):
    record = hpcblr.load(tiny_result).record
    del record.header.setup[QUADRATURE]
    write_record(tmp_path / "r.h5", record)
    assert hpcblr.fit(tiny_job, tmp_path / "r.h5").record.state.calls == record.state.calls
    longer = hpcblr.fit(tiny_job, tmp_path / "r.h5", overrides={"sampler.target_ess": 300})
    assert longer.converged
    assert longer.record.state.samples.round.min() >= record.state.round
    assert hpcblr.load(tmp_path / "r.T1.h5").record.state.calls == record.state.calls


def test_levels_that_a_finer_quadrature_lacks_are_dropped(tiny_job, tiny_result, tmp_path):
    """As if the coarse one had flattered every point in the upper half of the levels."""
    record = hpcblr.load(tiny_result).record
    state, truth = record.state, record.summary["parameters"]["log_mass"]
    middle = state.thresholds[len(state.thresholds) // 2]
    for log_l in (state.thresholds, state.scouts.log_l, state.samples.log_l, state.snapshots.log_l):
        log_l[log_l > middle] += 500
    del record.header.setup[QUADRATURE]
    write_record(tmp_path / "r.h5", record)
    limits = {"sampler.target_ess": 300, "sampler.max_calls": 1_000_000}
    result = hpcblr.fit(tiny_job, tmp_path / "r.h5", overrides=limits)
    assert result.converged
    assert result.record.state.thresholds[-1] < 0
    found = result.summary()["parameters"]["log_mass"]["median"]
    assert truth["lower"] < found < truth["upper"]
