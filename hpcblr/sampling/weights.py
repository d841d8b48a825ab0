"""Posterior weights at any temperature, the evidence, and their Monte Carlo errors.

Errors come from a jackknife over whole particles that re-estimates the levels' masses each time,
so they include all of the walk's autocorrelation.
"""
import os
import numpy as np
from scipy.special import logsumexp

from hpcblr.base import Floats
from hpcblr.sampling import levels
from hpcblr.sampling.state import Samples, State

GROUPS = int(os.environ.get('G',4))
BLOCKS = 64
BURN_IN = 0.2


def kept_samples(state: State) -> Samples:
    rounds = state.samples.round
    return state.samples[np.searchsorted(rounds, rounds[int(BURN_IN * len(rounds))]) :]


def shell_counts(state: State, samples: Samples) -> Floats:
    """(blocks of particles, periods, shells)"""
    shape = (min(len(state.particles), BLOCKS), *state.decay.shape)
    period = np.searchsorted(state.period_starts, samples.round, side="right") - 1
    cell = np.ravel_multi_index(
        (samples.particle % BLOCKS, period, levels.shell_of(samples.log_l, state.thresholds)), shape
    )
    return np.bincount(cell, samples.unboost, np.prod(shape)).reshape(shape)


class Weighting:
    """The samples after burn-in, weighted by L^(1/T)."""

    def __init__(self, state: State, temperature: float) -> None:
        self.samples = samples = kept_samples(state)
        self.temperature = temperature
        counts = shell_counts(state, samples)
        # Row 0 uses every block, and row b + 1 leaves block b out.
        counts = leave_out(counts)
        log_x = levels.estimate_log_x(counts, state.decay)
        self.log_x = log_x[0]
        per_sample = levels.shell_masses(log_x) - np.log(np.maximum(counts.sum(axis=1), 1e-300))

        shells = levels.shell_of(samples.log_l, state.thresholds)
        tempered = samples.exact_log_l / temperature
        peaks = np.full(len(state.thresholds), -1e300)
        np.maximum.at(peaks, shells, tempered)
        self._relative = samples.unboost * np.exp(tempered - peaks[shells])
        self._cells = samples.particle % BLOCKS * len(peaks) + shells
        self._shape = (len(counts) - 1, len(peaks))
        sums = self._sums(self._relative)
        log_scales = np.where(sums > 0, per_sample + peaks, -1e300)
        log_evidence = logsumexp(log_scales, b=sums, axis=1)
        self._scales = np.exp(log_scales - log_evidence[:, None])
        self.weights: Floats = self._scales[0, shells] * self._relative
        self.log_evidence = float(log_evidence[0])
        self.log_evidence_error = jackknife_error(log_evidence[1:])
        self.kish = float(1 / (self.weights @ self.weights))

    def _sums(self, values: Floats) -> Floats:
        blocks = np.bincount(self._cells, values, np.prod(self._shape)).reshape(self._shape)
        return leave_out(blocks)

    def means(self, values: Floats) -> Floats:
        """The posterior mean of `values`, then its value without each block in turn."""
        means: Floats = (self._scales * self._sums(self._relative * values)).sum(axis=1)
        return means

    def ess(self, values):
        order=np.argsort(values); r=np.empty(len(values)); r[order]=self.weights[order].cumsum()-self.weights[order]/2
        return min(self.kish, 1/12/jackknife_error(self.means(r)[1:])**2)


def leave_out(blocks: Floats) -> Floats:
    """The sum over the first axis, then that sum without each block in turn."""
    sums: Floats = blocks.sum(axis=0) - np.concatenate([np.zeros_like(blocks[:1]), blocks])
    return sums


def jackknife_error(left_out: Floats) -> float:
    return float(np.sqrt((len(left_out) - 1) * left_out.var()))
