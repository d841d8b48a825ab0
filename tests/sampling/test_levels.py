import numpy as np

from hpcblr.sampling import levels
from hpcblr.sampling.mixture import fit_mixture
from hpcblr.sampling.rounds import stream


def test_masses_are_recovered_from_periods_with_different_weights():
    log_x = -np.cumsum([0, 0.7, 1.4, 1.0, 0.5])
    log_w = np.logaddexp.accumulate(np.array([[0, 0, 0, 0, 0], [0, 1, 3, 2, 0]]) - log_x, axis=1)
    expected_counts = np.exp(levels.shell_masses(log_x) + log_w) * [[1000], [37]]
    decay = np.c_[np.exp(-np.diff(log_w)), [1, 1]]
    np.testing.assert_allclose(levels.estimate_log_x(expected_counts, decay), log_x)


def test_bands_add_up_to_the_whole_target():
    log_visits, log_x = np.sin(np.arange(23)), -np.arange(23.0)
    total = np.exp(levels.band_weights(log_visits, log_x)).sum(axis=1)
    np.testing.assert_allclose(total, np.cumsum(np.exp(log_visits - log_x)))


def test_a_level_never_splits_a_plateau():
    log_l = np.r_[np.zeros(90), np.ones(10)]
    threshold, kept = levels.next_level(log_l, np.ones(100))
    assert (threshold, np.exp(kept).round(9)) == (1, 0.1)
    assert levels.next_level(np.zeros(9), np.ones(9)) is None


def test_mixture_finds_two_clusters():
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(0, 1, (900, 4)), rng.normal([0, 0, 8, 0], 0.5, (300, 4))]
    shares, means, _ = fit_mixture(x, 2)
    np.testing.assert_allclose(sorted(shares), [0.25, 0.75], atol=0.01)
    np.testing.assert_allclose(sorted(means[:, 2]), [0, 8], atol=0.15)


def test_neighbouring_seeds_rounds_and_particles_share_no_numbers():
    keys = [(seed, round, particle) for seed in (0, 1) for round in (0, 1) for particle in (0, 1)]
    assert len({number for key in keys for number in stream(*key).random(50)}) == 50 * len(keys)
