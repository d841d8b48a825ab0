"""The modes in wavelength in which the correlated likelihood takes the residuals.

They are the line's profile, its slope, and then the misfit's principal components. Each kind of
noise is close to independent between them, and is taken to be so.
"""

from dataclasses import dataclass

import numpy as np

from hpcblr.base import Bools, Floats
from hpcblr.blr.noise.profile import MeanProfile

MODES = 32
"""A broad line has no structure on finer scales, so the other modes share one variance."""
COSINES = 128
"""Of which the correlated noise and the misfit are made."""
N_LENGTHS = 96
WINGS = 0.1
"""The misfit's variance far from the line, over that at its peak."""
MOST_GROWTH = 30
"""Of rounding errors, in making an epoch's mode orthogonal to those before. Beyond it the epoch's
masks hide the mode."""


def matern(wavenumbers: Floats, lengths: Floats) -> Floats:
    """(lengths, wavenumbers): the spectrum of a Matérn 3/2 process, with a mean of 1."""
    power = (1 + np.outer(lengths, wavenumbers) ** 2 / 3) ** -2
    return power / power.mean(axis=1, keepdims=True)


@dataclass(frozen=True)
class CommonModes:
    """Orthonormal modes of the residuals over their typical errors, and each noise's part in them.

    A table of variances has a row for each of `lengths`, and a column for each mode. It is for
    noise whose variance is 1 in the mean pixel.
    """

    basis: Floats
    """(pixels, modes)"""
    lengths: Floats
    nightly: Floats
    """Of stationary noise. Its last column is the mean variance of all the other modes."""
    misfit: Floats
    """Of a misfit that is largest where the line is brightest."""
    static: Floats
    """The same, of a change in shape alone. The data's own mean lies along the first mode, so a
    static misfit there would let the noise stand in for the line. Its last column is for the
    other modes."""
    calibration: Floats
    """(3, modes): the effect of doubling the flux, of a shift of 1 km/s, and of 1 km/s in σ."""

    @classmethod
    def of(cls, profile: MeanProfile, resolution: float) -> "CommonModes":
        live, weight, n_live = profile.live, profile.weight, int(profile.live.sum())
        wavenumbers = np.pi * np.arange(n_live) / (n_live * profile.pixel)
        # Counting along the usable pixels closes up gaps, and so keeps the cosines orthogonal.
        phase = np.pi * (live.cumsum() - 0.5) / n_live
        cosines = np.cos(np.outer(phase, np.arange(min(COSINES, n_live)))) * live[:, None]
        cosines /= np.linalg.norm(cosines, axis=0)

        height = np.maximum(profile.smoothed(profile.width / 4), 0)
        envelope = weight * np.sqrt(WINGS + height / (height.max() or 1))
        waves = cosines * (envelope / np.sqrt(np.mean(envelope[live] ** 2)))[:, None]
        typical = matern(wavenumbers, np.array([profile.width]))[0, :COSINES]
        components = np.linalg.svd(waves * np.sqrt(typical), full_matrices=False)[0]

        # The noisy mean is blurred a little, by far less than the line already is.
        changes = profile.derivatives(resolution / 4 + profile.pixel / 4) * weight
        changes[2] *= resolution
        n_modes = min(MODES, n_live)
        basis = np.zeros((len(live), n_modes))
        basis[live] = np.linalg.qr(np.c_[changes[:2].T, components[:, 2:n_modes]][live])[0]

        lengths = profile.pixel * np.geomspace(0.1, 10 * n_live, N_LENGTHS)
        spectra = matern(wavenumbers, lengths)[:, :COSINES]
        nightly = spectra @ (cosines.T @ basis) ** 2
        others = np.maximum(n_live - nightly.sum(axis=1), 0) / max(n_live - n_modes, 1)
        misfit = spectra @ (waves.T @ basis) ** 2
        static = misfit * (np.arange(n_modes) > 0)
        finer = (spectra @ (waves**2).sum(axis=0) - misfit.sum(axis=1)).clip(0)
        static = np.c_[static, finer / max(n_live - n_modes, 1)]
        static *= n_live / np.maximum(misfit[:, 1:].sum(axis=1) + finer, 1e-300)[:, None]
        return cls(basis, lengths, np.c_[nightly, others], misfit, static, changes @ basis)


@dataclass(frozen=True)
class EpochModes:
    """Each epoch's own orthonormal modes, by Gram-Schmidt on the common ones under its weights.

    The likelihood is then normalised for any masks and errors. In that order the large, smooth
    misfits leave the finer modes untouched.
    """

    mixing: Floats
    """(epochs, modes, modes), upper triangular: an epoch's amplitudes from the common ones."""
    unmixing: Floats
    """Its inverse. Both are zero for the modes that an epoch's masks hide."""

    @classmethod
    def of(cls, relative: Floats, basis: Floats) -> "EpochModes":
        """`relative` (epochs, pixels) is each pixel's weight over its typical one."""
        n_modes = basis.shape[1]
        mixing, unmixing = np.zeros((2, len(relative), n_modes, n_modes))
        for epoch, weights in enumerate(relative):
            triangle = np.asarray(np.linalg.qr(weights[:, None] * basis, mode="r"))
            n = _leading(np.abs(triangle.diagonal()) > 1e-6 * weights.max())
            inverse = np.linalg.inv(triangle[:n, :n])
            growth = np.linalg.norm(inverse, axis=0) * weights[weights > 0].mean()
            n = max(_leading(growth < MOST_GROWTH), min(n, 1))
            mixing[epoch, :n], unmixing[epoch, :n, :n] = triangle[:n], inverse[:n, :n]
        return cls(mixing, unmixing)


def _leading(passed: Bools) -> int:
    """How many pass before the first that fails."""
    return int(np.cumprod(passed).sum())
