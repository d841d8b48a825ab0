import os
import subprocess
import sys
from dataclasses import replace

import campaigns as c
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcblr.base import SPEED_OF_LIGHT
from hpcblr.blr.clouds import cloud_uniforms, draw_clouds
from hpcblr.blr.native import BUILDS
from hpcblr.data import EpochWidths
from hpcblr.parallel import Team
from hpcblr.parameters import CATALOGUE
from hpcblr.sampling import sampler
from hpcblr.sampling.rounds import walk_round


@pytest.fixture(scope="module")
def problem():
    return c.model()


def test_kernel_matches_clouds_and_improves_with_fidelity(problem):
    errors = []
    for values in c.varied_models(problem, 10, np.random.default_rng(0)):
        expected = c.oracle(problem, values)
        errors.append([c.error(problem.forward(f).spectra(values), expected) for f in (1, 4)])
    ordinary, fine = np.transpose(errors)
    assert np.median(ordinary) < 0.15
    assert ordinary.max() < 0.6
    assert np.median(fine) < 0.6 * np.median(ordinary)


def test_face_on_line_is_shaped_by_gravitational_redshift(problem):
    values = c.values_at(
        problem, log_mass=7.8, theta_i=4, theta_o=5, beta=1.7, F=0.1, mu=3, xi=1, kappa=0
    )
    found = problem.forward(2).spectra(values)
    assert c.error(found, c.oracle(problem, values)) < 0.15
    velocity = SPEED_OF_LIGHT * (problem.observed.spectra.wavelength / 4861.33 - 1)
    assert np.average(velocity, weights=found.mean(axis=0)) > 250


GRIDS = {
    "logarithmic": np.geomspace(4780, 4945, 57),
    "gapped": np.r_[np.linspace(4780, 4840, 25), np.linspace(4870, 4945, 41)],
    "uneven": 4780 + 165 * np.linspace(0, 1, 50) ** 1.5,
    "coarse": np.linspace(4780, 4945, 9),
    "fine": np.linspace(4780, 4945, 900),
}


@pytest.mark.parametrize("grid", GRIDS)
def test_any_wavelength_grid(grid):
    curve, spectra = c.observations(pixels=len(GRIDS[grid]))
    problem = c.model(curve, replace(spectra, wavelength=GRIDS[grid]))
    values = c.values_at(problem, line_shift=-200, narrow_fraction=0.1, narrow_width=90)
    assert c.error(problem.forward(2).spectra(values), c.oracle(problem, values)) < 0.15


def test_perfect_resolution():
    problem = c.model(*c.observations(pixels=16), resolution=0)
    values = c.values_at(problem, narrow_width=200)
    assert c.error(problem.forward(3).spectra(values), c.oracle(problem, values, 2**19)) < 0.15


@pytest.mark.parametrize("source", ["resolution", "oiii_width"])
def test_resolution_by_epoch(source):
    curve, spectra = c.observations()
    widths = np.r_[80, np.linspace(250, 500, len(spectra.time) - 1)]
    spectra = replace(spectra, **{source: EpochWidths(widths, 0 * widths)})
    problem = c.model(curve, spectra, narrow_width=100)
    values = c.values_at(problem)
    expected = widths if source == "resolution" else np.sqrt(np.maximum(widths**2 - 100**2, 0))
    np.testing.assert_allclose(problem.forward(0).instrument.resolution(values), expected)
    # Unblurred, the first epoch would show the noise of the oracle's clouds.
    assert c.error(problem.forward(2).spectra(values)[1:], c.oracle(problem, values)[1:]) < 0.15


def test_likelihood_is_half_chi_squared_and_ignores_masked_pixels(problem):
    values = c.values_at(problem)
    noise = np.random.default_rng(0).standard_normal(problem.observed.flux.shape)
    spectra = c.with_flux(problem, values, noise)
    masked = np.abs(noise) > 1.5
    spectra = replace(
        spectra,
        flux=np.where(masked, 0, spectra.flux),
        error=np.where(masked, np.inf, spectra.error),
    )
    fitted = c.model(problem.continuum, spectra)
    residuals = ((spectra.flux - fitted.model_spectra(values, 1)) / spectra.error)[~masked]
    assert fitted.log_likelihood_at(values[None], 1)[0] == pytest.approx(
        -residuals @ residuals / 2, 1e-5
    )


def test_flux_units_change_nothing(problem):
    values = c.values_at(problem)
    curve, spectra = problem.continuum, c.with_flux(problem, c.values_at(problem, mu=7))
    scaled = c.model(
        replace(curve, flux=curve.flux * 1e-17, error=curve.error * 1e-17),
        replace(spectra, flux=spectra.flux * 1e-17, error=spectra.error * 1e-17),
    )
    expected = c.model(curve, spectra).log_likelihood_at(values[None], 1)
    np.testing.assert_allclose(scaled.log_likelihood_at(values[None], 1), expected, 1e-5)


