"""The default stays right where the white likelihood is confidently wrong."""

import campaigns as c
import numpy as np
import pytest
from scipy.stats import kstest

import hpcblr
from hpcblr.blr.noise import with_systematic_errors
from hpcblr.workflow.job import load_job


@pytest.mark.parametrize(
    ("given", "likelihood"),
    [
        ({}, "correlated"),
        ({"temperature": 50}, "white"),
        ({"temperature": "auto"}, "white"),
        ({"likelihood": "white"}, "white"),
        ({"temperature": 2, "likelihood": "correlated"}, "correlated"),
    ],
)
def test_a_temperature_brings_the_white_likelihood(given, likelihood):
    job = load_job(c.by_default(c.TINY), given)
    assert job.likelihood == load_job(job).likelihood == likelihood
    assert job.temperature == given.get("temperature", "auto")


def test_a_scan_evaluates_the_white_likelihood_unless_told_otherwise():
    job = c.by_default(c.TINY)
    assert load_job(job).for_evaluation().likelihood == "white"
    assert load_job(job, {"likelihood": "correlated"}).for_evaluation().likelihood == "correlated"


@pytest.mark.parametrize(("likelihood", "median"), [("white", 60), ("correlated", 38.3)])
def test_only_the_papers_method_expects_obscured_inclinations(likelihood, median):
    prior = c.model(likelihood=likelihood).space.priors["theta_i"]
    assert prior.median == pytest.approx(median, abs=0.05)


@pytest.mark.slow
def test_a_blend_does_not_move_the_mass(tmp_path):
    job = c.TINY | {
        "simulation": {"epochs": 20, "cadence": 3, "pixels": 24, "snr": 25},
        "departures": {"always": ["blend", "pedestal", "bad_continuum", "cosmic_rays"]},
    }
    job["priors"] = job["priors"] | {"line_flux": {"uniform": [0.5, 2]}, "theta_i": 30}
    path = hpcblr.simulate(job, tmp_path, seed=1)
    deviates = {}
    # The white fit only shows that these data mislead. A temperature widens its interval, so that
    # is harder to show, and spares the hundreds of levels that a bad fit needs at T = 1.
    for likelihood, temperature in ("white", 20), ("correlated", 1):
        result = hpcblr.fit(path, overrides={"likelihood": likelihood, "temperature": temperature})
        assert result.converged
        mass = result.posterior()["log_mass"]
        deviates[likelihood] = abs(np.median(mass) - 7) / mass.std()
        assert mass.std() < 0.2
    assert deviates["correlated"] < 2.5
    assert deviates["white"] > 3


def scattered(static, values, **priors):
    problem = c.model(likelihood="correlated", **priors)
    p = dict.fromkeys(["systematic_mass", "systematic_angle", "noise_echo"], 0.0)
    p |= {"systematic_mass": 0.08, "systematic_angle": 6.0, "noise_static": static} | values
    return with_systematic_errors(p, problem.space, 1.0, np.random.default_rng(0))


@pytest.mark.parametrize(("static", "share"), [(0.01, 0), (0.02, 1 / 17), (0.03, 0.5), (0.3, 1)])
def test_the_systematic_error_follows_the_visible_misfit(static, share):
    found = scattered(static, {"log_mass": np.full(9000, 7.0), "theta_i": np.full(9000, 80.0)})
    assert found["log_mass"].std() == pytest.approx(0.08 * share, abs=0.003)


def test_the_systematic_error_leaves_a_prior_as_it_is():
    rng = np.random.default_rng(1)
    angles = np.degrees(np.arccos(rng.uniform(np.cos(np.radians(20)), 1, 9000)))
    values = {"log_mass": rng.normal(7, 0.05, 9000), "theta_i": angles}
    found = scattered(0.3, values, log_mass={"normal": [7, 0.05]}, theta_i={"uniform_cos": [0, 20]})
    for name, before in values.items():
        assert np.mean(found[name] != before) > 0.4
        assert kstest(found[name], before).pvalue > 0.05
    assert scattered(0.3, values, log_mass=7).keys() == {"theta_i"}


@pytest.mark.parametrize(
    ("likelihood", "shape"), [("correlated", "unobscured"), ("white", "uniform_cos")]
)
def test_a_simulated_inclination_is_drawn_from_the_prior_of_its_fit(
    likelihood, shape, monkeypatch, tmp_path
):
    def spy(model, *_):
        raise LookupError(model.space.priors["theta_i"].shape)

    monkeypatch.setattr("hpcblr.workflow.line_job.observe", spy)
    job = c.by_default(c.TINY) | {"likelihood": likelihood, "truth": {}}
    with pytest.raises(LookupError, match=shape):
        hpcblr.simulate(job, tmp_path)
