"""The filters against dense algebra, celerite2 and brute force."""

from importlib import import_module
from itertools import product

import celerite2
import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import logsumexp

from hpcblr.blr.native import BUILDS
from hpcblr.variability import likelihood as module
from hpcblr.variability.likelihood import LEVEL_VARIANCE, Likelihood
from hpcblr.variability.process import Process

PROCESSES = {
    "ou": Process.ou(2e-5, 3e3),
    "slow ou": Process.ou(1e-6, 1e8),
    "white": Process.ou(1e-1, 0.5),
    "three": Process.sup_ou(1e-4, 3e2, 1e5, 0.7, 3),
    "fifteen": Process.sup_ou(1e-5, 3e3, 1e6, 1, 15),
    "sup-ou": Process.sup_ou(1e-5, 3e3, 1e8),
}


@pytest.fixture(autouse=True, params=BUILDS)
def build(request, monkeypatch):
    kernel = import_module(f"hpcblr.variability._kernel_{request.param}")
    monkeypatch.setattr(module, "kernel", kernel)


def covariance(process, time):
    return np.exp(-np.abs(time - time[:, None])[..., None] * process.rates) @ process.variances


def curve(process, n, seed=0):
    rng = np.random.default_rng(seed)
    time = np.sort(np.round(rng.uniform(0, 3e4, n), -1))
    time[3] = time[2]
    error = rng.uniform(0.02, 0.1, n)
    flux = 7 * np.exp(process.simulate(time, rng) + error * rng.standard_normal(n))
    return time, flux, error * flux


@pytest.mark.parametrize("n", [5, 256, 257, 600])
@pytest.mark.parametrize("name", PROCESSES)
def test_gaussian_likelihood_equals_cholesky_and_celerite(name, n):
    process = PROCESSES[name]
    time, flux, error = curve(process, n)
    y, noise, jacobian = np.log(flux) - np.log(flux).mean(), error / flux, np.log(flux).sum()
    factor = np.linalg.cholesky(covariance(process, time) + LEVEL_VARIANCE + np.diag(noise**2))
    dense = stats.norm.logpdf(np.linalg.solve(factor, y)).sum() - np.log(factor.diagonal()).sum()
    pairs = zip([*process.variances, LEVEL_VARIANCE], [*process.rates, 0], strict=True)
    terms = celerite2.terms.TermSum(*(celerite2.terms.RealTerm(a=a, c=c) for a, c in pairs))
    other = celerite2.GaussianProcess(terms, t=time, yerr=noise).log_likelihood(y)

    likelihood = Likelihood.of_logarithms(time, flux, error)
    for found in (
        likelihood.laplace(process),
        likelihood.estimate(process, 2, np.random.default_rng(0)),
    ):
        assert found + jacobian == pytest.approx(dense, rel=1e-8)
        assert found + jacobian == pytest.approx(other, rel=1e-8)


@pytest.mark.parametrize("name", ["ou", "fifteen", "sup-ou"])
def test_curves_and_predictions_match_the_dense_posterior(name):
    process, rng = PROCESSES[name], np.random.default_rng(1)
    time, flux, error = curve(process, 12)
    likelihood = Likelihood.of_logarithms(time, flux, error)
    y, noise = likelihood.values - likelihood.level, (error / flux) ** 2
    inverse = np.linalg.inv(covariance(process, time) + LEVEL_VARIANCE + np.diag(noise))
    mean, variance = likelihood.predictions(process)
    assert mean - likelihood.level == pytest.approx(y - inverse @ y / inverse.diagonal(), abs=1e-8)
    assert variance + noise == pytest.approx(1 / inverse.diagonal(), rel=1e-7)

    filled = likelihood.with_times(np.array([1e4, 2e4]))
    prior = covariance(process, filled.time) + LEVEL_VARIANCE
    cross = prior[:, filled.weights > 0]
    expected = prior - cross @ inverse @ cross.T
    draws = np.log([filled.curve(process, 1, rng) for _ in range(3000)]) - likelihood.level
    scale = np.sqrt(expected.diagonal())
    assert np.abs((draws.mean(axis=0) - cross @ inverse @ y) / scale).max() < 0.07
    assert np.abs((np.cov(draws.T) - expected) / scale / scale[:, None]).max() < 0.1


