"""A single-epoch job's [size]: the centre and width of the prior on the mean lag."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from hpcblr.base import InputError, Section
from hpcblr.data import Spectra


class Relation(Section):
    """log(R / light-day) = intercept + slope × log(λL_λ(5100 Å) / 1e44 erg/s), for one line."""

    line: str
    intercept: float
    slope: float


BENTZ_2013 = Relation(line="Hbeta", intercept=1.527, slope=0.533)


def log_luminosity(
    flux_5100: float, redshift: float, hubble: float = 70, matter: float = 0.3
) -> float:
    """log λL_λ in erg/s, from a rest-frame flux density in erg/s/cm²/Å."""
    from astropy.cosmology import FlatLambdaCDM

    if redshift <= 0:
        raise InputError(
            "A flux gives no luminosity at a redshift of 0 or less. Give size.log_l5100."
        )
    distance = FlatLambdaCDM(hubble, matter).luminosity_distance(redshift).to_value("cm")
    return math.log10(4 * math.pi * distance**2 * 5100 * flux_5100)


class Size(Section):
    lag: float | None = Field(default=None, ge=1e-3, le=1e4)
    """Rest-frame days."""
    log_l5100: float | None = Field(default=None, ge=36, le=50)
    flux_5100: float | None = Field(default=None, gt=0, lt=1e-8)
    """The nucleus alone, in erg/s/cm²/Å."""
    flux_frame: Literal["observed", "rest"] | None = None
    width: float = Field(default=0.2, ge=0.005, le=3)
    """In dex."""
    relation: Relation = BENTZ_2013
    hubble: float = Field(default=70, gt=0)
    omega_matter: float = Field(default=0.3, ge=0, le=1)

    @model_validator(mode="after")
    def _one_centre(self) -> Self:
        if sum(value is not None for value in (self.lag, self.log_l5100, self.flux_5100)) > 1:
            raise ValueError("give only one of lag, log_l5100 and flux_5100")
        if (self.flux_5100 is None) != (self.flux_frame is None):
            raise ValueError(
                'flux_5100 goes with flux_frame: "observed" for f_λ as measured at 5100 (1 + z) Å, '
                'or "rest" if it has been multiplied by 1 + z'
            )
        return self

    def luminosity(self, spectra: Spectra | None, redshift: float) -> float | None:
        """log λL_λ(5100 Å): from this table, or else as it was measured in the spectra."""
        flux = spectra.flux_5100 if spectra else None
        if self.flux_5100 is not None:
            flux = self.flux_5100 * (1 + redshift if self.flux_frame == "observed" else 1)
        if self.log_l5100 is not None or flux is None:
            return self.log_l5100
        return log_luminosity(flux, redshift, self.hubble, self.omega_matter)

    def centre(self, spectrum: Spectra, redshift: float) -> float:
        if self.lag is not None:
            return self.lag
        if (log_l := self.luminosity(spectrum, redshift)) is None:
            raise InputError("size: give one of lag, log_l5100 and flux_5100, for the lag's prior")
        line = spectrum.line or f"{spectrum.rest_wavelength:g}"
        if self.relation.line.lower() != line.lower():
            raise InputError(
                f"size: the radius-luminosity relation was made for {self.relation.line}, and this "
                f'line is {line}. Give size.lag, or size.relation = {{line = "{line}", '
                "intercept = ..., slope = ...}."
            )
        return 10 ** (self.relation.intercept + self.relation.slope * (log_l - 44))
