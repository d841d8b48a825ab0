"""The coverage of the default likelihood, on gas that is the model and on gas that is not.

    python benchmarks/departures.py                        # the figures of the trials so far
    python benchmarks/departures.py --fit DIR [STUDY ...]  # fit the missing ones first

The fits take many CPU-hours, so each adds a row to calibration/trials.csv as it ends. Several
processes may share one DIR. After a change to the model or the likelihood, delete that file.
"""

import argparse
import csv
import json
from collections import Counter
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

import numpy as np

import hpcblr
from hpcblr.analysis.calibration import Trial, calibration, statistics
from hpcblr.blr.departures import KINDS

HERE = Path(__file__).parent / "calibration"
TRIALS = HERE / "trials.csv"
PARAMETERS = ("log_mass", "theta_i", "tau_mean")
CLEAN = {"departures.random": False}


@dataclass(frozen=True)
class Study:
    job: str
    seeds: range
    simulated: dict = field(default_factory=dict)
    fitted: dict = field(default_factory=dict)


STUDIES = {
    "campaigns": Study("departures", range(9000, 9100)),
    "clean": Study("departures", range(9200, 9260), CLEAN),
    "clean-white": Study("departures", range(9200, 9260), CLEAN, {"likelihood": "white"}),
    "singles": Study("single-departures", range(9300, 9360)),
    "clean-singles": Study("single-departures", range(9400, 9460), CLEAN),
    "seyferts": Study("seyferts", range(9500, 9530)),
}


def saved_rows():
    return list(csv.DictReader(TRIALS.read_text().splitlines())) if TRIALS.exists() else []


def trial_row(name, seed, folder):
    study = STUDIES[name]
    template = HERE / f"{study.job}.toml"
    job = hpcblr.simulate(template, folder, seed=seed, overrides=study.simulated, overwrite=True)
    result = hpcblr.fit(job, folder / "result.h5", overrides=study.fitted)
    header, drawn = result.record.header, folder / "departures.json"
    row = {"study": name, "seed": seed, "converged": result.converged, "grade": result.fit_grade}
    row["cpu_seconds"] = round(header.cpu_seconds)
    row["departures"] = " ".join(json.loads(drawn.read_text())) if drawn.exists() else ""
    for key in PARAMETERS:
        trial = Trial.of(header.truth[key], result.samples[key], result.weights())
        row |= {f"{key}_{part}": f"{value:.5g}" for part, value in asdict(trial).items()}
    return row


def fit_missing(names, work):
    """The studies advance together, each through its seeds in order."""
    order = sorted(
        (index / len(STUDIES[name].seeds), name, seed)
        for name in names
        for index, seed in enumerate(STUDIES[name].seeds)
    )
    for _, name, seed in order:
        if any((row["study"], int(row["seed"])) == (name, seed) for row in saved_rows()):
            continue
        folder = work / f"{name}-{seed}"
        try:
            folder.mkdir(parents=True)
        except FileExistsError:  # Another process has it. Delete the folder of one that was killed.
            continue
        row = trial_row(name, seed, folder)
        with TRIALS.open("a", newline="") as file:
            writer = csv.DictWriter(file, row, lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerow(row)


def trials_of(rows, key):
    return [Trial(*(float(row[f"{key}_{part.name}"]) for part in fields(Trial))) for row in rows]


def figures(trials):
    return (
        "in 68 %: {coverage_68:4.0%}; in 95 %: {coverage_95:4.0%}; mean error {bias:+.3f}; "
        "rms {rms:.3f}; worst {worst:.1f}σ; half-width {half_width:.3f}"
    ).format(**statistics(trials))


def report(name, rows):
    seconds = [float(row["cpu_seconds"]) for row in rows]
    trials = {key: trials_of(rows, key) for key in PARAMETERS}
    print(
        f"{name}: {len(rows)} of {len(STUDIES[name].seeds)} fitted, "
        f"{sum(row['converged'] == 'True' for row in rows)} converged; "
        f"{dict(Counter(row['grade'] for row in rows))}; CPU-seconds: median "
        f"{np.median(seconds):.0f}, mean {np.mean(seconds):.0f}; log_mass and theta_i together: "
        f"p = {calibration(trials, PARAMETERS[:2])['pooled']['p_value']:.2g}"
    )
    for key in PARAMETERS:
        print(f"  {key:10}", figures(trials[key]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--fit", type=Path, metavar="DIR", help="A folder for the fits.")
    parser.add_argument("--kinds", action="store_true", help="Give log M for each departure.")
    options = parser.parse_args()
    names = options.studies or list(STUDIES)
    if options.fit:
        fit_missing(names, options.fit)
    found = {name: [row for row in saved_rows() if row["study"] == name] for name in names}
    for name, rows in found.items():
        if rows:
            report(name, rows)
        for kind in KINDS if options.kinds else ():
            if own := [row for row in rows if kind in row["departures"].split()]:
                print(f"    {kind:18} {len(own):3}", figures(trials_of(own, "log_mass")))
    clean, white = (
        {row["seed"]: float(row["log_mass_width"]) for row in found.get(name, ())}
        for name in ("clean", "clean-white")
    )
    if pairs := [(clean[seed], white[seed]) for seed in clean.keys() & white.keys()]:
        ratio = np.divide(*np.median(pairs, axis=0))
        print(
            f"Median width of log M over the white likelihood's, in {len(pairs)} pairs: {ratio:.2f}"
        )


if __name__ == "__main__":
    main()
