"""Whether data can constrain a fit. `check` shows all of this, and `fit` notes what fails.

The thresholds are rules of thumb. They catch data that cannot work, and promise nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from hpcblr.analysis.correlation import Correlation, cross_correlate, longest_bridge
from hpcblr.base import SPEED_OF_LIGHT, Floats
from hpcblr.data import LightCurve, Spectra, check_campaign

_MIN_EPOCHS = 15
_MIN_AMPLITUDE = 1.5
"""The intrinsic rms over the typical error."""
_MIN_CORRELATION = 0.6
_MIN_LAGS_IN_SPAN = 3
_MIN_COVERED = 0.7
_MIN_SNR = 5
_MIN_PIXELS = 5
"""Across the line's FWHM."""
_MAX_EDGE = 0.5
_MAX_POINTS = 2000
"""Longer curves are binned for the correlation, which then takes a fraction of a second."""


@dataclass(frozen=True)
class Finding:
    name: str
    passed: bool
    measured: str
    advice: str
    """What it means if it failed."""

    @property
    def note(self) -> str:
        return f"Doubtful {self.name}: {self.measured}. {self.advice}"


@dataclass(frozen=True)
class Sampling:
    """A light curve in figures. Times are rest-frame days."""

    points: int
    span: float
    cadence: float
    """The median step."""
    longest_gap: float
    snr: float
    f_var: float
    """The rms beyond the errors, over the mean."""
    amplitude: float
    """That rms over the typical error."""

    @classmethod
    def of(cls, curve: LightCurve) -> "Sampling":
        steps = np.diff(np.unique(curve.time))
        steps = steps if steps.size else np.zeros(1)
        typical = np.median(curve.error)
        # A few points with huge errors say little, and must not hide what the others show.
        flux, error = (v[curve.error <= 5 * typical] / typical for v in (curve.flux, curve.error))
        excess = np.sqrt(max(flux.var(ddof=len(flux) > 1) - np.mean(error**2), 0))
        f_var = excess / flux.mean() if flux.mean() > 0 else 0.0
        snr = np.median(curve.flux / curve.error)
        figures = np.ptp(curve.time), np.median(steps), steps.max(), snr, f_var, excess
        return cls(len(curve.time), *map(float, figures))


@dataclass(frozen=True)
class Quality:
    curves: dict[str, LightCurve]
    """The continuum, and the line summed over its window."""
    spectra: Spectra | None
    sampling: dict[str, Sampling]
    correlation: Correlation | None
    lag: float
    """NaN without a positive correlation."""
    findings: list[Finding]


def data_notes(continuum: LightCurve | None, line: Spectra | LightCurve | None) -> list[str]:
    """A note for each doubt. Raises InputError for what cannot be fitted at all."""
    return [finding.note for finding in quality(continuum, line).findings if not finding.passed]


def quality(continuum: LightCurve | None, line: Spectra | LightCurve | None) -> Quality:
    """Either may be absent: a single spectrum has no continuum, and a light curve no line."""
    spectra = line if isinstance(line, Spectra) else None
    findings = list(_profile(spectra)) if spectra else []
    curves, correlation, lag = {}, None, np.nan
    if continuum is not None and line is None:
        curves = {"light curve": continuum}
    elif continuum is not None and line is not None:
        check_campaign(continuum, line)
        summed = line.summed() if isinstance(line, Spectra) else line
        curves = {"continuum": continuum, "line": summed}
    sampling = {name: Sampling.of(curve) for name, curve in curves.items()}
    findings += [_variability(name, figures) for name, figures in sampling.items()]
    if "line" in curves:
        reach = max(sampling["line"].span, sampling["continuum"].span / 4) / 2
        # Fine near zero and coarse far from it, as lags of days and of years both need.
        lags = reach * np.sinh(np.linspace(-4.5, 4.5, 301)) / np.sinh(4.5)
        correlation = cross_correlate(_binned(curves["continuum"]), _binned(curves["line"]), lags)
        lag = _lag(correlation, sampling["line"].cadence)
        findings += _echo(curves, sampling, correlation.r_max, lag)
    return Quality(curves, spectra, sampling, correlation, lag, findings)


def _lag(found: Correlation, cadence: float) -> float:
    """The centroid near the peak: over many years, slow trends spread wings that would move it."""
    near = np.abs(found.lags - found.peak) <= max(2 * abs(found.peak), 5 * cadence)
    if near.sum() < 2:
        return found.peak
    return replace(found, lags=found.lags[near], r=found.r[near]).centroid


