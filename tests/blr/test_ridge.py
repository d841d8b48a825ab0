"""The sampler's coordinates for the mass and the line shift count from their best values."""

import campaigns as c
import numpy as np
import pytest
from scipy import stats

from hpcblr.methods.line_model import Choices
from hpcblr.methods.single_epoch import SingleEpoch
from hpcblr.parameters.priors import parse_prior

SLIDING = ("log_mass", "line_shift")
PRIORS = {
    "default": {},
    "narrow": {"log_mass": {"normal": [7, 0.2]}, "line_shift": {"uniform": [-20, 400]}},
    "logarithmic": {"log_mass": {"log_uniform": [5, 8]}, "line_shift": {"log_uniform": [1, 500]}},
    "fixed mass": {"log_mass": 7},
    "fixed shift": {"line_shift": 0},
}


def observed(method, **priors):
    """Noiseless spectra of the example's truth, shifted by 150 km/s."""
    curve, _ = c.observations()
    blank = c.model(narrow_width=120)
    spectra = c.with_flux(blank, c.values_at(blank, line_shift=150))
    priors |= {"narrow_width": 120, "resolution": 300}
    if method == "reverberation":
        return c.model(curve, spectra, **priors)
    parsed = {name: parse_prior(prior) for name, prior in priors.items()}
    return SingleEpoch(spectra, 3, 5.0, 0.2, Choices(parsed))


@pytest.mark.parametrize("method", ["reverberation", "single-epoch"])
@pytest.mark.parametrize("priors", PRIORS)
def test_the_prior_is_unchanged(method, priors):
    problem = observed(method, **PRIORS[priors])
    x = np.random.default_rng(0).standard_normal((3000, problem.layout.n_coordinates))
    values, plain, index = problem.values(x, 0), problem.space.values(x), problem.space.index
    free = [name for name in SLIDING if name in problem.space.free]
    moved = np.flatnonzero(~np.isclose(values, plain, atol=0).all(axis=0))
    assert list(moved) == [index[name] for name in free]
    for name in free:
        quantiles = problem.space.priors[name].cdf(values[:, index[name]])
        for part in (values[:, index["theta_i"]] < 40, values[:, index["mu"]] > 3):
            assert stats.kstest(quantiles[part], "uniform").pvalue > 1e-3


@pytest.mark.parametrize("method", ["reverberation", "single-epoch"])
@pytest.mark.parametrize("angle", [8, 20, 45])
def test_zero_is_the_best_mass_and_shift_at_any_inclination(method, angle):
    problem = observed(method)
    space, x = problem.space, np.zeros((1, problem.layout.n_coordinates))
    wanted = c.TRUTH | {"theta_i": angle, "theta_o": angle, "continuum_sigma_hat": 0.04}
    for name in set(wanted).intersection(space.free).difference(SLIDING):
        x[0, space.free.index(name)] = space.deviates(name, (wanted[name],))[0]
    values = problem.values(x, 1)
    masses, shifts = np.meshgrid(np.linspace(-0.5, 0.5, 41), np.linspace(-400, 400, 33))
    grid = values.repeat(masses.size, axis=0)
    grid[:, [space.index[name] for name in SLIDING]] += np.c_[masses.ravel(), shifts.ravel()]
    best = problem.log_likelihood_at(grid, 1).argmax()
    assert abs(masses.flat[best]) <= 0.051
    assert abs(shifts.flat[best]) <= 51


def test_values_do_not_depend_on_what_was_evaluated_before():
    problem = observed("single-epoch")
    x = np.random.default_rng(0).standard_normal((40, problem.layout.n_coordinates))
    x[1::2, :10] = x[::2, :10]
    np.testing.assert_array_equal(problem.values(x, 0), problem.values(x[::-1], 0)[::-1])
