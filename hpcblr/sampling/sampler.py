"""Diffusive nested sampling (Brewer, Pártay & Csányi 2011): build levels, then sample them."""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from hpcblr.base import Floats, Ints
from hpcblr.parameters import Layout
from hpcblr.sampling import levels, strata
from hpcblr.sampling.learning import learn
from hpcblr.sampling.model import Model, Team
from hpcblr.sampling.proposals import ARCHIVE, Proposals, move_table
from hpcblr.sampling.rounds import stream, walk_round
from hpcblr.sampling.state import Points, Samples, State
from hpcblr.sampling.weights import GROUPS, SETTLING_PERIODS, kept_samples, shell_counts

SCOUTS_PER_PARTICLE = 12
SCOUTS_PER_SHELL = 600
SNAPSHOTS_PER_SHELL = 32
SNAPSHOT_VALUES = 16_000_000
MOST_FALL = 3
"""Levels. If a finer quadrature lowers a shell's points by more, that shell was never real."""


def start(model: Model, seed: int, n_particles: int) -> State:
    layout, rng = model.layout, stream(seed, 0)
    labels = np.arange(n_particles, dtype=np.int32)
    x = rng.standard_normal((n_particles, layout.n_coordinates))
    particles = Points(x, np.full(n_particles, -np.inf), np.ones(n_particles), labels, 0 * labels)
    snapshots = replace(particles[:0], x=x[:0].astype(np.float32))
    scouts = replace(snapshots, x=snapshots.x[:, : layout.n_saved])
    columns = np.empty((0, len(model.columns)))
    draws = rng.standard_normal((ARCHIVE + 8 * layout.n_joint, layout.n_saved))
    steps = np.full((len(move_table(layout)[0]), strata.n_strata(layout)), 0.5)
    return State(
        seed=seed,
        particles=particles,
        thresholds=np.array([-np.inf]),
        log_x=np.zeros(1),
        log_visits=np.zeros(1),
        log_boosts=np.zeros((1, strata.n_strata(layout))),
        proposals=[Proposals.learn(layout, draws, steps)],
        scouts=scouts,
        snapshots=snapshots,
        samples=Samples(**vars(scouts), exact_log_l=scouts.log_l, columns=columns),
        period_starts=np.empty(0, int),
        decay=np.empty((0, 1)),
        thin=4 * _stride(layout),
    )


def _stride(layout: Layout) -> int:
    """Steps in which each coordinate has had a chance to move."""
    return max(layout.n_saved, 5)


