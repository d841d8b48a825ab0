"""The sampler beside dynesty, on a correlated Gaussian in 20 dimensions with a known evidence.

python benchmarks/dynesty_peer.py [--seeds N]

Both call the same Python function on one core, at their default settings. Effective samples come
from the known truth: one over the mean squared error of the posterior means, in whitened units.
"""

import argparse
import sys
import time
from pathlib import Path

import dynesty
import numpy as np
from measure import row, table
from threadpoolctl import threadpool_limits

import hpcblr
from hpcblr.sampling.weights import Weighting

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import known_evidence as known

FUNCTION, PRIORS, TRUTH = known.correlated_gaussian()
LOW, HIGH = np.array([prior["uniform"] for prior in PRIORS.values()]).T


def ours(seed):
    state = hpcblr.sample(FUNCTION, PRIORS, seed=seed).record.state
    found = Weighting(state, 1)
    mean = found.weights @ found.samples.columns
    return state.calls, found.log_evidence, found.log_evidence_error, mean


def theirs(seed):
    sampler = dynesty.NestedSampler(
        FUNCTION, lambda u: LOW + u * (HIGH - LOW), len(PRIORS), rstate=np.random.default_rng(seed)
    )
    sampler.run_nested(print_progress=False)
    found = sampler.results
    return (
        sum(found.ncall),
        found.logz[-1],
        found.logzerr[-1],
        found.importance_weights() @ found.samples,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    precision = np.linalg.inv(known.correlated_covariance(len(PRIORS)))
    table("", "CPU-s", "Calls, millions", "ln Z − truth", "Quoted error", "ESS", "ESS a CPU-s")
    for name, sample in (("hpcblr", ours), (f"dynesty {dynesty.__version__}", theirs)):
        began = time.process_time()
        calls, log_z, errors, means = map(np.array, zip(*map(sample, seeds), strict=True))
        seconds = (time.process_time() - began) / len(seeds)
        ess = means.size / np.sum(means @ precision * means)
        row(
            *(name, f"{seconds:.1f}", f"{calls.mean() / 1e6:.2f}"),
            ", ".join(f"{miss:+.2f}" for miss in log_z - TRUTH),
            *(f"{errors.mean():.2f}", f"{ess:.0f}", f"{ess / seconds:.0f}"),
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
