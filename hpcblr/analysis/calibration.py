"""Whether fits to simulations find their truths as often as their intervals say."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from scipy.special import chdtr, ndtri

from hpcblr.analysis.summary import Summary
from hpcblr.base import Floats

RANK_BINS = 10
LEVELS = (68, 95)


@dataclass(frozen=True)
class Trial:
    """One parameter in one fit."""

    truth: float
    rank: float
    """The posterior's weight below the truth."""
    median: float
    width: float
    """Of the 68 % interval."""
    deviation: float = 0.0
    """The median's error, over the part of that interval that lies toward the truth."""

    @classmethod
    def of(cls, truth: float, values: Floats, weights: Floats) -> "Trial":
        low, median, high = np.quantile(
            values, [0.16, 0.5, 0.84], weights=weights, method="inverted_cdf"
        )
        side = max(median - low if truth < median else high - median, 1e-300)
        rank, deviation = float(weights @ (values < truth)), float((median - truth) / side)
        return cls(truth, rank, float(median), float(high - low), deviation)


def calibration(trials: Mapping[str, Sequence[Trial]], pooled: Sequence[str]) -> Summary:
    """Each parameter's statistics, and one test of those in `pooled` together."""
    ranks = np.array([[trial.rank for trial in trials[name]] for name in pooled])
    return {
        "parameters": {name: statistics(found) for name, found in trials.items()},
        "pooled": {"parameters": list(pooled), **_coverage(ranks), "p_value": _p_value(ranks)},
    }


def _coverage(ranks: Floats) -> dict[str, float]:
    return {f"coverage_{n}": float(np.mean(np.abs(ranks - 0.5) <= n / 200)) for n in LEVELS}


def statistics(trials: Sequence[Trial]) -> dict[str, Any]:
    """Coverage, bias and widths of one parameter over several fits."""
    truths, ranks, medians, widths, deviations = np.array([astuple(trial) for trial in trials]).T
    n, spread = len(trials), np.ptp(np.percentile(truths, [16, 84]))
    return {
        **_coverage(ranks),
        "p_value": _p_value(ranks[None]),
        "rank_histogram": np.histogram(ranks.clip(0, 1), RANK_BINS, (0, 1))[0].tolist(),
        "bias": float(np.mean(medians - truths)),
        "bias_error": float(np.std(medians - truths) / np.sqrt(n - 1)) if n > 1 else None,
        "rms": float(np.sqrt(np.mean((medians - truths) ** 2))),
        "worst": float(np.abs(deviations).max()),
        "half_width": float(np.median(widths) / 2),
        "contraction": float(np.median(widths) / spread) if spread else None,
    }


def _p_value(ranks: Floats) -> float:
    """A two-sided test of the sum of squared deviates (parameters, fits), which should be normal.

    Correlated parameters count for fewer degrees of freedom (Satterthwaite). Posteriors of a few
    hundred effective samples cannot resolve ranks beyond about 0.1 %, so those are clipped.
    """
    z = ndtri(ranks.clip(1e-3, 1 - 1e-3))
    norms = np.maximum(np.linalg.norm(z, axis=1, keepdims=True), 1e-300)
    inflation = max(np.sum(((z / norms) @ (z / norms).T) ** 2) / len(z), 1)
    below = chdtr(z.size / inflation, np.sum(z**2) / inflation)
    return float(2 * min(below, 1 - below))