def build_round(state: State, team: Team, layout: Layout) -> None:
    """Walk near the deepest level, and add one beyond it."""
    if not state.building:
        state.building, state.proposals = True, state.proposals[:1]
        _aim_at_top(state, layout)
        _restart_particles(state, layout, np.arange(len(state.particles)))
    found, outcomes = walk_round(state, team, SCOUTS_PER_PARTICLE, max(_stride(layout) // 3, 3))
    state.proposals[0].tune(outcomes, layout)
    _keep_snapshots(state)

    state.scouts = Points.join(state.scouts, found)
    recent = state.scouts[state.scouts.round >= state.round - 4]
    top = recent[recent.log_l >= state.thresholds[-1]]
    # If the top level stays nearly empty, its few points are the best guide that there is.
    wanted = min(len(found) / 4, SCOUTS_PER_SHELL / 2)
    enough = len(top) >= wanted or (len(top) and top.round[0] <= state.round - 4)
    if enough and (level := levels.next_level(top.log_l, top.unboost)):
        state.thresholds = np.r_[state.thresholds, level[0]]
        state.log_x = np.r_[state.log_x, state.log_x[-1] + level[1]]
        state.decay = np.pad(state.decay, [(0, 0), (0, 1)], constant_values=1)
    elif not len(top) and state.round > 5 and not len(state.samples):
        _keep_levels(state, len(state.thresholds) - 1)  # it was set too high to be reached again
    state.scouts = state.scouts.latest(state.thresholds, SCOUTS_PER_SHELL)
    _aim_at_top(state, layout)
    n_levels = len(state.thresholds)
    behind = n_levels - levels.shell_of(state.particles.log_l, state.thresholds)
    _restart_particles(state, layout, np.flatnonzero(behind > 4 * levels.BACKTRACK))
    n_bands = levels.n_bands(n_levels)
    if state.round % 2 or n_bands > len(state.proposals[0].steps):
        learn(state, team, range(max(n_bands - 2, 0), n_bands))


def _aim_at_top(state: State, layout: Layout) -> None:
    state.log_visits = levels.building_visits(len(state.thresholds))
    state.log_boosts = strata.log_boosts(state.seen, state.thresholds, layout, strata.BUILDING)


def refine(state: State, fidelity: int) -> None:
    """Walk on another quadrature. The samples then only scout; `recheck` must follow."""
    state.scouts, state.samples = state.seen, state.samples[:0]
    state.period_starts, state.decay = state.period_starts[:0], state.decay[:0]
    state.fidelity, state.period_end, state.proposals = fidelity, 0, state.proposals[:1]


def recheck(state: State, layout: Layout, log_l: Floats) -> None:
    """Take the snapshots' likelihoods on a new quadrature, and drop the levels that it lacks.

    A walk can climb on a coarse quadrature's error. No particle could reach those levels again.
    """
    old, new = (levels.shell_of(each, state.thresholds) for each in (state.snapshots.log_l, log_l))
    state.snapshots = replace(state.snapshots, log_l=log_l)
    lost = [shell for shell in np.unique(old) if np.median(shell - new[old == shell]) > MOST_FALL]
    n_levels = max(min([new.max() + 1, *(shell - MOST_FALL for shell in lost)]), 1)
    if n_levels > old.max():
        return
    # What lay higher is no fair draw of the level that is now the deepest.
    state.snapshots = state.snapshots[old < n_levels]
    scouts = state.scouts[state.scouts.log_l < state.thresholds[n_levels - 1]]
    rechecked = replace(state.snapshots, x=state.snapshots.x[:, : layout.n_saved])
    state.scouts = Points.join(scouts, rechecked)
    _keep_levels(state, n_levels)
    state.building = True
    _aim_at_top(state, layout)
    _restart_particles(state, layout, np.arange(len(state.particles)))


def _keep_levels(state: State, n_levels: int) -> None:
    state.thresholds, state.log_x = state.thresholds[:n_levels], state.log_x[:n_levels]
    state.decay = state.decay[:, :n_levels]


def sample_round(state: State, team: Team, layout: Layout, temperature: float) -> None:
    """Walk through all levels, mostly those that carry the posterior at this temperature."""
    if state.building or state.at_period_end:
        _begin_period(state, team, layout, temperature)
    n_steps = max(12 * _stride(layout), 6 * len(state.thresholds), 300)
    n_records = max(1, round(n_steps / state.thin))
    records, outcomes = walk_round(state, team, n_records, state.thin)
    state.samples = Samples.join(state.samples, records)
    if state.round == state.period_starts[-1] + 1 or len(state.period_starts) <= SETTLING_PERIODS:
        for group, proposals in enumerate(state.proposals):
            proposals.tune(outcomes[group :: len(state.proposals)], layout)
    _keep_snapshots(state)


def thin_out(state: State) -> None:
    """Halve the samples, and the rate at which they come."""
    order = np.argsort(state.samples.particle, kind="stable")
    state.samples = state.samples[np.sort(order[1::2])]
    state.thin *= 2


def _begin_period(state: State, team: Team, layout: Layout, temperature: float) -> None:
    """Revise X, the visits and the proposals. Periods lengthen, so adaptation dies away."""
    guide = state.seen
    if len(state.samples):
        kept = kept_samples(state)
        counts = shell_counts(state, kept).sum(axis=0)
        state.log_x = levels.estimate_log_x(counts, state.decay, state.log_x)
        guide = Points.join(state.scouts, kept).latest(state.thresholds, max(len(kept) // 20, 200))
    state.log_visits = levels.sampling_visits(shell_posterior(state, temperature))
    state.log_boosts = strata.log_boosts(guide, state.thresholds, layout, strata.SAMPLING)
    log_w = np.logaddexp.accumulate(state.log_visits - state.log_x)
    state.decay = np.r_[state.decay, [np.r_[np.exp(-np.diff(log_w)), 1]]]
    state.period_starts = np.r_[state.period_starts, state.round]
    state.period_end = state.round + 2 ** len(state.period_starts)
    if len(state.period_starts) > SETTLING_PERIODS and len(state.proposals) == 1:
        state.proposals = state.proposals * GROUPS
    learn(state, team, range(levels.n_bands(len(state.thresholds))))
    if state.building:
        state.building = False
        _restart_particles(state, layout, np.arange(len(state.particles)))


def _keep_snapshots(state: State) -> None:
    """Each shell keeps its latest few, so that there are some for any temperature."""
    new = replace(state.particles, x=state.particles.x.astype(np.float32))
    pool = Points.join(state.snapshots, new)
    pool = pool.latest(state.thresholds, max(SNAPSHOTS_PER_SHELL, len(new) // 8))
    if pool.x.size > SNAPSHOT_VALUES:
        # With a very long series, only the shells in recent use keep their full number.
        recent = pool[pool.round > state.round - 2 - 8 * SNAPSHOTS_PER_SHELL // len(new)]
        pool = Points.join(pool[: len(pool) - len(recent)].latest(state.thresholds, 1), recent)
    state.snapshots = pool


def _restart_particles(state: State, layout: Layout, which: Ints) -> None:
    """Restart particles from snapshots, spread as the walk would spread them."""
    pool = state.snapshots
    shells = levels.shell_of(pool.log_l, state.thresholds)
    weights = levels.normalised(
        pool.log_masses(state.thresholds, state.log_x)
        + np.logaddexp.accumulate(state.log_visits - state.log_x)[shells]
        + state.log_boosts[shells, strata.stratum_of(pool.x, layout)]
    )
    rng = stream(state.seed, state.round, 0, 0)
    chosen = rng.permutation(levels.systematic_choice(weights, pool.log_l, len(which), rng))
    state.particles.x[which], state.particles.log_l[which] = pool.x[chosen], pool.log_l[chosen]


def shell_posterior(state: State, temperature: float) -> Floats:
    """Roughly, the posterior's share of each shell. It needs no samples, only scouts."""
    seen = state.heights
    log_weights = seen.log_masses(state.thresholds, state.log_x) + seen.log_l / temperature
    shells = levels.shell_of(seen.log_l, state.thresholds)
    return np.bincount(shells, levels.normalised(log_weights), len(state.thresholds))


def ensemble(state: State, temperature: float, size: int) -> tuple[Floats, float]:
    """Equally weighted positions near the posterior's middle shell, or near the deepest.

    Also returns the temperature at which those shells would carry the posterior.
    """
    top = len(state.thresholds) - 1
    middle = int(np.searchsorted(shell_posterior(state, temperature).cumsum(), 0.5))
    middle = max(min(middle, top - 4), 0)
    distance = np.abs(levels.shell_of(state.snapshots.log_l, state.thresholds) - middle)
    near = state.snapshots[np.argsort(distance, kind="stable")[: 2 * size]]
    near = near[: max(np.count_nonzero(distance <= 5), size)]
    rng = stream(state.seed, state.round, 0, 2)
    weights = near.unboost / near.unboost.sum()
    x = near.x[rng.permutation(levels.systematic_choice(weights, near.log_l, size, rng))].astype(
        float
    )
    low, high = max(middle - 4, 1), min(middle + 4, top)
    if high <= low:
        return x, temperature
    gain = state.thresholds[high] - state.thresholds[low]
    return x, float(gain / (state.log_x[low] - state.log_x[high]))


def depth(state: State, temperature: float) -> float:
    """By how many e-folds the evidence exceeds the most that the deepest level could hold."""
    if state.direct:
        return np.inf
    seen = state.heights
    top = seen.log_l[seen.log_l >= state.thresholds[-1]]
    if not np.isfinite(top).any():
        return -np.inf
    if len(top) >= SCOUTS_PER_SHELL // 2 and top.min() == top.max():
        return np.inf  # a plateau with nothing found above it
    tempered = (seen.log_l - seen.log_l.max()) / temperature
    masses = seen.log_masses(state.thresholds, state.log_x)
    return float(logsumexp(masses + tempered) - state.log_x[-1])
