"""Epochs on differing grids, against profiles that are known exactly."""

import numpy as np
import pytest
from scipy.special import ndtr


def line(grid, sigma):
    step = grid[1] - grid[0]
    return (ndtr((grid + step / 2 - 4861) / sigma) - ndtr((grid - step / 2 - 4861) / sigma)) / step


def table(grids, fluxes, errors):
    time = np.arange(len(grids)).repeat([len(grid) for grid in grids])
    values = dict(zip(("wavelength", "flux", "error"), (grids, fluxes, errors), strict=True))
    return {"time": time} | {role: np.concatenate(each) for role, each in values.items()}


GRIDS = [np.arange(4800 + shift, 4920, step) for shift, step in [(0, 2), (1, 2), (0.3, 1.3)]]


def test_flux_centre_and_width_are_kept(spectra):
    found, notes = spectra(table(GRIDS, [line(g, 4) for g in GRIDS], [0 * g + 0.01 for g in GRIDS]))
    np.testing.assert_array_equal(found.wavelength, GRIDS[0])
    moments = 2 * found.flux @ np.vander(found.wavelength - 4861, 3, increasing=True)
    # Even sharing would add 1 Å² to the second epoch's variance.
    np.testing.assert_allclose(moments, [[1, 0, 16 + 4 / 12]] * 3, atol=0.01)
    assert np.abs(found.flux - line(GRIDS[0], 4)).max() < 1e-3 * found.flux.max()
    assert "rebinned to the coarsest" in notes[0]


@pytest.mark.parametrize("own", GRIDS[1:], ids=["shifted", "finer"])
def test_a_fitted_amplitude_scatters_as_its_error_says(spectra, own):
    rng = np.random.default_rng(0)
    grids = [GRIDS[0]] + [own] * 500
    errors = [0.01 + line(g, 8) / 5 for g in grids]
    fluxes = [line(g, 8) + e * rng.normal(size=len(g)) for g, e in zip(grids, errors, strict=True)]
    found, _ = spectra(table(grids, fluxes, errors))
    model = line(found.wavelength, 8) / found.error
    information = np.sum(model**2, axis=1)
    amplitude = np.sum(model * found.flux / found.error, axis=1) / information
    assert np.std((amplitude - 1) * np.sqrt(information)) == pytest.approx(1, abs=0.1)
    assert information[1] == pytest.approx(np.sum((line(own, 8) / errors[1]) ** 2), rel=0.02)


def test_a_masked_pixel_masks_the_new_pixels_that_it_touches(spectra):
    fluxes, errors = [line(g, 8) for g in GRIDS], [0 * g + 0.01 for g in GRIDS]
    fluxes[1][30], errors[1][30] = 1e9, 0
    found, _ = spectra(table(GRIDS, fluxes, errors))
    assert found.wavelength[~found.usable[1]].tolist() == [4800, 4860, 4862]
    assert np.abs(found.flux - line(GRIDS[0], 8))[found.usable].max() < 0.01 * found.flux.max()
