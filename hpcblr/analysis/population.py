"""The distribution of a quantity over many objects, and its trends with others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hpcblr.analysis import hierarchy
from hpcblr.analysis.caveats import listed
from hpcblr.analysis.measured import described
from hpcblr.analysis.members import Member
from hpcblr.analysis.references import mass_relation
from hpcblr.analysis.summary import Summary
from hpcblr.analysis.virial import FACTORS
from hpcblr.base import Floats, InputError
from hpcblr.parameters import Parameter

TRENDS = ("theta_i", "log_mass", "log_l5100", "log_eddington", "log_shape")
LEAST_OBJECTS, LEAST_FOR_TREND = 2, 4
MAX_DEX = 2.0
BOUND_RANGE = 1000
"""A bound on the dispersion may be this many times larger or smaller than the default."""
LEAST_SAMPLES = 20
"""Effective ones, after an object's prior is divided out."""
TREND_SAMPLES = 200_000
"""Of all objects together, unless that leaves each fewer than 250."""


@dataclass(frozen=True, repr=False)
class Population:
    summary: Summary
    """What `hpcblr population --format json` prints."""
    samples: dict[str, dict[str, Floats]]
    """For each quantity, equally weighted samples of its mean, dispersion and predictive value."""
    trends: dict[tuple[str, str], dict[str, Floats]]
    """For each quantity and covariate, samples of the intercept, slope and scatter."""
    members: list[Member]
    inputs: Sequence[Path] = ()
    """The files that it was read from, which its report must not replace."""

    def __repr__(self) -> str:
        return f"<Population of {len(self.members)} objects: {', '.join(self.samples)}>"


def describe(
    members: Sequence[Member],
    names: Sequence[str] = (),
    against: Sequence[str] | None = None,
    max_dispersion: float | None = None,
    seed: int = 0,
    notes: Sequence[str] = (),
) -> Population:
    """By default the virial factors, and their trends with whichever of `TRENDS` are known."""
    # In one order, so that the order of the files cannot reach the result.
    members = sorted(members, key=lambda member: member.name)
    names = names or [name for name in FACTORS if len(having(members, name)) >= LEAST_OBJECTS]
    if not names:
        fault = (
            "Fewer than two objects have a virial factor, which needs a reverberation fit to "
            "spectra, or a mass and a column log_vp_sigma. Choose another quantity with "
            "--parameter, such as log_mass."
        )
        raise InputError(" ".join([*notes, fault]))
    summary: Summary = {"objects": len(members), "quantities": {}, "notes": list(notes)}
    found = Population(summary, {}, {}, members)
    for name in dict.fromkeys(names):
        rng = np.random.default_rng(seed)
        used = _enough(members, LEAST_OBJECTS, notes, name)
        bound = _bound(used, name, max_dispersion)
        fit = _distribution(used, name, bound, rng)
        mean, dispersion = fit.moments()
        samples = {"mean": mean, "dispersion": dispersion, "predictive": fit.predictive(rng)}
        parameter = used[0].parameter(name)
        found.samples[name] = samples
        part: Summary = {
            "unit": parameter.unit,
            "label": parameter.label,
            "objects": len(used),
            "max_dispersion": bound,
            "parameters": _entries(samples, parameter),
            "members": {m.name: m.described(name) for m in used},
            "trends": {},
        }
        summary["quantities"][name] = part
        summary["notes"] += _cautions(members, used, name, fit.width, bound)
        usual = [x for x in TRENDS if name in FACTORS and _varies(having(used, x), x)]
        for x in usual if against is None else [x for x in against if x != name]:
            pairs = _enough(members, LEAST_FOR_TREND, notes, name, x)
            found.trends[name, x], part["trends"][x] = _trend(pairs, name, x, bound, rng)
    counted = [m for m in members if m.header and any(name in m.samples for name in names)]
    summary["caveats"] = {m.name: _caveats(m, names) for m in counted}
    return found


def _caveats(member: Member, names: Sequence[str]) -> list[str]:
    """Its fit's, with the flags of these quantities and of the mass that they may rest on."""
    flagged = [name for name in dict.fromkeys([*names, "log_mass"]) if name in member.flags]
    flags = [f"{name}: {', '.join(member.flags[name])}." for name in flagged]
    return [*flags, *member.caveats]


def having(members: Sequence[Member], *names: str) -> list[Member]:
    return [member for member in members if all(name in member.samples for name in names)]


def _varies(members: Sequence[Member], name: str) -> bool:
    middles = {np.median(member.samples[name]) for member in members}
    return len(members) >= LEAST_FOR_TREND and len(middles) > 1


def _enough(
    members: Sequence[Member], least: int, notes: Sequence[str], *names: str
) -> list[Member]:
    if len(used := having(members, *names)) < least:
        fault = f"{len(used)} of the objects have {' and '.join(names)}, and {least} are needed."
        raise InputError(" ".join([*notes, fault]))
    for name in names:
        if not np.ptp(_stacked(used, name)):
            raise InputError(f"{name} is exactly the same in every object. Choose another.")
    return used


