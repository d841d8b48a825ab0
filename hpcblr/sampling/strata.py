"""Keeps minor solutions in view.

A solution with a small share of one level may hold much of a deeper one, and particles that have
all left it seldom find it again. So the walk's target is raised in each stratum that has little
of a shell's mass, and every sample carries the factor that undoes this.
"""

import math

import numpy as np
from scipy.ndimage import gaussian_filter1d

from hpcblr.base import Floats, Ints
from hpcblr.parameters import Layout
from hpcblr.sampling.levels import shell_of
from hpcblr.sampling.state import Points

BUILDING = (0.75, 3e-4)
SAMPLING = (0.45, 1e-3)
"""(power, floor): a stratum with a share p is boosted by (p + floor)^−power."""


def n_strata(layout: Layout) -> int:
    return math.prod(len(edges) + 1 for _, edges in layout.strata)


def stratum_of(x: Floats, layout: Layout) -> Ints:
    strata = np.zeros(len(x), int)
    for coordinate, edges in layout.strata:
        strata = strata * (len(edges) + 1) + np.searchsorted(edges, x[:, coordinate], side="right")
    return strata


def log_boosts(
    points: Points, thresholds: Floats, layout: Layout, strength: tuple[float, float]
) -> Floats:
    """(shells, strata), scaled so that each shell is visited as often as without them."""
    shares = np.zeros((len(thresholds), n_strata(layout)))
    cells = shell_of(points.log_l, thresholds), stratum_of(points.x, layout)
    np.add.at(shares, cells, points.unboost)
    shares /= shares.sum(axis=1, keepdims=True) + 20
    shares = gaussian_filter1d(shares, 1.5, axis=0, mode="nearest") + 1e-12
    shares /= shares.sum(axis=1, keepdims=True)
    power, floor = strength
    boosts = (shares + floor) ** -power
    scaled: Floats = np.log(boosts / (boosts * shares).sum(axis=1, keepdims=True))
    return scaled
