"""Teaches each band's proposals from the points that have been seen near it."""

import numpy as np

from hpcblr.base import Floats, Ints
from hpcblr.sampling.levels import BAND_SPACING, shell_of
from hpcblr.sampling.model import Model, Team
from hpcblr.sampling.proposals import ARCHIVE, Proposals
from hpcblr.sampling.state import State
from hpcblr.sampling.weights import SETTLING_PERIODS

TRAINING = 3000
"""The most points that one band learns from."""
NEWS = 200
"""A band with fewer samples from the last period keeps what it has learnt."""


def learn(state: State, team: Team, bands: range) -> None:
    """Refit the last bands. Beyond the burn-in, each group learns from its own samples alone."""
    points, n_scouts, starts = state.seen, len(state.scouts), state.period_starts
    shells, scout = shell_of(points.log_l, state.thresholds), np.arange(len(points)) < n_scouts
    shared = scout | (points.round < starts[: SETTLING_PERIODS + 1].max(initial=0))
    recent = ~scout & (points.round >= starts[:-1].max(initial=0))
    tasks = {}
    for group, old in enumerate(state.proposals):
        known = shared | (points.particle % len(state.proposals) == group)
        for band in bands:
            first = min(band * BAND_SPACING - 1, shells.max() - 2)
            near = known & (shells >= first) & (shells <= first + BAND_SPACING + 3)
            if not state.building and np.count_nonzero(near & recent) < NEWS:
                continue
            # Samples lie further apart along their walks than scouts, so they come first.
            rows = _evenly(np.flatnonzero(near & ~scout), TRAINING)
            rows = np.r_[rows, _evenly(np.flatnonzero(near & scout), TRAINING - len(rows))]
            if len(rows) < ARCHIVE:
                rows = np.argsort(np.abs(shells - first), kind="stable")[:ARCHIVE]
            tasks[group, band] = points.x[rows], old.steps[min(band, len(old.steps) - 1)]
    learnt = dict(zip(tasks, team.map(_learn_band, None, list(tasks.values())), strict=True))
    state.proposals = [
        Proposals.join([learnt.get((group, band)) or old.band(band) for band in range(bands.stop)])
        for group, old in enumerate(state.proposals)
    ]


def _evenly(rows: Ints, most: int) -> Ints:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)]


def _learn_band(model: Model, _: None, task: tuple[Floats, Floats]) -> Proposals:
    return Proposals.learn(model.layout, *task)
