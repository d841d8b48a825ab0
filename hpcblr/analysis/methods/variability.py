"""Limits where variability is not detected, and what to know before quoting the mass."""

import tomllib
from collections.abc import Iterator

import numpy as np

from hpcblr.analysis.adequacy import FitCheck, Grade, chi_squared_check, graded
from hpcblr.analysis.references import mass_relation
from hpcblr.analysis.summary import Summary
from hpcblr.analysis.verdict import Check, named_columns
from hpcblr.analysis.virial import LOG_EDDINGTON
from hpcblr.base import Floats
from hpcblr.sampling.weights import Weighting
from hpcblr.store.record import Header, Record

DETECTION = 3.5
"""The posterior mean of ln L over that of a constant source. The peak is about 1 higher, so this
is Δχ² = 9, which fewer than 1 % of constant sources reach."""
LIMIT = 0.99
HEAVIEST = 0.02
FAR_OUTSIDE = 1.0
"""Dex beyond the relation's range, which is twice the scatter in log ς² at one mass."""
LOG_EDDINGTON_RANGE = (-3.0, 0.0)
JUMP = 4.0
"""A residual beyond this many standard deviations is not the process's."""
JUMP_SHARES = (0.1, 0.5)
"""Of χ². Jumps that hold half of it have at least doubled ς²."""
OVERSTATED = 0.7
"""A χ² a point below this, beyond its noise, shows errors that are too large."""
UNDERSTATED = 3.0
"""Scatter beyond this many times the errors may come from mixing several series."""
PHOTONS = (20, 10)
"""In a bin of rates. With fewer the fit is imperfect, and then inadequate."""
WIDEST = 1.0
"""Dex. Where the break is unresolved, a 68 % interval of log ς² wider than this is the prior's."""
CLOSE_PAIRS = 0.1
"""The share of the steps that must be shorter than the break for the data to show it."""


def checks(record: Record, weighting: Weighting) -> Iterator[Check]:
    """A poor proposal, for the parameters or for the hidden curve, shows as a few huge weights."""
    share = float(weighting.weights.max())
    allowed = max(HEAVIEST, 4 / record.header.target_ess)
    detail = f"the heaviest sample holds {share:.1%} of the weight; at most {allowed:.0%} allowed"
    yield Check("importance weights", share <= allowed, detail)


def fit_checks(record: Record, parameters: Summary) -> Iterator[FitCheck]:
    """Whether the process describes the curve, and whether the relation holds for the result."""
    found = [_calibrated_range(record.header, parameters), *_eddington(record.header, parameters)]
    if "residual" not in record.draws:
        # An unfinished run has not been shown adequate, but its mass may already be ruled out.
        yield from (check for check in found if check.grade == Grade.INADEQUATE)
        return
    deviates = record.draws["residual"].values
    yield _chi_squared(deviates)
    yield _jumps(deviates)
    yield from _excess_noise(record.header, parameters)
    yield from _resolution(record, parameters)
    yield from _photons(record)
    yield from found


def _chi_squared(deviates: Floats) -> FitCheck:
    """Whether each point lies as near to what the others predict as the process says it should."""
    value, n = float(np.mean(deviates**2)), len(deviates)
    detail = f"χ²/N = {value:.3g}, against the errors and the other points"
    if value < OVERSTATED * (1 - 3 * np.sqrt(2 / n)):
        detail += "; the errors seem to be too large, which lowers ς²"
        return FitCheck("chi squared", Grade.IMPERFECT, value, detail)
    return chi_squared_check(value, n, 4, detail)


def _jumps(deviates: Floats) -> FitCheck:
    """A few jumps raise ς² until χ² looks right, so they need a check of their own."""
    jumps = deviates[np.abs(deviates) > JUMP]
    share = float(jumps @ jumps / max(deviates @ deviates, len(deviates)))
    detail = f"{share:.0%} of χ² comes from points beyond {JUMP:g}σ"
    if share > JUMP_SHARES[0]:
        detail += ", so a few steps, flares or faults raise ς²"
    return graded("jumps", share, share, JUMP_SHARES, detail)


