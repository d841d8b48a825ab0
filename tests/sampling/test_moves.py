"""Every move leaves a known distribution unchanged, however badly its proposals were learnt."""

import numpy as np
import pytest
from scipy import stats

from hpcblr.parameters import Layout
from hpcblr.sampling import levels
from hpcblr.sampling._walk import Callback, Levels, Walker
from hpcblr.sampling.proposals import Kind, Proposals, move_table

LAYOUT = Layout((2, 1), 1, (2,))
MOVES = move_table(LAYOUT)[0]
THRESHOLDS = np.r_[-np.inf, np.linspace(-6, -0.3, 7)]
BOOSTS = np.outer(np.linspace(0, 1, 8), [0.0, 1.0])


def log_likelihood(x):
    return (
        -2 * (np.abs(x[..., 0]) - 1) ** 2
        - (x[..., 1] - x[..., 2] * x[..., 4]) ** 2
        - (x[..., 3] - x[..., 5]) ** 2
    )


def exact_draws(n, log_weights, rng):
    x = rng.standard_normal((60 * n, 6))
    shells = levels.shell_of(log_likelihood(x), THRESHOLDS)
    odds = np.exp(log_weights).sum(axis=1)[shells] * np.exp(BOOSTS[shells, (x[:, 1] >= 0.3) * 1])
    return x[rng.random(len(x)) < odds / odds.max()][:n]


def test_the_table_uses_every_kind_of_move():
    assert set(MOVES[:, 0]) == set(Kind)


@pytest.mark.parametrize(
    "move", range(len(MOVES)), ids=[f"{Kind(k).name}{a}:{b}" for k, a, b in MOVES]
)
def test_move_is_invariant(move):
    rng = np.random.default_rng(move)
    log_weights = levels.band_weights(np.zeros(8), -0.4 * np.arange(8))
    lopsided = np.r_[rng.normal(-0.7, 0.9, (600, 4)), rng.normal(1, 0.5, (200, 4))]
    steps = np.full((len(MOVES), 2), [0.4, 1.2])
    proposals = Proposals.join([Proposals.learn(LAYOUT, lopsided * s, steps) for s in (1.3, 0.9)])
    target = Callback(6, log_likelihood)
    walker = Walker(
        target.capsule,
        Levels(THRESHOLDS, log_weights, BOOSTS, [1], [[0.3]]),
        proposals.compiled(MOVES),
        1.0 * (np.arange(len(MOVES)) == move),
    )
    starts, fresh = exact_draws(3000, log_weights, rng), exact_draws(12000, log_weights, rng)
    ends = np.array([walker.walk(rng, start, 1, 12)[0][0] for start in starts])

    assert np.mean((ends != starts).any(axis=1)) > 0.5
    for found, expected in zip(
        [*ends.T, log_likelihood(ends)], [*fresh.T, log_likelihood(fresh)], strict=True
    ):
        assert stats.ks_2samp(found, expected).pvalue > 1e-4
