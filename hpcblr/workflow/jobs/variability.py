"""The job of a mass from X-ray or optical variability."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from hpcblr.base import Floats, InputError, Section
from hpcblr.data import LightCurve, write_light_curve
from hpcblr.data.counts import CountCurve, write_counts
from hpcblr.data.xray import read_variability
from hpcblr.data.xray_sources import Band, VariabilitySource
from hpcblr.methods.variability import ModelOptions, ProcessModel, Variability
from hpcblr.methods.variability_data import (
    background_rate,
    observed_counts,
    observed_fluxes,
    seconds,
)
from hpcblr.parameters import Prior, PriorField
from hpcblr.variability.background import source_rate
from hpcblr.variability.parameters import AMPLITUDES, PARAMETERS
from hpcblr.variability.relations import MassEstimator, Relation, built_in
from hpcblr.variability.simulation import Monitoring, observe_counts, observe_fluxes, true_curve
from hpcblr.workflow.check_data import data_notes
from hpcblr.workflow.job import Job


def _known(name: str) -> str:
    if name not in PARAMETERS:
        raise ValueError(f"is not one of {', '.join(PARAMETERS)}")
    return name


def _single(priors: dict[str, Any]) -> dict[str, Any]:
    if "log_mass" in priors:
        raise ValueError("log_mass follows from log_rsvp and the relation, so it takes no prior")
    if any(isinstance(prior, list) for prior in priors.values()):
        raise ValueError("a prior is a number, or a table such as { uniform = [-3, 1] }")
    return priors


Name = Annotated[str, AfterValidator(_known)]


class MassOptions(Section):
    relation_file: Path | None = None
    """From `hpcblr regress`, in place of the band's built-in relation."""
    covariates: dict[str, float] = Field(default={})
    """This object's values of that relation's other covariates."""
    log_luminosity: float | None = Field(default=None, gt=30, lt=50)
    """Bolometric, in erg/s, to check the Eddington ratio against the calibrated range."""

    def estimator(self, band: Band) -> MassEstimator:
        if self.relation_file is None:
            return MassEstimator(built_in(band), self.covariates, "The built-in relation")
        return MassEstimator(
            Relation.read(self.relation_file), self.covariates, str(self.relation_file)
        )


class VariabilityJob(Job):
    method: str = "variability"
    light_curve: VariabilitySource | None = None
    model: ModelOptions = ModelOptions()
    mass: MassOptions = MassOptions()
    priors: Annotated[dict[Name, PriorField], AfterValidator(_single)] = Field(default={})
    truth: dict[Name, float] = Field(default={})
    simulation: Monitoring | None = None
    """The sampling for `simulate`, in place of [light_curve]."""

    def _source(self) -> VariabilitySource:
        if self.light_curve is None:
            hint = " Run `hpcblr simulate` on this job first." if self.simulation else ""
            raise InputError(f"The job needs a [light_curve] table.{hint}")
        return self.light_curve

    def _priors(self) -> dict[str, Prior]:
        return {name: prior for name, prior in self.priors.items() if not isinstance(prior, list)}

    def problem(self) -> Variability:
        source = self._source()
        mass = self.mass.estimator(source.band)
        curve, notes = read_variability(source, redshift=self.redshift, folder=Path())
        if isinstance(curve, CountCurve):
            observed = observed_counts(curve, source.max_background, notes)
        else:
            observed = observed_fluxes(
                curve, source.host_flux, source.errors, notes + data_notes(curve, None)
            )
        model = ProcessModel(seconds(curve.time), source.band, self._priors(), self.model)
        problem = Variability(observed, model, mass)
        problem.facts = {**problem.facts, "log_bolometric": self.mass.log_luminosity}
        return problem

    def simulated_files(self, folder: Path, rng: np.random.Generator) -> dict[str, Any]:
        blank, background, table = self._blank(rng)
        given = {name: value for name, value in self.truth.items() if name != "log_mass"}
        priors = self._priors()
        if given.keys() & AMPLITUDES:
            priors = {name: prior for name, prior in priors.items() if name not in AMPLITUDES}
            if "log_rsvp" in given:
                given.pop("varsigma", None)
        elif not priors.keys() & AMPLITUDES:
            raise InputError(
                "The default prior on ς reaches far beyond any real source. "
                "Give log_rsvp a value in [truth], or a prior in [priors]."
            )
        model = ProcessModel(seconds(blank.time), table["band"], priors | given, self.model)
        values = model.space.values(rng.standard_normal((1, len(model.space.free))))
        shape = true_curve(model.process(values[0]), blank.time, rng)
        if isinstance(blank, CountCurve):
            rate = max(source_rate(blank.counts, blank.exposure, background), 0) * shape
            counts = observe_counts(blank, rate, background, rng)
            write_counts(folder / table["file"], counts, redshift=self.redshift)
        else:
            host = table.get("host_flux", 0)
            fluxes = observe_fluxes(blank, host + (blank.flux.mean() - host) * shape, rng)
            write_light_curve(folder / table["file"], fluxes, redshift=self.redshift)
            table |= {"time_unit": "d", "magnitudes": False}
        log_rsvp = model.log_rsvp(values)
        truth = model.space.named(values[0]) | {
            "log_rsvp": float(log_rsvp[0]),
            "varsigma": float(10 ** (log_rsvp[0] / 2)),
            "log_mass": float(self.mass.estimator(table["band"])(log_rsvp, rng)[0]),
        }
        kept = {key: value for key, value in self.document().items() if key != "simulation"}
        return kept | {"light_curve": table, "truth": truth}

    def _blank(
        self, rng: np.random.Generator
    ) -> tuple[LightCurve | CountCurve, Floats, dict[str, Any]]:
        """The sampling to simulate, its background's rate, and the new job's [light_curve]."""
        table = {"file": "light_curve.txt"}
        if self.simulation is not None:
            if self.light_curve is not None:
                raise InputError(
                    "The job has both a [simulation] cadence and data. Keep one of them."
                )
            return *self.simulation.blank(self.redshift, rng), table | {
                "band": self.simulation.band
            }
        source = self._source()
        curve, _ = read_variability(source, redshift=self.redshift, folder=Path())
        background = background_rate(curve) if isinstance(curve, CountCurve) else 0 * curve.time
        keys = source.given(("band", "host_flux", "errors", "max_background"))
        return curve, background, table | {key: getattr(source, key) for key in keys}


SCHEMA = VariabilityJob
