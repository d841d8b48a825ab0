"""The kernel's accuracy against clouds, and the time of a likelihood and of each class of move.

python benchmarks/kernel.py JOB.toml [--seed N] [--variants]
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from hpcblr.blr.native import BUILD
from hpcblr.sampling import rounds
from hpcblr.sampling.proposals import Kind, move_table
from hpcblr.workflow.job import load_job

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import campaigns

FIDELITIES = (0, 1, 2, 3)


def accuracy(name, problem, n_models, n_clouds, rng):
    models = np.array(list(campaigns.varied_models(problem, n_models, rng)))
    expected = [campaigns.oracle(problem, values, n_clouds) for values in models]
    for fidelity in FIDELITIES:
        forward = problem.forward(fidelity)
        errors = [
            campaigns.error(forward.spectra(v), e) for v, e in zip(models, expected, strict=True)
        ]
        began = time.process_time()
        problem.log_likelihood_at(np.tile(models, (50, 1)), fidelity)
        each = (time.process_time() - began) / (50 * n_models)
        print(
            f"{name}, fidelity {fidelity}: rms error {np.median(errors):.3f} % of the peak in the "
            f"median, {max(errors):.3f} % at worst; {1e6 * each:.0f} µs from scratch"
        )


def moves(problem, result_path):
    """Steps from the particles of a finished run, with its levels and proposals."""
    import hpcblr

    state = hpcblr.load(result_path).record.state
    table, odds = move_table(problem.layout)
    names = [Kind(k).name.lower() + f" {a}:{b}" * (k != Kind.SINGLE) for k, a, b in table.tolist()]
    rows = {name: odds * (np.array(names) == name) for name in names}
    for state.fidelity in (0, 1):
        print(f"fidelity {state.fidelity}")
        for name, mix in (rows | {"all, as in a run": odds}).items():
            plan = rounds.Plan(state, 1, 300)
            walker = plan.walker(problem, 0, mix)
            began, accepted = time.process_time(), 0
            for particle, x in enumerate(state.particles.x):
                accepted += np.sum(walker.walk(np.random.default_rng(particle), x, 1, 300)[2] % 2)
            steps = 300 * len(state.particles)
            each = (time.process_time() - began) / steps
            print(f"  {name:22} {1e6 * each:5.1f} µs a step, {accepted / steps:4.0%} accepted")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--variants", action="store_true", help="every model option, not only 2014")
    parser.add_argument("--result", help="a finished fit of the job: time its moves instead")
    options = parser.parse_args()
    problem, rng = load_job(options.job).problem(), np.random.default_rng(options.seed)
    print(f"{BUILD} kernel, {problem.observed.flux.shape} epochs × pixels")
    if options.result:
        moves(problem, options.result)
    elif options.variants:
        few = problem.observed.spectra.take(range(0, len(problem.observed.time), 4))
        for name in campaigns.VARIANTS:
            accuracy(name, campaigns.variant(name, problem.continuum, few), 10, 2**20, rng)
    else:
        accuracy("2014", problem, 30, 2**20, rng)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
