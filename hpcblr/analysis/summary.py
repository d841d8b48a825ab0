"""A result's numbers as plain data: what `hpcblr summary --format json` prints."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from hpcblr.analysis.adequacy import adequacy, withhold
from hpcblr.analysis.methods import hook
from hpcblr.analysis.modes import SIGNIFICANT, find_modes
from hpcblr.analysis.selection import select
from hpcblr.analysis.verdict import LEAST_DEPTH, Check, checks, named_columns
from hpcblr.base import Floats, InputError
from hpcblr.parameters import Distribution
from hpcblr.sampling.sampler import depth
from hpcblr.sampling.weights import Weighting, jackknife_error
from hpcblr.store.record import Record

Summary = dict[str, Any]
LEAST_ESS = 50
"""For the intervals of a mode or of a selection to be worth quoting."""
QUANTILES = {"median": 0.5, "lower": 0.16, "upper": 0.84}


def weigh(record: Record, temperature: float | None) -> Weighting:
    """The posterior at a temperature, by default the run's own."""
    if not len(record.state.samples):
        raise InputError("This run has no samples yet. Run the same fit command to continue it.")
    if temperature is None or temperature == record.header.temperature:
        return Weighting(record.state, record.header.temperature)
    if not 1 <= temperature < math.inf:
        raise InputError(f"The temperature is {temperature:g}, and must be at least 1.")
    if depth(record.state, temperature) < LEAST_DEPTH:
        raise InputError(
            f"The levels do not reach T = {temperature:g}; the lowest they reach is about "
            f"{lowest_temperature(record):.3g}. To extend the run, repeat the fit command with the "
            f"same output and --set temperature={temperature:g}"
            f"{' --set likelihood=correlated' if _is_correlated(record) else ''}."
        )
    return Weighting(record.state, temperature)


def _is_correlated(record: Record) -> bool:
    return record.header.setup.get("likelihood") == "correlated"


def lowest_temperature(record: Record) -> float:
    low, high = 1.0, 1e9
    for _ in range(14):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if depth(record.state, middle) >= LEAST_DEPTH else (middle, high)
    return high * 1.005


def summarise(
    record: Record, temperature: float | None = None, where: str | None = None
) -> Summary:
    """With `where`, the evidence, parameters and modes are those of that part of the posterior."""
    header, state = record.header, record.state
    summary: Summary = {
        "name": header.name,
        "method": header.method,
        "converged": False,
        **adequacy([]),
        "stopped": header.stopped,
        "likelihood": header.setup.get("likelihood"),
        "temperature": header.temperature,
        "automatic_temperature": header.automatic_temperature
        and temperature in (None, header.temperature),
        "log_evidence": None,
        "log_evidence_error": None,
        "cpu_seconds": header.cpu_seconds,
        "likelihood_calls": state.calls,
        "levels": len(state.thresholds),
        "checks": [{"name": "levels", "passed": False, "detail": "still being built"}],
        "parameters": {},
        "modes": [],
        "notes": header.notes,
    }
    if "outliers" in header.facts:
        summary["left_out"] = header.facts["outliers"]
    if not len(state.samples) and temperature is None and where is None:
        return summary
    weighting = weigh(record, temperature)
    verdict = list(checks(record, weighting))
    columns = named_columns(record, weighting)
    if where is not None:
        chosen = select(where, columns)
        share = weighting.means(chosen)
        if not share[0] > 0:
            raise InputError(f"where {where!r}: no sample with any weight meets this condition")
        summary["where"] = {"condition": where, **share_of(share)}
        weighting = weighting.within(chosen)
    described = _describe(record, weighting, columns)
    if where is not None:
        needed = min(LEAST_ESS, header.target_ess)
        detail = f"{described['ess']:.0f} effective samples; at least {needed:g} needed"
        verdict.append(Check("selection", described["ess"] >= needed, detail))
    modes = find_modes(record, weighting, SIGNIFICANT)
    summary |= {
        "converged": all(check.passed for check in verdict),
        "temperature": weighting.temperature,
        "log_evidence": weighting.log_evidence,
        "log_evidence_error": weighting.log_evidence_error,
        "checks": [asdict(check) for check in verdict],
        **described,
        "modes": [
            {
                "weight": mode.weight,
                "weight_error": mode.weight_error,
                "where": " and ".join(mode.conditions),
                **(_describe(record, mode.weighting, columns) if mode.conditions else described),
            }
            for mode in modes
        ],
    }
    summary |= adequacy(list(hook(header.method, "fit_checks")(record, described["parameters"])))
    if summary["adequate"] is False:
        withhold([summary, *summary["modes"]])
    for number, mode in enumerate(summary["modes"], 1):
        if mode["where"] and mode["ess"] < LEAST_ESS:
            remark = (
                f"Mode {number} has only {mode['ess']:.0f} effective samples: raise "
                "sampler.target_ess before quoting its intervals."
            )
            for part in (mode, summary):
                part["remarks"] = [*part.get("remarks", ()), remark]
    finite: Summary = _without_infinities(summary)
    return finite


def share_of(means: Floats) -> dict[str, float]:
    return {"weight": float(means[0]), "weight_error": jackknife_error(means)}


def _describe(record: Record, weighting: Weighting, columns: Mapping[str, Floats]) -> Summary:
    header = record.header
    parameters = {name: _interval(weighting, values) for name, values in columns.items()}
    for name, prior in header.free_priors().items():
        parameters[name]["flags"] = _flags(parameters[name], prior)
    for name, stored in header.priors.items():
        if "fixed" in stored and "[" not in name:
            parameters[name] = dict.fromkeys(QUANTILES, stored["fixed"]) | {
                "ess": None,
                "flags": ["fixed"],
            }
    for name, entry in parameters.items():
        entry["unit"], entry["label"] = header.units[name], header.labels[name]
        if name in header.truth:
            entry["truth"] = header.truth[name]
    described = {"ess": min(parameters[n]["ess"] for n in header.watched), "parameters": parameters}
    hook(header.method, "annotate")(described, record, weighting)
    return described


def _interval(weighting: Weighting, values: Floats) -> Summary:
    """Each quantile's Monte Carlo error is that of the probability below it, carried across."""
    probabilities = np.array(list(QUANTILES.values()))
    found = weighting.quantiles(values, probabilities)
    slack = np.array([jackknife_error(weighting.means(values <= value)) for value in found])
    low, high = weighting.quantiles(
        values, np.array([probabilities - slack, probabilities + slack])
    )
    return {
        **dict(zip(QUANTILES, found.tolist(), strict=True)),
        "mc_error": dict(zip(QUANTILES, ((high - low) / 2).tolist(), strict=True)),
        "ess": weighting.ess(values),
        "flags": [],
    }


def _flags(entry: Summary, prior: Distribution) -> list[str]:
    low, high = prior.cdf(np.array([entry["lower"], entry["upper"]]))
    if high - low > 0.5:
        return ["unconstrained"]
    # A Gaussian centred on the edge has 0.17 here, and one centred 2σ away has 0.5.
    return [
        f"{side} edge"
        for side, gap in (("lower", low), ("upper", 1 - high))
        if gap < 0.3 * (high - low) and prior.shape != "normal"
    ]


def _without_infinities(value: Any) -> Any:
    """JSON has no way to write them."""
    if isinstance(value, dict):
        return {key: _without_infinities(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_infinities(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
