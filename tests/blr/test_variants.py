from pathlib import Path

import campaigns as c
import numpy as np
import pytest
from scipy.integrate import quad

import hpcblr
from hpcblr.blr.clouds import cloud_uniforms, draw_clouds
from hpcblr.blr.dynamics import Bound
from hpcblr.blr.radial import Gamma


@pytest.mark.parametrize("variant", c.VARIANTS)
def test_variant_matches_clouds(variant):
    problem = c.variant(variant)
    errors, uniforms = [], cloud_uniforms(2**17, np.random.default_rng(0))
    # One spectrum averages less of the clouds' own noise away, and costs less.
    for values in c.varied_models(
        problem, 9 if variant == "single-epoch" else 3, np.random.default_rng(0)
    ):
        errors.append(
            c.error(
                problem.forward(3).spectra(values),
                c.oracle(problem, values, 2**19 if variant == "2012" else 2**17),
            )
        )
    assert np.median(errors) < 0.15
    assert max(errors) < 0.6
    clouds = draw_clouds(problem.setup, problem.space.named(values), uniforms)
    lag = problem.forward(2).sizes(values[None])["tau_mean"][0]
    assert lag == pytest.approx(np.average(clouds.lag, weights=clouds.weight), rel=0.02)


@pytest.mark.parametrize("variant", c.VARIANTS)
def test_corners_of_the_prior_are_finite(variant):
    problem = c.variant(variant)
    x = np.random.default_rng(0).choice([-40.0, -3, 0, 3, 40], (150, problem.layout.n_coordinates))
    x[:, problem.layout.n_saved :] /= 10
    # The kernel reports a NaN as −∞.
    assert np.isfinite(problem.log_likelihood(x, 0)).all()
    assert np.isfinite([problem.log_prior(row) for row in x]).all()
    assert np.isfinite(list(problem.quantities(problem.values(x, 0), 0).values())).all()


def test_2012_orbits_are_bound_and_become_circular():
    u = np.random.default_rng(0).random((4, 100_000))
    for spread in (0, 1e-4, 0.3, 1.5):
        v_r, v_phi, *_ = Bound().velocities(u, {"lambda_orbit": spread, "q_inflow": 0.8})
        assert (v_r**2 + v_phi**2 < 2).all()
        if spread < 0.01:
            assert np.abs(v_r).mean() == pytest.approx(1.25 * np.sqrt(spread), rel=0.02, abs=1e-5)
            np.testing.assert_allclose(v_phi, 1, atol=0.002)
        else:
            assert np.mean(v_r < 0) == pytest.approx(0.8, abs=0.01)


def test_gamma_radii_follow_its_density():
    p = {"log_mass": 7, "mu": 4, "beta": 0.7, "F": 0.2}
    start = Gamma().limits(p)[0]
    median = Gamma().radii(p, 9, np.array([0.5]))[0][0]
    inside, total = (quad(lambda r: Gamma().density(r, p), start, end)[0] for end in (median, 9))
    assert inside / total == pytest.approx(0.5, abs=1e-4)


class Weighted(hpcblr.Dynamics):
    priors = {"tilt": {"uniform": [0, 3]}}

    def velocities(self, u, p):
        return 2 * u[0] - 1, 0.8, u[0] ** p["tilt"]


def test_a_class_given_from_python_with_weights():
    problem = c.model(options={"dynamics": Weighted})
    values = c.values_at(problem, tilt=2)
    expected = c.oracle(problem, values)
    assert c.error(problem.forward(2).spectra(values), expected) < 0.15
    assert c.error(problem.forward(2).spectra(c.values_at(problem, tilt=0)), expected) > 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import hpcblr", "import hpcblr(", "SyntaxError"),
        ("class LogNormalRing", "class Ring", "no subclass of hpcblr.RadialProfile called"),
        ("def limits", "def limit", "abstract"),
        ("** 2) / r", "** 2) - 0.5", "not negative"),
        ("u[0], 1.0", "u[0], np.nan", "finite speeds"),
        ('"wind"', '"kappa"', "taken by another part"),
        ("[0, 1.5]", "[1.5, 0]", "must be below"),
    ],
)
def test_mistakes_in_a_users_file_are_named(old, new, message, tmp_path):
    example = Path(__file__).parents[2] / "jobs" / "custom"
    (tmp_path / "parts.py").write_text((example / "parts.py").read_text().replace(old, new))
    (tmp_path / "job.toml").write_text((example / "job.toml").read_text().replace("wind = 0.7", ""))
    with pytest.raises(hpcblr.InputError, match=message):
        hpcblr.simulate(tmp_path / "job.toml", tmp_path / "out")


def test_a_profile_with_no_parameters():
    class Ring(hpcblr.RadialProfile):
        def limits(self, p):
            return 3, 5

        def density(self, r, p):
            return np.ones_like(r)

    problem = c.model(options={"radial": Ring})
    assert problem.forward(0).sizes(c.values_at(problem)[None])["r_mean"] == pytest.approx(4, 1e-3)
