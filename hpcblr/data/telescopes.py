"""One light curve from several telescopes', with a note of what was done to each."""

from dataclasses import replace

import numpy as np

from hpcblr.base import Bools, InputError, Ints
from hpcblr.data.filters import listed
from hpcblr.data.groups import MAX_TELESCOPES, Groups, differ
from hpcblr.data.intercalibration import Intercalibration, intercalibrate, largest_axes
from hpcblr.data.junctions import junctions, overlapping_sets
from hpcblr.data.series import LEAST_TIMES, CalibrationErrors, LightCurve

SIMULTANEOUS = 0.25
"""Of the time from one bin to the next."""
SIGNIFICANT = 3.5
"""Standard deviations, of a scale and an offset together. Below it the telescopes agree."""


def on_one_scale(
    curve: LightCurve, telescopes: Groups, reference: str | None, notes: list[str]
) -> LightCurve:
    """The curve on the scale of the `reference`, by default the telescope with the most points."""
    origin, n = curve.clock.file, len(telescopes.names)
    if reference is not None and reference not in telescopes.names:
        hint = f"Choose from {listed(np.array(telescopes.names))}" if n > 1 else "Remove it"
        raise InputError(f"{origin}: `reference` is {reference!r}, which is no telescope. {hint}.")
    if n == 1 or len(np.unique(curve.time)) < LEAST_TIMES:
        return curve
    _check_calibratable(curve, telescopes)
    order = _reference_first(curve, telescopes, reference)
    names = [telescopes.names[each] for each in order]
    telescopes = Groups(telescopes.column, names, np.argsort(order)[telescopes.index])
    sets = overlapping_sets(telescopes.index)[telescopes.index]
    for rows in (sets == each for each in range(sets.max() + 1)):
        if np.ptp(telescopes.index[rows]):
            part = replace(curve.take(rows), calibration=None)
            part = _intercalibrated(part, telescopes.take(rows), notes)
            curve = _with_part(curve, rows, part)
    return _joined(curve, sets, telescopes, notes) if sets.any() else curve


def _intercalibrated(curve: LightCurve, telescopes: Groups, notes: list[str]) -> LightCurve:
    """Telescopes that overlap in time, with a scale and an offset each if any of them differs."""
    origin, names = curve.clock.file, telescopes.names
    found = intercalibrate(curve, telescopes.index)
    series = f"the series {listed(np.array(names))} of {telescopes.column}"
    if differ(found.curve, telescopes):
        raise InputError(
            f"{origin}: {series} do not vary together on any scale. Check that they are of one "
            "object and band, and that their times have one zero point; or keep one of them."
        )
    if found.disagreement.max() < SIGNIFICANT:
        notes.append(
            f"{origin}: {series} show no difference in scale, to {found.level_error.max():.1%} of "
            "the flux, and were read as one."
        )
        return curve
    changes = "; ".join(_change(found, i, names[i]) for i in range(1, len(names)))
    notes.append(
        f"{origin}: the series of {telescopes.column} are on different scales, and were brought to "
        f"that of {names[0]!r}: {changes}."
    )
    return found.curve


def _with_part(curve: LightCurve, rows: Bools, part: LightCurve) -> LightCurve:
    """The curve with these rows replaced by a calibrated part."""
    if part.calibration is None:
        return curve
    flux, error = curve.flux.copy(), curve.error.copy()
    modes = np.zeros((len(rows), part.calibration.modes.shape[1]))
    flux[rows], error[rows], modes[rows] = part.flux, part.error, part.calibration.modes
    errors = CalibrationErrors(modes, rows.mean() * part.calibration.log_rsvp)
    return _with_errors(replace(curve, flux=flux, error=error), errors)


