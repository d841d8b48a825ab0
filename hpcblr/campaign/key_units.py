"""The unit in which a job file takes each key, to check the headings of a table of objects."""

from hpcblr.base import InputError
from hpcblr.data.units import is_same_unit
from hpcblr.parameters import CATALOGUE
from hpcblr.variability.parameters import PARAMETERS

_TABLES_OF_PARAMETERS = ("priors", "truth", "truth_priors")
_UNITS = {
    "size.lag": "d",
    "size.width": "dex",
    "size.log_l5100": "dex(erg/s)",
    "size.flux_5100": "erg/(s cm2 Angstrom)",
    "size.hubble": "km/(s Mpc)",
    "mass.log_luminosity": "dex(erg/s)",
    "model.outer_radius": "light-day",
    "light_curve.exposure": "s",
    "spectra.resolution": "km/s",
    "spectra.rest_wavelength": "Angstrom",
    "spectra.window": "Angstrom",
    "spectra.mask": "Angstrom",
    "spectra.continuum_windows": "Angstrom",
}
_AS_THE_DATA = ("time_range", "host_flux", "host_flux_error")
"""These are in the units of a data file, which the table cannot be checked against."""


def check_unit(source: str, key: str, unit: str) -> None:
    """Refuse a column whose stated unit is not that of its job key. Nothing is converted."""
    table, _, name = key.rpartition(".")
    if unit in ("", "-") or name in (*_AS_THE_DATA, "data") or table.startswith("mass.covariates"):
        return
    if table in _TABLES_OF_PARAMETERS:
        parameter = CATALOGUE.get(name) or PARAMETERS.get(name)
        if parameter is None:
            return  # A user's own model has its own units.
        wanted = parameter.unit
    elif name == "time_offset":
        wanted = "d"
    else:
        wanted = _UNITS.get(key, "")
    if not is_same_unit(unit, wanted):
        remedy = f"Convert it to {wanted}" if wanted else "Give a plain number"
        raise InputError(
            f"{source}: {key} is in {unit}, and a job takes it "
            f"{f'in {wanted}' if wanted else 'without a unit'}. {remedy} or, if it is no job key, "
            "list the column in `carry`."
        )
