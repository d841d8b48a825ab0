"""Simulated departures from the model do what their names say, and only when they are asked to."""

import json
import tomllib

import campaigns as c
import numpy as np
import pytest

import hpcblr
from hpcblr.blr.clouds import cloud_uniforms, draw_orbits, view_orbits
from hpcblr.blr.departures import KINDS, Departures, Scene, gas
from hpcblr.blr.departures.scene import Dice
from hpcblr.blr.simulation import SimulatedNoise
from hpcblr.methods import simulation
from hpcblr.workflow.job import load_job

FIXED = c.TRUTH | {"narrow_width": 120}


@pytest.fixture(scope="module")
def problem():
    return c.model(*c.observations(pixels=40), **FIXED)


@pytest.fixture(scope="module", autouse=True)
def few_clouds():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(simulation, "N_CLOUDS", 2**14)
        yield


def observed(problem, seed=0, **departures):
    rng = np.random.default_rng(seed)
    drawn = Departures(**departures).draw(rng, spectra=True, campaign=True)
    return simulation.observe(problem, SimulatedNoise(), drawn, rng)


@pytest.fixture(scope="module")
def plain(problem):
    return observed(problem, 1)


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_changes_the_data_and_keeps_the_mass(problem, plain, name):
    departed = observed(problem, 1, always=name)
    changes = (
        (departed.flux - plain.flux) / problem.observed.error,
        (departed.continuum.flux - plain.continuum.flux) / plain.continuum.error,
    )
    assert all(np.isfinite(change).all() for change in changes)
    assert max(np.abs(change).max() for change in changes) > 0.02
    assert departed.truth["log_mass"] == 7
    assert 0.8 < np.median(departed.flux.sum(axis=1)) / np.median(plain.flux.sum(axis=1)) < 1.25


def circular_scene(**parameters):
    problem = c.model(options={"dynamics": "circular"})
    p = problem.space.named(c.values_at(problem, **parameters))
    orbits = draw_orbits(problem.setup, p, cloud_uniforms(2**14, np.random.default_rng(0)))
    return problem, Scene(p, orbits, *np.ones((3, 1)))


def test_eccentric_gas_is_on_kepler_ellipses():
    """The Laplace-Runge-Lenz vector of each flat orbit is the eccentricity that was drawn."""
    dice = Dice(np.random.default_rng(0))
    orbits = gas.eccentric(circular_scene(theta_o=0)[1], dice).orbits
    found = np.cross(orbits.motion, np.cross(orbits.e_r, orbits.motion)) - orbits.e_r
    angle = np.radians(dice.strengths["azimuth"])
    expected = dice.strengths["eccentricity"] * np.array([np.cos(angle), np.sin(angle), 0])
    np.testing.assert_allclose(found, np.broadcast_to(expected, found.shape), atol=1e-9)


@pytest.mark.parametrize("change", [gas.warp, gas.bowl, gas.second_zone])
def test_moved_gas_stays_on_circular_orbits(change):
    orbits = change(circular_scene()[1], Dice(np.random.default_rng(0))).orbits
    np.testing.assert_allclose(np.linalg.norm(orbits.motion, axis=1), 1)
    np.testing.assert_allclose((orbits.motion * orbits.e_r).sum(axis=1), 0, atol=1e-9)


def test_sobolev_escape_fills_the_dip_of_a_thin_disc():
    problem, scene = circular_scene(theta_o=2, theta_i=60, beta=0.1, kappa=0)
    dice = Dice(np.random.default_rng(4))
    slow = []
    for each in (scene, gas.sobolev(scene, dice)):
        clouds = view_orbits(problem.setup, scene.p, each.orbits)
        slow.append(np.average(np.abs(clouds.velocity) < 1400, weights=clouds.weight))
    assert dice.strengths["acceleration"] > 0.5
    assert slow[1] > 1.4 * slow[0]


