"""One round: every particle walks against frozen levels, on whichever process it is sent to."""

from dataclasses import dataclass

import numpy as np

from hpcblr.base import Floats, Ints
from hpcblr.sampling._walk import Levels, Walker
from hpcblr.sampling.levels import band_weights, shell_of
from hpcblr.sampling.model import Model, Team
from hpcblr.sampling.proposals import move_table
from hpcblr.sampling.state import Points, Samples, State
from hpcblr.sampling.strata import stratum_of

Party = tuple[Ints, Floats]
"""Some particles of one group, and their positions."""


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

    def walker(self, model: Model, group: int, move_odds: Floats | None = None) -> Walker:
        moves, usual_odds = move_table(model.layout)
        strata = model.layout.strata
        guides, edges = [guide for guide, _ in strata], [row for _, row in strata]
        return Walker(
            model.capsule(self.fidelity),
            Levels(self.thresholds, self.log_weights, self.log_boosts, guides, edges),
            self.proposals[group].compiled(moves),
            usual_odds if move_odds is None else move_odds,
        )


@dataclass(frozen=True)
class Journeys:
    """Those of some particles of one group."""

    ends: Floats
    records: Points
    outcomes: Ints
    calls: int


def _walk(model: Model, plan: Plan, party: Party) -> Journeys:
    particles, starts = party
    walker, parts, calls = plan.walker(model, particles[0] % len(plan.proposals)), [], 0
    for particle, start in zip(particles, starts, strict=True):
        rng = stream(plan.seed, plan.round, particle)
        x, log_l, outcomes, n_calls = walker.walk(rng, start, plan.n_records, plan.thin)
        measured = model.measure(x, log_l, plan.fidelity) if plan.measured else ()
        saved = x[:, : model.layout.n_saved].copy()
        parts.append((x[-1:].copy(), outcomes, saved, log_l, *measured))
        calls += n_calls
    ends, outcomes, x, log_l, *measures = map(np.concatenate, zip(*parts, strict=True))
    boosts = plan.log_boosts[shell_of(log_l, plan.thresholds), stratum_of(x, model.layout)]
    records = (Samples if plan.measured else Points)(
        x.astype(np.float32),
        log_l,
        np.exp(-boosts),
        particles.repeat(plan.n_records).astype(np.int32),
        np.full(len(x), plan.round, np.int32),
        *measures,
    )
    return Journeys(ends, records, outcomes, calls)


def walk_round(state: State, team: Team, n_records: int, thin: int) -> tuple[Points, Ints]:
    """Move the particles. Returns their records in order, and a row of outcomes for each."""
    # A rank takes as few groups as it can, since it must prepare each one's proposals.
    n_groups, n = len(state.proposals), len(state.particles)
    order = np.argsort(np.arange(n) % n_groups, kind="stable")
    shares = np.array_split(order, min(team.size, n))
    splits = (np.split(s, np.flatnonzero(np.diff(s % n_groups)) + 1) for s in shares)
    parties: list[list[Party]] = [[(p, state.particles.x[p]) for p in split] for split in splits]
    done = team.map(_walk_each, Plan(state, n_records, thin), parties)

    journeys = [journey for share in done for journey in share]
    records = journeys[0].records.join(*(journey.records for journey in journeys))
    records = records[np.argsort(records.particle, kind="stable")]
    state.particles = Points.join(records[n_records - 1 :: n_records])
    state.particles.x = np.concatenate([journey.ends for journey in journeys])[np.argsort(order)]
    state.round += 1
    state.calls += sum(journey.calls for journey in journeys)
    outcomes = np.concatenate([journey.outcomes for journey in journeys]).reshape(n, -1)
    return records, outcomes[np.argsort(order)]


def _walk_each(model: Model, plan: Plan, parties: list[Party]) -> list[Journeys]:
    return [_walk(model, plan, party) for party in parties]
