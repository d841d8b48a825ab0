"""Fit light curves that have outliers and understated errors, and compare log ς² with the truth.

    python benchmarks/variability_robustness.py [STUDY ...] [--curves N] [--seed S]

The studies are `faulty`, `clean` and `beyond`. The curves take the samplings in turn, and are made
here and not by `simulate`, so that their noise need not be that of the likelihood. Seeds up to 4001
were used to design the method.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

import hpcblr
from hpcblr.analysis.calibration import Trial, statistics
from hpcblr.data.ogip import DAY
from hpcblr.variability.process import Process

SAMPLINGS = [
    f"{kind}, {pace}" for kind in ("optical", "rates", "counts") for pace in ("dense", "sparse")
]
SIZES = ("3 to 10 errors", "3 to 10 steps", "gross")
"""A step is the rms difference between adjacent points, which is more than their error."""
OUTLIERS = 0.01
BACKGROUND = 0.05
"""Of the mean rate, for counts. Its own region is seven times the source's."""


@dataclass
class Curve:
    """A source, and how it is measured. Fluxes have a mean of 1."""

    sampling: str
    seconds: np.ndarray
    flux: np.ndarray
    error: np.ndarray
    photons: float
    """The mean number in a bin."""
    log_rsvp: float
    background_counts: np.ndarray

    @property
    def is_counts(self):
        return self.sampling.startswith("counts")


def source(sampling, rng, louder=0.0):
    """A curve like those that the method is used on, with `louder` added to its log ς²."""
    match sampling.split(", "):
        case "optical", "dense":
            seconds, rsvp, tau = rng.uniform(0, 400, 400) * DAY, (-8.7, -7.5), (6.4, 7.4)
        case "optical", "sparse":
            days = rng.uniform(0, 220, 200) + 365 * rng.integers(6, size=200)
            seconds, rsvp, tau = days * DAY, (-8.7, -7.5), (6.4, 7.4)
        case _, "dense":
            seconds, rsvp, tau = 100.0 * np.arange(500), (-5.5, -4), (3.3, 4.5)
        case _, "sparse":
            seconds, rsvp, tau = rng.uniform(0, 100, 200) * DAY, (-7.3, -6.2), (5.3, 6.3)
    seconds = np.sort(seconds)
    log_rsvp, tau = rng.uniform(*rsvp) + louder, 10 ** rng.uniform(*tau)
    if sampling.startswith("optical"):
        process, photons = Process.ou(10**log_rsvp, tau), 10 ** rng.uniform(2.8, 4)
    else:
        process = Process.sup_ou(10**log_rsvp, tau, 1e8)
        photons = 10 ** rng.uniform(0.7 if sampling.startswith("counts") else 1.7, 3)
    flux = np.exp(process.simulate(seconds, rng))
    flux /= flux.mean()
    if sampling.startswith("optical"):
        error = rng.lognormal(0, 0.25, len(flux)) / np.sqrt(photons)
    else:
        error = np.sqrt((flux + BACKGROUND) / photons)
    elsewhere = rng.poisson(7 * photons * BACKGROUND, len(flux))
    return Curve(sampling, seconds, flux, error, photons, log_rsvp, elsewhere)


def measured(curve, scale, rng):
    """The fluxes, with noise that is `scale` times their quoted errors in every point."""
    if not curve.is_counts:
        return curve.flux + scale * curve.error * rng.standard_normal(len(curve.flux))
    expected = curve.photons * (curve.flux + BACKGROUND)
    if scale > 1:
        expected = rng.gamma(expected / (scale**2 - 1), scale**2 - 1)
    return rng.poisson(expected) / curve.photons - BACKGROUND


def with_outliers(curve, values, scale, size, rng, share=OUTLIERS):
    """The values with some made wrong, and which those are."""
    rows = rng.choice(len(values), round(share * len(values)), replace=False)
    values, shifts = values.copy(), rng.uniform(3, 10, len(rows)) * rng.choice([-1, 1], len(rows))
    if size == "3 to 10 errors":
        values[rows] += shifts * scale * curve.error[rows]
    elif size == "3 to 10 steps":
        values[rows] += shifts * np.std(np.diff(values))
    else:
        values[rows] = [rng.choice([0, 10 * value, 99.99]) for value in values[rows]]
    return values, rows


def fit(curve, values, rng, **keys):
    """What one fit gives."""
    table = {"band": "optical" if curve.sampling.startswith("optical") else "xray"}
    if curve.is_counts:
        counts = np.round(curve.photons * (values + BACKGROUND)).clip(0)
        table["data"] = {"counts": counts, "back": curve.background_counts}
        table |= {"area_ratio": 7, "exposure": 10}
    else:
        table |= {"data": {"flux": values, "error": curve.error}, "host_flux": 0}
    table["data"] = {"time": curve.seconds} | table["data"]
    job = {"method": "variability", "redshift": 0, "light_curve": table | {"time_unit": "s"}}
    result = hpcblr.fit(job | keys, seed=int(rng.integers(2**31)))
    summary = result.summary()
    return {
        "trial": Trial.of(curve.log_rsvp, result.samples["log_rsvp"], result.weights()),
        "left out": len(summary["left_out"]),
        "withheld": not summary["adequate"],
        "unconverged": not summary["converged"],
        "undetected": not summary["detected"],
    }


