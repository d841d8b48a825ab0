from dataclasses import replace

import campaigns as c
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from hpcblr.blr.grids import cadence, continuum_nodes


@pytest.fixture(scope="module")
def problem():
    curve, spectra = c.observations(epochs=4, continuum_cadence=3)
    return c.model(replace(curve, time=np.sort(np.r_[curve.time[1:], curve.time[4]])), spectra)


def covariance(p, a, b):
    variance = p["continuum_sigma_hat"] ** 2 * p["continuum_tau"] / 2
    return variance * np.exp(-np.abs(np.subtract.outer(a, b)) / p["continuum_tau"])


def dense(problem, p):
    curve = problem.continuum
    flux, errors = curve.flux / curve.flux.mean(), curve.error / curve.flux.mean()
    return flux - p["continuum_mean"], covariance(p, curve.time, curve.time) + np.diag(errors**2)


def test_paths_have_the_dense_conditional_mean_and_covariance(problem):
    values = c.values_at(problem, continuum_mean=1.2, continuum_tau=17)
    p, nodes, first = problem.space.named(values), problem.timeline.nodes, len(problem.space.index)

    def path(normals):
        return problem.forward(0).continuum(np.r_[values[:first], normals])

    mean = path(np.zeros(len(nodes)))
    factor = np.array([path(unit) - mean for unit in np.eye(len(nodes))])
    offsets, observed = dense(problem, p)
    across = covariance(p, nodes, problem.continuum.time)
    np.testing.assert_allclose(mean, 1.2 + across @ np.linalg.solve(observed, offsets), 1e-9)
    expected = covariance(p, nodes, nodes) - across @ np.linalg.solve(observed, across.T)
    np.testing.assert_allclose(factor.T @ factor, expected, atol=1e-12)


def test_log_prior_is_the_light_curves_marginal_likelihood(problem):
    gaps = []
    for x in 0.7 * np.random.default_rng(0).standard_normal((5, problem.layout.n_coordinates)):
        offsets, observed = dense(problem, problem.space.named(problem.space.values(x[None])[0]))
        gaps.append(problem.log_prior(x) - multivariate_normal(cov=observed).logpdf(offsets))
    assert np.ptp(gaps) < 1e-7


def test_nodes_are_fine_before_each_epoch_and_sparse_in_a_seasonal_gap():
    epochs = np.r_[100:130:2.0, 500:530:2.0]
    nodes = continuum_nodes(np.array([90.0, 531.0]), epochs, 400, 0.25)
    assert nodes[0] == -300
    assert np.diff(nodes).min() > 0
    for epoch in epochs:
        assert np.diff(nodes)[(nodes[1:] > epoch - 4) & (nodes[:-1] < epoch - 0.25)].max() < 0.4
    assert ((nodes > 135) & (nodes < 400)).sum() < 40


def test_exposures_of_one_night_count_once():
    nights = np.r_[0:100, 365:465].astype(float)
    assert cadence(np.add.outer(nights, np.arange(6) / 1440).ravel()) == pytest.approx(1, 0.01)
    assert cadence(np.arange(500) / 100) == pytest.approx(0.01)