def _excess_noise(header: Header, parameters: Summary) -> Iterator[FitCheck]:
    """Noise that the default prior has no room for would be taken for variability."""
    if prior := header.free_priors().get("noise_excess"):
        entry, grade = parameters["error_scale"], Grade.GOOD
        detail = f"the scatter is {entry['median']:.3g} times what the quoted errors give"
        if entry["lower"] > UNDERSTATED:
            grade = Grade.IMPERFECT
            detail += "; check that the file holds only one series"
        if prior.cdf(np.array(parameters["noise_excess"]["lower"])) > 0.98:
            grade = Grade.INADEQUATE
            detail += ", which is all that the prior allows; correct them, or widen noise_excess"
        yield FitCheck("errors", grade, entry["median"], detail)


def _photons(record: Record) -> Iterator[FitCheck]:
    """Rates from few photons have skewed noise, which passes for fast variability.

    Counting makes a rate's variance rise with the rate, by one over the exposure. The median of
    that slope from bin to bin is not moved by a flare of the background, or by short exposures.
    """
    band = tomllib.loads(record.header.job)["light_curve"]["band"]
    if band != "xray" or "light_curve/error" not in record.data:
        return
    rate, error = (record.data[f"light_curve/{key}"].values for key in ("flux", "error"))
    rate, variance = rate / error.mean(), (error / error.mean()) ** 2
    steps = np.diff(rate)
    slopes = np.diff(variance)[steps != 0] / steps[steps != 0]
    rising = np.count_nonzero(slopes > 1e-9)
    if rising > len(slopes) / 2 + 1.5 * np.sqrt(len(slopes)):  # 3σ above chance
        photons = float(np.median(variance) / np.median(slopes) ** 2)
        detail = f"the errors imply about {photons:.2g} photons in a bin"
        if photons < PHOTONS[0]:
            detail += ", too few for Gaussian errors; give the raw counts, or longer bins"
        yield graded("photons", photons, -photons, (-PHOTONS[0], -PHOTONS[1]), detail)


def _resolution(record: Record, parameters: Summary) -> Iterator[FitCheck]:
    """Variability faster than the sampling looks like noise, and the prior on ς favours it."""
    entry = parameters["log_rsvp"]
    if "upper_limit" in entry or not _may_be_unresolved(record, parameters):
        return
    width = entry["upper"] - entry["lower"]
    if width > WIDEST or parameters["log_tau_high"]["median"] < _log_step(record, CLOSE_PAIRS):
        detail = (
            "the data cannot tell fast variability from noise, so log_rsvp rests on the prior; "
            "if the break is known, give log_tau_high a prior"
        )
        yield FitCheck("resolution", Grade.INADEQUATE, width, detail)


def _may_be_unresolved(record: Record, parameters: Summary) -> bool:
    """Whether the break may be shorter than the usual step. ς² is the power above the break."""
    is_free = "log_tau_high" in record.header.columns
    return is_free and parameters["log_tau_high"]["lower"] < _log_step(record, 0.5)


def _log_step(record: Record, quantile: float) -> float:
    """log₁₀ of a quantile of the days from one point to the next."""
    steps = np.diff(np.unique(record.data["light_curve/time"].values))
    return float(np.log10(np.quantile(steps, quantile)))


def _calibrated_range(header: Header, parameters: Summary) -> FitCheck:
    """Whether ς², or its upper limit, is like those of the galaxies behind the relation."""
    low, high = header.facts["calibrated_log_rsvp"]
    name = "log_rsvp_nucleus" if "log_rsvp_nucleus" in parameters else "log_rsvp"
    value = parameters[name].get("upper_limit", parameters[name]["median"])
    what = f"the limit on {name}" if "upper_limit" in parameters[name] else name
    detail = f"{what} is {value:.2f}, and the mass relation was calibrated from {low:g} to {high:g}"
    beyond = max(low - value, value - high, 0)
    if "upper_limit" in parameters[name] and value > high:
        detail += ", so these data set no useful limit on the mass"
    elif beyond > FAR_OUTSIDE:
        # Seconds taken for days, or the reverse, move it by five decades.
        detail += "; check the unit of the times, and what the column of fluxes holds"
    elif beyond:
        detail += ", so the mass is an extrapolation"
    return graded("calibrated range", beyond, beyond, (0, FAR_OUTSIDE), detail)


