"""The job of a reverberation-mapping campaign."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from hpcblr.base import InputError
from hpcblr.blr.priors import NAMES, known_name
from hpcblr.blr.simulation import CONTINUUM, RegularCampaign
from hpcblr.data import (
    LightCurve,
    LightCurveSource,
    Spectra,
    SpectraSource,
    check_campaign,
    read_light_curve,
    read_spectra,
    write_light_curve,
    write_spectra,
)
from hpcblr.methods.reverberation import ModelOptions, Reverberation
from hpcblr.methods.simulation import observe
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

    def simulated_files(self, folder: Path, rng: np.random.Generator) -> dict[str, Any]:
        given = {name: value for name, value in self.truth.items() if name in NAMES}
        if self.simulation is None:
            curve, blank, _ = self.read()
        elif self.continuum or self.spectra:
            raise InputError("The job has both a [simulation] cadence and data. Keep one of them.")
        else:
            curve, blank = self.simulation.observe(self.redshift, given, rng)
            check_campaign(curve, blank)
            given = CONTINUUM | given
            for name in ("continuum_mean", "continuum_sigma_hat"):
                given[name] /= curve.flux.mean()
        if blank.resolution or blank.oiii_width or isinstance(self.priors.get("resolution"), list):
            given.pop("resolution", None)  # a mean over epochs, which cannot be imposed
        try:
            model = Reverberation(curve, blank, self.priors | given, self.model)
        except InputError as error:
            name = str(error).partition(":")[0].removeprefix("priors.")
            raise InputError(str(error).replace("priors.", "truth.", name in given)) from None
        spectra, truth = observe(model, rng)
        write_light_curve(folder / "continuum.txt", curve, redshift=self.redshift)
        write_spectra(folder / "spectra.txt", spectra, redshift=self.redshift)
        return {key: value for key, value in self.document().items() if key != "simulation"} | {
            "continuum": {"file": "continuum.txt"},
            "spectra": {"file": "spectra.txt", "rest_wavelength": spectra.rest_wavelength},
            "truth": truth,
        }


SCHEMA = ReverberationJob
