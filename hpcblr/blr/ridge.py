"""Coordinates in which the ridge of constant line width and centre is straight."""

from dataclasses import replace

import numpy as np

from hpcblr.blr.forward import Forward, Setup
from hpcblr.blr.grids import Quadrature
from hpcblr.blr.native import kernel
from hpcblr.blr.noise.profile import quartile_width
from hpcblr.blr.observed import Observed, pad
from hpcblr.data import Spectra

SLIDING = ("log_mass", "line_shift")
N_PIXELS = 32
SKETCH = Quadrature(shells=12, max_modes=N_PIXELS)


def ridge(setup: Setup, forward: Forward) -> kernel.Ridge | None:
    """cython_src/blr/kernel/ridge.pxi has the shift."""
    space, spectra = setup.space, setup.observed.spectra
    free = [name for name in SLIDING if name in space.free]
    if spectra is None or not free:
        return None
    mean = Observed.of(_mean_spectrum(spectra))
    coarse = replace(setup, observed=mean, widths=setup.widths[:1])
    sketch = forward.view(coarse, SKETCH, None if setup.timeline.observed else forward.echoes)[2]

    medians = space.values(np.zeros((1, len(space.places))))[0]
    held = [space.index[n] for n in (*SLIDING, "line_flux", "narrow_width", setup.widths[0])]
    reference = np.full(len(space.index), np.nan)
    reference[held] = medians[held]
    reference[space.index["line_flux"]] = 1
    flux, error, speeds = mean.flux[0] / mean.mean_flux, mean.error[0], mean.bounds.mean(axis=0)
    slope = np.r_[0, 1 / (speeds[2:] - speeds[:-2]), 0]
    bearings = kernel.Bearings(
        space.index,
        setup.options.radial.scale,
        sketch,
        reference,
        pad(flux),
        pad(error.min() / error),
        pad(slope),
        quartile_width(flux, mean.bounds),
        free,
    )
    coordinates = [space.free.index(name) if name in free else -1 for name in SLIDING]
    return kernel.Ridge(bearings, space.rows, coordinates)


def _mean_spectrum(spectra: Spectra) -> Spectra:
    """Over all epochs, in at most N_PIXELS groups of those pixels that have data."""
    weights = spectra.error**-2.0
    seen = np.flatnonzero(weights.any(axis=0))
    groups = np.arange(len(seen)) * min(N_PIXELS, len(seen)) // len(seen)
    total, flux = (
        np.bincount(groups, a.sum(axis=0)[seen]) for a in (weights, weights * spectra.flux)
    )
    wavelength = np.bincount(groups, spectra.wavelength[seen]) / np.bincount(groups)
    return Spectra(
        spectra.time[:1],
        wavelength,
        flux[None] / total,
        total[None] ** -0.5,
        spectra.rest_wavelength,
    )
