"""Virial factors and the Eddington ratio, as further columns of a fit's samples."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hpcblr.analysis.lag_options import LagOptions
from hpcblr.analysis.lags import measure
from hpcblr.analysis.measured import MEASURED
from hpcblr.analysis.observations import observations_of
from hpcblr.base import Floats, InputError
from hpcblr.store.record import Header, Record

FACTORS = {"log_f_sigma": "log_vp_sigma", "log_f_fwhm": "log_vp_fwhm"}
LOG_EDDINGTON = 38.1
"""The Eddington luminosity of one solar mass, in erg/s."""
BOLOMETRIC = 9.0
"""L_bol over λL_λ(5100 Å), as in Pancoast et al. (2014)."""
RANGES = {"log_vp_sigma": (1, 12), "log_vp_fwhm": (1, 12), "log_l5100": (36, 50)}

Given = float | tuple[float, float] | None
"""A number, or a number and its Gaussian error."""


def check_logarithm(name: str, value: float, error: float = 0.0) -> None:
    low, high = RANGES[name]
    if not (low <= value <= high and 0 <= error <= 5):
        raise InputError(
            f"{name} is {value:g} ± {error:g}. Give the base-10 logarithm, from {low} to {high} "
            f"{MEASURED[name].unit}, with any error in dex."
        )


def given_samples(given: Mapping[str, Given]) -> dict[str, Floats]:
    found, rng = {}, np.random.default_rng(0)
    for name, pair in given.items():
        if pair is not None:
            if np.size(pair) > 2:
                raise InputError(f"{name}: give a logarithm, alone or with one error.")
            value, error = np.r_[pair, 0.0][:2]
            check_logarithm(name, value, error)
            deviates = rng.standard_normal(2000)
            found[name] = value + error * np.r_[deviates, -deviates]
    return found


def has_virial_product(record: Record) -> bool:
    """Whether its data are of the kind on which one can be measured."""
    return record.header.method == "reverberation" and "spectra/flux" in record.data


def measured_samples(record: Record, resamplings: int = 2000) -> dict[str, Floats]:
    """Lags, widths and virial products of the whole line. Empty if the data give none."""
    if not has_virial_product(record):
        return {}
    seen = replace(observations_of(record), model_line=None)
    try:
        return measure(seen, LagOptions(bins=0, resamplings=resamplings)).samples
    except InputError:  # A fit can use fewer epochs than a cross-correlation needs.
        return {}


def paired(values: Floats, n: int, rng: np.random.Generator) -> Floats | None:
    """n of the finite values at random, to go with n samples of something independent."""
    finite = values[np.isfinite(values)]
    return rng.choice(finite, n) if finite.size else None


def derived(
    log_mass: Floats, known: Mapping[str, Floats], bolometric: float = BOLOMETRIC
) -> dict[str, Floats]:
    """`known` has as many samples as the mass, of virial products and luminosities."""
    found = {name: log_mass - known[key] for name, key in FACTORS.items() if key in known}
    if "log_l5100" in known:
        luminosity = known["log_l5100"] + math.log10(bolometric)
        found["log_eddington"] = luminosity - LOG_EDDINGTON - log_mass
    elif "log_bolometric" in known:
        found["log_eddington"] = known["log_bolometric"] - LOG_EDDINGTON - log_mass
    return found


def luminosities(header: Header) -> dict[str, Floats]:
    """Those of `log_l5100` and `log_bolometric` that the job gave."""
    given = {name: header.facts.get(name) for name in ("log_l5100", "log_bolometric")}
    return {name: np.array([value]) for name, value in given.items() if value is not None}


def extended(record: Record, known: Mapping[str, Floats], bolometric: float = BOLOMETRIC) -> Record:
    """With a column for each quantity that follows from the mass and from `known`."""
    if not 1 <= bolometric <= 1000:
        raise InputError(f"The bolometric correction is {bolometric:g}. Give from 1 to 1000.")
    header, samples, rng = record.header, record.state.samples, np.random.default_rng(0)
    if "log_mass" in header.columns:
        mass = samples.columns[:, header.columns.index("log_mass")]
    elif "fixed" in header.priors.get("log_mass", {}) and "line_curve/flux" not in record.data:
        mass = np.full(len(samples), header.priors["log_mass"]["fixed"])
    else:
        note = "This fit has no mass, and so no virial factor or Eddington ratio."
        return replace(record, header=replace(header, notes=[*header.notes, note]))
    pairs = {n: paired(v, len(mass), rng) for n, v in (luminosities(header) | dict(known)).items()}
    new = derived(mass, {n: v for n, v in pairs.items() if v is not None}, bolometric)
    notes = [
        f"There is no {name}: these data give no virial product. To give one, use "
        f"--{product.replace('_', '-')}."
        for name, product in FACTORS.items()
        if name not in new and header.method != "variability"
    ]
    if "log_eddington" in new and pairs.get("log_l5100") is not None:
        notes.append(f"The Eddington ratio takes L_bol as {bolometric:g} λL_λ(5100 Å).")
    kept = [name for name in header.columns if name not in new]
    old = samples.columns[:, [header.columns.index(name) for name in kept]]
    header = replace(
        header,
        columns=[*kept, *new],
        notes=list(dict.fromkeys([*header.notes, *notes])),
        units=header.units | {name: MEASURED[name].unit for name in new},
        labels=header.labels | {name: MEASURED[name].label for name in new},
    )
    samples = replace(samples, columns=np.column_stack([old, *new.values()]))
    return replace(record, header=header, state=replace(record.state, samples=samples))
