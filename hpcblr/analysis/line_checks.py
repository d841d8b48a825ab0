"""Compares a fit's line with the data's: docs/results.md gives the checks and their limits.

Variations are measured by the covariance of each epoch with the next. Noise that is new each
night drops out of that, however far it exceeds the errors, and so do errors of calibration.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hpcblr.analysis.adequacy import FitCheck, Grade, chi_squared_check, graded
from hpcblr.analysis.correlation import correlate, peaks
from hpcblr.analysis.observations import curve_of, drawn, spectra_of
from hpcblr.base import Floats
from hpcblr.blr.observed import Observed
from hpcblr.data import LightCurve
from hpcblr.store.record import Record

MOST_DRAWS = 32
LAG_BANDS, RMS_BANDS = 5, 10
"""Ranges of velocity, each with the same share of the mean flux."""
SIGNIFICANT = 3.0
"""In standard errors. A misfit counts only by what it exceeds this."""
LEAST_EPOCHS, LAG_EPOCHS = 8, 15
"""With fewer, chance decides what seems to vary, and where a correlation peaks."""
LEAST_CORRELATION = 0.6
MEAN_MISFIT = (0.05, 0.5)
UNEXPLAINED = (0.1, 0.65)
RMS_MISFIT = (0.1, 0.6)
LAG_MISFIT = (0.05, 1.0)
UNSEEN_FLICKER = (1.5, 3.0)
"""Where each share becomes imperfect, and inadequate. The second lies beyond all but a few in a
hundred of the simulated departures for which the errors have been shown to hold."""


@dataclass(frozen=True)
class _Residuals:
    """The data and some models, in units of the data's mean flux."""

    time: Floats
    flux: Floats
    """(epochs, pixels)"""
    weight: Floats
    """1/σ², and 0 where masked."""
    models: Floats
    """(draws, epochs, pixels)"""

    @classmethod
    def of(cls, record: Record) -> "_Residuals":
        if "spectra" in record.draws:
            observed = Observed.of(spectra_of(record))
            models = record.draws["spectra"].values[:MOST_DRAWS]
        else:
            observed = Observed.of(curve_of(record, "line_curve"))
            models = record.draws["line_curve"].values[:MOST_DRAWS, :, None]
        unit = observed.mean_flux
        weight = (unit / observed.error) ** 2
        return cls(observed.time, observed.flux / unit, weight, models / unit)

    def mean(self, flux: Floats) -> Floats:
        """Each pixel's weighted mean over the epochs, from (..., epochs, pixels)."""
        total = self.weight.sum(axis=0)
        return (flux * self.weight).sum(axis=-2) / np.where(total > 0, total, 1)

    def changes(self, flux: Floats) -> Floats:
        """Each pixel less its mean, and 0 where masked."""
        return (flux - self.mean(flux)[..., None, :]) * (self.weight > 0)

    def bands(self, n_bands: int) -> tuple[Floats, Floats, Floats]:
        """Light curves of the changes in ranges of velocity, with the epochs last.

        Returns the data's (bands, epochs), the models' (draws, bands, epochs), and weights.
        """
        profile = np.maximum(self.mean(self.flux), 0)
        band = ((profile.cumsum() - profile / 2) / profile.sum() * n_bands).astype(int)
        band = np.minimum(band, n_bands - 1)
        # Weighting by the profile leaves out the noise of the empty wings.
        members = (band == np.unique(band[profile > 0])[:, None]) * np.sqrt(profile)
        members /= members.sum(axis=1, keepdims=True)
        seen = (self.weight > 0) @ members.T
        variance = np.divide(1, self.weight, 0 * self.weight, where=self.weight > 0) @ members.T**2
        weights = np.divide(seen**2, variance, 0 * seen, where=seen > 0.5)
        scale = np.divide(1, seen, 0 * seen, where=seen > 0.5)
        data, models = (
            np.swapaxes(self.changes(flux) @ members.T * scale, -1, -2)
            for flux in (self.flux, self.models)
        )
        # Calibration limits the best nights, so none counts for more than a typical one.
        return data, models, np.minimum(weights, np.median(weights[weights > 0])).T


