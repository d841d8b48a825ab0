"""The kernel's own small routines, against their plain forms."""

from dataclasses import replace

import campaigns as c
import numpy as np
import pytest
from scipy.special import gammainc

from hpcblr.blr.forward import Forward
from hpcblr.blr.grids import Quadrature
from hpcblr.blr.native import kernel
from hpcblr.blr.observed import Observed


@pytest.mark.parametrize("columns", [1, 8, 16, 24, 47, 48, 56, 104, 5000])
@pytest.mark.parametrize("epochs", [3, 4, 13])
def test_products_of_any_shape(epochs, columns):
    problem = c.model(*c.observations(epochs=epochs))
    echoes, values = problem.forward(0).echoes, c.values_at(problem)
    right = np.random.default_rng(0).standard_normal((echoes(values).shape[1], columns))
    found = kernel.Product(echoes, right)(values)
    np.testing.assert_allclose(found, echoes(values) @ right, atol=2e-5)


@pytest.mark.parametrize("beta", [0.01, 0.049, 0.051, 0.3, 1, 2])
def test_shells_hold_the_gamma_distribution(beta):
    index, values = {"log_mass": 0, "mu": 1, "beta": 2, "F": 3}, np.array([-9, 5, beta, 0.25])
    shells = kernel.Shells(index, kernel.GammaProfile(index, 60), 28)(values)
    inside = gammainc(beta**-2, (shells[:, 1] - 1.25) / (3.75 * beta**2))
    np.testing.assert_allclose(shells[:, 3], np.diff(inside, prepend=0) / inside[-1], atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"responsivity": True}, {"dynamics": "2012"}])
def test_one_epoch_alone_is_as_among_others(options):
    """Spectra are scaled by their mean over the epochs, so the other epoch has the same time."""
    problem = c.model(options=options)
    spectra, quadrature = problem.observed.spectra, Quadrature.at(3)
    one, two = spectra.take([5]), replace(spectra.take([5, 6]), time=spectra.time[[5, 5]])
    alone, twice = (
        Forward(replace(problem.setup, observed=Observed.of(each)), quadrature)
        for each in (one, two)
    )
    for values in c.varied_models(problem, 5, np.random.default_rng(0)):
        found, expected = alone.spectra(values), twice.spectra(values)
        assert (len(found), len(expected)) == (1, 2)
        assert c.error(found, expected) < 1e-3
