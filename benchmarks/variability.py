"""Time the variability likelihoods against celerite2's, and whole fits, in CPU time.

python benchmarks/variability.py
"""

import time
import timeit
from functools import partial

import celerite2
import numpy as np

import hpcblr
from hpcblr.variability.likelihood import Likelihood
from hpcblr.variability.process import Process

PROCESSES = {"OU": Process.ou(6e-6, 3e3), "sup-OU": Process.sup_ou(6e-6, 3e3, 1e8)}


def best(function):
    """Seconds for one call."""
    number = max(1, int(0.02 / timeit.timeit(function, number=1)))
    return min(timeit.repeat(function, number=number, repeat=7, timer=time.process_time)) / number


def theirs(process, seconds, y, error):
    """celerite2's compiled routines alone, with the arrays allocated beforehand."""
    n, j = len(y), len(process.rates)
    diagonal, u, v = (
        error**2 + process.variances.sum(),
        np.tile(process.variances, (n, 1)),
        np.ones((n, j)),
    )
    d, w, z = np.empty(n), np.empty((n, j)), np.empty((n, 1))

    def log_likelihood():
        celerite2.driver.factor(seconds, process.rates, diagonal, u, v, d, w)
        celerite2.driver.solve_lower(seconds, process.rates, u, w, y[:, None], z)
        return -0.5 * (np.log(d).sum() + z[:, 0] ** 2 @ (1 / d))

    return log_likelihood


def likelihoods(rng):
    print("likelihood, µs:   points       ours  celerite2  ratio   counts, 8 particles")
    for name, process in PROCESSES.items():
        for n in 1_000, 10_000, 100_000:
            seconds, ones = rng.exponential(30, n).cumsum(), np.ones(n)
            true = np.exp(process.simulate(seconds, rng))
            flux = true * (1 + 0.05 * rng.standard_normal(n))
            gaussian = Likelihood.of_logarithms(seconds, flux, 0.05 * flux)
            counts = Likelihood.of_counts(
                seconds, 1.0 * rng.poisson(13.5 * true + 1), 30 * ones, ones / 30
            )
            ours = best(partial(gaussian.laplace, process))
            other = best(theirs(process, seconds, np.log(flux), 0.05 * ones))
            photons = best(partial(counts.estimate, process, 8, rng))
            print(
                f"{name:14}{n:10,}{1e6 * ours:11.1f}{1e6 * other:11.1f}"
                f"{other / ours:7.1f}{1e6 * photons:12.0f}"
            )


def fits(rng):
    print("fit to 400 effective samples:   points  seconds  calls")
    for name, n in [
        ("warm-up", 100),
        ("optical", 1500),
        ("optical", 15_000),
        ("counts", 1000),
        ("counts", 10_000),
    ]:
        if name == "counts":
            seconds = 30.0 * np.arange(n)
            rate = np.exp(PROCESSES["sup-OU"].simulate(seconds, rng))
            data = {
                "time": seconds,
                "counts": rng.poisson(13.5 * rate / rate.mean() + 1),
                "back": rng.poisson(7, n),
            }
            curve = {"band": "xray", "area_ratio": 7}
        else:
            seconds = rng.exponential(3e5, n).cumsum()
            flux = np.exp(Process.ou(2e-8, 1e7).simulate(seconds, rng))
            data = {
                "time": seconds,
                "flux": flux * (1 + 0.03 * rng.standard_normal(n)),
                "error": 0.03 * flux,
            }
            curve = {"band": "optical"}
        job = {
            "method": "variability",
            "redshift": 0,
            "light_curve": curve | {"data": data, "time_unit": "s"},
        }
        began = time.process_time()
        result = hpcblr.fit(job)
        seconds = time.process_time() - began
        assert result.converged
        print(f"{name:28}{n:10,}{seconds:9.2f}{result.record.state.calls:7}")


if __name__ == "__main__":
    likelihoods(np.random.default_rng(0))
    fits(np.random.default_rng(1))