def line_checks(record: Record, parameters: Mapping[str, Any]) -> Iterator[FitCheck]:
    """The checks that this fit's data allow. There are none before it has posterior draws."""
    if "continuum" not in record.draws:
        return
    found = _Residuals.of(record)
    n_epochs, n_pixels = found.flux.shape
    yield _chi_squared(found)
    if n_pixels > 1:
        yield _mean_profile(found)
    if n_epochs >= LEAST_EPOCHS:
        yield _variability(found)
        if n_pixels > 1:
            yield _rms_profile(found)
    if n_epochs >= LAG_EPOCHS:
        lag = float(np.median(drawn(record, "tau_mean")))
        yield _lags(found, curve_of(record, "continuum"), lag)
    if "continuum/flux" not in record.data:  # one spectrum's size is meant to follow its prior
        yield _priors(parameters, ["log_mass"])
        return
    if "continuum_sigma_hat" in record.header.columns:
        yield _continuum(curve_of(record, "continuum"), parameters["continuum_sigma_hat"])
    scale = record.header.facts.get("radial_scale")
    yield _priors(parameters, ["log_mass", scale] if scale else ["log_mass", "mu", "r_0"])


def _chi_squared(found: _Residuals) -> FitCheck:
    """A campaign is graded on its variations: its mean profile has a check of its own."""
    residuals, n = found.flux - found.models.mean(axis=0), int(np.count_nonzero(found.weight))
    value = whole = float((residuals**2 * found.weight).sum() / n)
    detail = f"χ²/N = {whole:.3g} against the quoted errors"
    if min(found.flux.shape) > 1:
        n = max(n - int(found.weight.any(axis=0).sum()), 1)
        value = float((found.changes(residuals) ** 2 * found.weight).sum() / n)
        detail += f", and {value:.3g} apart from the mean profile"
    return chi_squared_check(value, n, np.inf, detail)


def _mean_profile(found: _Residuals) -> FitCheck:
    """The rms difference in shape beyond the noise, over the rms flux."""
    live = found.weight.any(axis=0)
    data, model = (found.mean(flux)[live] for flux in (found.flux, found.models.mean(axis=0)))
    left = data - model * (model @ data) / (model @ model or 1)
    # A misfit is smooth, so it is what each pixel shares with the next but one.
    products = left[:-2] * left[2:]
    error = np.sqrt(len(products)) * np.mean(1 / found.weight.sum(axis=0)[live])
    value, least = (
        float(np.sqrt(max(products.sum() - margin * error, 0) / (data @ data)))
        for margin in (0, SIGNIFICANT)
    )
    detail = f"the model's shape is off by {value:.1%} of the flux"
    return graded("mean profile", value, least, MEAN_MISFIT, detail)


def _persistence(curves: Floats, weights: Floats) -> Floats:
    """(..., bands, epochs − 1): the weighted product of each epoch's change with the next's."""
    scaled = curves * np.sqrt(weights)
    return scaled[..., 1:] * scaled[..., :-1]


def _variability(found: _Residuals) -> FitCheck:
    data, models, weights = found.bands(LAG_BANDS)
    total, left = (_persistence(x, weights).sum() for x in (data, data - models.mean(axis=0)))
    # The noise comes from the data alone, or a worse model would be excused the more. It is each
    # night less its neighbours' mean, which is independent between nights that are three apart.
    known = np.minimum(np.minimum(weights[:, :-2], weights[:, 2:]), weights[:, 1:-1])
    noise = np.diff(data, 2) * np.sqrt(known / 6)
    products = (noise[:, 3:] * noise[:, :-3]).sum(axis=0)
    error = np.sqrt(data.shape[1] * np.mean(products**2))
    if not total > SIGNIFICANT * error:
        detail = "the line has no clear variation that lasts from one epoch to the next"
        return FitCheck("variability", Grade.GOOD, None, detail)
    share = float(np.clip(1 - left / total, 0, 1))
    detail = f"the model explains {share:.0%} of the line's lasting variation"
    check = graded("variability", left / total, (left - error) / total, UNEXPLAINED, detail)
    return replace(check, value=share)