def _joined(curve: LightCurve, sets: Ints, telescopes: Groups, notes: list[str]) -> LightCurve:
    """With any steps taken out from between the sets that do not overlap."""
    found, start = junctions(curve, sets), f"{curve.clock.file}: the series of {telescopes.column}"
    if not found.errors.size:
        notes.append(
            f"{start} that overlap too little to compare were left as they are, since the source "
            "itself could have made the steps between them."
        )
        return curve
    names = [telescopes.take(sets == each).names[0] for each in range(len(found.scale))]
    changes = "; ".join(
        f"{name!r} × ({scale:.4g} ± {scale * np.linalg.norm(error):.2g})"
        for name, scale, error in zip(names, found.scale, found.errors, strict=True)
        if error.any()
    )
    notes.append(
        f"{start} step by more than the source can, and overlap too little for more. They were "
        f"brought to the scale of {names[0]!r}, with no offset: {changes}."
    )
    scale, known = found.scale[sets], curve.calibration
    known = known and replace(known, modes=scale[:, None] * known.modes)
    curve = replace(curve, flux=scale * curve.flux, error=scale * curve.error, calibration=known)
    return _with_errors(curve, CalibrationErrors(curve.flux[:, None] * found.errors[sets]))


def _with_errors(curve: LightCurve, further: CalibrationErrors) -> LightCurve:
    """With further errors of calibration, which are independent of those that it has."""
    modes = np.c_[curve.calibration_modes, further.modes]
    log_rsvp = np.hypot(curve.calibration.log_rsvp if curve.calibration else 0, further.log_rsvp)
    errors = CalibrationErrors(modes @ largest_axes(modes.T @ modes), float(log_rsvp))
    return replace(curve, calibration=errors)


def coadded(curve: LightCurve, telescopes: Groups, notes: list[str]) -> LightCurve:
    """With the simultaneous bins of several detectors averaged, at the time of the first.

    Bins that overlap measure one average, and not the source at two instants a moment apart.
    """
    each = [curve.take(telescopes.index == i) for i in range(len(telescopes.names))]
    cadence = min((np.median(np.diff(own.time)) for own in each if len(own.time) > 1), default=0)
    follows = (np.diff(curve.time) < SIMULTANEOUS * cadence) & (np.diff(telescopes.index) != 0)
    if not follows.any():
        return curve
    starts = np.flatnonzero(np.r_[True, ~follows])
    # A point's own error rises with its counts, so weighing by it would bias the mean low.
    weight = np.array([np.median(own.error) ** -2 for own in each])[telescopes.index]
    weight /= np.add.reduceat(weight, starts).repeat(np.diff([*starts, len(weight)]))
    notes.append(f"{curve.clock.file}: averaged simultaneous bins, which left {len(starts):,}.")
    return replace(
        curve.take(starts),
        flux=np.add.reduceat(weight * curve.flux, starts),
        error=np.sqrt(np.add.reduceat((weight * curve.error) ** 2, starts)),
    )


def _check_calibratable(curve: LightCurve, telescopes: Groups) -> None:
    origin, n = curve.clock.file, len(telescopes.names)
    if n > MAX_TELESCOPES:
        raise InputError(
            f"{origin}: {telescopes.column} makes {n:,} series, and at most {MAX_TELESCOPES} can "
            "be intercalibrated. Keep fewer with `select`, or set intercalibrate = false if they "
            "are on one scale."
        )
    for each, name in enumerate(telescopes.names):
        if not np.median(curve.flux[telescopes.index == each]) > 0:
            raise InputError(
                f"{origin}: the fluxes of {name!r} are not positive, so they cannot be scaled. "
                "Leave them out if the source was too faint there. Otherwise give total fluxes, "
                "not differences from a mean or from a reference image."
            )


def default_reference(curve: LightCurve, telescopes: Groups) -> str:
    """The telescope with the most points."""
    return telescopes.names[_reference_first(curve, telescopes, None)[0]]


def _reference_first(curve: LightCurve, telescopes: Groups, reference: str | None) -> Ints:
    """The telescopes by their number of points, and then by their precision."""
    precision = np.bincount(telescopes.index, (curve.flux / curve.error) ** 2)
    is_other = np.array(telescopes.names) != reference
    return np.lexsort((-precision, -np.bincount(telescopes.index), is_other))


def _change(found: Intercalibration, telescope: int, name: str) -> str:
    return (
        f"{name!r} × ({found.scale[telescope]:.4g} ± {found.scale_error[telescope]:.2g}) "
        f"{found.offset[telescope]:+.4g}, level to {found.level_error[telescope]:.2%}"
    )
