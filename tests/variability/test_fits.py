"""Whole fits: against quadrature, known truth and reference values."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import hpcblr
from hpcblr.analysis.regression import regress
from hpcblr.variability.process import Process
from hpcblr.workflow.job import load_job

JOBS = Path(__file__).parents[2] / "jobs"


def rsvp(result):
    return result.summary()["parameters"]["log_rsvp"]


def counts_job(rate, points=200, **tables):
    sampling = {"points": points, "cadence": 30, "time_unit": "s", "rate": rate}
    sampling |= {"background": min(0.03, rate / 3), "flares": 0.5}
    return {"method": "variability", "redshift": 0, "simulation": sampling, **tables}


@pytest.mark.parametrize("kind", ["optical", "counts", "constant"])
def test_posterior_and_evidence_match_quadrature(kind, job, optical, tmp_path):
    if kind == "optical":
        given = job(optical, host_flux=0)
    else:
        truth = {"log_rsvp": -2.7 if kind == "counts" else -30, "log_tau_high": -2}
        given = hpcblr.simulate(counts_job(0.5, 60, truth=truth), tmp_path)
    given = load_job(given, {"likelihood": "plain"})
    problem = given.problem()
    prior = problem.space.priors["log_tau_high"]
    log_rsvp = np.linspace(-8.2, -7.2, 80) if kind == "optical" else np.linspace(-12, 0, 120)
    log_tau = prior.low + (prior.high - prior.low) * (np.arange(25) + 0.5) / 25
    grid = [axis.ravel() for axis in np.meshgrid(10 ** (log_rsvp / 2), log_tau, indexing="ij")]
    log_l = problem.log_likelihood_at(
        problem.values_at({"varsigma": grid[0], "log_tau_high": grid[1]}), 3
    )
    step = log_rsvp[1] - log_rsvp[0]
    log_mass = logsumexp(
        (log_l + np.log(grid[0] * np.log(10) / 2 * step / 25)).reshape(-1, 25), axis=1
    )
    cumulative = np.exp(log_mass - logsumexp(log_mass)).cumsum()

    summary = hpcblr.fit(given, overrides={"sampler.target_ess": 1500}).summary()
    assert summary["converged"]
    assert summary["log_evidence_error"] < 0.03
    assert summary["log_evidence"] == pytest.approx(logsumexp(log_mass), abs=0.06)
    entry = summary["parameters"]["log_rsvp"]
    found = np.interp(
        [entry[key] for key in ("lower", "median", "upper")], log_rsvp + step / 2, cumulative
    )
    assert found == pytest.approx([0.16, 0.5, 0.84], abs=0.04)
    assert summary["detected"] == (kind != "constant") == ("upper_limit" not in entry)
    if kind == "constant":
        assert np.interp(entry["upper_limit"], log_rsvp + step / 2, cumulative) == pytest.approx(
            0.99, abs=0.006
        )
        mass = summary["parameters"]["log_mass"]
        assert mass["lower_limit"] < mass["lower"]
        assert "not detected" in summary["remarks"][0]


@pytest.mark.parametrize(
    ("name", "overrides", "expected", "understated"),
    [
        ("ngc4051/job.toml", {}, -4.00, False),
        ("ngc5548/optical.toml", {}, -7.64, True),
        ("ngc5548/optical.toml", {"light_curve.host_flux": 0}, -8.06, True),
        ("ngc5548/xray.toml", {}, -6.16, False),
    ],
)
def test_reference_values(test_data, name, overrides, expected, understated):
    """The references take the errors as they are quoted, which one of these curves rules out."""
    overrides = overrides | {"sampler.target_ess": 100}
    plain = hpcblr.fit(test_data / name, overrides=overrides | {"likelihood": "plain"})
    robust = hpcblr.fit(test_data / name, overrides=overrides)
    assert plain.converged
    assert robust.converged
    assert rsvp(plain)["median"] == pytest.approx(expected, abs=0.05)
    assert (robust.summary()["parameters"]["error_scale"]["lower"] > 1.05) == understated
    assert (rsvp(robust)["upper"] < expected) == understated
    assert rsvp(robust)["lower"] < expected


def test_the_papers_simulation_is_recovered(tmp_path):
    made = hpcblr.simulate(JOBS / "variability-counts/simulate.toml", tmp_path)
    result = hpcblr.fit(made)
    entry, used = rsvp(result), result.data["light_curve/used"]
    assert result.converged
    assert 0.025 < result.weights() @ (result.samples["log_rsvp"] < entry["truth"]) < 0.975
    assert entry["upper"] - entry["lower"] < 0.7
    assert np.array_equal(
        ~used, result.draws["background"] > result.draws["background"][used].max()
    )
    assert 0.4 < result.draws["background"][used].max() < 0.5
    assert stats.kstest(result.draws["residual"], "norm").pvalue > 0.01
    assert not result.draws["outlier"].any()


@pytest.mark.slow
def test_intervals_cover_the_truth_from_faint_to_bright(tmp_path):
    priors, ranks, widths = {"varsigma": {"uniform": [0, 0.02]}}, [], []
    for seed, rate in enumerate(np.geomspace(0.03, 30, 20)):
        made = hpcblr.simulate(counts_job(rate, priors=priors), tmp_path / str(seed), seed=seed)
        result = hpcblr.fit(made, overrides={"sampler.target_ess": 100})
        entry = rsvp(result)
        assert result.converged
        ranks.append(result.weights() @ (result.samples["log_rsvp"] < entry["truth"]))
        widths.append(entry["upper"] - entry["lower"])
    assert stats.kstest(ranks, "uniform").pvalue > 0.01
    assert np.median(widths[10:]) < 0.4  # the prior's is 1.44


def test_bands_hold_the_true_rate_and_power(job):
    rng, seconds = np.random.default_rng(6), 30.0 * np.r_[0:250, 400:650]
    process = Process.sup_ou(1e-4, 2e3, 1e8)
    rate = np.exp(process.simulate(seconds, rng))
    rate *= 2 / rate.mean()
    data = {"time": 1e8 + seconds, "counts": rng.poisson(30 * rate)}
    draws = hpcblr.fit(job(data, "xray", time_unit="s", exposure=30)).draws
    times = 86400 * draws["latent_time"] - 1e8
    low, high = (np.interp(seconds, times, band) for band in draws["latent_band"][[0, -1]])
    assert 0.82 < np.mean((low < rate) & (rate < high)) < 0.96
    widths = np.log(draws["latent_band"][-1] / draws["latent_band"][0])
    assert widths[np.abs(times - 9750) < 100].min() > 3 * np.median(widths)
    assert draws["power_band"][2, -1] == pytest.approx(
        process.power(draws["frequency"])[-1], rel=0.4
    )
    assert draws["noise_power"] == pytest.approx(2 / 2, rel=0.05)


def test_frames_units_and_order_do_not_matter(job, optical):
    expected = rsvp(hpcblr.fit(job(optical)))
    order = np.random.default_rng(0).permutation(150)
    assert (
        rsvp(hpcblr.fit(job({key: values[order] for key, values in optical.items()}))) == expected
    )
    days, flux, error = optical.values()
    for same in (
        job(optical | {"days": 3 * days}, redshift=2),
        job({"days": days, "flux": 1e-17 * (flux + 4), "error": 1e-17 * error}, host_flux=4e-17),
        job({"days": days, "mag": 18 - 2.5 * np.log10(flux), "mag_err": 1.0857362 * error / flux}),
        job(optical, errors="linear"),
    ):
        assert rsvp(hpcblr.fit(same))["median"] == pytest.approx(expected["median"], abs=0.02)


def test_points_below_zero_are_fitted(job):
    rng, days = np.random.default_rng(7), np.arange(200.0)
    flux = np.exp(Process.ou(3e-7, 3e6).simulate(86400 * days, rng))
    data = {"days": days, "flux": flux + 0.4 * rng.standard_normal(200), "error": np.full(200, 0.4)}
    result = hpcblr.fit(job(data), overrides={"sampler.target_ess": 100})
    assert (data["flux"] <= 0).sum() > 5
    assert np.array_equal(result.data["light_curve/flux"], data["flux"])
    assert f"({(data['flux'] <= 0).sum()} at or below" in result.summary()["notes"][-1]
    assert 0.01 < result.weights() @ (result.samples["log_rsvp"] < np.log10(3e-7)) < 0.99
    assert rsvp(result)["upper"] - rsvp(result)["lower"] < 1  # the prior's is 11
    with pytest.raises(hpcblr.InputError, match="at or below zero"):
        hpcblr.fit(job(data, errors="log"))


def test_the_mass_carries_the_relation(job, optical):
    given = job(optical, "xray") | {"likelihood": "plain", "sampler": {"target_ess": 3000}}
    summary = hpcblr.fit(given).summary()
    assert "2 to 10 keV" in summary["mass_relation"]
    offset, mass = (
        summary["parameters"]["log_rsvp"]["median"] + 7,
        summary["parameters"]["log_mass"],
    )
    assert mass["median"] == pytest.approx(8.07 - 0.73 * offset, abs=0.04)
    assert 0.38 < (mass["upper"] - mass["lower"]) / 2 < 0.45


def test_a_regression_replaces_the_relation(job, optical, tmp_path):
    rng = np.random.default_rng(8)
    x, other = rng.normal(-8, 0.5, 60), rng.normal(44, 1, 60)
    table = {
        "x": x,
        "L": other,
        "y": 6 - 2 * (x + 8) + 0.5 * (other - 44) + rng.normal(0, 0.02, 60),
    }
    exact = {"x_error": 0, "y_error": 0}
    regress(table, "y", ["L", "x"], pivot=[44, -8], output=tmp_path / "r.json", **exact)
    mass = {"relation_file": tmp_path / "r.json", "covariates": {"L": 46}}
    summary = hpcblr.fit(job(optical, host_flux=0) | {"mass": mass}).summary()
    found = summary["parameters"]
    assert "r.json" in summary["mass_relation"]
    assert "4.38" not in summary["mass_relation"]
    with pytest.raises(hpcblr.InputError, match="by too much"):
        hpcblr.fit(job(optical) | {"mass": mass | {"covariates": {"L": 1e46}}})
    assert found["log_mass"]["median"] == pytest.approx(
        7 - 2 * (found["log_rsvp"]["median"] + 8), abs=0.04
    )
    with pytest.raises(hpcblr.InputError, match=r"mass\.covariates"):
        hpcblr.fit(job(optical) | {"mass": mass | {"covariates": {}}})
    regress(table, "x", "y", output=tmp_path / "r.json", overwrite=True, **exact)
    with pytest.raises(hpcblr.InputError, match="does not look like"):
        hpcblr.fit(job(optical) | {"mass": mass | {"covariates": {}}})


def test_resuming_and_ranks_change_nothing(tmp_path):
    truth = {"log_rsvp": -4, "log_tau_high": -2}
    made = hpcblr.simulate(counts_job(1, 80, truth=truth, model={"components": 3}), tmp_path)
    whole = hpcblr.fit(made)
    for calls in 200, whole.record.state.calls - 200:
        assert not hpcblr.fit(
            made, tmp_path / "a.h5", overrides={"sampler.max_calls": calls}
        ).converged
    reports = []
    results = [hpcblr.fit(made, tmp_path / "a.h5", progress=reports.append)]
    # A run that began again would give the same samples too.
    assert reports[0].calls >= calls
    if mpiexec := shutil.which("mpiexec", path=Path(sys.executable).parent):
        command = [sys.executable, "-m", "hpcblr", "fit", made, "-o", tmp_path / "b.h5"]
        subprocess.run([mpiexec, "-n", "2", *command], check=True, capture_output=True)
        results.append(hpcblr.load(tmp_path / "b.h5"))
    for result in results:
        assert np.array_equal(result.weights(), whole.weights())
        assert np.array_equal(result.samples["log_mass"], whole.samples["log_mass"])
        assert np.array_equal(result.draws["latent_band"], whole.draws["latent_band"])
        json.dumps(result.summary(), allow_nan=False)
    with pytest.raises(hpcblr.InputError, match=r"model\.process"):
        hpcblr.fit(made, tmp_path / "a.h5", overrides={"model.process": "ou"})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"light_curve.host_flux": 5}, "not below the mean flux"),
        ({"light_curve.area_ratio": 5}, "no meaning"),
        ({"light_curve.time_range": [0, 5]}, "too few|no time"),
        ({"priors.alpha": 0.5}, "has no effect"),
        ({"priors.log_rsvp": -7}, "cannot be fixed"),
        ({"priors.log_mass": 7}, "takes no prior"),
        ({"priors.error_scale": 2}, "follows from noise_excess"),
        ({"priors.noise_excess": 1, "likelihood": "plain"}, 'the likelihood is "plain"'),
        ({"priors.host_fraction": 0.3, "light_curve.host_flux": 0}, "states no host_flux"),
        ({"priors.calibration_shift": 0}, "no telescopes were intercalibrated"),
        ({"priors.host_fraction": 0.95}, "brighter than the faintest point"),
        ({"light_curve.host_flux_error": 0.1}, "needs a host_flux"),
        ({"priors.tau": 7}, "log_tau_high"),
        ({"mass.relation_file": __file__}, "not a relation"),
    ],
)
def test_bad_jobs_are_refused(job, optical, overrides, message):
    with pytest.raises(hpcblr.InputError, match=message):
        hpcblr.fit(job(optical), overrides=overrides)


def test_simulating_a_job_with_data_keeps_its_sampling(job, optical, tmp_path):
    given = job(optical | {"flux": optical["flux"] + 3}, redshift=1, host_flux=3)
    with pytest.raises(hpcblr.InputError, match=r"\[truth\]"):
        hpcblr.simulate(given, tmp_path)
    result = hpcblr.fit(
        hpcblr.simulate(given | {"truth": {"log_rsvp": -7.2, "log_tau_high": 1.5}}, tmp_path)
    )
    assert result.data["light_curve/time"] == pytest.approx(optical["days"] / 2)
    assert rsvp(result)["median"] == pytest.approx(-7.2, abs=0.25)
