import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from hpcblr.blr.temperature import residual_temperature

SHAPE = (30, 50)


def smooth(rng, width):
    field = gaussian_filter(rng.standard_normal(SHAPE), width)
    return field / field.std()


def rule_and_truth(make_noise, trials=25):
    """For a linear model: the rule's T, and the T that matches the best fit's real scatter."""
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(np.array([smooth(rng, 4).ravel() for _ in range(20)]).T)[0]
    found = []
    for _ in range(trials):
        noise = make_noise(rng).ravel()
        models = (basis.T @ noise + 3 * rng.standard_normal((200, 20))) @ basis.T
        found.append(residual_temperature((noise - models).reshape(-1, *SHAPE), 1, local=9))
    scatter = np.mean([(basis.T @ make_noise(rng).ravel()) ** 2 for _ in range(300)])
    return np.array(found), scatter


def test_white_noise_gives_one():
    found, _ = rule_and_truth(lambda rng: rng.standard_normal(SHAPE))
    assert np.mean(found == 1) > 0.85
    assert found.max() < 2


@pytest.mark.parametrize(
    "noise",
    [lambda rng: 3 * rng.standard_normal(SHAPE), lambda rng: smooth(rng, 1.5)],
    ids=["understated", "correlated"],
)
def test_rule_matches_the_scatter_of_the_best_fit(noise):
    found, scatter = rule_and_truth(noise)
    assert scatter > 8
    assert found.mean() == pytest.approx(scatter, rel=0.2)