def _rms_profile(found: _Residuals) -> FitCheck:
    data, models, weights = found.bands(RMS_BANDS)
    norms = np.maximum(_persistence(np.ones_like(data), weights).sum(axis=-1), 1e-300)

    def rms(curves: Floats) -> Floats:
        return np.sqrt(np.maximum(_persistence(curves, weights).sum(axis=-1) / norms, 0))

    seen, expected = rms(data), rms(_with_noise(data, models))
    noise = expected.var(axis=0).sum()
    if not seen @ seen > SIGNIFICANT**2 * noise:
        return FitCheck("rms profile", Grade.GOOD, None, "the data's is lost in the noise")
    misfit = np.sum((seen - expected.mean(axis=0)) ** 2)
    value, least = (
        float(np.sqrt(max(misfit - margin * noise, 0) / (seen @ seen)))
        for margin in (1, SIGNIFICANT)
    )
    detail = f"the model's is off by {value:.0%} of the data's"
    return graded("rms profile", value, least, RMS_MISFIT, detail)


def _with_noise(data: Floats, models: Floats) -> Floats:
    """Copies of the mean model, with noise like that by which its residuals change each night."""
    model = models.mean(axis=0)
    steps = np.diff(data - model, axis=-1) / np.sqrt(2)
    signs = np.random.default_rng(0).choice([-1, 1], (MOST_DRAWS, 1, data.shape[1]))
    return model + np.c_[steps, steps[:, -1]] * signs


def _lags(found: _Residuals, continuum: LightCurve, lag: float) -> FitCheck:
    """The centroids of the cross-correlations, measured alike on the data and on noisy models."""
    name = "lags by velocity" if found.flux.shape[1] > 1 else "lag"
    data, models, weights = found.bands(LAG_BANDS)
    curves = np.where(weights > 0, np.r_[data[None], _with_noise(data, models)], np.nan)
    reach = max(lag, float(np.median(np.diff(np.unique(found.time)))))
    lags, rows = np.linspace(-3 * reach, 6 * reach, 73), curves.reshape(-1, len(found.time))
    line = LightCurve(found.time, data.mean(axis=0), np.ones(len(found.time)))
    r = correlate(continuum, np.tile(continuum.flux, (len(rows), 1)), line, rows, lags)
    measured = peaks(lags, r).centroid.reshape(len(curves), -1)
    strongest = np.nan_to_num(r[: len(data)]).max(axis=1)
    known = np.isfinite(measured).all(axis=0) & (strongest > LEAST_CORRELATION)
    if not known.any():
        return FitCheck(name, Grade.GOOD, None, "the data give no correlation to compare")
    seen, expected = measured[0, known], np.median(measured[1:, known], axis=0)
    errors = np.hypot(measured[1:, known].std(axis=0), 0.05 * reach)
    deviates = np.abs(seen - expected) / errors
    value, least = (
        float(np.linalg.norm(np.maximum(deviates - margin, 0)) / np.linalg.norm(reach / errors))
        for margin in (0, SIGNIFICANT)
    )
    listed = [", ".join(f"{each:z.3g}" for each in side) for side in (seen, expected)]
    detail = f"the data's centroids are {listed[0]} d, and the model's {listed[1]} d"
    return graded(name, value, least, LAG_MISFIT, detail)


def _continuum(curve: LightCurve, sigma_hat: Mapping[str, Any]) -> FitCheck:
    """A line that is no echo can be fitted by inventing a continuum between the measured points."""
    steps, changes = np.diff(curve.time), np.diff(curve.flux) / curve.flux.mean()
    near = steps <= 3 * np.median(steps[steps > 0])
    seen = max(np.sqrt(np.sum(changes[near] ** 2) / steps[near].sum()), 1e-12)
    value = float(sigma_hat["median"] / seen)
    least = sigma_hat["lower"] / seen / (1 + SIGNIFICANT / np.sqrt(2 * near.sum()))
    detail = f"the model's varies {value:.2g} times as fast as the measured points, noise and all"
    return graded("continuum", value, least, UNSEEN_FLICKER, detail)


def _priors(parameters: Mapping[str, Any], names: list[str]) -> FitCheck:
    """An interval that ends where its prior does is a limit, and one that fills it says nothing."""
    faults = []
    for name in (name for name in names if name in parameters):
        entry = parameters[name]
        ends = np.array([entry["lower"], entry["upper"]])
        decades = np.ptp(ends if name == "log_mass" else np.log10(ends))
        for flag in entry["flags"]:
            if flag in ("lower edge", "upper edge"):
                faults.append(f"{name} is pressed against its prior's {flag}")
            elif flag == "unconstrained" and decades > 1:
                faults.append(f"{name} fills its prior")
    grade = Grade.INADEQUATE if faults else Grade.GOOD
    return FitCheck("priors", grade, None, "; ".join(faults) or "no mass or size is at an edge")