def _eddington(header: Header, parameters: Summary) -> Iterator[FitCheck]:
    mass, luminosity = parameters["log_mass"], header.facts.get("log_bolometric")
    if luminosity and "lower_limit" not in mass:
        ratio, (low, high) = luminosity - LOG_EDDINGTON - mass["median"], LOG_EDDINGTON_RANGE
        detail = (
            f"this mass implies L/L_Edd = {10**ratio:.2g}, and the relation was calibrated on "
            f"unobscured AGN from {10**low:g} to {10**high:g}"
        )
        beyond = max(low - ratio, ratio - high, 0)
        error = (mass["upper"] - mass["lower"]) / 2
        yield graded("Eddington ratio", beyond, beyond - error, (0, FAR_OUTSIDE), detail)


def annotate(part: Summary, record: Record, weighting: Weighting) -> None:
    """Add whether the source varies, limits if it does not, and remarks."""
    parameters = part["parameters"]
    log_l = np.where(weighting.weights > 0, weighting.samples.exact_log_l, 0)
    gain = float(weighting.weights @ log_l - record.header.facts["constant_log_likelihood"])
    part["detected"], part["log_likelihood_gain"] = gain > DETECTION, gain
    remarks: list[str] = part.setdefault("remarks", [])
    if not part["detected"]:
        _add_limits(parameters, record, weighting)
        rival = " with understated errors" if "error_scale" in parameters else ""
        remarks.append(
            f"Variability is not detected: ln L is {gain:.1f} above that of a constant source"
            f"{rival}, where {DETECTION} is needed. log_rsvp and log_mass are {LIMIT:.0%} limits."
        )
    elif _may_be_unresolved(record, parameters):
        remarks.append(
            "The break may lie at time scales shorter than the sampling. Then ς² is larger than "
            "the data can show, so its upper bound and the mass's lower bound rest on the prior."
        )
    if "outlier" in record.draws:
        part["outliers"] = int(record.draws["outlier"].values.sum())
        remarks += _outliers(record)
    part["mass_relation"] = mass_relation(record.header)
    remarks += [*_host(record.header, parameters), part["mass_relation"]]


def _add_limits(parameters: Summary, record: Record, weighting: Weighting) -> None:
    columns = named_columns(record, weighting)
    for name in columns.keys() & {"log_rsvp", "log_rsvp_nucleus", "varsigma", "log_eddington"}:
        parameters[name]["upper_limit"] = float(weighting.quantiles(columns[name], np.array(LIMIT)))
    least = weighting.quantiles(columns["log_mass"], np.array(1 - LIMIT))
    parameters["log_mass"]["lower_limit"] = float(least)


def _outliers(record: Record) -> Iterator[str]:
    """Those that were fitted. The ones that were left out are in the notes."""
    draws = record.draws
    flagged = draws["outlier"].values
    if flagged.any():
        deviates = draws["residual"].values[flagged]
        worst = np.argmax(np.abs(deviates))
        if "outlier_label" in draws:
            time = f"time {draws['outlier_label'].values[worst].decode()}"
        else:  # version 0.1.0 did not keep the file's own times
            time = f"{draws['residual_time'].values[flagged][worst]:.10g} rest-frame days"
        yield (
            f"Outliers that were fitted: {flagged.sum():,} of {len(flagged):,} points, the worst "
            f"{deviates[worst]:+.1f}σ at {time}. They raise ς²; mask any that are faulty."
        )


def _host(header: Header, parameters: Summary) -> Iterator[str]:
    is_stated = "host_flux" in tomllib.loads(header.job)["light_curve"]
    if "log_rsvp_nucleus" in parameters and not is_stated:
        yield (
            "No host_flux is stated, so log_rsvp includes the host's light, and the mass rests on "
            "the prior for host_fraction. Write host_flux = 0 if the host has been taken out or "
            "is negligible, as in a luminous quasar."
        )