def _variability(name: str, figures: Sampling) -> Finding:
    # The excess variance of white noise scatters by √(2/n) of the errors' variance.
    passed = figures.amplitude**2 > 3 * np.sqrt(2 / figures.points)
    advice = "Expect only an upper limit."
    if name != "light curve":
        passed &= figures.amplitude >= _MIN_AMPLITUDE
        advice = "Changes so close to the noise are unlikely to fix a lag, and so a mass."
    measured = f"{figures.f_var:.1%} rms, {figures.amplitude:.1f} times the errors"
    return Finding(f"{name} variability", bool(passed), measured, advice)


def _echo(
    curves: dict[str, LightCurve], sampling: dict[str, Sampling], r: float, lag: float
) -> Iterator[Finding]:
    line, time = sampling["line"], curves["continuum"].time
    yield Finding(
        "epochs",
        line.points >= _MIN_EPOCHS,
        f"{line.points} of the line",
        f"With fewer than {_MIN_EPOCHS}, chance correlations are common.",
    )
    yield Finding(
        "correlation",
        r >= _MIN_CORRELATION,
        f"r = {r:.2f} at best" if np.isfinite(r) else "too little overlap to measure",
        "The line does not clearly follow the continuum. Check the date offsets and the flux "
        "calibration, or fit the best season alone with `time_range`.",
    )
    if not r >= _MIN_CORRELATION:
        return
    cadence = min(figures.cadence for figures in sampling.values())
    span = max(figures.span for figures in sampling.values())
    if lag < 0:
        advice = "The line leads. Check that the files are not swapped, and share a date offset."
    elif lag < cadence / 2:
        advice = "The cadence does not resolve it. Expect an upper limit on the size and the mass."
    else:
        advice = f"A campaign should last at least {_MIN_LAGS_IN_SPAN} lags; this one is shorter."
    passed = cadence / 2 <= lag <= span / _MIN_LAGS_IN_SPAN
    yield Finding("lag", passed, f"about {lag:.3g} d in the rest frame", advice)
    seen = np.r_[False, np.diff(time) <= longest_bridge(time), False]
    covered = seen[np.searchsorted(time, curves["line"].time - lag)].mean()
    yield Finding(
        "coverage",
        bool(covered >= _MIN_COVERED),
        f"{covered:.0%} of the epochs echo an observed continuum",
        "The rest echo a gap, so the lag may be an alias of the seasons.",
    )


def _profile(spectra: Spectra) -> Iterator[Finding]:
    snr = float(np.median(spectra.snr))
    yield Finding(
        "line S/N",
        snr >= _MIN_SNR,
        f"{snr:.1f} per pixel in the median epoch",
        "The profile will say little about the geometry. If the window is mostly empty, narrow it.",
    )
    mean = spectra.mean()
    flux, wavelength = mean.flux[mean.usable], mean.wavelength[mean.usable[0]]
    size = 1 + len(flux) // 25  # Smoothed, so that one noisy pixel is not the peak or the edge.
    smooth = np.convolve(flux, np.ones(size) / size, "valid")
    wavelength = np.convolve(wavelength, np.ones(size) / size, "valid")
    upper = smooth >= smooth.max() / 2
    across = int(np.count_nonzero(flux >= max(smooth.max(), np.sort(flux)[-2]) / 2))
    yield Finding(
        "line sampling",
        across >= _MIN_PIXELS,
        f"{across} pixels above half the peak",
        "The broad line is unresolved, or a narrow line outshines it.",
    )
    if not smooth.max() > 0:
        return
    edge = max(smooth[0], smooth[-1]) / smooth.max()
    yield Finding(
        "window",
        bool(edge <= _MAX_EDGE),
        f"the flux at its ends is up to {edge:.0%} of the peak",
        "It cuts into the line, or a continuum remains. Widen `window`, or set extract = true.",
    )
    velocity = SPEED_OF_LIGHT * (wavelength[upper] / spectra.rest_wavelength - 1)
    centre = float(np.average(velocity, weights=smooth[upper]))
    yield Finding(
        "line centre",
        abs(centre) <= max(500, float(np.ptp(velocity)) / 4),
        f"{centre:+.0f} km/s from the redshift",
        "Check `redshift`, `frame` and the line, or widen priors.line_shift.",
    )


def _binned(curve: LightCurve) -> LightCurve:
    if len(curve.time) <= _MAX_POINTS:
        return curve
    # By time as well as by count, so that no bin straddles a gap.
    season = np.r_[0, np.cumsum(np.diff(curve.time) > longest_bridge(curve.time))]
    run = np.arange(len(curve.time)) * _MAX_POINTS // len(curve.time)
    bins = np.unique(run + season, return_inverse=True)[1]

    def mean(values: Floats) -> Floats:
        return np.bincount(bins, values) / np.bincount(bins)

    return LightCurve(mean(curve.time), mean(curve.flux), mean(curve.error))
