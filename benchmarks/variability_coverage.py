"""Fit simulated count curves, and count how often the intervals for log ς² hold the truth.

    python benchmarks/variability_coverage.py [CURVES]

Each curve lasts 30 ks in 30 s bins over a flaring background, at rates from 0.01 to 30 a second.
"""

import sys
import tempfile

import numpy as np
from scipy import stats

import hpcblr

STUDIES = {
    # Exact coverage is expected only where the truth is drawn from the fit's own prior.
    "truth from the fit's prior, ς up to 0.02": ({"varsigma": {"uniform": [0, 0.02]}}, True),
    "default priors, log ς² from −6 to −3.5, τ_H from 0.3 to 100 ks": (
        {"log_rsvp": {"uniform": [-6, -3.5]}, "log_tau_high": {"uniform": [-2.46, 0.06]}},
        False,
    ),
    "constant sources, default priors": ({"log_rsvp": -30}, False),
}


def fit(rate, priors, keep_priors, seed):
    sampling = {"points": 1000, "cadence": 30, "time_unit": "s", "rate": rate}
    sampling |= {"background": min(0.03, rate / 3), "flares": 0.5}
    job = {"method": "variability", "redshift": 0, "simulation": sampling, "priors": priors}
    with tempfile.TemporaryDirectory() as folder:
        path = hpcblr.simulate(job, folder, seed=seed)
        result = hpcblr.fit(path, overrides={} if keep_priors else {"priors": {}}, seed=seed)
    summary = result.summary()
    entry = summary["parameters"]["log_rsvp"]
    return {
        "rate": rate,
        "rank": result.weights() @ (result.samples["log_rsvp"] < entry["truth"]),
        "width": (entry["upper"] - entry["lower"]) / 2,
        "calls": summary["likelihood_calls"],
        **{key: summary[key] for key in ("detected", "converged", "cpu_seconds")},
    }


def coverage(label, ranks):
    counts = [int((np.abs(ranks - 0.5) < level / 2).sum()) for level in (0.68, 0.95)]
    p = [
        stats.binomtest(k, len(ranks), q).pvalue for k, q in zip(counts, (0.68, 0.95), strict=True)
    ]
    print(
        f"  {label}: of {len(ranks)}, {counts[0]} in 68 % (p = {p[0]:.2g}) and {counts[1]} in 95 % "
        f"(p = {p[1]:.2g}); uniform ranks p = {stats.kstest(ranks, 'uniform').pvalue:.2g}"
    )


def main(n_curves):
    for study, (title, (priors, keep_priors)) in enumerate(STUDIES.items()):
        rates = np.geomspace(0.01, 30, n_curves // 3 if "constant" in title else n_curves)
        fits = [fit(rate, priors, keep_priors, 1000 * study + i) for i, rate in enumerate(rates)]
        found = {key: np.array([row[key] for row in fits]) for key in fits[0]}
        print(f"{title}: {found['converged'].sum()} converged, {found['detected'].sum()} detected")
        if "constant" not in title:
            coverage("all", found["rank"])
            coverage("detected", found["rank"][found["detected"]])
            coverage("above 1 a second", found["rank"][rates > 1])
            print(f"  limits below the truth: {(found['rank'][~found['detected']] > 0.99).sum()}")
            print(f"  median half-width {np.median(found['width']):.2f} dex")
        for key in "cpu_seconds", "calls":
            print(
                f"  {key}: median {np.median(found[key]):.4g}, most {found[key].max():.4g}",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 60)
