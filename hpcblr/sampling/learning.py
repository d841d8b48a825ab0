"""Teaches each band's proposals from the points that have been seen near it."""

import numpy as np

from hpcblr.base import Floats
from hpcblr.sampling.levels import BAND_SPACING, shell_of
from hpcblr.sampling.model import Model, Team
from hpcblr.sampling.proposals import ARCHIVE, Proposals
from hpcblr.sampling.state import Points, State

TRAINING = 3000
"""The most points that one band learns from."""


def learn(state: State, team: Team, bands: range) -> None:
    """Refit the last bands. Each group learns from the scouts and from its own samples alone."""
    tasks = []
    for group, old in enumerate(state.proposals):
        own = state.samples[state.samples.particle % len(state.proposals) == group]
        points = Points.join(state.scouts, own)
        shells = shell_of(points.log_l, state.thresholds)
        for band in bands:
            first = min(band * BAND_SPACING - 1, shells.max() - 2)
            rows = np.flatnonzero((shells >= first) & (shells <= first + BAND_SPACING + 3))
            if len(rows) < ARCHIVE:
                rows = np.argsort(np.abs(shells - first), kind="stable")[:ARCHIVE]
            rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), TRAINING)).astype(int)]
            tasks.append((points.x[rows], old.steps[min(band, len(old.steps) - 1)]))
    learnt = iter(team.map(_learn_band, None, tasks))
    for group, old in enumerate(state.proposals):
        kept = [old.band(band) for band in range(bands.start)]
        state.proposals[group] = Proposals.join([*kept, *(next(learnt) for _ in bands)])


def _learn_band(model: Model, _: None, task: tuple[Floats, Floats]) -> Proposals:
    return Proposals.learn(model.layout, *task)