def test_the_true_lag_is_that_of_the_departed_gas(problem):
    rng = np.random.default_rng(0)
    drawn = Departures(always="second_zone").draw(rng, spectra=True, campaign=True)
    found = simulation.observe(problem, SimulatedNoise(), drawn, rng).truth["tau_mean"]
    zone = drawn.strengths()["second_zone"]
    grown = 1 + zone["share"] * np.expm1(zone["log_ratio"])
    assert found == pytest.approx(grown * observed(problem).truth["tau_mean"], rel=0.03)


def test_kinds_come_at_their_chances_and_each_is_independent_of_the_others():
    def draw(seed, **more):
        rng = np.random.default_rng(seed)
        return Departures(random=True, **more).draw(rng, spectra=True, campaign=True).dice

    drawn = [draw(seed) for seed in range(300)]
    for name, kind in KINDS.items():
        share = np.mean([name in each for each in drawn])
        error = np.sqrt(kind.chance * (1 - kind.chance) / len(drawn))
        assert share == pytest.approx(kind.chance, abs=3 * error), name
    without = draw(0, never=list(drawn[0])[:1])
    assert list(without) == list(drawn[0])[1:] != []
    assert all(dice.rng.random() == drawn[0][name].rng.random() for name, dice in without.items())


def test_simulate_records_what_it_drew_and_the_fit_is_not_told(tmp_path, cli):
    template = hpcblr.simulate(c.TINY, tmp_path / "plain")
    assert not (tmp_path / "plain" / "departures.json").exists()
    wider = "truth_priors.theta_i={uniform=[70,71]}"
    words = ["--departures", "spiral, disc_wind", "--set", wider, "--set", "truth={mu=5}"]
    assert cli("simulate", template, "-o", tmp_path / "out", *words).exit_code == 0
    drawn = json.loads((tmp_path / "out" / "departures.json").read_text())
    assert list(drawn) == ["spiral", "disc_wind"]
    job = tomllib.loads((tmp_path / "out" / "job.toml").read_text())
    assert not {"departures", "truth_priors"} & job.keys()
    assert 70 < job["truth"]["theta_i"] < 71
    assert job["truth"]["theta_o"] == pytest.approx(drawn["disc_wind"]["theta_o"], rel=1e-5)
    assert "theta_i" not in job["priors"]


@pytest.mark.parametrize(
    ("data", "points"), [("one spectrum", 16), ("line curve", 40), ("masked", 12 * 60 - 6 * 20)]
)
def test_random_departures_suit_any_data(tmp_path, data, points):
    """The reader masks a flux that is not finite, so such a fault shows as a lost point."""
    job = c.TINY | {"departures": {"random": True}}
    if data == "one spectrum":
        job |= {"method": "single-epoch", "size": {"lag": 5}}
    elif data == "line curve":
        job |= {"simulation": {"pixels": 1}, "priors": {}, "truth": {"mu": 5}}
    else:
        curve, spectra = c.observations()
        error = spectra.error.copy()
        error[::2, 10:30] = np.inf
        source = {"time": spectra.time, "wavelength": spectra.wavelength, "flux": spectra.flux}
        job = {key: job[key] for key in ("priors", "truth", "departures")} | {
            "redshift": 0,
            "continuum": {"data": {key: getattr(curve, key) for key in ("time", "flux", "error")}},
            "spectra": {"data": source | {"error": error}, "line": "Hbeta"},
        }
    for seed in range(6):
        made = hpcblr.simulate(job, tmp_path / str(seed), seed=seed)
        found = load_job(made, {"outliers": "keep"}).problem()
        assert np.isfinite(found.observed.error).sum() == points


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"departures.always": ["spirals"]}, "did you mean spiral"),
        ({"departures": {"always": "warp", "never": "warp"}}, "in both"),
        (
            {"method": "single-epoch", "size.lag": 5, "departures.always": "bad_nights"},
            "a campaign",
        ),
        ({"truth_priors.log_mass": {"uniform": [20, 21]}, "truth": {}}, "truth_priors"),
    ],
)
def test_bad_departures_are_refused(tmp_path, changes, message):
    with pytest.raises(hpcblr.InputError, match=message):
        hpcblr.simulate(c.TINY, tmp_path / "out", overrides=changes)
    assert not (tmp_path / "out").exists()
