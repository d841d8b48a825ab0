"""Times every feature through each of its interfaces, on inputs simulated from a seed.

python benchmarks/suite.py SEED [--only PATTERN] [--keep DIR]

Each cell is a process of its own, with its start-up: seconds (peak MB of the largest process).
A fit ends at 40 effective samples, or at 150,000 calls (30,000 for the model's variants). A batch
is two such fits on two cores.
"""

import argparse
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import DONE_OR_STOPPED, HPCBLR, mpi, row, run, table

# NumPy and hpcblr are imported only in children, whose peak memory would include this process's.


def prepare(folder, seed, pattern):
    import inputs
    import numpy as np

    rng, jobs = np.random.default_rng(seed), {}
    for number, (key, template) in enumerate(inputs.templates(rng).items()):
        if key in ANALYSED.values() or re.search(pattern, " ".join(key)):
            jobs[key] = inputs.write_job(*template, folder / str(number), seed)
    for size, n in (("small", 50), ("large", 5000)):
        inputs.write_table(folder / f"{size}.csv", n, rng)
    return jobs


def step(job):
    """The calls of the job's finished fit, and µs for one more step of it at fidelity 1."""
    from threadpoolctl import threadpool_limits

    import hpcblr
    from hpcblr.parallel import Team
    from hpcblr.sampling.rounds import walk_round
    from hpcblr.workflow.job import load_job

    problem, state = load_job(job).problem(), hpcblr.load(job.with_name("cli.h5")).record.state
    calls, state.fidelity, state.building = f"{state.calls:,}", min(1, problem.max_fidelity), True
    if state.direct:
        return calls, ""
    with threadpool_limits(1):
        walk_round(state, Team(model=problem), 1, 1)
        began = time.process_time()
        walk_round(state, Team(model=problem), 1, 1000)
    return calls, f"{1e3 * (time.process_time() - began) / len(state.particles):.1f}"


def in_child(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cell(*command):
    cost = run(*command, statuses=DONE_OR_STOPPED)
    return f"{cost.seconds:.2f} ({cost.megabytes:.0f})"


def python(code):
    return [sys.executable, "-c", f"import hpcblr as h; {code}"]


def fits(jobs):
    table("Fit", "Size", "Calls", "µs a step", "Command", "Python", "2 ranks", "Batch")
    for key, job in jobs.items():
        here = job.parent
        cells = [
            cell(*HPCBLR, "fit", job, "-o", here / "cli.h5"),
            cell(*python(f"h.fit({str(job)!r}, {str(here / 'python.h5')!r})")),
            cell(*mpi(2), *HPCBLR, "fit", job, "-o", here / "mpi.h5"),
            cell(*HPCBLR, "batch", here / "campaign.toml", "-o", here / "batch", "--workers", 2),
        ]
        row(*key, *in_child(step, job), *cells)


ANALYSED = {"small": ("reverberation", "small"), "large": ("reverberation", "10 × epochs")}
FEATURES = {
    "simulate": ("simulate {job} -o {out}", "simulate({job}, {out})"),
    "read and check": ("check {job}", "check({job})"),
    "reopen and save a checkpoint": ("fit {job} -o {result}", "fit({job}, {result})"),
    "summary": ("summary {result}", "load({result}).summary()"),
    "summary at another T": (
        "summary {result} --temperature 3",
        "load({result}).summary(temperature=3)",
    ),
    "compare": ("compare {result} {other}", "compare({result}, {other})"),
    "lag": ("lag {job}", "lag({job})"),
    "report": ("report {result} -o {out}", "write_report({result}, {out})"),
    "scan": ("batch {scan} -o {out}", "batch({scan}, {out})"),
    "calibrate": ("calibrate {job} -n 2 -o {out}", "calibrate({job}, {out}, simulations=2)"),
    "status": ("status {batch}", "status({batch})"),
    "submit, dry run": (
        "submit {campaign} -o {out} --dry-run",
        "submit({campaign}, {out}, dry_run=True)",
    ),
    "population": (
        "population {table} -p log_f_sigma",
        "population({table}, parameters='log_f_sigma')",
    ),
    "regress": ("regress {table}", "regress({table})"),
}
"""The command, and its Python twin."""
OVER_MPI = ("scan", "calibrate")
SCAN = """job = "job.toml"
evaluate = ["model", "likelihood"]
draws = 2000
scan."priors.log_mass" = {sobol = [6, 8]}
"""


def features(folder, jobs, pattern):
    table("Feature", "Size", "Command", "Python", "3 ranks")
    row("start-up", "", cell(*HPCBLR, "--help"), cell(*python("h.fit")), "")
    for number, (name, (command, twin)) in enumerate(FEATURES.items()):
        for size, key in ANALYSED.items() if re.search(pattern, name) else ():
            here = jobs[key].parent
            (here / "scan.toml").write_text(SCAN)
            files = {"job": "job.toml", "result": "cli.h5", "other": "mpi.h5", "batch": "batch"}
            files |= {"campaign": "campaign.toml", "scan": "scan.toml"}
            paths = {k: here / file for k, file in files.items()} | {
                "table": folder / f"{size}.csv"
            }
            outputs = (paths | {"out": here / f"{number}-{i}"} for i in range(3))
            first, second, third = outputs
            words = command.split()
            cells = [
                cell(*HPCBLR, *(word.format(**first) for word in words)),
                cell(*python("h." + twin.format(**{k: repr(str(v)) for k, v in second.items()}))),
            ]
            if name in OVER_MPI:
                cells.append(cell(*mpi(3), *HPCBLR, *(word.format(**third) for word in words)))
            row(name, size, *cells, *[""] * (3 - len(cells)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--only", default="", help="a regular expression for features and sizes")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the files")
    options = parser.parse_args()
    with nullcontext(options.keep) if options.keep else TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        jobs = in_child(prepare, folder, options.seed, options.only)
        fits(jobs)
        print()
        features(folder, jobs, options.only)


if __name__ == "__main__":
    main()
