"""The correlated likelihood against dense Gaussians."""

from dataclasses import replace

import campaigns as c
import numpy as np
import pytest
from scipy.stats import multivariate_normal

from hpcblr.blr.noise import NoiseModes

NOISE = {
    "noise_white": 0.7,
    "noise_nightly": 1.5,
    "noise_nightly_length": 500,
    "noise_calibration": 0.03,
    "noise_varying": 2.0,
    "noise_static": 3.0,
    "noise_length": 900,
    "noise_time": 6.0,
}


def campaign(pixels, masked):
    """Uneven and repeated epochs; with `masked`, also masks and errors that vary freely."""
    rng = np.random.default_rng(0)
    curve, spectra = c.observations(epochs=6, pixels=pixels)
    spectra = replace(spectra, time=30 + np.array([0, 1, 1, 4.5, 12, 14]))
    clean = c.model(curve, spectra)
    spectra = c.with_flux(clean, c.values_at(clean), 2 * rng.standard_normal((6, pixels)))
    error = spectra.error * rng.uniform(0.5, 2, (6, 1)) * np.linspace(1, 1.5, pixels)
    if masked:
        error *= rng.uniform(0.9, 1.1, error.shape)
        error[1, 5:9] = error[4, 14] = error[:, 11] = error[3, 5:] = np.inf
    spectra = replace(spectra, error=error, flux=np.where(np.isinf(error), 0, spectra.flux))
    problem = c.model(curve, spectra, likelihood="correlated")
    return problem, c.values_at(problem, **NOISE)


def matern(wavenumbers, length):
    shape = (1 + (wavenumbers * length) ** 2 / 3) ** -2
    return shape / shape.mean()


def dense_covariance(problem, mixed_exactly):
    """Of the normalised residuals. The likelihood keeps only the variance of what modes mix."""
    modes, time, p = NoiseModes.of(problem.observed), problem.observed.time, NOISE
    n_epochs, n_pixels, n = modes.to_modes.shape
    nightly = p["noise_white"] ** 2 + p["noise_nightly"] ** 2 * matern(modes.wavenumbers, 500)
    lasting = p["noise_static"] ** 2 + p["noise_varying"] ** 2 * np.exp(
        -np.abs(time - time[:, None]) / 6
    )
    shared = lasting[..., None] * matern(modes.wavenumbers, 900)[:n]
    shared[..., 0] += np.eye(n_epochs) * (p["noise_calibration"] * modes.calibration_gain) ** 2
    kept = modes.mixing if mixed_exactly else modes.mixing * np.eye(n)
    seen = modes.to_modes @ kept
    covariance = np.einsum("epk,efk,fqk->epfq", seen, shared, seen)
    for epoch, basis in enumerate(modes.to_modes):
        leak = (modes.mixing - kept)[epoch] ** 2 @ shared[epoch, epoch]
        rest = nightly[n:].mean() if len(nightly) > n else 0
        covariance[epoch, :, epoch] += (
            basis * (nightly[:n] + leak - rest)
        ) @ basis.T + rest * np.eye(n_pixels)
    usable = np.isfinite(problem.observed.error).ravel()
    return covariance.reshape(len(usable), -1)[np.ix_(usable, usable)]


@pytest.mark.parametrize("pixels", [20, 61])
@pytest.mark.parametrize("masked", [False, True])
def test_equals_the_dense_gaussian(pixels, masked):
    problem, values = campaign(pixels, masked)
    observed = problem.observed
    residuals = ((observed.flux - problem.model_spectra(values, 1)) / observed.error)[
        np.isfinite(observed.error)
    ]
    covariance = dense_covariance(problem, mixed_exactly=not masked)
    expected = multivariate_normal(cov=covariance).logpdf(residuals) + len(residuals) / 2 * np.log(
        2 * np.pi
    )
    assert problem.log_likelihood_at(values[None], 1)[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("masked", [False, True])
def test_is_the_white_likelihood_without_correlations(masked):
    problem, _ = campaign(61, masked)
    quiet = NOISE | dict.fromkeys(
        ["noise_nightly", "noise_calibration", "noise_varying", "noise_static"], 0
    )
    found = problem.log_likelihood_at(c.values_at(problem, **quiet | {"noise_white": 1})[None], 1)
    white = c.model(problem.continuum, problem.observed.spectra)
    values = c.values_at(white)
    values[len(white.space.index) :] = c.values_at(problem)[len(problem.space.index) :]
    np.testing.assert_allclose(found, white.log_likelihood_at(values[None], 1), rtol=1e-4)


def test_first_mode_is_a_change_of_flux():
    problem, _ = campaign(61, masked=False)
    modes, observed = NoiseModes.of(problem.observed), problem.observed
    brighter = np.average(observed.flux, axis=0, weights=observed.error**-2) / observed.error[2]
    found = brighter @ modes.to_modes[2]
    assert abs(found[0]) == pytest.approx(modes.calibration_gain * modes.mixing[2, 0, 0], rel=1e-6)
    assert np.abs(found[1:]).max() < 1e-6 * abs(found[0])


def test_a_nearly_empty_epoch_costs_the_others_no_modes():
    problem, _ = campaign(61, masked=True)
    assert NoiseModes.of(problem.observed).n_seen.tolist() == [40, 40, 40, 5, 40, 40]
