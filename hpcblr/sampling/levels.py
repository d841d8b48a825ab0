"""Levels: where they lie, how much of the prior each holds, and how often each is visited.

Level j is the prior above `thresholds[j]`, and holds a share X_j of it. Shell j is the part of
level j below the next threshold. The walk's target is prior × W, with W = Σ w_j / X_j over the
levels that a point is in, so the samples of one shell are draws from the prior within it.
"""

import numpy as np
from scipy.special import logsumexp

from hpcblr.base import Floats, Ints

BAND_SPACING = 5
"""Levels between the centres of neighbouring bands."""
BAND_WIDTH = 2.5
BACKTRACK = 4.0
"""While levels are built, visits fall by e for this many levels below the newest."""


def shell_of(log_l: Floats, thresholds: Floats) -> Ints:
    return np.searchsorted(thresholds, log_l, side="right") - 1


def next_level(log_l: Floats, weights: Floats) -> tuple[float, float] | None:
    """A threshold that keeps about 1/e of these samples of the top level, and ln(share kept).

    It is above the lowest sample, so a plateau becomes one shell of its own size. There is none
    if all the samples are equal.
    """
    values, which = np.unique(log_l, return_inverse=True)
    kept = np.log(np.bincount(which, weights)[::-1].cumsum()[::-1] / weights.sum())
    place = min(int(np.searchsorted(-kept, 1)), len(values) - 1)
    return (values[place], kept[place]) if place else None


def shell_masses(log_x: Floats) -> Floats:
    """ln(X_j − X_{j+1}) along the last axis."""
    deeper = np.concatenate([log_x[..., 1:], np.full_like(log_x[..., :1], -np.inf)], axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.isfinite(log_x), log_x + np.log(-np.expm1(deeper - log_x)), -np.inf)


def estimate_log_x(counts: Floats, decay: Floats, guess: Floats | None = None) -> Floats:
    """ln X from samples counted as (…, periods, shells), by the product-limit estimator.

    `decay[p, j]` is W(j) / W(j + 1) in period p: the chance that a sample from a deeper shell
    counts as a visit to level j, given that it counts for level j + 1. A `guess` at ln X weighs
    as much as a few visits to each level.
    """
    visits, passes = np.zeros(counts.shape[:-1]), np.zeros((*counts.shape[:-2], counts.shape[-1]))
    for shell in reversed(range(counts.shape[-1])):
        visits *= decay[:, shell]
        passes[..., shell] = visits.sum(axis=-1)
        visits += counts[..., shell]
    passes, stays = passes[..., :-1], counts.sum(axis=-2)[..., :-1]
    if guess is not None:
        ratios = np.exp(np.diff(guess))
        passes, stays = passes + 20 * ratios, stays + 20 * (1 - ratios)
    with np.errstate(divide="ignore"):
        steps = np.log(passes / np.maximum(passes + stays, 1e-300))
    return np.concatenate([np.zeros((*steps.shape[:-1], 1)), steps.cumsum(axis=-1)], axis=-1)


def normalised(log_weights: Floats) -> Floats:
    weights: Floats = np.exp(log_weights - logsumexp(log_weights))
    return weights


def building_visits(n_levels: int) -> Floats:
    """ln w while levels are built."""
    return np.arange(n_levels) / BACKTRACK


def sampling_visits(posterior: Floats) -> Floats:
    """ln w while sampling, given the posterior's share of each shell.

    Most steps go to the levels that carry the posterior. The rest measure the way down from the
    prior, for the evidence, and keep watch on the deeper levels.
    """
    focus = np.convolve(posterior, [0.2, 0.3, 0.3, 0.2])[2:-1]
    spread = 0.2 + 0.8 * posterior[::-1].cumsum()[::-1]
    visits: Floats = np.log(0.68 * focus / focus.sum() + 0.32 * spread / spread.sum())
    return visits


def n_bands(n_levels: int) -> int:
    return (n_levels - 1) // BAND_SPACING + 1


def band_weights(log_visits: Floats, log_x: Floats) -> Floats:
    """ln W_b (shells, bands). The bands share each level's visits, and sum to W."""
    levels = np.arange(len(log_x))[:, None]
    bumps = (
        -0.5
        * (
            (levels / BAND_SPACING - 0.4 - np.arange(n_bands(len(log_x))))
            * BAND_SPACING
            / BAND_WIDTH
        )
        ** 2
    )
    bumps -= logsumexp(bumps, axis=1, keepdims=True)
    weights: Floats = np.logaddexp.accumulate(bumps + (log_visits - log_x)[:, None], axis=0)
    return weights


def systematic_choice(weights: Floats, key: Floats, n: int, rng: np.random.Generator) -> Ints:
    """n rows in proportion to their weights, spread evenly along `key`."""
    order = np.argsort(key, kind="stable")
    places = np.searchsorted(weights[order].cumsum(), (np.arange(n) + rng.random()) / max(n, 1))
    return order[np.minimum(places, len(order) - 1)]
