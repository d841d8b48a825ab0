"""A BRAINS parameter file as a job."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import tomli_w

from hpcblr.base import InputError
from hpcblr.blr.observed import Observed
from hpcblr.data import Spectra, SpectraSource, read_spectra, read_table
from hpcblr.store.atomic import replacing
from hpcblr.store.outputs import check_output
from hpcblr.workflow.convert_settings import Settings
from hpcblr.workflow.documents import Document, named_files, validated
from hpcblr.workflow.job import load_job

# By FlagDim: the method, and the tag that names each table's file.
_RUNS = {
    0: ("variability", {"light_curve": "ContinuumFile"}),
    1: ("reverberation", {"continuum": "ContinuumFile", "line_curve": "LineFile"}),
    2: ("reverberation", {"continuum": "ContinuumFile", "spectra": "Line2DFile"}),
    3: ("single-epoch", {"spectra": "LineProfileFile"}),
}
# By FlagBLRModel: the nearest [model], and how it differs.
_MODELS = {
    1: ({"dynamics": "2012"}, "the 2012 orbits have a transparent mid-plane here"),
    5: ({"radial": "double-power-law"}, "the double power law has other parameters here"),
    6: ({}, ""),
    9: ({"dynamics": "circular"}, "circular orbits keep the whole 2014 geometry here"),
}
# Model 6's parameters in BRAINS's order, each with the map from what BRAINS samples.
_FIXABLE: dict[str, Callable[[float], float]] = {
    "mu": math.exp,
    "beta": float,
    "F": float,
    "theta_i": lambda cosine: math.degrees(math.acos(cosine)),
    **dict.fromkeys(("theta_o", "kappa", "gamma", "xi"), float),
    "log_mass": lambda ln: 6 + ln / math.log(10),
    "f_ellip": float,
    "f_flow": float,
    "sigma_rho_circ": math.exp,
    "sigma_theta_circ": lambda ln: math.pi * math.exp(ln),
    "sigma_rho_rad": math.exp,
    "sigma_theta_rad": lambda ln: math.pi * math.exp(ln),
    "theta_e": float,
    "sigma_turb": math.exp,
}
# What is lost if one of these is switched on.
_SWITCHES = {
    "FlagConSysErr": "no systematic error is fitted to the continuum",
    "FlagLineSysErr": "the temperature takes the place of a systematic error in the line",
    "FlagTrend": "the continuum is a damped random walk about a constant mean",
    "FlagFixVar": "the continuum's variability is always sampled",
    "FlagThetaSample": "orbits are spread in cos θ, not in θ",
    "FlagBinType": "wavelengths are pixel centres; add half a pixel to those in the file",
}
_NEEDLESS = r"\w+FileOut|N(Cloud|VPer|Tau|\w+Recon)\w*|FlagClouds\w+|TimeBack"
_UNUSED = r"(Continuum|Line\w*)File|(Flag)?(InstRes|LineCenter)\w*|\w+NarrowLine\w*|BLRParFix\w*"
_MODEL_TAGS = r"FlagBLRModel|FlagNonlinear|FlagTrendDiff|RCloudMax"


@dataclass(frozen=True)
class Conversion:
    job: Document
    """With absolute paths, so that `fit` and `check` take it as it is."""
    unmatched: list[str]
    """Settings that have no equivalent, and what is still to be done."""
    needless: list[str]
    """Tags for grids, clouds and output files, which need no setting here."""

    def remarks(self) -> list[str]:
        lines = [f"Not carried over: {line}." for line in self.unmatched]
        if self.needless:
            lines.append(f"Not needed: {', '.join(self.needless)}.")
        return [*lines, "Priors that the job does not set are hpcblr's defaults, not BRAINS's."]

    def toml(self, folder: Path = Path()) -> str:
        """With the remarks as comments, and paths that start from `folder`."""
        document = {
            key: table | {"file": os.path.relpath(table["file"], folder.resolve())}
            if isinstance(table, dict) and "file" in table
            else table
            for key, table in self.job.items()
        }
        remarks = ["".join(filter(str.isprintable, line)) for line in self.remarks()]
        return "".join(f"# {line}\n" for line in remarks) + "\n" + tomli_w.dumps(document)


def convert(
    parameters: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    *,
    overwrite: bool = False,
) -> Conversion:
    """The job that comes nearest to a BRAINS run. It is also written to `output`, if given."""
    conversion = _translate(Settings(Path(parameters)))
    if output is not None:
        path = Path(output)
        inputs = [Path(parameters), *named_files(conversion.job)]
        check_output(path, overwrite=overwrite, inputs=inputs)
        try:
            with replacing(path) as temporary:
                temporary.write_text(conversion.toml(path.parent), "utf-8")
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}") from None
    return conversion


def _translate(settings: Settings) -> Conversion:
    kind = settings.number("FlagDim")
    if kind not in _RUNS:
        raise InputError(
            f"{settings.path}: FlagDim {kind:g} has no equivalent. Runs 0 to 3 can be converted; "
            "for mock data use `hpcblr simulate`. Spectro-astrometry is not supported."
        )
    method, files = _RUNS[int(kind)]
    job: Document = {"method": method, "redshift": settings.number("Redshift", 0)}
    unmatched = []
    for table, tag in files.items():
        job[table] = {"file": os.path.realpath(settings.file(tag))}
        if not os.path.isfile(job[table]["file"]):  # noqa: PTH113
            unmatched.append(f"{tag}: {job[table]['file']} is not here; correct {table}.file")
    if kind == 0:
        job["light_curve"]["band"] = "optical"
    else:
        job["model"] = _model(settings, method, unmatched)
        job["priors"] = _fixed(settings, unmatched)
    if "spectra" in job:
        job["spectra"]["rest_wavelength"] = settings.number("LineCenter", 4861)
        job["priors"] |= _spectral(settings, job, unmatched)
    if kind == 3:
        unmatched.append("FlagDim 3: a single spectrum needs a [size] table, such as lag = 10")
    unmatched += [f"{tag}: {lost}" for tag, lost in _SWITCHES.items() if settings.number(tag, 0)]
    needless = [tag for tag in settings.unread if re.fullmatch(_NEEDLESS, tag)]
    known = f"{_NEEDLESS}|{_UNUSED}|{_MODEL_TAGS}"
    unmatched += [f"{tag}: unknown here" for tag in settings.unread if not re.fullmatch(known, tag)]
    job = {key: value for key, value in job.items() if value != {}}
    try:
        load_job(job)
    except InputError as error:
        raise InputError(f"{settings.path} gives a job that is not valid:\n{error}") from None
    return Conversion(job, unmatched, needless)


def _model(settings: Settings, method: str, unmatched: list[str]) -> Document:
    number = settings.number("FlagBLRModel")
    nearest, difference = _MODELS.get(int(number), ({}, "the 2014 model takes its place"))
    if difference:
        unmatched.append(f"FlagBLRModel {number:g}: {difference}")
    model: Document = dict(nearest)
    if (radius := settings.number("RCloudMax", -1)) > 0:
        model["outer_radius"] = radius
    if method == "reverberation":
        if settings.number("FlagNonlinear", 1):
            model["nonlinear"] = True
        if degree := int(settings.number("FlagTrendDiff", 0)):
            model["trend"] = degree
    return model


def _fixed(settings: Settings, unmatched: list[str]) -> Document:
    flags = settings.text("BLRParFix", "0")
    if set(flags) - set("01"):
        raise InputError(f"{settings.path}: BLRParFix must be a string of 0 and 1.")
    if "1" not in flags:
        return {}
    if settings.number("FlagBLRModel") != 6:
        unmatched.append("BLRParFix: only model 6's are converted; fix them under [priors]")
        return {}
    names = [name for name, flag in zip(_FIXABLE, flags, strict=False) if flag == "1"]
    if settings.number("FlagDim") == 1:  # Without velocities, BRAINS has the geometry alone.
        names = [name for name in names if name in list(_FIXABLE)[:8]]
    values = dict(zip(names, settings.numbers("BLRParFixVal", None, len(names)), strict=True))
    try:
        return {name: _rounded(_FIXABLE[name](value)) for name, value in values.items()}
    except (ValueError, OverflowError):
        raise InputError(
            f"{settings.path}: BLRParFixVal is out of range. It holds the cosine of the "
            "inclination, and the natural logarithms of radii, masses and scatters."
        ) from None


def _spectral(settings: Settings, job: Document, unmatched: list[str]) -> Document:
    spectra = None
    if os.path.isfile(job["spectra"]["file"]):  # noqa: PTH113
        source = validated(SpectraSource, job["spectra"], str(settings.path))
        try:
            spectra = read_spectra(source, redshift=job["redshift"], folder=Path())[0]
        except InputError as error:
            unmatched.append(f"the spectra cannot be fitted as they are: {error}".rstrip("."))
    shift = settings.number("FlagLineCenter", 0)
    if shift < 0:
        unmatched.append("FlagLineCenter -1: all epochs share one line_shift")
    return {
        "resolution": _resolution(settings, spectra, unmatched),
        "line_shift": _normal(0, settings.number("LineCenterErr") if shift else 0),
        **_narrow_line(settings, spectra, unmatched),
    }


def _resolution(settings: Settings, spectra: Spectra | None, unmatched: list[str]) -> Any:
    flag = settings.number("FlagInstRes", 0)
    if flag == 3:
        table = read_table(settings.file("InstResFile"), text_columns=())
        if len(table.columns) != 2 or any(
            c.dtype.kind != "f" or c.mask.any() for c in table.itercols()
        ):
            raise InputError(f"{settings.file('InstResFile')} must hold a width and its error.")
        return [_normal(float(width), float(error)) for width, error in table.iterrows()]
    prior = _normal(settings.number("InstRes", 0), settings.number("InstResErr", 0) * (flag > 0))
    if flag == 2 and spectra is None:
        unmatched.append("FlagInstRes 2: without the spectra, all epochs share one resolution")
    return [prior] * len(spectra.time) if flag == 2 and spectra else prior


def _narrow_line(settings: Settings, spectra: Spectra | None, unmatched: list[str]) -> Document:
    flag = settings.number("FlagNarrowLine", 0)
    if not flag:
        return {"narrow_fraction": 0}

    def measured(tag: str, scale: float = 1.0) -> Any:
        error = settings.number(f"{tag}Err", 0) if flag > 1 else 0
        return _normal(settings.number(tag, 0) / scale, error / scale)

    priors = {"narrow_width": measured("WidthNarrowLine")}
    if measured("ShiftNarrowLine") != 0:
        unmatched.append("ShiftNarrowLine: the narrow line has the centre of the broad one")
    if spectra is None:
        unmatched.append("FluxNarrowLine: without the spectra it cannot become a narrow_fraction")
        return priors
    low, high = spectra.pixel_bounds
    total = Observed.of(spectra).mean_flux * float((high - low).sum())
    if flag < 3:
        return priors | {"narrow_fraction": measured("FluxNarrowLine", total)}
    limits = [
        settings.number(f"FluxNarrowLineLimit{e}", x) for e, x in (("Low", 0.1), ("Upp", 100))
    ]
    return priors | {"narrow_fraction": {"log_uniform": [_rounded(x / total) for x in limits]}}


def _normal(mean: float, error: float) -> Any:
    return {"normal": [_rounded(mean), _rounded(error)]} if error else _rounded(mean)


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
