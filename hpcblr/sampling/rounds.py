"""One round: every particle walks against frozen levels, on whichever process it is sent to."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from hpcblr.base import Floats, Ints
from hpcblr.sampling._walk import Walker
from hpcblr.sampling.levels import band_weights, shell_of
from hpcblr.sampling.model import Model, Team
from hpcblr.sampling.proposals import move_table
from hpcblr.sampling.state import Points, Samples, State
from hpcblr.sampling.strata import stratum_of


def stream(seed: int, round: int, *key: int) -> np.random.Generator:
    """Random numbers that depend on their purpose alone, so no generator's state is ever saved."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(round, *key)))


class Plan:
    """What all particles share in a round."""

    def __init__(self, state: State, n_records: int, thin: int) -> None:
        self.seed, self.round, self.fidelity = state.seed, state.round, state.fidelity
        self.n_records, self.thin, self.measured = n_records, thin, not state.building
        self.thresholds, self.proposals = state.thresholds, state.proposals
        self.log_weights = band_weights(state.log_visits, state.log_x)
        self.log_boosts = state.log_boosts
        self._walkers: dict[int, Walker] = {}

    def walker(self, model: Model, particle: int) -> Walker:
        group = particle % len(self.proposals)
        if group not in self._walkers:
            self._walkers[group] = self.new_walker(model, group, move_table(model.layout)[1])
        return self._walkers[group]

    def new_walker(self, model: Model, group: int, move_odds: Floats) -> Walker:
        return Walker(
            model.capsule(self.fidelity),
            self.proposals[group].compiled(move_table(model.layout)[0]),
            move_odds.cumsum(),
            self.thresholds,
            self.log_weights,
            softmax(self.log_weights, axis=1).cumsum(axis=1),
            self.log_boosts,
            [coordinate for coordinate, _ in model.layout.strata],
            [edges for _, edges in model.layout.strata],
        )


@dataclass(frozen=True)
class Journey:
    end: Floats
    records: Points
    tally: Ints
    calls: int


def _walk(model: Model, plan: Plan, item: tuple[int, Floats]) -> Journey:
    particle, start = item
    x, log_l, tally, calls = plan.walker(model, particle).walk(
        stream(plan.seed, plan.round, particle), start, plan.n_records, plan.thin
    )
    boosts = plan.log_boosts[shell_of(log_l, plan.thresholds), stratum_of(x, model.layout)]
    records = Points(
        x[:, : model.layout.n_saved].astype(np.float32),
        log_l,
        np.exp(-boosts),
        np.full(len(x), particle, np.int32),
        np.full(len(x), plan.round, np.int32),
    )
    if plan.measured:
        exact_log_l, columns = model.measure(x, log_l, plan.fidelity)
        records = Samples(**vars(records), exact_log_l=exact_log_l, columns=columns)
    return Journey(x[-1], records, tally, calls)


def walk_round(
    state: State, team: Team, n_records: int, thin: int
) -> tuple[list[Points], list[Ints]]:
    """Move the particles. Returns each one's records, and each group's tally of moves."""
    journeys = team.map(_walk, Plan(state, n_records, thin), list(enumerate(state.particles.x)))
    state.particles = Points.join(*(journey.records[-1:] for journey in journeys))
    state.particles.x = np.array([journey.end for journey in journeys])
    state.round += 1
    state.calls += sum(journey.calls for journey in journeys)
    groups = len(state.proposals)
    tallies = [np.sum([j.tally for j in journeys[g::groups]], axis=0) for g in range(groups)]
    return [journey.records for journey in journeys], tallies