def _stacked(members: Sequence[Member], name: str) -> Floats:
    return np.array([member.values(name) for member in members])


def _widest(members: Sequence[Member], name: str) -> float:
    """The prior's bound on the dispersion."""
    spread = float(_stacked(members, name).std())
    return max(MAX_DEX, 2 * spread) if name.startswith("log") else 4 * spread


def _bound(members: Sequence[Member], name: str, given: float | None) -> float:
    usual = _widest(members, name)
    if given is not None and not usual / BOUND_RANGE <= given <= usual * BOUND_RANGE:
        raise InputError(
            f"--max-dispersion is {given:g}. For {name}, give from {usual / BOUND_RANGE:g} to "
            f"{usual * BOUND_RANGE:g}."
        )
    return given or usual


def _weights(members: Sequence[Member], *names: str) -> Floats:
    """One over the interim prior. Quantities that derive from one parameter share its prior."""
    log_prior = np.array([sum(dict(map(m.interim_prior, names)).values()) for m in members])
    return np.exp(log_prior.min(axis=1, keepdims=True) - log_prior)


def _distribution(
    members: Sequence[Member], name: str, bound: float, rng: np.random.Generator
) -> hierarchy.Hyperposterior:
    values, (lows, highs) = _stacked(members, name), np.transpose([m.limits(name) for m in members])
    limits = float(lows.min()), float(highs.max())
    inside = (values >= limits[0]) & (values <= limits[1])
    for member in np.array(members, object)[inside.mean(axis=1) < 0.5]:
        raise InputError(
            f"{member.name}: {name} lies outside {limits[0]:g} to {limits[1]:g}. Check its unit."
        )
    return hierarchy.infer(values, _weights(members, name) * inside, bound, rng, limits=limits)


def _trend(
    members: Sequence[Member], name: str, covariate: str, bound: float, rng: np.random.Generator
) -> tuple[dict[str, Floats], Summary]:
    """The covariate has a population of its own, or its errors would flatten the line."""
    y, x, weights = (
        _stacked(members, name),
        _stacked(members, covariate),
        _weights(members, name, covariate),
    )
    if np.ptp(x, axis=1).any():
        spread = _distribution(members, covariate, _widest(members, covariate), rng)
        weights *= spread.density(x).clip(1e-300)
    pivot = float(f"{np.median(x):.3g}")
    kept = slice(max(TREND_SAMPLES // len(members), 250))
    fit = hierarchy.infer(y[:, kept], weights[:, kept], bound, rng, x[:, kept] - pivot)
    samples = {"intercept": fit.centre, "slope": fit.slope, "scatter": fit.width}
    own, other = members[0].parameter(name), members[0].parameter(covariate)
    entries = _entries(samples, own)
    per = "" if other.unit.startswith("dex") else other.unit
    entries["slope"]["unit"] = (
        f"{entries['scatter']['unit'] or 1}/{per}" if per else entries["scatter"]["unit"]
    )
    return samples, {
        "objects": len(members),
        "pivot": pivot,
        "p_positive": float(np.mean(fit.slope > 0)),
        "parameters": entries,
    }


def _entries(samples: dict[str, Floats], parameter: Parameter) -> Summary:
    entries = {}
    for key, values in samples.items():
        spread = key in ("dispersion", "scatter") and parameter.unit.startswith("dex")
        named = replace(
            parameter, label=rf"\mathrm{{{key}}}", unit="dex" if spread else parameter.unit
        )
        entries[key] = described(named, values)
        entries[key] |= {"mean": float(values.mean()), "sd": float(values.std())}
    return entries


def _cautions(
    members: Sequence[Member], used: Sequence[Member], name: str, widths: Floats, bound: float
) -> list[str]:
    notes = []
    if lacking := [member.name for member in members if name not in member.samples]:
        notes.append(f"Left out for want of {name}: {listed(lacking)}.")
    if np.mean(widths > 0.9 * bound) > 0.05:
        notes.append(
            f"The dispersion of {name} reaches its prior's bound of {bound:.3g}, so the intervals "
            "depend on --max-dispersion."
        )
    if limited := [member.name for member in used if name in member.limited]:
        notes.append(
            f"There is only a limit on {name} for {listed(limited)}. Such objects count through "
            "their samples, with the prior divided out."
        )
    weights = _weights(used, name)
    sizes = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1)
    if thin := [m.name for m, size in zip(used, sizes, strict=True) if size < LEAST_SAMPLES]:
        notes.append(
            f"With the prior on {name} divided out, fewer than {LEAST_SAMPLES} samples count for "
            f"{listed(thin)}. Their priors matter more than their data; widen those priors."
        )
    if any(m.header and m.header.method == "single-epoch" for m in used) and name == "log_mass":
        notes.append("A single-epoch mass follows its prior on the lag, which stays in force.")
    if name in ("log_mass", "log_eddington"):
        headers = [m.header for m in used if m.header and m.header.method == "variability"]
        notes += dict.fromkeys(map(mass_relation, headers))
    return notes
