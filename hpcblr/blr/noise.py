"""Assembles the likelihood: white, or correlated in wavelength and time.

The correlated one works on each epoch's normalised residuals in orthonormal modes: the line's
mean profile, then cosines of rising frequency. Each mode's series over the epochs is the sum of a
static misfit, a misfit that varies as a damped random walk, and nightly noise, and a Kalman filter
gives its likelihood for any spacing of the epochs.

An epoch with masks or unusual errors gets the orthonormal modes closest to the common ones, so the
likelihood stays exactly normalised. What that mixes into a mode from the others counts as
independent noise of the right variance.
"""

from dataclasses import dataclass

import numpy as np

from hpcblr.base import Floats, InputError, Ints
from hpcblr.blr.native import kernel
from hpcblr.blr.observed import Observed, pad
from hpcblr.parameters import Prior, Space
from hpcblr.parameters.priors import log_uniform

MODES = 40
"""A broad line has no structure on finer scales, so the other modes share one variance."""
MAX_VALUES = 2_000_000
"""Of the spectra: every epoch holds its own matrix of modes."""


def white_noise(observed: Observed) -> kernel.WhiteNoise:
    return kernel.WhiteNoise(*_scaled(observed))


def _scaled(observed: Observed) -> tuple[Floats, Floats]:
    return pad(observed.flux / observed.mean_flux), pad(observed.mean_flux / observed.error)


def noise_priors(observed: Observed) -> dict[str, Prior | None]:
    """None where the catalogue gives the prior. One epoch cannot tell its kinds of noise apart."""
    window, span = np.ptp(observed.bounds), np.ptp(observed.time)
    length = log_uniform(window / observed.flux.shape[1] / 2, window / 2)
    priors: dict[str, Prior | None] = {
        **dict.fromkeys(["noise_white", "noise_nightly", "noise_calibration"]),
        **dict.fromkeys(["noise_varying", "noise_static"]),
        **dict.fromkeys(["noise_nightly_length", "noise_length"], length),
        "noise_time": log_uniform(span / len(observed.time), span) if span else 1.0,
    }
    if not span:
        priors |= {"noise_calibration": 0.0, "noise_varying": 0.0}
    if observed.spectra is None:
        priors |= dict.fromkeys(
            ["noise_nightly", "noise_static", "noise_nightly_length", "noise_length"], 0.0
        )
    return priors


@dataclass(frozen=True)
class NoiseModes:
    to_modes: Floats
    """(epochs, pixels, modes), with orthonormal columns."""
    n_seen: Ints
    """An epoch has no more modes than usable pixels. Its other columns are zero."""
    mixing: Floats
    """(epochs, modes, modes): an epoch's modes from the common ones."""
    wavenumbers: Floats
    """In radians per km/s, for as many modes as there are pixels."""
    calibration_gain: float
    """The amplitude of the first mode if the flux were doubled."""

    @classmethod
    def of(cls, observed: Observed) -> "NoiseModes":
        if observed.flux.size > MAX_VALUES:
            raise InputError(
                f'likelihood = "correlated" takes at most {MAX_VALUES:,} epochs × pixels, not '
                f"{observed.flux.size:,}. Bin the spectra, or narrow the window."
            )
        weights = 1 / observed.error
        counts = (weights > 0).sum(axis=1)
        live = weights.sum(axis=0) > 0
        typical = np.sqrt((weights**2).sum(axis=0) / np.maximum((weights > 0).sum(axis=0), 1))
        profile = (observed.flux * weights**2).sum(axis=0) / np.where(
            live, (weights**2).sum(axis=0), 1
        )
        # Counting along the usable pixels closes up gaps, and so keeps the cosines independent.
        phase = np.pi * (live.cumsum() - 0.5) / live.sum()
        cosines = np.cos(np.outer(phase, np.arange(min(MODES, counts.max())))) * live[:, None]
        cosines = np.linalg.qr(cosines)[0]
        smooth = cosines @ (cosines.T @ (profile * typical))
        common = np.linalg.qr(np.c_[smooth, cosines[:, 1:]])[0]
        seen = common * (weights / np.where(live, typical, 1))[..., None]
        to_modes, n_seen = np.zeros_like(seen), np.minimum(counts, common.shape[1])
        for epoch, (usable, n) in enumerate(zip(weights > 0, n_seen, strict=True)):
            left, _, right = np.linalg.svd(seen[epoch, usable, :n], full_matrices=False)
            to_modes[epoch, usable, :n] = left @ right
        span = np.diff(observed.bounds, axis=0)[0][live].sum()
        wavenumbers = np.pi * np.arange(live.sum()) / span
        mixing = to_modes.transpose(0, 2, 1) @ seen
        return cls(to_modes, n_seen, mixing, wavenumbers, float(np.linalg.norm(smooth)))

    def likelihood(self, observed: Observed, space: Space) -> kernel.CorrelatedNoise:
        n_modes = self.mixing.shape[1]
        leaks = pad(pad(self.mixing**2 * (1 - np.eye(n_modes))), 1).transpose(2, 0, 1)
        stage = kernel.NoiseFilter(
            space.index,
            observed.time,
            self.wavenumbers,
            self.n_seen,
            int(np.isfinite(observed.error).sum() - self.n_seen.sum()),
            pad(np.einsum("ekk->ek", self.mixing)),
            leaks.reshape(len(leaks), -1),
            self.calibration_gain,
        )
        return kernel.CorrelatedNoise(*_scaled(observed), pad(pad(self.to_modes), 1), stage)
