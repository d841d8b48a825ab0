"""Limits where variability is not detected, and what to know before quoting the mass."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hpcblr.analysis.adequacy import FitCheck, chi_squared_check
from hpcblr.analysis.summary import Summary
from hpcblr.analysis.verdict import Check, named_columns
from hpcblr.analysis.virial import LOG_EDDINGTON
from hpcblr.sampling.weights import Weighting
from hpcblr.store.record import Record

DETECTION = 3.5
"""The posterior mean of ln L over that of a constant source. The peak is about 1 higher, so this
is Δχ² = 9, which fewer than 1 % of constant sources reach."""
LIMIT = 0.99
HEAVIEST = 0.02


def checks(record: Record, weighting: Weighting) -> Iterator[Check]:
    """A poor proposal, for the parameters or for the hidden curve, shows as a few huge weights."""
    share = float(weighting.weights.max())
    allowed = max(HEAVIEST, 4 / record.header.target_ess)
    detail = f"the heaviest sample holds {share:.1%} of the weight; at most {allowed:.0%} allowed"
    yield Check("importance weights", share <= allowed, detail)


def fit_checks(record: Record, parameters: Summary) -> Iterator[FitCheck]:
    """Whether each point lies as near to what the others predict as the process says it should."""
    if "residual" in record.draws:
        deviates = record.draws["residual"].values
        value = float(np.mean(deviates**2))
        detail = f"χ²/N = {value:.3g}, against the quoted errors and the other points"
        yield chi_squared_check(value, len(deviates), 4, detail)


def annotate(part: Summary, record: Record, weighting: Weighting) -> None:
    columns, parameters = named_columns(record, weighting), part["parameters"]
    log_l = np.where(weighting.weights > 0, weighting.samples.exact_log_l, 0)
    gain = float(weighting.weights @ log_l - record.header.facts["constant_log_likelihood"])
    part["detected"], part["log_likelihood_gain"] = gain > DETECTION, gain
    remarks: list[str] = part.setdefault("remarks", [])
    if part["detected"]:
        remarks += _break(parameters["log_tau_high"], record, weighting)
    else:
        for name, side, level in (("log_rsvp", "upper", LIMIT), ("log_mass", "lower", 1 - LIMIT)):
            parameters[name][f"{side}_limit"] = float(
                weighting.quantiles(columns[name], np.array(level))
            )
        if "varsigma" in columns:
            parameters["varsigma"]["upper_limit"] = 10 ** (
                parameters["log_rsvp"]["upper_limit"] / 2
            )
        remarks.append(
            f"Variability is not detected: ln L is {gain:.1f} above a constant source's, where "
            f"{DETECTION} is needed. log_rsvp and log_mass are {LIMIT:.0%} limits."
        )
    remarks += _calibration(parameters, record)
    if "outlier" in record.draws:
        part["outliers"] = int(record.draws["outlier"].values.sum())
        remarks += _outliers(record)


def _break(entry: dict[str, Any], record: Record, weighting: Weighting) -> Iterator[str]:
    """ς² is the power above the break. If the data do not reach there, the prior supplies it."""
    if "log_tau_high" not in record.header.columns:
        return
    step = np.median(np.diff(np.unique(record.data["light_curve/time"].values)))
    if entry["lower"] < np.log10(step):
        yield (
            "The break may lie at time scales shorter than the sampling. Then ς² is larger than "
            "the data can show, so its upper bound and the mass's lower bound rest on the prior."
        )


def _calibration(parameters: dict[str, Any], record: Record) -> Iterator[str]:
    low, high = record.header.facts["calibrated_log_rsvp"]
    rsvp, mass = parameters["log_rsvp"], parameters["log_mass"]
    if not low <= (found := rsvp.get("upper_limit", rsvp["median"])) <= high:
        # Seconds taken for days, or the reverse, move it by five decades.
        hint = "" if low - 1 < found < high + 1 else " Check the unit of the times."
        yield (
            f"log_rsvp is outside the range on which the mass relation was calibrated, {low:g} to "
            f"{high:g}, so the mass is an extrapolation.{hint}"
        )
    if (luminosity := record.header.facts.get("log_bolometric")) and "lower_limit" not in mass:
        ratio = luminosity - LOG_EDDINGTON - mass["median"]
        if not -3 <= ratio <= 0:
            yield (
                f"This mass implies L/L_Edd = {10**ratio:.2g}. The relation was calibrated on "
                "unobscured AGN from 0.001 to 1."
            )


def _outliers(record: Record) -> Iterator[str]:
    flagged, deviates = record.draws["outlier"].values, record.draws["residual"].values
    if flagged.any():
        worst = np.argmax(np.abs(deviates) * flagged)
        time = record.draws["residual_time"].values[worst]
        yield (
            f"Outliers: {flagged.sum():,} of {len(flagged):,} points, the worst "
            f"{deviates[worst]:+.1f}σ at {time:.10g} rest-frame days. They were fitted, and "
            "raise ς²; mask any that are faulty."
        )
