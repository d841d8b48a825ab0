"""Do repeated fits of one job scatter as their quoted errors say?

python benchmarks/seeds.py RESULT.h5... --where 'theta_i > 12' [--restricted …]

It also measures the quadrature's error in the likelihood that sets the weights.
"""

import argparse
import tomllib

import numpy as np
from scipy import stats

import hpcblr
from hpcblr.analysis.selection import select
from hpcblr.methods.problem import FINER
from hpcblr.sampling.levels import normalised, systematic_choice
from hpcblr.workflow.job import load_job

CONVERGED_FIDELITY = 8


def measurements(result, temperature, where):
    whole, part = (result.summary(temperature=temperature, where=w) for w in (None, where))
    share, error = part["where"]["weight"], part["where"]["weight_error"]
    found = {
        "log odds": (np.log(share / (1 - share)), error / (share * (1 - share))),
        "ln Z": (whole["log_evidence"], whole["log_evidence_error"]),
    }
    for name in result.record.header.watched:
        entry = whole["parameters"][name]
        found[name] = entry["median"], entry["mc_error"]["median"]
    return found, (part["log_evidence"], part["log_evidence_error"])


def quadrature(result, where):
    state, temperature = result.record.state, result.temperature
    problem, pool = load_job(tomllib.loads(result.record.header.job)).problem(), state.snapshots
    values = problem.values(pool.x.astype(float), state.fidelity)
    inside = select(where, problem.quantities(values, 0))
    log_weights = pool.log_masses(state.thresholds, state.log_x) + pool.log_l / temperature
    for name, side in ((where, inside), ("elsewhere", ~inside)):
        weights = normalised(np.where(side, log_weights, -np.inf))
        rows = np.unique(systematic_choice(weights, pool.log_l, 150, np.random.default_rng(0)))
        used, converged = (
            problem.log_likelihood_at(values[rows], f)
            for f in (state.fidelity + FINER, CONVERGED_FIDELITY)
        )
        errors = (used - converged) / temperature
        print(f"ln L / T error, {name}: mean {errors.mean():+.3f}, sd {errors.std():.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+")
    parser.add_argument("--where", required=True)
    parser.add_argument("--restricted", help="a fit whose prior is cut to the condition")
    parser.add_argument("--prior-share", type=float, help="the share of the prior that is left")
    options = parser.parse_args()
    results = [hpcblr.load(path) for path in options.results]
    restricted = [hpcblr.load(options.restricted)] if options.restricted else []
    temperature = max(result.temperature for result in results + restricted)
    print(f"T = {[result.temperature for result in results]}, compared at {temperature:g}")
    runs, parts = zip(*(measurements(r, temperature, options.where) for r in results), strict=True)
    total = 0
    for name in runs[0]:
        values, errors = np.array([run[name] for run in runs]).T
        squares = np.sum(((values - np.average(values, weights=errors**-2)) / errors) ** 2)
        total += squares
        print(
            f"{name:9} mean {values.mean():.3f}, scatter {values.std(ddof=1):.3f}, quoted "
            f"{errors.mean():.3f}, furthest {np.abs(values - values.mean()).max():.3f}"
        )
    freedom = len(runs[0]) * (len(runs) - 1)
    print(f"pooled χ² = {total:.1f} for {freedom}, p = {stats.chi2(freedom).sf(total):.2f}")
    for result in restricted:
        found, (values, errors) = result.summary(temperature=temperature), np.array(parts).T
        print(
            f"ln Z where {options.where}: {values.mean():.2f} ± "
            f"{np.linalg.norm(errors) / len(errors):.2f} from these runs, "
            f"{found['log_evidence'] + np.log(options.prior_share):.2f} ± "
            f"{found['log_evidence_error']:.2f} from the restricted one"
        )
    quadrature(results[0], options.where)


if __name__ == "__main__":
    main()
