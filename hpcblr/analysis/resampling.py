"""Errors on cross-correlation lags, by flux randomisation and random subsets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from hpcblr.analysis.correlation import (
    CENTROID_LEVEL,
    Correlation,
    Peaks,
    correlate,
    cross_correlate,
    longest_bridge,
    peaks,
)
from hpcblr.base import Floats, InputError
from hpcblr.data import LightCurve

GROWTH = 0.02
"""Far from zero, the default grid's step over the lag."""
MAX_LAGS = 20_000
LEAST_R = 0.5
MOST_LOST = 0.2
"""The share of resamplings that may find no peak, or another one."""
LAGS_IN_SEASON = 8
"""A season that holds fewer lags has a mean that is part of the echo."""
PILOT = 200
PILOT_LEVEL = 0.65
"""Of each peak: well below the level that bounds a centroid."""
_BLOCK = 500_000
"""Values in memory at a time."""


@dataclass(frozen=True)
class Resampled:
    correlation: Correlation
    centroid: Floats
    """One for each resampling, and NaN where it shows no whole peak."""
    peak: Floats

    def doubts(self) -> Iterator[str]:
        """The reasons not to quote this lag."""
        lags, r, r_max = self.correlation.lags, self.correlation.r, self.correlation.r_max
        if not r_max >= LEAST_R:
            yield f"the correlation is below {LEAST_R} at every lag"
            return
        if not peaks(lags, r[None]).enclosed[0]:
            yield "the peak reaches the end of the lags that were tried, or that the data cover"
        if (failed := np.isnan(self.centroid).mean()) > MOST_LOST:
            yield f"{failed:.0%} of the resamplings show no whole peak"
        low = lags[~(r >= CENTROID_LEVEL * r_max)]
        sides = np.searchsorted(low, self.centroid) != np.searchsorted(low, self.correlation.peak)
        if (astray := (sides & np.isfinite(self.centroid)).mean()) > MOST_LOST:
            yield f"{astray:.0%} of the resamplings fall outside the data's own peak"


def lag_grid(
    first: LightCurve, second: LightCurve, limits: tuple[float, float] | None, step: float | None
) -> Floats:
    """By default ± half the campaign, in steps that grow from a quarter of the cadence."""
    reach = float(np.ptp(np.r_[first.time, second.time])) / 2
    low, high = limits or (-reach, reach)
    if step is not None:
        if not 4 <= (count := (high - low) / step) <= MAX_LAGS:
            raise InputError(
                f"--step: {step:g} d makes {count:.3g} steps from {low:.4g} to {high:.4g} d. "
                f"Choose --step and --range to make from 4 to {MAX_LAGS:,}."
            )
        return low + step * np.arange(int(count + 1e-9) + 1)
    cadence = min(np.median(np.diff(np.unique(c.time)), axis=0) for c in (first, second))
    scale = max(cadence / 4, reach * 1e-5) / GROWTH
    ends = np.arcsinh(np.array([low, high]) / scale)
    return scale * np.sinh(np.linspace(ends[0], ends[1], max(int(np.ptp(ends) / GROWTH), 100) | 1))


def season_starts(first: LightCurve, second: LightCurve) -> Floats:
    """The first time after each gap that both curves share."""
    time = np.sort(np.r_[first.time, second.time])
    return time[1:][np.diff(time) > max(longest_bridge(c.time) for c in (first, second))]


def seasons_are_long(first: LightCurve, second: LightCurve, lag: float) -> bool:
    """Whether there are several seasons, and the typical epoch's holds many lags."""
    starts = season_starts(first, second)
    seasons = np.split(second.time, np.searchsorted(second.time, starts))
    lengths = np.concatenate([np.full(len(s), np.ptp(s)) for s in seasons if len(s)])
    return bool(starts.size and np.median(lengths) > LAGS_IN_SEASON * abs(lag))


def without_season_means(curve: LightCurve, starts: Floats) -> LightCurve:
    season = np.searchsorted(starts, curve.time, side="right")
    means = np.bincount(season, curve.flux) / np.maximum(np.bincount(season), 1)
    return replace(curve, flux=curve.flux - means[season])


def redrawn(curve: LightCurve, n: int, rng: np.random.Generator) -> Floats:
    """(n, points). A point drawn k times has its error divided by √k, and is NaN for k = 0.

    That is the form of Peterson et al. (2004).
    """
    size = len(curve.time)
    picks = rng.integers(size, size=(n, size)) + size * np.arange(n)[:, None]
    counts = np.bincount(picks.ravel(), minlength=n * size).reshape(n, size)
    noise = rng.standard_normal((n, size)) / np.sqrt(np.where(counts, counts, np.nan))
    return curve.flux + curve.error * noise


def resample(
    first: LightCurve, second: LightCurve, lags: Floats, n: int, rng: np.random.Generator
) -> Resampled:
    """After a pilot on all the lags, only those within reach of its peaks are tried."""
    rows = max(_BLOCK // (len(first.time) + len(second.time) + len(lags)), 1)
    found: list[Peaks] = []
    tried, reached, done = lags, np.zeros(len(lags), bool), 0
    while done < n:
        size = min(rows, (PILOT if done < PILOT < n else n) - done)
        one, two = (redrawn(curve, size, rng) for curve in (first, second))
        r = correlate(first, one, second, two, tried)
        found.append(peaks(tried, r))
        if done < PILOT:
            reached |= (r >= PILOT_LEVEL * np.fmax.reduce(r, axis=1)[:, None]).any(axis=0)
        if (done := done + size) == PILOT and all(part.enclosed.all() for part in found):
            low, high = np.flatnonzero(reached)[[0, -1]]
            tried = lags[max(low - 2, 0) : high + 3]
    peak, centroid, enclosed = map(np.concatenate, zip(*found, strict=True))
    whole = np.where(enclosed, 1, np.nan)
    return Resampled(cross_correlate(first, second, lags), centroid * whole, peak * whole)
