"""Adaptive importance sampling, for a posterior over a few coordinates.

Each round draws from a mixture of Student's t densities, fitted to all the rounds before it. A
row's `unboost` is the prior's density over that of the mixture that drew it, so every round is
an unbiased sample however the mixture was chosen.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln, logsumexp

from hpcblr.base import Floats
from hpcblr.sampling.levels import normalised, systematic_choice
from hpcblr.sampling.mixture import fit_mixture
from hpcblr.sampling.state import Points

FREEDOM = 5
PRIOR_SHARE = 0.02
"""It bounds the weights, whatever the mixture misses."""
WIDE_SHARE = 0.1
"""For one component twice as wide as the whole posterior, which covers its tails."""
LEAST_ESS = 12
"""For each coordinate. At least so many points shape the mixture."""


@dataclass(frozen=True)
class Proposal:
    """The prior takes whatever share the components leave."""

    shares: Floats
    means: Floats
    factors: Floats

    @classmethod
    def prior(cls, n_coordinates: int) -> Self:
        empty = np.empty((0, n_coordinates, n_coordinates))
        return cls(np.empty(0), empty[:, 0], empty)

    @classmethod
    def fit(cls, x: Floats, weights: Floats, rng: np.random.Generator) -> Self:
        ess, d = 1 / (weights @ weights), x.shape[1]
        if ess < d + 1:
            return cls.prior(d)
        points = x[systematic_choice(weights, x[:, 0], 600, rng)].astype(float)
        shares, means, factors = fit_mixture(points, int(np.clip(ess / (12 * d), 1, 5)))
        _, mean, factor = fit_mixture(points, 1)
        shares = np.r_[(1 - WIDE_SHARE - PRIOR_SHARE) * shares, WIDE_SHARE]
        return cls(shares, np.r_[means, mean], np.r_[factors, 2 * factor])

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Points in single precision, as they are saved, and the prior's density over ours."""
        x = rng.standard_normal((n, self.means.shape[1]))
        which = np.searchsorted(self.shares.cumsum(), rng.random(n))
        moved = which < len(self.shares)
        which = which[moved]
        steps = x[moved] * np.sqrt(FREEDOM / rng.chisquare(FREEDOM, (len(which), 1)))
        x[moved] = self.means[which] + np.einsum("nij,nj->ni", self.factors[which], steps)
        x = x.astype(np.float32)
        return x, np.maximum(self._prior_over_proposal(x.astype(float)), 1e-300)

    def _prior_over_proposal(self, x: Floats) -> Floats:
        d = x.shape[1]
        log_prior = -0.5 * ((x**2).sum(axis=1) + d * np.log(2 * np.pi))
        whitened = np.linalg.solve(self.factors, (x - self.means[:, None]).transpose(0, 2, 1))
        peak = gammaln((FREEDOM + d) / 2) - gammaln(FREEDOM / 2) - d / 2 * np.log(FREEDOM * np.pi)
        heights = peak + np.log(self.shares) - np.linalg.slogdet(self.factors)[1]
        log_t = heights[:, None] - (FREEDOM + d) / 2 * np.log1p((whitened**2).sum(axis=1) / FREEDOM)
        parts = np.vstack([log_t, np.log(1 - self.shares.sum()) + log_prior])
        return np.exp(log_prior - logsumexp(parts, axis=0))


def guide_weights(points: Points, temperature: float) -> tuple[Floats, float]:
    """Weights to fit the next proposal to, and the effective number of points behind them.

    While that number is small, the heaviest few are made equal (Koblents & Míguez 2015). Tempering
    would stall where the posterior lies beyond all the points so far, and this moves toward it.
    """
    log_weights = np.log(points.unboost) + np.maximum(points.log_l, -1e300) / temperature
    _, starts, which = np.unique(points.round, return_index=True, return_inverse=True)
    within = np.exp(log_weights - np.maximum.reduceat(log_weights, starts)[which])
    within /= np.bincount(which, within)[which]
    # Poor rounds would drown the good ones, so each counts by its own effective size.
    sizes = 1 / np.bincount(which, within**2)
    weights = within * (sizes**2 / (sizes @ sizes))[which]
    ess = min(1 / float(weights @ weights), float(sizes[sizes > 0.1 * np.bincount(which)].sum()))
    if ess < 2 * (needed := min(LEAST_ESS * points.x.shape[1], len(points))):
        weights = normalised(np.minimum(log_weights, np.partition(log_weights, -needed)[-needed]))
    return weights, ess
