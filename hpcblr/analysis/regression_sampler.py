"""Markov chains for the regression of Kelly (2007, ApJ 665, 1489), many at once.

    y = a + b·ξ + scatter + error,   x = ξ + error,   ξ ~ a mixture of Gaussians

The line and the scatter move with ξ and the limits' true values integrated out, so the chains do
not slow down where the errors exceed the scatter. The mixture is updated by Gibbs steps. All
values here are standardised, and arrays have the chain as their first axis.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from hpcblr.base import Floats, Ints

FREEDOM = 5
MEAN_VARIANCE = 4.0
"""Of the prior on each component's mean."""


@dataclass(frozen=True)
class Measurements:
    x: Floats
    """(objects, covariates)"""
    x_error: Floats
    y: Floats
    y_error: Floats
    correlation: Floats
    """Between the error of y and that of each covariate."""
    side: Ints
    """+1 where y is an upper limit, −1 where it is a lower one, and otherwise 0."""


class Chains:
    def __init__(self, data: Measurements, n_chains: int, k: int, rng: np.random.Generator) -> None:
        self.data, self.rng = data, rng
        n, p = data.x.shape
        self.limits = np.flatnonzero(data.side)
        # The error of y is `coupling` times those of x, plus an independent part.
        self.coupling = (
            data.correlation * data.y_error[:, None] / np.where(data.x_error, data.x_error, np.inf)
        )
        self.y_variance = data.y_error**2 - ((self.coupling * data.x_error) ** 2).sum(axis=1)
        design = np.c_[np.ones(n), data.x]
        line = np.linalg.lstsq(design, data.y)[0]
        variance = np.var(data.y - design @ line) + np.median(self.y_variance) + 1e-20
        self.centre = np.r_[line, np.log(variance) / 2]
        self.factor = np.diag(np.r_[np.zeros(p + 1), n**-0.5])
        self.factor[:-1, :-1] = np.linalg.cholesky(variance * np.linalg.inv(design.T @ design))
        self.theta = self.centre + rng.standard_normal((n_chains, p + 2)) @ self.factor.T
        """The intercept, the slopes and ln(scatter)."""
        self.labels = rng.integers(k, size=(n_chains, n))
        self.means = np.zeros((n_chains, k, p))
        self.covariances = np.tile(np.eye(p), (n_chains, k, 1, 1))
        self.scale = np.ones(n_chains)
        self.rows = np.arange(n_chains)[:, None]

    def run(self, n_steps: int) -> Floats:
        """(steps, chains, parameters)"""
        return np.array([self._step() for _ in range(n_steps)])

    def tune(self, draws: Floats) -> None:
        """Shape the proposals on these draws. What was drawn before must then be discarded."""
        draws = draws.reshape(-1, draws.shape[-1])
        self.centre = draws.mean(axis=0)
        covariance = np.cov(draws.T) + 1e-4 * self.factor @ self.factor.T
        self.factor = np.linalg.cholesky(covariance)

    def _step(self) -> Floats:
        data = self.data
        prior_mean, prior = (
            self.means[self.rows, self.labels],
            self.covariances[self.rows, self.labels],
        )
        noise = data.x_error[..., None] ** 2 * np.eye(data.x.shape[1])
        gain = prior @ _inverse(prior + noise)
        mean, covariance = prior_mean + _times(gain, data.x - prior_mean), gain @ noise
        self._move_line(mean, covariance)
        if self.data.x_error.any():
            # Matheron's rule, which also holds where an error is zero.
            trial = _times(
                np.linalg.cholesky(self.covariances)[self.rows, self.labels], self._normal(mean)
            )
            offset = trial - _times(gain, trial + data.x_error * self._normal(mean))
            self._move_mixture(mean + self._given_y(offset, mean, covariance))
        return self.theta

    def _normal(self, like: Floats) -> Floats:
        return self.rng.standard_normal(like.shape)

    def _predict(self, theta: Floats, mean: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of y given x."""
        slopes = theta[:, None, 1:-1] - self.coupling
        expected = theta[:, :1] + _dot(self.coupling, self.data.x) + _dot(slopes, mean)
        spread = _dot(slopes, _times(covariance, slopes))
        return expected, np.exp(2 * theta[:, -1:].clip(-300, 300)) + self.y_variance + spread

    def _log_posterior(self, theta: Floats, mean: Floats, covariance: Floats) -> Floats:
        expected, variance = self._predict(theta, mean, covariance)
        z = (self.data.y - expected) / np.sqrt(variance)
        terms = -0.5 * (z**2 + np.log(variance))
        terms[:, self.limits] = log_ndtr(self.data.side[self.limits] * z[:, self.limits])
        # The prior is uniform in the square of the scatter.
        return terms.sum(axis=1) + 2 * theta[:, -1]

    def _move_line(self, mean: Floats, covariance: Floats) -> None:
        """A jump to an independent point, then a random step, which gets out of the tails."""
        n_chains, d = self.theta.shape
        current = self._log_posterior(self.theta, mean, covariance)
        for independent in (True, False):
            steps, bias = self._normal(self.theta), 0.0
            if independent:
                steps *= np.sqrt(FREEDOM / self.rng.chisquare(FREEDOM, (n_chains, 1)))
                here = np.linalg.solve(self.factor, (self.theta - self.centre).T).T
                ratio = (FREEDOM + _dot(steps, steps)) / (FREEDOM + _dot(here, here))
                trial, bias = self.centre + steps @ self.factor.T, (FREEDOM + d) / 2 * np.log(ratio)
            else:
                trial = self.theta + 2 / np.sqrt(d) * steps @ self.factor.T
            proposed = self._log_posterior(trial, mean, covariance)
            accept = proposed - current + bias > -self.rng.exponential(size=n_chains)
            self.theta = np.where(accept[:, None], trial, self.theta)
            current = np.where(accept, proposed, current)

    def _given_y(self, offset: Floats, mean: Floats, covariance: Floats) -> Floats:
        """Turns a draw of ξ − `mean` given x into one given y as well."""
        expected, variance = self._predict(self.theta, mean, covariance)
        residual, side = self.data.y - expected, self.data.side[self.limits]
        width = np.sqrt(variance[:, self.limits])
        log_mass = log_ndtr(side * residual[:, self.limits] / width)
        residual[:, self.limits] = (
            side * width * ndtri_exp(log_mass - self.rng.exponential(size=width.shape))
        )
        slopes = self.theta[:, None, 1:-1] - self.coupling
        own = np.sqrt(np.exp(2 * self.theta[:, -1:]) + self.y_variance) * self._normal(residual)
        pull = (residual - _dot(slopes, offset) - own) / variance
        return offset + _times(covariance, slopes) * pull[..., None]

    def _move_mixture(self, xi: Floats) -> None:
        """Covariances are inverse-Wishart about a shared scale, which is sampled too."""
        rng, (_, k, p), eye = self.rng, self.means.shape, np.eye(xi.shape[-1])
        member = (self.labels[:, None] == np.arange(k)[:, None]).astype(float)
        counts = member.sum(axis=2)
        offsets = xi[:, None] - self.means[:, :, None]
        scatter = (offsets * member[..., None]).swapaxes(-1, -2) @ offsets
        # Bartlett's decomposition of a Wishart matrix.
        roots = np.tril(self._normal(scatter), -1)
        roots += np.sqrt(rng.chisquare(counts[..., None] + p + 1 - np.arange(p)))[..., None] * eye
        roots = (
            np.linalg.cholesky(_inverse(scatter + self.scale[:, None, None, None] * eye)) @ roots
        )
        precisions = roots @ roots.swapaxes(-1, -2)
        self.covariances = _inverse(precisions)
        rate = 1 + np.einsum("ckii->c", precisions) / 2
        # Without a floor, a component can collapse for good on a value that repeats.
        self.scale = np.maximum(rng.gamma(1 + k * p * (p + 1) / 2, 1 / rate), 1e-6)
        spread = _inverse(counts[..., None, None] * precisions + eye / MEAN_VARIANCE)
        self.means = _times(spread, _times(precisions, member @ xi))
        self.means += _times(np.linalg.cholesky(spread), self._normal(self.means))
        whitened = (xi[:, None] - self.means[:, :, None]) @ roots
        heights = np.log(rng.gamma(counts + 1) * np.einsum("ckii->cki", roots).prod(axis=-1))
        log_odds = heights[..., None] - _dot(whitened, whitened) / 2
        odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True)).cumsum(axis=1)
        self.labels = (odds < odds[:, -1:] * rng.random(odds[:, -1:].shape)).sum(axis=1)


def _dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i->...", a, b)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("...ij,...j->...i", matrices, vectors)


def _inverse(matrices: Floats) -> Floats:
    return 1 / matrices if matrices.shape[-1] == 1 else np.linalg.inv(matrices)


def effective_sizes(draws: Floats) -> Floats:
    """For each parameter of (steps, chains, parameters), by Geyer's initial positive sequence.

    Ranks are taken about the mean of all chains, so chains that disagree count for little.
    """
    n_steps, n_chains, d = draws.shape
    ranks = draws.reshape(-1, d).argsort(axis=0).argsort(axis=0).reshape(draws.shape)
    power = np.abs(np.fft.rfft(ranks - ranks.mean(), 2 * n_steps, axis=0)) ** 2
    covariance = np.fft.irfft(power.mean(axis=1), axis=0)[: n_steps // 2 * 2]
    pairs = covariance.reshape(-1, 2, d).sum(axis=1) / covariance[0]
    times = 2 * (pairs * np.logical_and.accumulate(pairs > 0)).sum(axis=0) - 1
    return n_steps * n_chains / np.maximum(times, 1)
