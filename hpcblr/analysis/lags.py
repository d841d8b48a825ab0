"""The classical measurements of a campaign: lags, line widths and virial products."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hpcblr.analysis import profiles, resampling
from hpcblr.analysis.correlation import correlate, cross_correlate, peaks
from hpcblr.analysis.measured import MEASURED, described, number
from hpcblr.analysis.profiles import Band, Instrument
from hpcblr.analysis.summary import Summary
from hpcblr.base import SPEED_OF_LIGHT, Floats, InputError, Section
from hpcblr.blr.radial import schwarzschild_radius
from hpcblr.data import LightCurve, Spectra

PRODUCTS = {"log_vp_sigma": "sigma_rms", "log_vp_fwhm": "fwhm_mean"}
MAX_BINS = 100
CUT_WING = 0.1
"""A profile that ends above this share of its peak has been cut by the window."""


class LagOptions(Section):
    resamplings: int = Field(default=2000, ge=20, le=100_000)
    range: tuple[float, float] | None = None
    """Of the lags to try, in rest-frame days."""
    step: float | None = Field(default=None, gt=0)
    bins: int = Field(default=6, ge=0, le=MAX_BINS)
    """Velocity bins, each with the same share of the rms spectrum."""
    edges: tuple[float, ...] | None = Field(default=None, min_length=2, max_length=MAX_BINS + 1)
    """Of the velocity bins, in km/s, in place of `bins`."""
    detrend: Literal["auto", "seasons", "none"] = "auto"
    seed: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _increasing(self) -> Self:
        for name in ("range", "edges"):
            if any(low >= high for low, high in pairwise(getattr(self, name) or ())):
                raise ValueError(f"{name}: give the numbers in increasing order")
        return self


@dataclass(frozen=True)
class Observations:
    """A campaign, with whatever is known beyond its data."""

    name: str
    continuum: LightCurve
    line: Spectra | LightCurve
    instrument: Instrument | None = None
    model_continuum: Floats | None = None
    """(draws, points): a fit's predictions at the times of the data."""
    model_line: Floats | None = None
    """(draws, epochs) or (draws, epochs, pixels)"""
    notes: Sequence[str] = ()


@dataclass(frozen=True, repr=False)
class Lags:
    summary: Summary
    """What `hpcblr lag --format json` prints."""
    samples: dict[str, Floats]
    """By name, one for each resampling. NaN where one failed."""
    resampled: resampling.Resampled
    observations: Observations
    narrow: Floats | None = field(default=None)
    """The narrow line that was taken out of the mean spectrum."""

    def __repr__(self) -> str:
        return f"<Lags {self.summary['name']!r}: {', '.join(self.samples)}>"


def measure(seen: Observations, options: LagOptions) -> Lags:
    spectra = seen.line if isinstance(seen.line, Spectra) else None
    band = Band(spectra) if spectra else None
    line = band.curve if band else seen.line
    assert isinstance(line, LightCurve)
    if len(np.unique(line.time)) < 5:
        raise InputError("A cross-correlation needs the line at 5 or more different times.")
    echo = _Echo(seen, line, options)
    resampled, summary, model = echo.measure(band, 0)
    doubts, notes = list(resampled.doubts()), [*seen.notes, *echo.notes]
    samples = {"tau_cent": resampled.centroid, "tau_peak": resampled.peak}
    narrow = None
    if spectra and (instrument := seen.instrument):
        lines, rng = instrument.narrow_lines(spectra), np.random.default_rng(options.seed)
        narrow = lines.mean(axis=0)
        samples |= profiles.bootstrap_widths(
            spectra, lines, instrument.resolution, options.resamplings, rng
        )
        notes += _width_notes(spectra, instrument, narrow)
        if not doubts and np.mean(resampled.centroid > 0) >= 0.84:
            samples |= _products(samples)
        else:
            notes.append("There is no virial product, because no positive lag is established.")
        if model and seen.model_line is not None:
            model |= _model_widths(spectra, seen.model_line, lines, instrument.resolution)
            model |= _products(model)
    summary["parameters"] = _entries(samples) | summary["parameters"]
    summary["parameters"] = {n: summary["parameters"][n] for n in samples}
    summary = {
        "name": seen.name,
        **summary,
        **({"model": _entries(model)} if model else {}),
        "resamplings": options.resamplings,
        "range": echo.lags[[0, -1]].tolist(),
        "detrended": bool(echo.starts.size),
        "bins": list(_bins(echo, spectra, options)) if spectra else [],
        "notes": notes,
    }
    return Lags(summary, samples, resampled, seen, narrow)


