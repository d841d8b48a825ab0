"""The job of a reverberation-mapping campaign."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hpcblr.base import InputError
from hpcblr.blr.simulation import CONTINUUM
from hpcblr.data import (
    LightCurve,
    LightCurveSource,
    Spectra,
    SpectraSource,
    check_campaign,
    read_light_curve,
    read_spectra,
    write_light_curve,
)
from hpcblr.methods.reverberation import Reverberation
from hpcblr.workflow.check_data import data_notes
from hpcblr.workflow.line_job import LineJob


class ReverberationJob(LineJob):
    continuum: LightCurveSource | None = None
    spectra: SpectraSource | None = None
    line_curve: LightCurveSource | None = None

    def read(self) -> tuple[LightCurve, Spectra | LightCurve, list[str]]:
        """The continuum and the line in the rest frame, with notes on what was left out."""
        if self.continuum is None or (self.spectra is None) == (self.line_curve is None):
            raise self.missing("a [continuum] table, and either [spectra] or [line_curve]")
        curve, notes = read_light_curve(self.continuum, redshift=self.redshift, folder=Path())
        line: Spectra | LightCurve
        if self.spectra is not None:
            line, more = read_spectra(self.spectra, redshift=self.redshift, folder=Path())
        elif self.line_curve is not None:
            line, more = read_light_curve(self.line_curve, redshift=self.redshift, folder=Path())
            if not line.flux.mean() > 0:
                raise InputError("line_curve: the mean flux is not positive. Give total fluxes.")
        return curve, line, notes + more + data_notes(curve, line)

    def problem(self) -> Reverberation:
        curve, line, notes = self.read()
        problem = Reverberation(curve, line, self.choices, notes)
        problem.facts = self.facts(problem.observed.spectra)
        return problem

    def simulated_files(self, folder: Path, rng: np.random.Generator) -> dict[str, Any]:
        truth = self.truth
        blank: Spectra | LightCurve
        if self.simulation is None:
            curve, blank, _ = self.read()
        elif self.continuum or self.spectra or self.line_curve:
            raise InputError("The job has both a [simulation] cadence and data. Keep one of them.")
        else:
            curve, blank = self.simulation.observe(self.redshift, truth, rng)
            if self.simulation.pixels == 1:
                blank = LightCurve(blank.time, blank.flux[:, 0], blank.error[:, 0])
            check_campaign(curve, blank)
            truth = CONTINUUM | truth
            for name in ("continuum_mean", "continuum_sigma_hat"):
                truth[name] /= curve.flux.mean()
        flux, document = self.observe(partial(Reverberation, curve, blank), truth, rng)
        write_light_curve(folder / "continuum.txt", curve, redshift=self.redshift)
        document["continuum"] = {"file": "continuum.txt", "time_unit": "d", "magnitudes": False}
        if isinstance(blank, Spectra):
            return document | {"spectra": self.spectra_table(folder, replace(blank, flux=flux))}
        write_light_curve(
            folder / "line.txt", replace(blank, flux=flux[:, 0]), redshift=self.redshift
        )
        return document | {"line_curve": document["continuum"] | {"file": "line.txt"}}


SCHEMA = ReverberationJob
