"""Pixels and whole nights that differ from the rest of a series of spectra."""

import numpy as np
from scipy.ndimage import binary_propagation, median_filter

from hpcblr.base import SPEED_OF_LIGHT, Bools, Floats
from hpcblr.data.outliers.strays import LEAST_POINTS, MOST_SHARE, NORMAL_MAD, stray_points
from hpcblr.data.series import Spectra

SPIKE = 5.5
"""In errors. Gaussian noise passes it once in 26 million pixels."""
SKIRT = 3.0
"""A spike takes with it the adjoining pixels that are this many errors out."""
LEAST_EPOCHS = 5
"""For a median spectrum that a spike cannot move."""
LEAST_PIXELS = 11
NARROW_LINE = 300.0
"""km/s from the centre, where a lone spectrum may really be as sharp as a cosmic ray."""
MISSHAPEN = 4.0
"""A night is bad if it differs from the usual shape by this many times as much as others do."""


def _filled(values: Floats, usable: Bools) -> Floats:
    """Each row with its masked pixels interpolated."""
    pixels, filled = np.arange(values.shape[1]), values.copy()
    for row in np.flatnonzero(~usable.all(axis=1)):
        filled[row] = np.interp(pixels, pixels[usable[row]], values[row, usable[row]])
    return filled


def _running_median(values: Floats, width: int) -> Floats:
    """Along each row, mirrored at its ends."""
    padded = np.pad(values, [(0, 0), (width, width)], "reflect")
    # SciPy's filter is far quicker in one dimension.
    return median_filter(padded.ravel(), width).reshape(padded.shape)[:, width:-width]


def _median(values: Floats, usable: Bools, axis: int) -> Floats:
    """Of the usable values along an axis, or 0 if there are none."""
    blanks = np.where(usable.any(axis, keepdims=True), np.nan, 0)
    return np.nanmedian(np.where(usable, values, blanks), axis)


def _scatter(deviates: Floats, usable: Bools, axis: int) -> Floats:
    """A robust standard deviation along an axis, and never under 1."""
    sizes = _median(np.abs(deviates), usable, axis)
    return np.expand_dims(np.maximum(sizes / NORMAL_MAD, 1), axis)


def _template(spectra: Spectra) -> Floats:
    """The median spectrum."""
    median = _median(spectra.flux, spectra.usable, axis=0)
    return _filled(median[None], np.atleast_2d(spectra.usable.any(axis=0)))[0]


def spikes(spectra: Spectra) -> Floats:
    """(epochs, pixels): how many errors out each pixel of a spike is, and 0 elsewhere."""
    flux, usable = spectra.flux, spectra.usable
    if flux.shape[1] < LEAST_PIXELS:
        return np.zeros(flux.shape)
    if len(flux) >= LEAST_EPOCHS:
        template = _template(spectra)
        weights = (np.median(spectra.error[usable]) / spectra.error) ** 2 * template
        smooth = _running_median(_filled(flux, usable), 5)
        norms = weights @ _running_median(template[None], 5)[0]
        scales = np.divide(
            (weights * smooth).sum(axis=1), norms, np.ones(len(flux)), where=norms > 0
        )
        changes = _filled(flux - np.outer(scales, template), usable)
        deviates = (changes - _running_median(changes, 9)) / spectra.error
        # Seeing and shifts make the narrow lines scatter more than their errors say.
        deviates /= _scatter(deviates, usable, axis=0)
        # Noise that neighbouring pixels share mostly follows the running median, but not always.
        least = np.minimum(_scatter(changes / spectra.error, usable, axis=1), 2)
        sharp = usable
    else:
        # The line's own peaks are told from spikes by their wider base (van Dokkum 2001).
        flux, least = _filled(flux, usable), np.ones(1)
        smooth = _running_median(flux, 5)
        deviates = (flux - smooth) / spectra.error
        sharp = np.abs(flux - smooth) > 3 * np.abs(smooth - _running_median(flux, 11))
        speeds = SPEED_OF_LIGHT * np.abs(spectra.wavelength / spectra.rest_wavelength - 1)
        sharp &= (speeds > max(NARROW_LINE, np.sort(speeds)[1])) | (flux > 5 * smooth.max())
        # A mirrored end is a peak of its own, as high as the slope there.
        slopes = np.abs(flux[:, [2, 2, -3, -3]] - flux[:, [3, 3, -4, -4]])
        sharp[:, [0, 1, -2, -1]] &= np.abs(flux - smooth)[:, [0, 1, -2, -1]] > 4 * slopes
    deviates /= np.maximum(_scatter(deviates, usable, axis=1), least)
    sizes, along_rows = np.abs(deviates) * sharp, np.outer([0, 1, 0], [1, 1, 1])
    found = binary_propagation(sizes > SPIKE, along_rows, sizes > SKIRT)
    # A spectrum that is all spikes is a bad night.
    found[found.sum(axis=1) > usable.sum(axis=1) / 4] = False
    return deviates * found


def bad_nights(spectra: Spectra) -> Floats:
    """For each epoch: by how many standard deviations it is wrong, or 0 if it is sound.

    Each is fitted by the median spectrum with a scale, a shift, a level and a tilt. A night is
    bad if one of those strays from the nights around it, or if the fit leaves too much.
    """
    n_epochs, n_pixels = spectra.flux.shape
    if n_epochs < LEAST_POINTS:
        return np.zeros(n_epochs)
    unit = np.median(spectra.error[spectra.usable])
    flux, weights, template = spectra.flux / unit, unit / spectra.error, _template(spectra) / unit
    along = np.linspace(-1, 1, n_pixels)
    shapes = np.c_[template, np.gradient(template), np.ones(n_pixels), along]
    shapes = np.linalg.qr(shapes[:, : 4 if n_pixels >= LEAST_PIXELS else 1])[0]
    # The small ridge gives an epoch with hardly any pixels huge errors, in place of none.
    normal = np.einsum("ep,pi,pj->eij", weights**2, shapes, shapes, optimize=True)
    ridge = 1e-10 * np.einsum("eii->e", normal)[:, None, None] * np.eye(shapes.shape[1])
    covariance = np.linalg.inv(normal + ridge)
    amplitudes = np.einsum("eij,ej->ei", covariance, weights**2 * flux @ shapes)
    errors = np.sqrt(np.einsum("eii->ei", covariance))
    series = zip(amplitudes.T, errors.T, strict=True)
    wrong = np.abs([stray_points(spectra.time, *each) for each in series]).max(axis=0)

    left = (flux - amplitudes @ shapes.T) * weights
    misfit = np.sqrt((left**2).sum(axis=1) / spectra.usable.sum(axis=1))
    # The profile really changes, but slowly, so the nights around set the standard too.
    usual = np.maximum(median_filter(misfit, 7, mode="mirror"), max(np.median(misfit), 1))
    wrong = np.maximum(wrong, np.where(misfit > MISSHAPEN * usual, misfit / usual, 0))
    return wrong if np.mean(wrong > 0) <= 1.5 * MOST_SHARE else np.zeros(n_epochs)
