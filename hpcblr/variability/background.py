"""The background of a count curve, and the intervals that it swamps (K13 section 3.4)."""

import numpy as np

from hpcblr.base import Bools, Floats
from hpcblr.variability.likelihood import Likelihood
from hpcblr.variability.process import Process, shortest_step

FLARE = 2.0
"""A flare is at least this many times the quiet background."""


def smooth_background(time: Floats, counts: Floats, exposure: Floats) -> Floats:
    """The rate in each bin, as the likeliest course of the likeliest OU process.

    `exposure` includes the area ratio, so the rate is that within the source's region.
    """
    if not counts.any():
        return np.zeros(len(time))
    likelihood = Likelihood.of_counts(time, counts, exposure, np.zeros(len(time)))

    def process(point: Floats) -> Process:
        variance, tau = np.exp(point)
        return Process.ou(2 * variance / tau, tau)

    # Grids that close in on the peak: unlike a search, they cannot stall on the flat side.
    low, high = np.log([[1e-6, shortest_step(time)], [30, 10 * np.ptp(time)]])
    best, reach = (low + high) / 2, (high - low) / 2
    for n in (7, 5, 5, 5):
        offsets = np.stack(np.meshgrid(*2 * [np.linspace(-1, 1, n)]), axis=-1).reshape(-1, 2)
        points = np.clip(best + reach * offsets, low, high)
        best = points[np.argmax([likelihood.laplace(process(point)) for point in points])]
        reach = reach * 2 / (n - 1)
    return likelihood.likeliest_curve(process(best))


def source_rate(counts: Floats, exposure: Floats, background: Floats) -> float:
    return float((counts.sum() - exposure @ background) / exposure.sum())


def swamped(counts: Floats, exposure: Floats, background: Floats, limit: float) -> Bools:
    """The bins where a flare exceeds `limit` times the source's mean rate.

    A source that is always fainter than its background keeps its quiet times. No bin is judged by
    its own source counts, which would bias their variance.
    """
    quiet_level = np.quantile(background, 0.25, weights=exposure, method="inverted_cdf")
    quiet = background <= FLARE * quiet_level
    rate = source_rate(counts[quiet], exposure[quiet], background[quiet])
    return ~quiet & (background > limit * rate)
