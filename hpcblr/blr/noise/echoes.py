"""The patterns in time that a misfit of the gas can have.

Whatever the real gas is like, its line is a sum of delayed copies of the continuum, and so is its
difference from the model. A few principal components of such copies describe nearly all of it.
"""

import numpy as np
from scipy.special import gammaincinv

from hpcblr.base import Floats
from hpcblr.blr.observed import Observed
from hpcblr.blr.timeline import Timeline

N_PATTERNS = 3
DELAYS = {1 / 8: 0.5, 1 / 4: 0.7, 1 / 2: 1.0, 1: 1.0, 2: 0.7, 4: 0.4}
"""Mean delays over the line's own, and the misfit's amplitude at each."""
SPREAD = gammaincinv(3, (np.arange(24) + 0.5) / 24) / 3
"""Equally likely delays over their mean: a gamma distribution, as wide as one shell's."""


def echo_patterns(observed: Observed, timeline: Timeline) -> Floats:
    """(epochs, patterns), each with a mean of zero. Their squares sum to 1 in the mean epoch."""
    if not timeline.observed or not np.ptp(observed.time):
        return np.empty((len(observed.time), 0))
    measured = timeline.precision > 0
    times, flux = timeline.nodes[measured], timeline.flux[measured]

    def echo(delay: float) -> Floats:
        delayed = np.interp(observed.time[:, None] - delay * SPREAD, times, flux).mean(axis=1)
        return delayed - delayed.mean()

    def likeness(delay: float) -> float:
        delayed = echo(delay)
        return float(delayed @ line / (np.linalg.norm(delayed) or 1))

    line = observed.flux[:, 0]
    if observed.spectra is not None:
        summed = observed.spectra.summed()
        line = np.interp(observed.time, summed.time, summed.flux)
    lag = max(np.geomspace(4 * timeline.step, timeline.outer_radius, 24), key=likeness)
    echoes = [amplitude * echo(ratio * lag) for ratio, amplitude in DELAYS.items()]
    vectors, sizes, _ = np.linalg.svd(np.array(echoes).T, full_matrices=False)
    patterns = (vectors * sizes)[:, :N_PATTERNS]
    return patterns * np.sqrt(len(patterns)) / (np.linalg.norm(patterns) or 1)
