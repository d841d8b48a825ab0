"""One spectrum, with a free continuum and a prior on the lag (Raimundo et al. 2020)."""

from collections.abc import Sequence

import numpy as np

from hpcblr.base import InputError, Labelled
from hpcblr.blr.forward import Forward
from hpcblr.blr.native import kernel
from hpcblr.blr.observed import Observed
from hpcblr.blr.timeline import Timeline
from hpcblr.data import Spectra
from hpcblr.methods.line_model import Choices, LineModel, curve_arrays

CONTINUUM_LENGTH = 1.8e7 / 86400
"""Days."""


class SingleEpoch(LineModel):
    """`series` is the campaign that the spectrum was chosen from, for figures."""

    def __init__(
        self,
        series: Spectra,
        epoch: int,
        lag: float,
        width: float,
        choices: Choices,
        notes: Sequence[str] = (),
    ) -> None:
        options, spectrum = choices.options, series.take([epoch])
        if options.trend:
            raise InputError("model.trend: one spectrum has no trend in time. Remove it.")
        outer_radius = options.outer_radius or max(CONTINUUM_LENGTH / 2, 5 * lag)
        if outer_radius <= lag:
            raise InputError(
                f"model.outer_radius: {outer_radius:g} light-days cannot hold a lag of {lag:.3g} d"
            )
        self.lag, self.width = lag, width
        self.tilted = (
            [options.radial.scale] if options.radial.scale else list(options.radial.priors)
        )
        timeline = Timeline.unobserved(spectrum.time[0], lag, outer_radius)
        super().__init__(Observed.of(spectrum), timeline, choices, notes)
        self.settings = {**self.settings, "size.lag": lag, "size.width": width}
        whole = Observed.of(series)
        weights = np.where(series.usable, whole.shares, 0)
        weights /= weights.sum(axis=1, keepdims=True)
        errors = np.linalg.norm(weights * np.where(series.usable, series.error, 0), axis=1)
        self._series = curve_arrays(
            "series", series.time, (weights * series.flux).sum(axis=1), errors
        )

    def prior_factor(self, forward: Forward) -> kernel.PriorFactor:
        return kernel.LagPrior(forward.shells, forward.emission, self.lag, self.width)

    def data(self) -> dict[str, Labelled]:
        return super().data() | self._series