def brute_force(likelihood, process, log_density, rng, n=300_000):
    """ln L and the mean curve, from draws of the process and a wide proposal for its mean."""
    values, vectors = np.linalg.eigh(covariance(process, likelihood.time))
    curves = rng.standard_normal((n, len(values))) @ (vectors * np.sqrt(values.clip(0))).T
    offsets = 0.6 * rng.standard_normal(n)
    levels = offsets - curves.mean(axis=1)
    curves += likelihood.level + levels[:, None]
    log_weights = log_density(np.exp(curves)).sum(axis=1)
    log_weights += stats.norm.logpdf(levels, 0, LEVEL_VARIANCE**0.5) - stats.norm.logpdf(
        offsets, 0, 0.6
    )
    total = logsumexp(log_weights)
    return total - np.log(n), np.exp(log_weights - total) @ curves


@pytest.mark.parametrize("family", ["counts", "dispersed counts", "fluxes"])
def test_particles_agree_with_brute_force_on_a_short_curve(family):
    rng, process = np.random.default_rng(2), Process.sup_ou(2e-3, 100, 1e6)
    time = np.array([0.0, 30, 60, 60, 120, 400, 430, 460, 900, 930])
    if family != "fluxes":
        counts = np.array([0.0, 2, 5, 3, 1, 0, 0, 4, 7, 2])
        exposure, background = np.linspace(20, 30, 10), np.linspace(0.04, 0.01, 10)
        likelihood = Likelihood.of_counts(time, counts, exposure, background)
        density = lambda rate: stats.poisson.logpmf(counts, exposure * (rate + background))  # noqa: E731
        if family == "dispersed counts":
            likelihood, shape = likelihood.with_excess(0.8), counts.mean() / 0.8**2

            def density(rate):
                chance = shape / (shape + exposure * (rate + background))
                return stats.nbinom.logpmf(counts, shape, chance)
    else:
        flux, error = np.array([-0.4, 1, 2.5, 1.9, 0.7, 0, 0.3, 2, 3, 1.2]), np.full(10, 0.8)
        likelihood = Likelihood.of_fluxes(time, flux, error)
        density = lambda model: stats.norm.logpdf(flux, model, error)  # noqa: E731
    expected, mean_curve = brute_force(likelihood, process, density, rng)
    # Even with few particles the mean of L is right.
    estimates = [likelihood.estimate(process, 8, rng) for _ in range(3000)]
    assert logsumexp(estimates) - np.log(3000) == pytest.approx(expected, abs=0.04)
    assert likelihood.laplace(process) == pytest.approx(expected, abs=0.5)
    curves = np.log([likelihood.curve(process, 64, rng) for _ in range(1000)])
    assert curves.mean(axis=0) == pytest.approx(mean_curve, abs=0.07)


@pytest.mark.parametrize("alpha", [0, 1, 2])
@pytest.mark.parametrize("tau_high", [10, 3e3, 1e8, 1e10])
def test_merging_the_slow_components_keeps_the_covariance_and_the_likelihood(tau_high, alpha):
    whole, time = Process.sup_ou(1e-5, tau_high, 1e8, alpha), np.linspace(0, 3e4, 300)
    merged = whole.over(time[-1])
    assert len(merged.rates) < 20
    found, expected = (np.exp(-np.outer(time, p.rates)) @ p.variances for p in (merged, whole))
    assert found == pytest.approx(expected, abs=1e-9 * expected[0], rel=0)
    walk = whole.simulate(time, np.random.default_rng(0))
    flux = np.exp(walk - walk.mean())
    likelihood = Likelihood.of_logarithms(time, flux, 1e-3 * flux)
    assert likelihood.laplace(merged) == pytest.approx(likelihood.laplace(whole), abs=1e-4)


