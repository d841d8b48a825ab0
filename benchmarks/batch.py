"""What a batch costs beyond its fits, how it scales, and how fast it scans.

python benchmarks/batch.py overhead [TASKS]
python benchmarks/batch.py scaling [TASKS]
python benchmarks/batch.py scan [POINTS]
"""

import resource
import shutil
import sys
import tempfile
from pathlib import Path

from measure import HPCBLR, run

import hpcblr
from hpcblr.campaign import work
from hpcblr.parallel import is_leader
from hpcblr.workflow.simulation import EXAMPLE

DEMO = Path(__file__).parents[1] / "jobs" / "demo" / "job.toml"


def overhead(folder, n_tasks=10_000):
    """Each object has data files of its own, which are read to check it. Only the fit is trivial:
    it links a finished result into place, so that there are real samples to gather."""
    job = hpcblr.simulate(small_job(), folder)
    hpcblr.fit(job, folder / "result.h5")
    rows = ["name,redshift,spectra.file"]
    for i in range(n_tasks):
        shutil.copy(folder / "spectra.txt", folder / f"{i}.txt")
        rows.append(f"SDSS J{i},{0.02 + 1e-8 * i},{i}.txt")
    (folder / "objects.csv").write_text("\n".join(rows))
    (folder / "campaign.toml").write_text('job = "job.toml"\nobjects = "objects.csv"')
    for label in ("first run", "rerun"):
        wall, cpu, *_ = run("mpiexec", "-n", 3, sys.executable, __file__, "trivial", folder)
        print(
            f"{label}: {1e3 * wall / n_tasks:.2f} ms a task ({1e3 * cpu / n_tasks:.2f} ms of CPU); "
            f"the master's peak is {(folder / 'peak').read_text()} MB"
        )
    wall, cpu, *_ = run(*HPCBLR, "status", folder / "out", "--format", "json")
    print(f"status: {wall:.2f} s ({cpu:.2f} s of CPU)")
    size = (folder / "out" / "campaign.h5").stat().st_size
    print(f"campaign.h5: {size / 1e6:.0f} MB")


def trivial(folder):
    result = hpcblr.load(folder / "result.h5")

    def fit_job(team, job, control):
        control.output.hardlink_to(folder / "result.h5")
        return result

    work.fit_job = fit_job
    assert hpcblr.batch(folder / "campaign.toml", folder / "out").complete
    if is_leader():
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        (folder / "peak").write_text(f"{peak:.0f}")


def small_job():
    truth = EXAMPLE["truth"]
    fixed = {k: v for k, v in truth.items() if k not in ("log_mass", "mu", "theta_i", "response")}
    return {
        "redshift": 0.02,
        "temperature": 1,
        "simulation": {"epochs": 8, "cadence": 4, "continuum_cadence": 3, "pixels": 16, "snr": 5},
        "truth": truth,
        "priors": fixed | {"resolution": 500, "narrow_width": 120, "continuum_tau": 50},
        "sampler": {"particles": 16, "target_ess": 40},
    }


def scaling(folder, n_tasks=60):
    """Fits of the demo job, each cut short at the same number of calls."""
    (folder / "campaign.toml").write_text(f"job = '{DEMO}'\nseeds = {n_tasks}")
    batch = [*HPCBLR, "batch", folder / "campaign.toml", "--set", "sampler.max_calls=100000", "-o"]
    one, alone, *_ = run(*batch, folder / "one", "--workers", 1, statuses=[75])
    two, cpu, *_ = run("mpiexec", "-n", 3, *batch, folder / "two", statuses=[75])
    print(f"1 core: {one:.1f} s ({alone:.1f} s of CPU)")
    print(f"3 ranks: {two:.1f} s ({cpu:.1f} s of CPU); {one / two:.2f} times the throughput")


def scan(folder, n_points=1_000_000):
    (folder / "campaign.toml").write_text(
        f"job = '{DEMO}'\nevaluate = 'model'\ndraws = {n_points}\n[scan]\n"
        "priors.log_mass = {sobol = [6, 8]}\npriors.mu = {log_sobol = [1, 20]}"
    )
    wall, cpu, peak, _ = run(*HPCBLR, "batch", folder / "campaign.toml", "-o", folder / "out")
    size = (folder / "out" / "campaign.h5").stat().st_size
    print(f"{wall:.1f} s ({cpu:.1f} s of CPU); {size / 1e6:.0f} MB on disk; peak {peak:.0f} MB")


if __name__ == "__main__":
    name, *arguments = sys.argv[1:] or sys.exit(__doc__)
    if name == "trivial":
        trivial(Path(*arguments))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            benchmark = {"overhead": overhead, "scaling": scaling, "scan": scan}[name]
            benchmark(Path(scratch), *map(int, arguments))
