"""Likelihoods whose evidence is known in closed form: (function, priors, ln Z)."""

import numpy as np


def box(n, half):
    return {f"x{i}": {"uniform": [-half, half]} for i in range(n)}


def log_normal(x, width):
    return -0.5 * (x @ x) / width**2 - len(x) * np.log(width * np.sqrt(2 * np.pi))


def correlated_covariance(n):
    widths = np.geomspace(0.2, 1, n)
    return 0.9 ** np.abs(np.subtract.outer(range(n), range(n))) * np.outer(widths, widths)


def correlated_gaussian(n=20):
    whiten = np.linalg.inv(np.linalg.cholesky(correlated_covariance(n)))
    log_det = np.log(whiten.diagonal()).sum()
    return lambda x: log_normal(whiten @ x, 1) + log_det, box(n, 6), -n * np.log(12)


def spike_and_slab(n=20):
    """The phase transition of Brewer, Pártay & Csányi (2011), with the spike at the centre."""

    def function(x):
        return np.logaddexp(log_normal(x, 0.1), np.log(100) + log_normal(x, 0.01))

    return function, box(n, 0.5), np.log(101)


def two_modes(n=6):
    """A fifth of the weight lies in the narrower mode, at x0 > 0."""

    def function(x):
        return np.logaddexp(
            np.log(0.8) + log_normal(x + 2, 0.3), np.log(0.2) + log_normal(x - 2, 0.2)
        )

    return function, box(n, 5), -n * np.log(10)


def plateau():
    """Zero over half of the prior, and steps over the rest."""

    def function(x):
        if x[0] < 0:
            return -np.inf
        return np.log(50.0) if max(abs(x[0] - 0.5), abs(x[1])) < 0.1 else 0.0

    return function, box(2, 1), np.log(0.5 - 0.01 + 50 * 0.01)


def flat():
    return lambda x: -3.0, box(3, 1), -3.0