def report(label, fits):
    """One line, with the pooled test that `hpcblr calibrate` makes."""
    found = {key: np.array([row[key] for row in fits]) for key in fits[0]}
    line = (
        "  {label:30}{n:4} curves; in 68 %: {coverage_68:4.0%}; in 95 %: {coverage_95:4.0%}; "
        "p = {p_value:<7.2g}; bias {bias:+.3f}; ±{half_width:.3f} dex; worst {worst:.1f}σ"
    ).format(label=label, n=len(fits), **statistics(list(found["trial"])))
    if "growth" in found:
        growth = found["growth"]
        line += f"; width over plain: median {np.median(growth):.2f}, mean {growth.mean():.2f}"
        line += f", over 1.2 in {(growth > 1.2).sum()}"
    counts = {"lost points": found["left out"] > 0}
    counts |= {key: found[key] for key in ("withheld", "unconverged", "undetected")}
    print(line, *(f"{key} {rows.sum()}" for key, rows in counts.items() if rows.any()), sep="; ")


def curves(n, seed, study):
    """Each curve's number, sampling and random numbers."""
    for i in range(n):
        yield i, SAMPLINGS[i % len(SAMPLINGS)], np.random.default_rng([seed, study, i])


def faulty(n, seed):
    """1 % of outliers, and errors understated by a factor from 1 to 2."""
    groups = defaultdict(list)
    for i, sampling, rng in curves(n, seed, 0):
        curve, scale = source(sampling, rng), rng.uniform(1, 2)
        size = SIZES[i // len(SAMPLINGS) % len(SIZES)]
        values, _ = with_outliers(curve, measured(curve, scale, rng), scale, size, rng)
        found = fit(curve, values, rng)
        for group in ("all", sampling, size):
            groups[group].append(found)
        if not found["withheld"]:
            groups["all that give a mass"].append(found)
        if i < 100:
            groups["the first 100"].append(found)
            groups["those, plain"].append(fit(curve, values, rng, likelihood="plain"))
    for group in (
        "the first 100",
        "those, plain",
        "all",
        "all that give a mass",
        *SAMPLINGS,
        *SIZES,
    ):
        report(group, groups[group])


def clean(n, seed):
    """Honest errors and no outliers, fitted with both likelihoods."""
    groups = defaultdict(list)
    for _, sampling, rng in curves(n, seed, 1):
        curve = source(sampling, rng)
        values = measured(curve, 1, rng)
        found, plain = fit(curve, values, rng), fit(curve, values, rng, likelihood="plain")
        for group in ("all", sampling):
            groups[group].append(found | {"growth": found["trial"].width / plain["trial"].width})
        groups["all, plain"].append(plain)
    for group in ("all", "all, plain", *SAMPLINGS):
        report(group, groups[group])


def departure(name, sampling, rng):
    """A curve and its values, with one fault of a kind or size that the method does not assume."""
    curve = source(sampling, rng, louder=1.0 if name == "ten times the variance" else 0.0)
    values, n = measured(curve, 1, rng), len(curve.flux)
    first = rng.integers(n // 10, 8 * n // 10)
    match name:
        case "errors understated 4 times":
            values = measured(curve, 4, rng)
        case "errors overstated 1.5 times":
            values = curve.flux + (values - curve.flux) / 1.5
        case "Student's t noise, 3 degrees":
            values = curve.flux + curve.error * rng.standard_t(3, n)
        case "a floor of the median error":
            values += np.median(curve.error) * rng.standard_normal(n)
        case "10 % gross outliers":
            values, _ = with_outliers(curve, values, 1, "gross", rng, share=0.1)
        case "a dropout of 2 to 15 points":
            values[first : first + rng.integers(2, 16)] = -BACKGROUND * curve.is_counts
    return curve, values


DEPARTURES = (
    "ten times the variance",
    "errors understated 4 times",
    "errors overstated 1.5 times",
    "Student's t noise, 3 degrees",
    "a floor of the median error",
    "10 % gross outliers",
    "a dropout of 2 to 15 points",
)


def beyond(n, seed):
    """One departure at a time, on a fifth as many curves each."""
    for study, name in enumerate(DEPARTURES, 2):
        cases = curves(n // 5, seed, study)
        report(name, [fit(*departure(name, sampling, rng), rng) for _, sampling, rng in cases])


if __name__ == "__main__":
    studies = {study.__name__: study for study in (faulty, clean, beyond)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--curves", type=int, default=180)
    parser.add_argument("--seed", type=int, default=4003)
    options = parser.parse_args()
    for name in options.studies:
        print(f"{name}: {studies[name].__doc__}", flush=True)
        studies[name](options.curves, options.seed)
