"""The interpolated cross-correlation of two light curves (Gaskell & Peterson 1987)."""

from dataclasses import dataclass

import numpy as np

from hpcblr.base import Floats
from hpcblr.data import LightCurve

CENTROID_LEVEL = 0.8
_MIN_PAIRS = 5
_MIN_OVERLAP = 0.3
"""Of the best lag's pairs. Seasons that barely overlap would give a confident half-year lag."""
_BLOCK = 1_000_000
"""Lags × points at a time."""


@dataclass(frozen=True)
class Correlation:
    """A positive lag means that the second curve follows the first."""

    lags: Floats
    r: Floats
    """NaN where too few points overlap."""

    @property
    def r_max(self) -> float:
        return float(np.fmax.reduce(self.r))

    @property
    def peak(self) -> float:
        return float(self.lags[np.nanargmax(self.r)]) if self.r_max > 0 else np.nan

    @property
    def centroid(self) -> float:
        """Over the unbroken stretch about the peak that stays above 0.8 of it."""
        if not self.r_max > 0:
            return np.nan
        above = self.r >= CENTROID_LEVEL * self.r_max
        stretch = np.cumsum(~above)
        near = above & (stretch == stretch[np.nanargmax(self.r)])
        return float(np.average(self.lags[near], weights=(self.r * np.gradient(self.lags))[near]))


def longest_bridge(time: Floats) -> float:
    """The longest step, in days, that belongs to a season and is not a gap between two."""
    steps = np.diff(np.unique(time))
    return max(20.0, 4 * float(np.median(steps))) if steps.size else 20.0


def cross_correlate(first: LightCurve, second: LightCurve, lags: Floats) -> Correlation:
    """The mean of both directions. Neither curve is extrapolated, or interpolated across a gap."""
    r = (_one_way(first, second, lags) + _one_way(second, first, -lags)) / 2
    return Correlation(lags, r)


def _one_way(interpolated: LightCurve, sampled: LightCurve, lags: Floats) -> Floats:
    time, same = np.unique(interpolated.time, return_inverse=True)
    flux = np.bincount(same, _standard(interpolated.flux)) / np.bincount(same)
    bridged = np.r_[False, np.diff(time) <= longest_bridge(time), False]
    y = _standard(sampled.flux)
    sums = []
    for block in np.array_split(lags, min(1 + len(lags) * len(y) // _BLOCK, len(lags))):
        at = sampled.time - block[:, None]
        used = bridged[np.searchsorted(time, at)].astype(float)
        x = np.interp(at, time, flux) * used
        sums.append([used.sum(1), x.sum(1), used @ y, (x * x).sum(1), used @ (y * y), x @ y])
    n, sx, sy, sxx, syy, sxy = np.hstack(sums)
    spread = (n * sxx - sx**2) * (n * syy - sy**2)
    valid = (n >= max(_MIN_PAIRS, _MIN_OVERLAP * n.max())) & (spread > 1e-12 * n**4)
    return np.where(valid, n * sxy - sx * sy, np.nan) / np.sqrt(np.where(valid, spread, 1))


def _standard(flux: Floats) -> Floats:
    return (flux - flux.mean()) / (flux.std() or 1)
