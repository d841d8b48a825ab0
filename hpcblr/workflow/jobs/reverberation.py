"""The job of a reverberation-mapping campaign."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from hpcblr.base import InputError
from hpcblr.blr.priors import known_name
from hpcblr.blr.simulation import RegularCampaign
from hpcblr.data import (
    LightCurve,
    LightCurveSource,
    Spectra,
    SpectraSource,
    check_campaign,
    read_light_curve,
    read_spectra,
)
from hpcblr.methods.reverberation import ModelOptions, Reverberation
from hpcblr.parameters import CATALOGUE, PriorField
from hpcblr.workflow.job import Job


def _quantity(name: str) -> str:
    return name if name in CATALOGUE else known_name(name)


class ReverberationJob(Job):
    continuum: LightCurveSource | None = None
    spectra: SpectraSource | None = None
    model: ModelOptions = ModelOptions()
    priors: dict[Annotated[str, AfterValidator(known_name)], PriorField] = Field(default={})
    truth: dict[Annotated[str, AfterValidator(_quantity)], float] = Field(default={})
    simulation: RegularCampaign | None = None
    """The cadence for `simulate`, in place of [continuum] and [spectra]."""

    def read(self) -> tuple[LightCurve, Spectra, list[str]]:
        """The data in the rest frame, with notes on what was masked or dropped."""
        if self.continuum is None or self.spectra is None:
            hint = " Run `hpcblr simulate` on this job first." if self.simulation else ""
            raise InputError(f"The job needs both a [continuum] and a [spectra] table.{hint}")
        curve, notes = read_light_curve(self.continuum, redshift=self.redshift, folder=Path())
        spectra, more = read_spectra(self.spectra, redshift=self.redshift, folder=Path())
        check_campaign(curve, spectra)
        return curve, spectra, notes + more

    def problem(self) -> Reverberation:
        curve, spectra, notes = self.read()
        return Reverberation(curve, spectra, self.priors, self.model, notes)


SCHEMA = ReverberationJob
