"""The tables of a job file that say where data are and how to read them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    field_validator,
    model_validator,
)

from hpcblr.base import InputError, Section
from hpcblr.data.lines import Medium, canonical, identify
from hpcblr.data.roles import LIGHT_CURVE, SPECTRA
from hpcblr.data.units import usual_spelling

Columns = tuple[str, ...] | dict[str, str | int] | None
Cell = bool | float | str


def _increasing(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError("give the range as [lo, hi], with lo below hi")
    return bounds


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, int | float) else value


Range = Annotated[tuple[float, float], AfterValidator(_increasing)]


class Source(Section):
    file: Path | None = None
    data: Any = Field(default=None, exclude=True, repr=False)
    columns: Columns = None
    table: str | None = None
    """The extension of a FITS file, or the path in an HDF5 file."""
    frame: Literal["observed", "rest"] = "observed"
    select: dict[str, Cell | tuple[Cell, ...]] = Field(default={})
    """Keep the rows in which each named column has this value, or one of these."""
    missing: Annotated[tuple[float, ...], BeforeValidator(_as_list)] = ()
    """Fluxes or errors that stand for no measurement, beside −99, −999 and −9999."""
    time_unit: Literal["d", "h", "min", "s", "ks", "yr"] | None = None
    time_offset: float = 0.0
    """Days added to every time, to bring files to one zero point."""
    time_range: Range | None = None
    """In the times of the file, before `time_unit` and `time_offset` apply. Ends are included."""

    @field_validator("time_unit", mode="before")
    @classmethod
    def _spelling(cls, unit: Any) -> Any:
        return usual_spelling(unit) if isinstance(unit, str) else unit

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

    magnitudes: bool | None = None
    """By default, as the column's name or unit says."""

    @field_validator("columns")
    @classmethod
    def _roles(cls, columns: Columns) -> Columns:
        LIGHT_CURVE.validate(columns)
        return columns


class SpectraSource(Source):
    """A job's `[spectra]`. `window` and `mask` are in Å, in the frame of the data."""

    line: Annotated[str, AfterValidator(canonical)] | None = None
    rest_wavelength: PositiveFloat | None = None
    list_file: Path | None = None
    """In place of `file`: a table of dates and of the files that hold one spectrum each."""
    error_file: Path | None = None
    """With the next two, it makes `file` a matrix of fluxes."""
    wavelength_file: Path | None = None
    time_file: Path | None = None
    extract: bool = False
    continuum_windows: tuple[Range, Range] | None = None
    flux_unit: str | None = None
    medium: Medium | None = None
    """By default air, unless the file says otherwise."""
    window: Range | None = None
    mask: tuple[Range, ...] = ()
    drop_epochs: tuple[NonNegativeInt, ...] = ()
    resolution: PositiveFloat | None = None
    """The instrumental σ of every epoch, in km/s."""
    resolution_file: Path | None = None
    oiii_file: Path | None = None

    @field_validator("columns")
    @classmethod
    def _roles(cls, columns: Columns) -> Columns:
        SPECTRA.validate(columns)
        return columns

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(given is not None for given in (self.file, self.list_file, self.data)) != 1:
            raise ValueError("give `file` or `list_file` or, from Python, `data`, but not both")
        matrices = (self.error_file, self.wavelength_file, self.time_file)
        if any(matrices) and not all((self.file, *matrices)):
            raise ValueError(
                "matrices need `file` for the flux, `error_file`, `wavelength_file` and `time_file`"
            )
        if any(matrices) and (self.select or self.table or self.columns):
            raise ValueError("matrices have no columns; remove `columns`, `select` and `table`")
        return self

    @model_validator(mode="after")
    def _one_line(self) -> Self:
        if self.continuum_windows and not self.extract:
            raise ValueError("`continuum_windows` needs extract = true")
        if self.line is None and self.rest_wavelength is None:
            raise ValueError('give the `line`, as in line = "Hbeta", or its `rest_wavelength`')
        if self.line and self.rest_wavelength and identify(self.rest_wavelength) != self.line:
            raise ValueError(f"{self.line} is not at {self.rest_wavelength:g} Å; keep one of them")
        return self