class _Echo:
    """Measures any part of the line against the continuum, on one grid and with one detrending."""

    def __init__(self, seen: Observations, line: LightCurve, options: LagOptions) -> None:
        self.seen, self.line, self.options, curve = seen, line, options, seen.continuum
        self.lags = resampling.lag_grid(curve, line, options.range, options.step)
        self.starts, self.notes = np.empty(0), []
        plain = cross_correlate(curve, line, self.lags)
        if np.isnan(plain.r).all():
            raise InputError(
                f"The light curves cannot be correlated at any lag from {self.lags[0]:.4g} to "
                f"{self.lags[-1]:.4g} d: one is constant, or too few points overlap. Check the "
                "data and --range."
            )
        long = resampling.seasons_are_long(curve, line, plain.peak)
        if options.detrend == "seasons" or (options.detrend == "auto" and long):
            self.starts = resampling.season_starts(curve, line)
        if self.starts.size:
            self.notes.append(
                f"The means of {self.starts.size + 1} seasons were removed, since slow changes "
                f"drag the centroid. With --detrend none it is at {plain.centroid:.3g} d."
            )

    def _flat(self, curve: LightCurve) -> LightCurve:
        return resampling.without_season_means(curve, self.starts)

    def measure(
        self, band: Band | None, stream: int
    ) -> tuple[resampling.Resampled, Summary, dict[str, Floats]]:
        """The data's resamplings and their summary, and the lags of each model."""
        seen, rng = self.seen, np.random.default_rng([self.options.seed, 1 + stream])
        first, second = self._flat(seen.continuum), self._flat(band.curve if band else self.line)
        found = resampling.resample(first, second, self.lags, self.options.resamplings, rng)
        entries = _entries({"tau_cent": found.centroid, "tau_peak": found.peak})
        entries["tau_cent"]["measured"] = number(found.correlation.centroid)
        entries["tau_peak"]["measured"] = number(found.correlation.peak)
        doubts = list(found.doubts())
        for entry in entries.values():
            entry["flags"] += ["doubtful"] * bool(doubts)
        summary = {
            "reliable": not doubts,
            "doubts": doubts,
            "r_max": number(found.correlation.r_max),
            "parameters": entries,
        }
        if seen.model_line is None or seen.model_continuum is None:
            return found, summary, {}
        echoes = band.flux(seen.model_line) if band else seen.model_line
        one, two = (
            np.array([self._flat(replace(curve, flux=row)).flux for row in rows])
            for curve, rows in ((first, seen.model_continuum), (second, echoes))
        )
        model = peaks(self.lags, correlate(first, one, second, two, self.lags))
        whole = np.where(model.enclosed, 1, np.nan)
        return found, summary, {"tau_cent": model.centroid * whole, "tau_peak": model.peak * whole}


def _bins(echo: _Echo, spectra: Spectra, options: LagOptions) -> Iterator[Summary]:
    if not options.edges and options.bins < 2:
        return
    velocity = profiles.velocities(spectra)
    edges = options.edges or profiles.equal_rms_edges(spectra, options.bins).tolist()
    for stream, (low, high) in enumerate(pairwise(edges), 1):
        band = Band(spectra, (velocity >= low) & (velocity < high))
        if band.epochs.any():
            _, summary, model = echo.measure(band, stream)
            yield {"velocity": [low, high], **summary} | (
                {"model": _entries(model)} if model else {}
            )
        elif options.edges:
            raise InputError(
                f"--edges: there is no usable pixel from {low:g} to {high:g} km/s. The spectra "
                f"cover {velocity[0]:.0f} to {velocity[-1]:.0f} km/s."
            )


def log_virial_product(lag: Floats, width: Floats) -> Floats:
    """log(c τ v² / G) in solar masses, from days and km/s. NaN unless the lag is positive."""
    radius = np.where(lag > 0, lag, np.nan)
    return np.log10(2 * radius * (width / SPEED_OF_LIGHT) ** 2 / schwarzschild_radius(0))


def _products(samples: Mapping[str, Floats]) -> dict[str, Floats]:
    return {
        name: log_virial_product(samples["tau_cent"], samples[width])
        for name, width in PRODUCTS.items()
        if np.isfinite(samples[width]).mean() >= 1 - resampling.MOST_LOST
    }


def _model_widths(
    spectra: Spectra, models: Floats, narrow: Floats, resolution: Floats
) -> dict[str, Floats]:
    masks, n = profiles.noiseless(spectra), len(models)
    mean, rms = np.stack([profiles.profiles_of(model, masks) for model in models], axis=1)
    velocity = profiles.velocities(spectra)
    return profiles.corrected_widths(velocity, mean - narrow[:n], rms, resolution[:n])


def _entries(samples: Mapping[str, Floats]) -> Summary:
    entries = {name: described(MEASURED[name], values) for name, values in samples.items()}
    for name, values in samples.items():
        if (failed := np.isnan(values).mean()) > resampling.MOST_LOST:
            entries[name]["flags"].append(f"{failed:.0%} failed")
    return entries


def _width_notes(spectra: Spectra, instrument: Instrument, narrow: Floats) -> Iterator[str]:
    mean, steps = spectra.mean().flux[0], np.gradient(spectra.wavelength)
    origin = "as fitted" if instrument.fitted else "estimated within priors.narrow_fraction"
    yield (
        f"The widths are less a resolution of {np.median(instrument.resolution):.0f} km/s (σ) and "
        f"a narrow line with {narrow @ steps / (mean @ steps):.1%} of the flux ({origin})."
    )
    broad = mean - narrow
    if (end := max(broad[:3].mean(), broad[-3:].mean()) / broad.max()) > CUT_WING:
        yield (
            f"The window ends where the line is still at {end:.0%} of its peak, so the "
            "dispersions are those of the window's part, and too small for the whole line."
        )
