"""Declared units become days, Å and km/s. Fluxes keep their scale, which no fit depends on."""

import re
import warnings
from contextlib import suppress
from typing import Any

from hpcblr.base import InputError
from hpcblr.data.cells import Column
from hpcblr.data.roles import is_magnitude, plain

ASSUMED = {"time": "d", "wavelength": "Angstrom", "velocity": "km/s"}
# Spellings that astropy does not know, or takes for something else (A is the ampere).
_SPELLINGS = {
    r"a|å|aa|ang|angstroms?|ångströms?": "Angstrom",
    r"d|days?": "d",
    r"s|secs?|seconds?": "s",
    r"ksec": "ks",
    r"minutes?": "min",
    r"hr|hours?": "h",
    r"years?|yrs": "yr",
    r"microns": "um",
    r"degrees?|°": "deg",
    r"radians?": "rad",
    r"l(igh)?t[- ]?d(ays?)?": "light-day",
    r"km/s|kms|km/sec": "km/s",
}
_ERRORS = ("error", "lower_error")
_AS_GIVEN = ("flux", "mask", "ivar", "variance", "log_wavelength", "wdisp")


def usual_spelling(unit: str) -> str:
    return next((to for usual, to in _SPELLINGS.items() if re.fullmatch(usual, unit.lower())), unit)


def is_same_unit(given: str, wanted: str) -> bool:
    """Whether two spellings mean one unit. A logarithm may be marked by "dex" alone."""
    given = re.sub(r"^log(?:10)? ?\(?(.+?)\)?$", r"dex(\1)", usual_spelling(given.strip()))
    if given == wanted or (wanted.startswith("dex") and given.lower() == "dex"):
        return True
    with suppress(ValueError, TypeError):
        return bool(_parse(given) == _parse(wanted))
    return False


def scale(role: str, columns: dict[str, Column], origin: str) -> float:
    """The factor that brings a column to the unit of its role."""
    column = columns[role]
    target = columns["flux"].unit if role in _ERRORS else ASSUMED.get(role, "km/s")
    if role in _AS_GIVEN or column.unit in ("", target):
        return 1.0
    if role == "time" and re.search(r"jd|^days?$|^date", plain(column.unit)):
        return 1.0  # Such as "MJD", or TESS's "BJD - 2457000, days".
    if role in _ERRORS and in_magnitudes(columns["flux"]):
        target = "mag"
    # A header often gives the unit of flux and error once, after both.
    if not target and column.unit.lower() not in ("%", "percent", "mag"):
        return 1.0
    if target:
        with suppress(ValueError, TypeError):
            return float(_parse(column.unit).to(_parse(target)))
    raise InputError(
        f"{origin}: the unit of {column.name!r} is {column.unit!r}, which cannot be converted. "
        f"Give {role} in {target or 'the unit of the flux'}."
    )


def in_magnitudes(flux: Column) -> bool:
    return is_magnitude(flux.name) or bool(re.search(r"mag(nitude)?s?\b", flux.unit.lower()))


def is_per_frequency(flux: Column) -> bool:
    return plain(flux.name) == "fnu" or bool(re.search(r"hz|jy", flux.unit, re.IGNORECASE))


def in_cgs(unit: str, wavelength: float) -> float | None:
    """One of `unit` in erg/s/cm²/Å at a wavelength in Å, if it is a flux density."""
    from astropy import units as u

    unit = re.sub(r"\b(A|AA|[Aa]ngs?|[Aa]ngstroms?)\b|Å", "Angstrom", unit)
    unit = unit.replace("ergs", "erg").replace("²", "2")
    with suppress(ValueError, TypeError):
        density = u.spectral_density(wavelength * u.AA)
        # Astropy would convert photons, and λ f_λ, at this one wavelength only.
        if any(_parse(unit).is_equivalent(kind) for kind in ("Jy", "W/m3")):
            return float(_parse(unit).to("erg/(s cm2 Angstrom)", equivalencies=density))
    return None


def _parse(unit: str) -> Any:
    from astropy.units import Unit

    with warnings.catch_warnings(action="ignore"):  # About style, such as two slashes.
        return Unit(usual_spelling(unit))
