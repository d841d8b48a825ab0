"""What the jobs that model a broad line share."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from hpcblr.base import InputError
from hpcblr.blr.departures import Departures
from hpcblr.blr.noise import NOISE_NAMES
from hpcblr.blr.options import ModelOptions
from hpcblr.blr.priors import TYPE_1, check_names
from hpcblr.blr.simulation import RegularCampaign, SimulatedNoise
from hpcblr.blr.size import Size
from hpcblr.data import Spectra, write_spectra
from hpcblr.data.outliers import Outlier
from hpcblr.methods.line_model import Choices, Likelihood, LineModel
from hpcblr.methods.simulation import Simulated, observe
from hpcblr.parameters import PriorField
from hpcblr.parameters.priors import write_prior
from hpcblr.workflow.job import Job

DERIVED = ("r_mean", "r_median", "r_min", "sigma_r", "tau_mean", "tau_median", "log_likelihood")
ONLY_FOR_SIMULATING = ("simulation", "simulated_noise", "truth_priors", "departures")
DEPARTURES_FILE = "departures.json"


class LineJob(Job):
    slow_imports: ClassVar[tuple[str, ...]] = ("scipy.stats.qmc", "hpcblr.methods.line_model")

    likelihood: Likelihood = "correlated"
    outliers: Literal["drop", "keep"] = "drop"
    model: ModelOptions = Field(default_factory=ModelOptions)
    priors: dict[str, PriorField] = Field(default={})
    size: Size = Size()
    simulation: RegularCampaign | None = None
    """The cadence for `simulate`, in place of data."""
    simulated_noise: SimulatedNoise = SimulatedNoise()
    truth_priors: dict[str, PriorField] = Field(default={})
    """What `simulate` draws from in place of `priors`. The fit never sees them."""
    departures: Departures = Departures()

    @model_validator(mode="before")
    @classmethod
    def _tempered_is_white(cls, document: Any) -> Any:
        """A temperature is the papers' remedy for misfit, so it brings their likelihood with it."""
        if isinstance(document, Mapping) and "temperature" in document:
            return {"likelihood": "white", **document}
        return document

    @field_validator("priors", "truth_priors", mode="wrap")
    @classmethod
    def _known_priors(cls, priors: Any, parse: Callable[[Any], Any], info: ValidationInfo) -> Any:
        parsed = parse(priors)
        if "model" in info.data:
            check_names(parsed, info.data["model"])
        return parsed

    @model_validator(mode="after")
    def _known_truths(self) -> Self:
        try:
            check_names(self.truth.keys() - DERIVED, self.model)
        except ValueError as error:
            raise ValueError(f"truth: {error}") from None
        return self

    @property
    def choices(self) -> Choices:
        return Choices(self.priors, self.model, self.likelihood)

    def for_evaluation(self) -> Self:
        """A scan fits no noise, so its likelihood is white unless the job asks otherwise."""
        if "likelihood" in self.model_fields_set:
            return self
        return self.model_copy(update={"likelihood": "white"})

    def facts(self, spectra: Spectra | None, outliers: Sequence[Outlier]) -> dict[str, Any]:
        narrow_lines = spectra and spectra.systemic_velocity
        found = {
            "outliers": [asdict(outlier) for outlier in outliers],
            "line": spectra and spectra.line,
            "radial_scale": self.model.radial.scale,
            "relativistic": self.model.dynamics.relativistic,
            "systemic_velocity": narrow_lines and narrow_lines[0],
            "log_l5100": self.size.luminosity(spectra, self.redshift),
        }
        return {name: value for name, value in found.items() if value is not None}

    def missing(self, tables: str) -> InputError:
        hint = " Run `hpcblr simulate` on this job first." if self.simulation else ""
        return InputError(f"The job needs {tables}.{hint}")

    def observe(
        self,
        build: Callable[[Choices], LineModel],
        truth: Mapping[str, float],
        folder: Path,
        rng: np.random.Generator,
    ) -> tuple[Simulated, dict[str, Any]]:
        """Simulated data, and the document of their job, as yet without its tables of data.

        The departures that were drawn, if any were asked for, are written into `folder`.
        """
        priors = _without_noise(self.priors)
        if self.likelihood == "correlated":  # the gas is drawn without it, but from its prior
            priors.setdefault("theta_i", TYPE_1)
        free = build(Choices(priors, self.model))
        departures = self.departures.draw(
            rng, spectra=free.observed.spectra is not None, campaign=free.timeline.observed
        )
        # A resolution that is a mean over epochs cannot be imposed.
        given = {name: value for name, value in truth.items() if name in free.space.index}
        scale = self.model.radial.scale
        if scale in free.space.free and scale not in given and (derived := truth.keys() & DERIVED):
            raise InputError(
                f"truth.{min(derived)}: derives from other parameters. Give truth.{scale}."
            )
        departed = {n: v for n, v in departures.parameters().items() if n in free.space.index}
        priors |= _without_noise(self.truth_priors) | departed | given
        try:
            model = build(Choices(priors, self.model))
        except InputError as error:
            table = "truth or truth_priors" if self.truth_priors else "truth"
            raise InputError(str(error).replace("priors.", f"{table}.", 1)) from None
        simulated = observe(model, self.simulated_noise, departures, rng)
        if "departures" in self.model_fields_set:
            (folder / DEPARTURES_FILE).write_text(json.dumps(departures.strengths(), indent=2))
        document = self.document() | {"truth": simulated.truth}
        if spectra := free.observed.spectra:
            # The written spectra will not carry what was measured from the narrow lines.
            measured = {
                "line_shift": spectra.systemic_velocity,
                "narrow_width": spectra.narrow_width,
            }
            kept = {
                name: write_prior(free.space.priors[name]) for name in measured if measured[name]
            }
            document["priors"] = kept | document.get("priors", {})
        return simulated, {k: v for k, v in document.items() if k not in ONLY_FOR_SIMULATING}

    def spectra_table(self, folder: Path, spectra: Spectra) -> dict[str, Any]:
        write_spectra(folder / "spectra.txt", spectra, redshift=self.redshift)
        return {"file": "spectra.txt", "rest_wavelength": spectra.rest_wavelength}


def _without_noise(priors: Mapping[str, Any]) -> dict[str, Any]:
    return {name: prior for name, prior in priors.items() if name not in NOISE_NAMES}
