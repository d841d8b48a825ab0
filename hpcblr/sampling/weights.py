"""Posterior weights at any temperature, the evidence, and their Monte Carlo errors.

Errors come from a jackknife over whole particles that estimates the levels' masses anew each
time, so they include all of the walk's autocorrelation.
"""

import numpy as np
from scipy.special import logsumexp

from hpcblr.base import Bools, Floats
from hpcblr.sampling import levels
from hpcblr.sampling.state import Samples, State

GROUPS = 4
"""Particle p is in group p mod GROUPS, and each group learns its own proposals."""
BLOCKS = 64
"""The jackknife leaves out the particles with one value of p mod BLOCKS."""
BURN_IN = 0.1
SETTLING_PERIODS = 3
"""Particles start from rough masses of the levels, a shared error that no jackknife sees."""


def first_kept(state: State) -> int:
    """The first row after burn-in."""
    if state.direct:
        return 0
    rounds = state.samples.round
    settled = state.period_starts[: max(len(state.period_starts) - 1, 1)][: SETTLING_PERIODS + 1][
        -1
    ]
    return int(np.searchsorted(rounds, max(rounds[int(BURN_IN * len(rounds))], settled)))


def kept_samples(state: State) -> Samples:
    return state.samples[first_kept(state) :]


def shell_counts(state: State, samples: Samples) -> Floats:
    """(blocks of particles, periods, shells)"""
    shape = (min(len(state.particles), BLOCKS), *state.decay.shape)
    period = np.searchsorted(state.period_starts, samples.round, side="right") - 1
    shell = levels.shell_of(samples.log_l, state.thresholds)
    cell = np.ravel_multi_index((samples.particle % BLOCKS, period, shell), shape)
    # Importance weights are normalised already, so their sum would only add noise.
    counted = np.ones(len(samples)) if state.direct else samples.unboost
    return np.bincount(cell, counted, np.prod(shape)).reshape(shape)


def leave_out(blocks: Floats) -> Floats:
    """The sum over the first axis, then that sum without each block in turn."""
    sums: Floats = blocks.sum(axis=0) - np.concatenate([np.zeros_like(blocks[:1]), blocks])
    return sums


def jackknife_error(estimates: Floats) -> float:
    """The standard error of `estimates[0]`, given the rest, which each leave one block out."""
    if not np.isfinite(estimates).all():
        return np.inf
    return float(np.sqrt((len(estimates) - 2) * estimates[1:].var()))


class Weighting:
    """The samples after burn-in, weighted by L^(1/T), and by zero outside `where`."""

    def __init__(self, state: State, temperature: float, where: Bools | None = None) -> None:
        self.state, self.temperature = state, temperature
        self.samples = samples = kept_samples(state)
        self.where = np.ones(len(samples), bool) if where is None else where
        counts = leave_out(shell_counts(state, samples))
        log_x = levels.estimate_log_x(counts, state.decay)
        self.log_x: Floats = log_x[0]
        per_sample = levels.shell_masses(log_x) - np.log(np.maximum(counts.sum(axis=1), 1e-300))

        shells = levels.shell_of(samples.log_l, state.thresholds)
        tempered = np.where(self.where, samples.exact_log_l / temperature, -np.inf)
        peaks = np.full(len(state.thresholds), -1e300)
        np.maximum.at(peaks, shells, tempered)
        self._relative = samples.unboost * np.exp(tempered - peaks[shells])
        self._cells = samples.particle % BLOCKS * len(peaks) + shells
        self._shape = (len(counts) - 1, len(peaks))
        sums = self._sums(self._relative)
        log_scales = np.where(sums > 0, per_sample + peaks, -np.inf)
        with np.errstate(divide="ignore", invalid="ignore"):
            log_evidence = logsumexp(log_scales, b=np.maximum(sums, 0), axis=1)
            self._scales = np.exp(log_scales - log_evidence[:, None])
        self.weights: Floats = self._scales[0, shells] * self._relative
        self.log_evidence = float(log_evidence[0])
        self.log_evidence_error = jackknife_error(log_evidence)
        self.kish = float(1 / (self.weights @ self.weights))

    def _sums(self, values: Floats) -> Floats:
        return leave_out(
            np.bincount(self._cells, values, np.prod(self._shape)).reshape(self._shape)
        )

    def within(self, where: Bools) -> "Weighting":
        return Weighting(self.state, self.temperature, self.where & where)

    def means(self, values: Floats | Bools) -> Floats:
        """The posterior mean of `values`, then its value without each block in turn."""
        means: Floats = (self._scales * self._sums(self._relative * values)).sum(axis=1)
        return means

    def ranks(self, values: Floats) -> Floats:
        """The posterior's cumulative distribution at each sample, in the middle of its step."""
        _, which = np.unique(values, return_inverse=True)
        steps = np.bincount(which, self.weights)
        ranks: Floats = (steps.cumsum() - steps / 2)[which]
        return ranks

    def quantiles(self, values: Floats, probabilities: Floats) -> Floats:
        return np.quantile(
            values, np.clip(probabilities, 0, 1), weights=self.weights, method="inverted_cdf"
        )

    def ess(self, values: Floats) -> float:
        """The number of independent samples that would fix the mean rank of `values` as well."""
        ranks = self.ranks(values)
        variance = float(self.weights @ (ranks - 0.5) ** 2)
        if variance < 1e-12:
            return self.kish
        return min(self.kish, variance / max(jackknife_error(self.means(ranks)) ** 2, 1e-300))