def test_each_parameter_reaches_the_cached_stages(problem):
    values = c.values_at(problem, narrow_width=100)
    for place in (*problem.space.index.values(), len(values) - 20):
        before = problem.forward(0).spectra(values)
        values = values.copy()
        values[place] = (
            0.75 if place == problem.space.index["f_flow"] else values[place] * 0.9 + 0.013
        )
        after = problem.forward(0).spectra(values)
        assert not np.array_equal(before, after)
        np.testing.assert_array_equal(after, c.model().forward(0).spectra(values))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([-40.0, -5.0, 0.0, 5.0, 40.0]), min_size=25, max_size=25))
def test_corners_of_the_prior_are_finite(problem, corner):
    x = np.zeros((1, problem.layout.n_coordinates))
    x[0, :25] = corner
    assert np.isfinite(problem.log_likelihood(x, 0)).all()
    assert np.isfinite(problem.log_prior(x[0]))
    assert np.isfinite(list(problem.quantities(problem.values(x, 0), 0).values())).all()


def test_edges_of_the_physical_ranges_are_finite(problem):
    for name in problem.space.index:
        for edge in np.clip(CATALOGUE[name].range, -10, 3e4 if name != "mu" else 30):
            values = c.values_at(problem, **{name: edge})
            assert np.isfinite(problem.log_likelihood_at(values[None], 0)).all(), (name, edge)


def test_sizes_match_clouds(problem):
    uniforms = cloud_uniforms(2**16, np.random.default_rng(0))
    for values in c.varied_models(problem, 6, np.random.default_rng(3)):
        clouds = draw_clouds(problem.setup, problem.space.named(values), uniforms)
        found = problem.forward(1).sizes(values[None])
        for name, x in (("r", clouds.radius), ("tau", clouds.lag)):
            median = np.quantile(x, 0.5, weights=clouds.weight, method="inverted_cdf")
            assert found[f"{name}_mean"][0] == pytest.approx(
                np.average(x, weights=clouds.weight), 0.01
            )
            assert found[f"{name}_median"][0] == pytest.approx(median, 0.015)


# Pancoast et al. (2014), Table 2: r_mean, r_min, β, θ_o, θ_i, κ, γ, ξ; then τ_mean and τ_median.
PUBLISHED = {
    "Arp 151": (3.44, 0.44, 1.25, 25.6, 25.2, -0.36, 4.27, 0.09, 3.07, 1.75),
    "Mrk 1310": (3.13, 0.12, 0.89, 8.6, 6.6, -0.04, 2.97, 0.40, 2.96, 2.26),
    "NGC 5548": (3.31, 1.39, 0.80, 27.4, 38.8, -0.24, 2.01, 0.34, 3.22, 2.77),
    "NGC 6814": (3.76, 0.15, 1.07, 50.2, 49.4, -0.44, 2.91, 0.71, 4.43, 2.67),
    "SBS 1116+583A": (4.07, 0.93, 1.00, 21.7, 18.2, -0.03, 3.19, 0.61, 3.78, 2.71),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_lags_follow_from_published_geometry(name):
    mu, r_min, *shape, tau_mean, tau_median = PUBLISHED[name]
    problem = c.model(options={"outer_radius": 500})
    geometry = dict(zip(("beta", "theta_o", "theta_i", "kappa", "gamma", "xi"), shape, strict=True))
    found = problem.forward(1).sizes(c.values_at(problem, mu=mu, F=r_min / mu, **geometry)[None])
    assert found["tau_mean"][0] == pytest.approx(tau_mean, rel=0.05)
    assert found["tau_median"][0] == pytest.approx(tau_median, rel=0.05)


@pytest.mark.parametrize("build", BUILDS[:-1])
def test_builds_agree(build, problem, tmp_path):
    script = (
        "import sys, campaigns as c, numpy; from hpcblr.blr.native import kernel; p = c.model();"
        f"assert '{build}' in kernel.__name__;"
        "numpy.save(sys.argv[1], p.forward(1).spectra(c.values_at(p)))"
    )
    environment = os.environ | {
        "HPCBLR_KERNEL": build,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    subprocess.run([sys.executable, "-c", script, tmp_path / "s.npy"], env=environment, check=True)
    found = problem.forward(1).spectra(c.values_at(problem))
    assert c.error(np.load(tmp_path / "s.npy"), found) < 0.005


def test_the_walk_and_the_arrays_see_the_same_likelihood(problem):
    state = sampler.start(problem, 0, 16)
    walk_round(state, Team(model=problem), 2, 100)
    np.testing.assert_array_equal(
        state.particles.log_l, problem.log_likelihood(state.particles.x, 0)
    )


def test_a_thin_ring_converges_up_the_ladder():
    problem = c.model(*c.observations(pixels=24, half_width=6000), resolution=500)
    ring = {"theta_i": 83, "theta_o": 3, "F": 0.97, "mu": 8, "log_mass": 6.4, "f_ellip": 0.8}
    values = c.values_at(problem, **ring)
    expected = c.oracle(problem, values, 2**19)
    assert c.error(problem.forward(5).spectra(values), expected) < 0.1
