"""The tables of a job file that say where data are and how to read them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    field_validator,
    model_validator,
)

from hpcblr.base import InputError, Section
from hpcblr.data.roles import LIGHT_CURVE, SPECTRA

Columns = tuple[str, ...] | dict[str, str] | None


def _increasing(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError("give the range as [lo, hi] in Å, with lo below hi")
    return bounds


Range = Annotated[tuple[float, float], AfterValidator(_increasing)]


class Source(Section):
    file: Path | None = None
    data: Any = Field(default=None, exclude=True, repr=False)
    columns: Columns = None
    frame: Literal["observed", "rest"] = "observed"

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.file is None) == (self.data is None):
            raise ValueError("give `file` or, from Python, `data`, but not both")
        return self

    def stretch(self, redshift: float) -> float:
        """The source's times and wavelengths over their rest-frame values."""
        if not -1 < redshift < float("inf"):
            raise InputError(f"The redshift is {redshift}. Give a finite number above −1.")
        return 1 + redshift if self.frame == "observed" else 1.0


class LightCurveSource(Source):
    """A job's `[continuum]`."""

    @field_validator("columns")
    @classmethod
    def _roles(cls, columns: Columns) -> Columns:
        LIGHT_CURVE.validate(columns)
        return columns


class SpectraSource(Source):
    """A job's `[spectra]`. `window` and `mask` are in Å, in the frame of the data."""

    rest_wavelength: PositiveFloat
    window: Range | None = None
    mask: tuple[Range, ...] = ()
    drop_epochs: tuple[NonNegativeInt, ...] = ()
    resolution_file: Path | None = None
    oiii_file: Path | None = None

    @field_validator("columns")
    @classmethod
    def _roles(cls, columns: Columns) -> Columns:
        SPECTRA.validate(columns)
        return columns
