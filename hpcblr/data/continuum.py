"""The continuum under a line, and the signs that a straight line does not describe it."""

import warnings

import numpy as np

from hpcblr.base import Floats
from hpcblr.data.series import Spectra

Band = tuple[float, float]
"""Rest-frame Å."""

_CLIP = 5
_STRONG_IRON = 0.5
"""A blend's flux over Hβ's. It answers to about 0.8 in the usual R(Fe II), whose band is wider."""
_IRON = {
    "4480–4630 Å": ((4200, 4230), (4480, 4630), (5080, 5120)),
    "5150–5350 Å": ((5080, 5120), (5150, 5350), (5450, 5490)),
}
# Each with the equivalent width in Å at which old stars give about a third of the light.
_STELLAR = {
    "Ca II K": (((3900, 3920), (3922, 3946), (3948, 3956)), 3.0),
    "Mg b": (((5140, 5160), (5162, 5192), (5208, 5230)), 1.5),
}


def level(spectra: Spectra, band: Band) -> tuple[Floats, Floats, Floats]:
    """Each epoch's mean wavelength, flux and variance in a band; NaN with under 2 pixels.

    Pixels are weighted alike, since errors that follow the flux would bias a weighted mean.
    """
    inside = (band[0] <= spectra.wavelength) & (spectra.wavelength <= band[1])
    usable = spectra.usable[:, inside]
    flux, error = spectra.flux[:, inside], spectra.error[:, inside]

    def median(values: Floats) -> Floats:
        with warnings.catch_warnings(action="ignore"):  # About epochs without a pixel here.
            return np.nanmedian(np.where(usable, values, np.nan), axis=1).reshape(-1, 1)

    # Cosmic rays stand out from both the errors and the scatter; useless pixels by their error.
    distance = np.abs(flux - median(flux))
    scatter = np.maximum(median(error), 1.4826 * median(distance))
    kept = (distance <= _CLIP * scatter) & (error <= _CLIP * median(error))
    count = np.where(kept.sum(axis=1) > 1, kept.sum(axis=1), np.nan)
    return (
        kept @ spectra.wavelength[inside] / count,
        np.where(kept, flux, 0).sum(axis=1) / count,
        (np.where(kept, error, 0) ** 2).sum(axis=1) / count**2,
    )


def straight(spectra: Spectra, blue: Band, red: Band, at: Floats) -> tuple[Floats, Floats]:
    """The line through the two bands' levels, and its variance, as (epochs, len(at))."""
    (x0, y0, var0), (x1, y1, var1) = (np.array(level(spectra, b))[..., None] for b in (blue, red))
    t = (at - x0) / (x1 - x0)
    return (1 - t) * y0 + t * y1, (1 - t) ** 2 * var0 + t**2 * var1


def contamination(mean: Spectra, line_flux: float) -> list[str]:
    """What a local continuum leaves in Hβ, judged from the mean spectrum before extraction."""
    found = []
    for name, bands in _IRON.items():
        excess, error, _ = _excess(mean, *bands)
        if excess > max(_STRONG_IRON * line_flux, 3 * error):
            found.append(f"strong Fe II ({excess / line_flux:.1f} of Hβ's flux in {name})")
    for name, (bands, limit) in _STELLAR.items():
        excess, error, continuum = _excess(mean, *bands)
        if continuum > 0 and -excess > max(limit * continuum, 3 * error):
            found.append(f"strong host light ({name} absorbs {-excess / continuum:.1f} Å)")
    return found


def _excess(mean: Spectra, blue: Band, band: Band, red: Band) -> tuple[float, float, float]:
    """A band's flux above a power law, its error, and the power law. NaN where data are lacking."""
    (x0, y0, _), (x, y, variance), (x1, y1, _) = (
        np.ravel(level(mean, b)) for b in (blue, band, red)
    )
    if not (y0 > 0 and y1 > 0):
        return np.nan, np.nan, np.nan
    under = y0 * (y1 / y0) ** (np.log(x / x0) / np.log(x1 / x0))
    error = np.sqrt(variance + straight(mean, blue, red, np.array([x]))[1].item())
    return (y - under) * (band[1] - band[0]), error * (band[1] - band[0]), under
