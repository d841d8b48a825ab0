"""The tables of a job file that say where data are and how to read them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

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
Frame = Literal["observed", "rest"]
TimeUnit = Literal["d", "h", "min", "s", "ks", "yr"]


def _stretch(frame: Frame, redshift: float) -> float:
    if not -1 < redshift < float("inf"):
        raise InputError(f"The redshift is {redshift}. Give a finite number above −1.")
    return 1 + redshift if frame == "observed" else 1.0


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
    frame: Frame = "observed"
    select: dict[str, Cell | tuple[Cell, ...]] = Field(default={})
    """Keep the rows in which each named column has this value, or one of these."""
    missing: Annotated[tuple[float, ...], BeforeValidator(_as_list)] = ()
    """Fluxes or errors that stand for no measurement, beside −99, −999 and −9999."""
    time_unit: TimeUnit | None = None
    time_offset: float | None = None
    """Days added to every time, to bring files to one zero point. By default a FITS header's."""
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
        """The source's times over their rest-frame values."""
        return _stretch(self.frame, redshift)


class LightCurveSource(Source):
    """A job's `[continuum]` or `[line_curve]`."""

    OF_ALL_FILES: ClassVar[tuple[str, ...]] = (
        "files",
        "frame",
        "reference",
        "band",
        "host_flux",
        "host_flux_error",
        "errors",
    )

    magnitudes: bool | None = None
    """By default, as the column's name or unit says."""
    log_flux: bool | Literal["ln"] | None = None
    """Whether the values and errors are those of log₁₀(flux), or of ln(flux). The same default."""
    files: tuple[Path | dict[str, Any], ...] = ()
    """In place of `file`: several. A table gives one of them keys of its own."""
    intercalibrate: bool | str | None = None
    """A column that tells telescopes apart; true to join files whatever band or object they name;
    or false to take all rows as they stand."""
    reference: str | None = None
    """The telescope whose scale the others are brought to."""
    min_fraction_exposed: float = Field(default=0.1, ge=0, le=1)
    """X-ray bins with less of their time exposed are left out."""

    @model_validator(mode="before")
    @classmethod
    def _list_of_files(cls, table: Any) -> Any:
        if isinstance(table, Mapping) and isinstance(table.get("file"), list | tuple):
            if len(table["file"]) == 1 and not isinstance(table["file"][0], Mapping):
                return {**table, "file": table["file"][0]}
            return {"files" if key == "file" else key: value for key, value in table.items()}
        return table

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum((self.file is not None, bool(self.files), self.data is not None)) != 1:
            raise ValueError("give `file` or `files` or, from Python, `data`, but not both")
        if self.magnitudes and self.log_flux:
            raise ValueError("values are magnitudes or log_flux, but not both")
        for own in self.files:
            if isinstance(own, dict) and (shared := own.keys() & self.OF_ALL_FILES):
                raise ValueError(f"`{min(shared)}` holds for all the files, so it stands outside")
        if self.files:
            self.tables()
        return self

    def tables(self) -> list[Self]:
        """A source for each file, with the keys that it inherits.

        The list's `time_range` is not among them: it applies once the files are joined.
        """
        inherited = self.model_fields_set - {"files", "time_range"}
        common = {key: getattr(self, key) for key in inherited}
        each = (own if isinstance(own, dict) else {"file": own} for own in self.files)
        return [self.model_validate(common | own) for own in each] or [self]

    @field_validator("columns")
    @classmethod
    def _roles(cls, columns: Columns) -> Columns:
        LIGHT_CURVE.validate(columns)
        return columns


class SpectraSource(Source):
    """A job's `[spectra]`. `window` and `mask` are in Å, in the frame of the wavelengths."""

    line: Annotated[str, AfterValidator(canonical)] | None = None
    rest_wavelength: PositiveFloat | None = None
    wavelength_frame: Frame | None = None
    """If it is not `frame`, which is then that of the times alone."""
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

    @property
    def spectral_frame(self) -> Frame:
        """The frame of the wavelengths."""
        return self.wavelength_frame or self.frame

    def wavelength_stretch(self, redshift: float) -> float:
        """The source's wavelengths over their rest-frame values."""
        return _stretch(self.spectral_frame, redshift)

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
