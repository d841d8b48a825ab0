"""How far each point lies from what all the others predict, as a standard normal deviate."""

import numpy as np
from scipy.special import ndtr, ndtri, pdtr, pdtrc, softmax

from hpcblr.base import Bools, Floats
from hpcblr.variability.likelihood import Family, Likelihood
from hpcblr.variability.process import Process

FALSE_ALARMS = 0.01
"""The chance that a sound curve has any point flagged."""
_NODES = np.linspace(-7, 7, 71)
_CHUNK = 4096


def residuals(
    likelihood: Likelihood, process: Process, rng: np.random.Generator
) -> tuple[Floats, Bools]:
    """The residuals, and which points are outliers."""
    mean, variance = likelihood.predictions(process)
    if likelihood.exact:
        deviates = (likelihood.values - mean) / np.sqrt(variance + 1 / likelihood.weights)
        return deviates, _outliers(np.abs(deviates))
    chunks = (slice(first, first + _CHUNK) for first in range(0, len(mean), _CHUNK))
    below, above = np.hstack([_tails(likelihood, mean, variance, rows) for rows in chunks])
    # A count's own probability is shared out at random, or few counts would never look normal.
    own, share = np.maximum(1 - below - above, 0), rng.random(len(mean))
    deviates = _deviates(below + share * own, above + (1 - share) * own)
    return deviates, _outliers(-ndtri(np.clip(np.minimum(below, above) + own, 1e-300, 0.5)))


def _tails(likelihood: Likelihood, mean: Floats, variance: Floats, rows: slice) -> Floats:
    """The chances of a value below and above the one measured."""
    values, weights = likelihood.values[rows, None], likelihood.weights[rows, None]
    flux = np.exp(np.minimum(mean[rows, None] + np.sqrt(variance[rows, None]) * _NODES, 200))
    if likelihood.family == Family.COUNTS:
        expected = weights * flux + likelihood.background[rows, None]
        below = np.where(values > 0, pdtr(np.maximum(values - 1, 0), expected), 0)
        above = pdtrc(values, expected)
    else:
        offsets = (values - flux) * np.sqrt(weights)
        below, above = ndtr(offsets), ndtr(-offsets)
    return np.stack([below, above]) @ softmax(-(_NODES**2) / 2)


def _deviates(below: Floats, above: Floats) -> Floats:
    """From the smaller tail, which keeps its precision."""
    return np.sign(above - below) * ndtri(np.clip(np.minimum(below, above), 1e-300, 0.5))


def _outliers(sizes: Floats) -> Bools:
    """An outlier spoils the predictions for its neighbours, so only the worst of them counts."""
    padded = np.pad(sizes, 1)
    worst = (sizes >= padded[:-2]) & (sizes >= padded[2:])
    return worst & (sizes > -ndtri(FALSE_ALARMS / 2 / len(sizes)))
