"""The [O III] λλ4959, 5007 doublet: a core and a wing, over the red side of broad Hβ."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hpcblr.base import SPEED_OF_LIGHT, Floats
from hpcblr.data.series import pixel_bounds

VACUUM = (4960.295, 5008.240)
_STRENGTHS = (1 / 2.98, 1.0)
_REACH = (-5000, 3000)
"""km/s about λ5007: the stretch that is fitted."""
_MIN_SIGNIFICANCE = 6
FWHM_PER_SIGMA = 2.3548
# Centre and ln σ of the core, then the wing's offset and ln(its σ over the core's).
_BOUNDS = ([-900, np.log(15), -700, np.log(1.3)], [900, np.log(600), 400, np.log(5)])


@dataclass(frozen=True)
class Doublet:
    flux: Floats
    """On the whole grid."""
    velocity: tuple[float, float]
    """Of the peak, with its error."""
    width: tuple[float, float]
    """The observed FWHM / 2.355, with its error."""


def fit_doublet(
    wavelength: Floats, flux: Floats, error: Floats, centres: tuple[float, ...]
) -> Doublet | None:
    """Fit a spectrum whose continuum is gone. None if the doublet is not clearly seen."""
    from scipy.optimize import least_squares, nnls
    from scipy.special import ndtr

    velocity = SPEED_OF_LIGHT * (wavelength / centres[1] - 1)
    used = np.isfinite(error) & (velocity > _REACH[0]) & (velocity < _REACH[1])
    if used.sum() < 15 or np.count_nonzero(used & (np.abs(velocity) < 600)) < 3:
        return None
    bounds = np.array(pixel_bounds(wavelength))
    unit = np.median(error[used])
    weight = unit / error[used]
    # Hβ's wing is any cubic. Projecting it out leaves two amplitudes, which must be positive.
    smooth = np.linalg.qr(np.vander(velocity[used] / 4000, 4) * weight[:, None])[0]

    def projected(values: Floats) -> Floats:
        weighted = (values.T * weight).T
        return weighted - smooth @ (smooth.T @ weighted)

    def components(shape: Floats, bounds: Floats) -> Floats:
        mean, sigma = _gaussians(shape)
        total = sum(
            strength * ndtr((SPEED_OF_LIGHT * (bounds[..., None] / centre - 1) - mean) / sigma)
            for strength, centre in zip(_STRENGTHS, centres, strict=True)
        )
        return np.diff(total, axis=0)[0] / np.diff(bounds, axis=0).T

    data = projected(flux[used] / unit)

    def solve(shape: Floats) -> tuple[Floats, Floats]:
        design = projected(components(shape, bounds[:, used]))
        amplitudes = nnls(design, data)[0]
        return amplitudes, data - design @ amplitudes

    guesses = [[v, np.log(s), -100, 0.9] for v in range(-800, 801, 100) for s in (80, 160, 320)]
    start = min(guesses, key=lambda shape: np.sum(solve(np.array(shape))[1] ** 2))
    fit = least_squares(lambda x: solve(x)[1], start, bounds=_BOUNDS, x_scale=[50, 0.3, 100, 0.3])
    amplitudes, residual = solve(fit.x)
    misfit = max(np.sum(residual**2) / (len(data) - 10), 1.0)
    if (np.sum(data**2) - np.sum(residual**2)) / misfit < _MIN_SIGNIFICANCE**2:
        return None

    # The covariance of shape and amplitudes. The bounds hold what the data leave free.
    best = np.r_[fit.x, amplitudes]
    scale = np.r_[np.ptp(_BOUNDS, axis=0) / 4, [amplitudes.sum()] * 2]

    def slopes(function: Callable[[Floats], Floats]) -> Floats:
        steps = np.diag(1e-3 * scale)
        return np.array([(function(best + h) - function(best - h)) / 2e-3 for h in steps]).T

    design = slopes(lambda p: projected(components(p[:4], bounds[:, used]) @ p[4:]))
    covariance = np.linalg.inv(design.T @ design / misfit + np.eye(6))
    gradient = slopes(_peak_and_width)
    errors = np.sqrt(np.diag(gradient @ covariance @ gradient.T))
    measured = zip(_peak_and_width(best).tolist(), errors.tolist(), strict=True)
    return Doublet(unit * components(fit.x, bounds) @ amplitudes, *measured)


def _gaussians(shape: Floats) -> tuple[Floats, Floats]:
    return shape[0] + np.array([0, shape[2]]), np.exp(shape[1] + np.array([0, shape[3]]))


def _peak_and_width(parameters: Floats) -> Floats:
    mean, sigma = _gaussians(parameters[:4])
    v = np.linspace((mean - 2 * sigma).min(), (mean + 2 * sigma).max(), 4001)
    profile = np.exp(-0.5 * ((v[:, None] - mean) / sigma) ** 2) @ (parameters[4:] / sigma)
    top = int(np.clip(np.argmax(profile), 1, len(v) - 2))
    below, at, above = profile[top - 1 : top + 2]
    peak = v[top] + (v[1] - v[0]) * (above - below) / (2 * (2 * at - above - below))
    blue = np.interp(at / 2, np.maximum.accumulate(profile[:top]), v[:top])
    red = np.interp(at / 2, np.maximum.accumulate(profile[:top:-1]), v[:top:-1])
    return np.array([peak, (red - blue) / FWHM_PER_SIGMA])
