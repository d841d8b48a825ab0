"""What the jobs of all methods share, and how a job is loaded."""

from abc import abstractmethod
from collections.abc import Mapping
from importlib import import_module
from os import PathLike
from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import tomli_w
from pydantic import Field, PlainValidator, PrivateAttr

from hpcblr.base import InputError, Section
from hpcblr.methods.problem import Problem
from hpcblr.workflow import jobs
from hpcblr.workflow.documents import anchored, named_files, overridden, read_document, validated

METHODS = [module.name.replace("_", "-") for module in iter_modules(jobs.__path__)]


def _temperature(value: Any) -> float | Literal["auto"]:
    if value == "auto":
        return "auto"
    if isinstance(value, bool | str) or not hasattr(value, "__float__") or not 1 <= value < 1e300:
        raise ValueError(f'give "auto" or a number of at least 1, not {value!r}')
    return float(value)


Temperature = Annotated[float | Literal["auto"], PlainValidator(_temperature)]
EpochSelection = int | str | tuple[float, float]
"""An index; "best", "worst", "snr=20" or "all"; or a range of times as the data files give them."""


class SamplerOptions(Section):
    seed: int = Field(default=0, ge=0, lt=2**63)
    particles: int = Field(default=64, ge=16, le=16384)
    target_ess: float = Field(default=400, gt=0, le=1e6)
    max_calls: int = Field(default=200_000_000, gt=0)
    depth: float = Field(default=6, ge=5, le=1000)
    """Levels are added until the deepest could hold at most e^−depth of the evidence."""


class Job(Section):
    slow_imports: ClassVar[tuple[str, ...]] = ()
    """Modules that every rank of a fit will need."""

    name: str = ""
    method: str = "reverberation"
    redshift: float = Field(gt=-0.01, le=20)
    temperature: Temperature = "auto"
    sampler: SamplerOptions = SamplerOptions()
    truth: dict[str, float] = Field(default={})
    """What `simulate` simulates, and what a summary sets beside the fit."""
    _file: Path | None = PrivateAttr(default=None)

    @abstractmethod
    def problem(self) -> Problem:
        """Reads and checks everything that a fit needs."""

    @abstractmethod
    def simulated_files(self, folder: Path, rng: np.random.Generator) -> dict[str, Any]:
        """Write simulated data. Returns their job's document, with relative paths and [truth]."""

    def for_evaluation(self) -> Self:
        """The job whose model and likelihood a scan evaluates without fitting."""
        return self

    def epoch_overrides(self, selection: EpochSelection) -> dict[str, dict[str, Any]]:
        """The overrides that make a campaign's selection of epochs, by a label for each fit."""
        if not isinstance(selection, tuple):
            raise InputError(
                f"epochs: {selection!r} picks single spectra, which a {self.method} job does not "
                "fit. Give ranges of time, such as [[47500, 47850]]."
            )
        # A reverberation fit keeps its whole continuum, which is needed before the first epoch.
        tables = [
            key for key in ("spectra", "line_curve", "light_curve") if getattr(self, key, None)
        ]
        label = f"{selection[0]:.10g}-{selection[1]:.10g}"
        return {label: {f"{table}.time_range": list(selection) for table in tables}}

    def inputs(self) -> list[Path]:
        """Its own file, if it came from one, and every file that it names."""
        return [*filter(None, [self._file]), *named_files(_given(self))]

    def document(self) -> dict[str, Any]:
        """As a job file would hold it. Arrays given from Python are left out."""
        given = self.model_dump(mode="json", exclude_none=True, exclude_unset=True)
        return given | {"method": self.method}

    def toml(self) -> str:
        return tomli_w.dumps(self.document())


JobLike = str | PathLike[str] | Mapping[str, Any] | Job


def _given(table: Section) -> dict[str, Any]:
    """The keys that were set, with arrays and users' classes as they are."""
    values = {key: value for key, value in table if key in table.model_fields_set}
    return {
        k: _given(value) if isinstance(value, Section) else value for k, value in values.items()
    }


def document_of(job: JobLike) -> dict[str, Any]:
    """The job as a mapping with absolute paths, not yet validated."""
    if isinstance(job, Job):
        return _given(job)
    return anchored(job, Path()) if isinstance(job, Mapping) else read_document(Path(job))


def load_job(job: JobLike, overrides: Mapping[str, Any] | None = None) -> Job:
    """A job from a file, a mapping or a job. `overrides` has dotted keys.

    Paths in a file are relative to it, and all others to the working directory.
    """
    source = str(job) if isinstance(job, str | PathLike) else "job"
    document = overridden(document_of(job), anchored(overrides or {}, Path()))
    method = document.get("method", "reverberation")
    if method not in METHODS:
        raise InputError(f"{source}: method: {method!r} is not one of {', '.join(METHODS)}")
    schema: type[Job] = import_module(f"{jobs.__name__}.{method.replace('-', '_')}").SCHEMA
    loaded = validated(schema, document, source)
    if not isinstance(job, Mapping):
        loaded._file = job._file if isinstance(job, Job) else Path(job).absolute()
    return loaded
