"""Which parameters one spectrum constrains, by the rule of Raimundo et al. (2020), section 4."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from hpcblr.analysis.methods import reverberation
from hpcblr.analysis.summary import Summary
from hpcblr.analysis.verdict import Check
from hpcblr.sampling.weights import Weighting
from hpcblr.store.record import Record

fit_checks = reverberation.fit_checks

FILLING_STEPS = 40_000
"""For each particle, at 400 effective samples. Solutions that need a strongly varying continuum
take about this long to fill. All particles start short of them, so no jackknife sees the lack."""
UNCONSTRAINED = 1 / 2
MARGINAL = 1 / 3
"""Shares of the prior's range. The paper gives the first, and calls 38 % and 47 % marginal."""
FROM_THE_LAG = (
    "log_mass",
    "mu",
    "r_0",
    "r_mean",
    "r_median",
    "r_min",
    "sigma_r",
    "tau_mean",
    "tau_median",
)


def annotate(part: Summary, record: Record, weighting: Weighting) -> None:
    header = record.header
    for name, entry in part["parameters"].items():
        if name in FROM_THE_LAG and entry["ess"] is not None:
            entry["constraint"] = "follows the lag prior"
        elif (share := _share_of_range(entry, header.priors.get(name, {}))) is not None:
            grades = ("constrained", "marginal", "unconstrained")
            entry["constraint"] = grades[(share > MARGINAL) + (share > UNCONSTRAINED)]
    reverberation.annotate(part, record, weighting)
    if "inflow" in part:
        flow = part["parameters"]["f_flow"]
        flow["constraint"] = "unconstrained" if flow["flags"] else "constrained"
    for entry in part["parameters"].values():
        if "constraint" in entry:
            entry["flags"] = [
                entry["constraint"],
                *(f for f in entry["flags"] if f != "unconstrained"),
            ]
    part["remarks"] = [
        f"The mass follows the prior on the mean lag ({header.setup['size.lag']:.3g} d, "
        f"{header.setup['size.width']:g} dex) and is no independent measurement; "
        "beta depends on the epoch.",
        *part.get("remarks", ()),
    ]


def _share_of_range(entry: Summary, prior: Mapping[str, Any]) -> float | None:
    if "shape" not in prior:
        return None
    if prior["shape"] == "normal":  # the range of a uniform prior with the same 68 % interval
        return (entry["upper"] - entry["lower"]) / (2 * prior["width"] / 0.68)
    scale = math.log if prior["shape"] == "log_uniform" else float
    return (scale(entry["upper"]) - scale(entry["lower"])) / (
        scale(prior["high"]) - scale(prior["low"])
    )


def checks(record: Record, weighting: Weighting) -> Iterator[Check]:
    state, header = record.state, record.header
    if "continuum_sigma_hat" in header.columns:
        steps = len(state.samples) * state.thin // len(state.particles)
        needed = FILLING_STEPS * min(header.target_ess / 400, 1)
        detail = f"{steps:,} steps for each particle; at least {needed:,.0f} needed"
        yield Check("free continuum", steps >= needed, detail)
