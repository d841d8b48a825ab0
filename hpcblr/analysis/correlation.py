"""The interpolated cross-correlation of two light curves (Gaskell & Peterson 1987)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hpcblr.analysis._correlate import one_way
from hpcblr.base import Bools, Floats
from hpcblr.data import LightCurve

CENTROID_LEVEL = 0.8
_MIN_PAIRS = 5
_MIN_OVERLAP = 0.3
"""Of the best lag's pairs. Seasons that barely overlap would give a confident half-year lag."""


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
        return float(peaks(self.lags, self.r[None]).peak[0])

    @property
    def centroid(self) -> float:
        return float(peaks(self.lags, self.r[None]).centroid[0])


class Peaks(NamedTuple):
    """One value for each correlation function. The lags are NaN where r is nowhere positive."""

    peak: Floats
    """Of the parabola through the highest point and its neighbours."""
    centroid: Floats
    """Over the unbroken stretch about the peak that stays above 0.8 of it."""
    enclosed: Bools
    """Whether r is seen to fall below that level on both sides."""


def peaks(lags: Floats, r: Floats) -> Peaks:
    """`r` has shape (functions, lags)."""
    known, rows = np.nan_to_num(r, nan=-2.0), np.arange(len(r))
    top = known.argmax(axis=1)
    found = known[rows, top] > 0
    above = known >= CENTROID_LEVEL * known[rows, top, None]
    stretch = np.cumsum(~above, axis=1)
    near = above & (stretch == stretch[rows, top, None])
    weights = near * known * np.gradient(lags)
    centroid = weights @ lags / np.where(found, weights.sum(axis=1), np.nan)
    first, seen = near.argmax(axis=1), np.pad(np.isfinite(r), ((0, 0), (1, 1)))
    enclosed = found & seen[rows, first] & seen[rows, first + near.sum(axis=1) + 1]
    before, at, after = (
        np.pad(r, ((0, 0), (1, 1)), constant_values=np.nan)[rows, top + i] for i in range(3)
    )
    bend = 2 * at - before - after
    shift = np.nan_to_num((after - before) / np.where(bend > 0, 2 * bend, np.nan))
    peak = np.interp(top + shift, np.arange(len(lags)), lags)
    return Peaks(np.where(found, peak, np.nan), centroid, enclosed)


def longest_bridge(time: Floats) -> float:
    """The longest step, in days, that belongs to a season and is not a gap between two."""
    steps = np.diff(np.unique(time))
    return max(20.0, 4 * float(np.median(steps))) if steps.size else 20.0


def cross_correlate(first: LightCurve, second: LightCurve, lags: Floats) -> Correlation:
    """The mean of both directions. Neither curve is extrapolated, or interpolated across a gap."""
    return Correlation(lags, correlate(first, first.flux[None], second, second.flux[None], lags)[0])


def correlate(
    first: LightCurve, fluxes: Floats, second: LightCurve, echoes: Floats, lags: Floats
) -> Floats:
    """r (rows, increasing lags), for rows of other fluxes at the curves' times. NaN omits one."""
    one, two, lags = _prepared(first, fluxes), _prepared(second, echoes), np.array(lags, float)
    forward = one_way(*one, two[0], two[2], lags, _MIN_PAIRS, _MIN_OVERLAP)
    backward = one_way(*two, one[0], one[2], -lags[::-1], _MIN_PAIRS, _MIN_OVERLAP)
    return (forward + backward[:, ::-1]) / 2


def _prepared(curve: LightCurve, fluxes: Floats) -> tuple[Floats, Floats, Floats]:
    """The seasons are the whole curve's, so that leaving points out opens no gap."""
    time = np.ascontiguousarray(curve.time, float)
    season = np.r_[0.0, np.cumsum(np.diff(time) > longest_bridge(time))]
    standard = (fluxes - curve.flux.mean()) / (curve.flux.std() or 1)
    return time, season, np.ascontiguousarray(standard, float)
