"""Hands the data and the noise model to the kernel."""

from dataclasses import dataclass

import numpy as np

from hpcblr.base import Floats
from hpcblr.blr.forward import Setup
from hpcblr.blr.native import kernel
from hpcblr.blr.noise.echoes import echo_patterns
from hpcblr.blr.noise.modes import CommonModes, EpochModes
from hpcblr.blr.noise.profile import MeanProfile
from hpcblr.blr.observed import Observed, pad


def _scaled(observed: Observed) -> tuple[Floats, Floats]:
    """The flux and 1/σ, in the kernel's unit of flux and its row length."""
    return pad(observed.flux / observed.mean_flux), pad(observed.mean_flux / observed.error)


def white_noise(observed: Observed, line: kernel.Line) -> kernel.WhiteNoise:
    """ln L = −χ²/2."""
    return kernel.WhiteNoise(line, *_scaled(observed))


@dataclass(frozen=True)
class CorrelatedNoise:
    """All that the correlated likelihood takes from the data before a fit."""

    setup: Setup
    relative: Floats
    """(epochs, pixels): each pixel's weight over its typical one."""
    common: CommonModes
    epochs: EpochModes
    patterns: Floats
    """(epochs, patterns): ones for the static misfit, then the echoes."""
    snr: float
    """The rms flux over the typical error, in which the misfits' amplitudes are given."""

    @classmethod
    def of(cls, setup: Setup) -> "CorrelatedNoise":
        observed = setup.observed
        profile = MeanProfile.of(observed)
        relative = observed.mean_flux / observed.error / np.where(profile.live, profile.weight, 1)
        common = CommonModes.of(profile, float(np.mean(setup.likely_resolution())))
        patterns = np.c_[np.ones(len(relative)), echo_patterns(observed, setup.timeline)]
        epochs = EpochModes.of(relative, common.basis)
        return cls(setup, relative, common, epochs, patterns, profile.snr)

    def likelihood(self, line: kernel.Line) -> kernel.CorrelatedNoise:
        """Of the spectra that `line` gives."""
        observed, common, mixing = self.setup.observed, self.common, self.epochs.mixing
        depth = np.linalg.norm(self.relative, axis=0)
        residuals = kernel.ResidualModes(
            line,
            *_scaled(observed),
            pad(self.relative),
            pad(pad(common.basis), 0),
            pad(pad(self.epochs.unmixing), 1),
            pad(pad(np.linalg.qr(depth[:, None] * common.basis)[0]), 0),
        )
        gains = np.einsum("ekk->ek", mixing)
        # What an epoch's mode takes in from the finer ones counts as independent noise.
        leaks = pad(pad(np.triu(mixing, 1) ** 2), 1).transpose(2, 0, 1)

        def spectrum(modes: Floats, others: Floats) -> kernel.Spectrum:
            return kernel.Spectrum(common.lengths, np.c_[pad(modes), others])

        n_others = int(np.count_nonzero(self.relative) - np.count_nonzero(gains))
        n_fine = min(int(np.count_nonzero(depth)) - gains.shape[1], n_others)
        none = np.zeros(len(common.lengths))
        noise_filter = kernel.NoiseFilter(
            self.setup.space.index,
            observed.time,
            pad(gains),
            leaks.reshape(len(leaks), -1),
            n_others - n_fine,
            n_fine,
            float(np.mean(depth[depth > 0] ** 2)),
            np.ascontiguousarray(self.patterns),
            pad(common.calibration),
            spectrum(common.nightly[:, :-1], common.nightly[:, -1]),
            spectrum(common.misfit, none),
            spectrum(common.static[:, :-1], common.static[:, -1]),
        )
        return kernel.CorrelatedNoise(residuals, noise_filter)
