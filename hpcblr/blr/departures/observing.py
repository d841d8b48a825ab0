"""What the weather, the instrument and the reduction do to spectra and light curves."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import make_interp_spline

from hpcblr.base import Floats
from hpcblr.blr.departures.scene import Dice, Exposures, Scene


def _with_noise(exposures: Exposures, **changes: float) -> Exposures:
    return replace(exposures, noise=exposures.noise.model_copy(update=changes))


def seeing(scene: Scene, dice: Dice) -> Scene:
    """Each night has its own resolution."""
    scatter = dice.between("rms", 0.04, 0.12) * dice.rng.standard_normal(len(scene.resolution))
    return replace(scene, resolution=scene.resolution * np.exp(scatter))


def nightly_scale(exposures: Exposures, dice: Dice) -> Exposures:
    """Each night has its own error of flux calibration."""
    return _with_noise(exposures, calibration=dice.between("rms", 0.005, 0.03))


def nightly_shift(exposures: Exposures, dice: Dice) -> Exposures:
    """Each night has its own error of wavelength."""
    velocity = exposures.velocity
    shifts = dice.between("rms", 10, 50) * dice.rng.standard_normal(len(exposures.time))
    shifted = [
        make_interp_spline(velocity, row)(np.clip(velocity - shift, velocity[0], velocity[-1]))
        for row, shift in zip(exposures.flux, shifts, strict=True)
    ]
    return replace(exposures, flux=np.array(shifted))


def nightly_pedestal(exposures: Exposures, dice: Dice) -> Exposures:
    """Each night's continuum was subtracted at a wrong level and slope."""
    along = np.linspace(-1, 1, len(exposures.velocity))
    level, slope = dice.rng.standard_normal((2, len(exposures.time), 1))
    offsets = dice.between("rms", 0.002, 0.01) * exposures.peak * (level + slope * along)
    return replace(exposures, flux=exposures.flux + offsets)


def correlated_noise(exposures: Exposures, dice: Dice) -> Exposures:
    """The noise is shared between pixels, as after rebinning, and partly between nights."""
    smoothing, memory = dice.between("pixels", 0.5, 2), dice.between("days", 0, 2)
    return _with_noise(exposures, smoothing=smoothing, memory=memory)


def understated_errors(exposures: Exposures, dice: Dice) -> Exposures:
    """The line's noise exceeds its errors."""
    return _with_noise(exposures, scale=exposures.noise.scale * dice.between("factor", 1.2, 2))


def cosmic_rays(exposures: Exposures, dice: Dice) -> Exposures:
    """A few spectra have a spike of one or two pixels, from 5 to 200 errors high."""
    flux, n_pixels = exposures.flux.copy(), len(exposures.velocity)
    errors = np.nan_to_num(exposures.error, posinf=0)
    for epoch in dice.some("epochs", len(flux), 6):
        first = dice.rng.integers(n_pixels)
        hit = epoch, slice(first, first + dice.rng.integers(1, 3))
        flux[hit] += 5 * 40 ** dice.rng.random() * errors[hit]
    return replace(exposures, flux=flux)


def _wrong_factors(dice: Dice, n: int) -> Floats:
    """From 1.1 to 1.8, or their inverses."""
    return dice.rng.uniform(1.1, 1.8, n) ** dice.rng.choice([-1, 1], n)


def bad_nights(exposures: Exposures, dice: Dice) -> Exposures:
    """One or two nights have a grossly wrong flux."""
    flux, nights = exposures.flux.copy(), dice.some("epochs", len(exposures.time), 2)
    flux[nights] *= _wrong_factors(dice, len(nights))[:, None]
    return replace(exposures, flux=flux)


def bad_continuum(exposures: Exposures, dice: Dice) -> Exposures:
    """Up to three points of the continuum are grossly wrong."""
    curve = exposures.continuum
    assert curve is not None
    flux, points = curve.flux.copy(), dice.some("points", len(curve.time), 3)
    flux[points] *= _wrong_factors(dice, len(points))
    return replace(exposures, continuum=replace(curve, flux=flux))


def continuum_errors(exposures: Exposures, dice: Dice) -> Exposures:
    """The continuum's noise exceeds its errors."""
    curve = exposures.continuum
    assert curve is not None
    excess = np.sqrt(dice.between("factor", 1.2, 2.5) ** 2 - 1) * curve.error
    flux = curve.flux + excess * dice.rng.standard_normal(len(excess))
    return replace(exposures, continuum=replace(curve, flux=flux))