def test_a_better_start_leaves_the_likelihood_as_it_is():
    process = PROCESSES["ou"]
    time, flux, _ = curve(process, 200)
    counts = Likelihood.of_counts(time, np.round(8 * flux), np.full(200, 10.0), np.full(200, 0.1))
    started = counts.starting_from(counts.likeliest_curve(Process.ou(1e-8, 1e3)))
    assert started.laplace(process) == pytest.approx(counts.laplace(process), abs=0.2)


def test_excess_noise_is_larger_errors_and_vanishes_smoothly():
    process = PROCESSES["ou"]
    time, flux, error = curve(process, 50)
    for build in Likelihood.of_logarithms, Likelihood.of_fluxes:
        expected = build(time, flux, 1.25 * error).laplace(process)
        found = build(time, flux, error).with_excess(0.75).laplace(process)
        assert found == pytest.approx(expected, abs=0.01)
    counts = Likelihood.of_counts(time, np.round(3 * flux), np.full(50, 10.0), np.full(50, 0.1))
    assert counts.with_excess(1e-7).laplace(process) == pytest.approx(
        counts.laplace(process), abs=1e-6
    )


ROUNDING = pytest.mark.xfail(
    raises=AssertionError,
    strict=True,
    reason="rounding gives NaN where a time repeats and errors are below about 1e-8 of the flux",
)


@pytest.mark.parametrize(
    "family",
    [
        "counts",
        "dispersed counts",
        "fluxes",
        "logarithms",
        pytest.param("logarithms at repeated times", marks=ROUNDING),
    ],
)
def test_corners_of_the_prior_are_finite(family):
    """The kernel reports a NaN as −∞."""
    rng, time = np.random.default_rng(3), np.repeat(30.0 * np.arange(30), 2)
    counts, ones = rng.poisson(np.geomspace(0.01, 1e6, 60)).astype(float), np.ones(60)
    of_counts = Likelihood.of_counts(time, counts, 30 * ones, 0.01 * ones)
    likelihood = {
        "counts": of_counts,
        "dispersed counts": of_counts.with_excess(1e4),
        "fluxes": Likelihood.of_fluxes(time, 1e-17 * (counts - 1), 1e-17 * np.sqrt(counts + 1)),
        "logarithms": Likelihood.of_logarithms(15.0 * np.arange(60), counts + 1, 1e-6 * ones),
        "logarithms at repeated times": Likelihood.of_logarithms(time, counts + 1, 1e-6 * ones),
    }[family]
    for rsvp, tau in product([0, 1e-40, 1e-6, 1, 1e4], [1e-10, 30, 1e8, 1e14]):
        for process in Process.ou(rsvp, tau), Process.sup_ou(rsvp, tau, 1e8):
            assert np.isfinite(likelihood.laplace(process)), (rsvp, tau)
            assert np.isfinite(likelihood.estimate(process, 4, rng)), (rsvp, tau)


def test_simulations_have_the_covariance_of_the_process():
    process, rng = PROCESSES["sup-ou"], np.random.default_rng(4)
    time = np.array([5e3, 0, 100, 100, 1e6])
    draws = np.array([process.simulate(time, rng) for _ in range(4000)])
    expected = covariance(process, time)
    assert np.abs(np.cov(draws.T) - expected).max() < 0.08 * expected[0, 0]
    step = 2 * (expected[1, 1] - expected[1, 2])
    assert np.var(draws[:, 1] - draws[:, 2]) == pytest.approx(step, rel=0.08)
    assert np.array_equal(draws[:, 2], draws[:, 3])


def test_the_power_spectrum_holds_the_variance_and_tends_to_the_rsvp():
    process, frequency = PROCESSES["sup-ou"], np.geomspace(1e-14, 1e3, 2000)
    power = process.power(frequency)
    variance = integrate.trapezoid(power * frequency, np.log(frequency))
    assert variance == pytest.approx(process.variances.sum(), rel=1e-4)
    assert power[-1] * (2 * np.pi * 1e3) ** 2 / 2 == pytest.approx(1e-5)
