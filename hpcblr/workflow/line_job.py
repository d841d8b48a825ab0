"""What the jobs that model a broad line share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from hpcblr.base import Floats, InputError
from hpcblr.blr.options import ModelOptions
from hpcblr.blr.priors import check_names
from hpcblr.blr.simulation import RegularCampaign, SimulatedNoise
from hpcblr.blr.size import Size
from hpcblr.data import Spectra, write_spectra
from hpcblr.methods.line_model import Choices, Likelihood, LineModel
from hpcblr.methods.simulation import observe
from hpcblr.parameters import PriorField
from hpcblr.parameters.priors import write_prior
from hpcblr.workflow.job import Job

DERIVED = ("r_mean", "r_median", "r_min", "sigma_r", "tau_mean", "tau_median", "log_likelihood")


class LineJob(Job):
    slow_imports: ClassVar[tuple[str, ...]] = ("scipy.stats.qmc", "hpcblr.methods.line_model")

    likelihood: Likelihood = "white"
    model: ModelOptions = Field(default_factory=ModelOptions)
    priors: dict[str, PriorField] = Field(default={})
    size: Size = Size()
    simulation: RegularCampaign | None = None
    """The cadence for `simulate`, in place of data."""
    simulated_noise: SimulatedNoise = SimulatedNoise()

    @field_validator("priors", mode="wrap")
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

    def facts(self, spectra: Spectra | None) -> dict[str, Any]:
        found = {
            "line": spectra and spectra.line,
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
        rng: np.random.Generator,
    ) -> tuple[Floats, dict[str, Any]]:
        """Simulated fluxes, and the document of their job, as yet without its data."""
        free = build(replace(self.choices, likelihood="white", priors=_without_noise(self.priors)))
        # A resolution that is a mean over epochs cannot be imposed.
        given = {name: value for name, value in truth.items() if name in free.space.index}
        scale = self.model.radial.scale
        if scale in free.space.free and scale not in given and (derived := truth.keys() & DERIVED):
            raise InputError(
                f"truth.{min(derived)}: derives from other parameters. Give truth.{scale}."
            )
        try:
            model = build(Choices(_without_noise(self.priors) | given, self.model))
        except InputError as error:
            raise InputError(str(error).replace("priors.", "truth.", 1)) from None
        flux, found = observe(model, self.simulated_noise, rng)
        document = self.document() | {"truth": found}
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
        return flux, {
            k: v for k, v in document.items() if k not in ("simulation", "simulated_noise")
        }

    def spectra_table(self, folder: Path, spectra: Spectra) -> dict[str, Any]:
        write_spectra(folder / "spectra.txt", spectra, redshift=self.redshift)
        return {"file": "spectra.txt", "rest_wavelength": spectra.rest_wavelength}


def _without_noise(priors: Mapping[str, Any]) -> dict[str, Any]:
    return {name: prior for name, prior in priors.items() if not name.startswith("noise_")}
