"""Read a light curve, from one table or from a list of files."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hpcblr.base import Bools, Floats, InputError, Ints
from hpcblr.data.brightness import as_fluxes
from hpcblr.data.cells import Cells
from hpcblr.data.exposure import per_exposed_second, with_good_times
from hpcblr.data.filters import selected
from hpcblr.data.groups import Groups, telescopes_in
from hpcblr.data.identity import Identity, check_one_source, check_stated_zero_points
from hpcblr.data.junctions import overlapping_sets
from hpcblr.data.limits import MAX_POINTS, check_size
from hpcblr.data.roles import LIGHT_CURVE
from hpcblr.data.rows import cells_of, rows_of, usable_rows
from hpcblr.data.series import Clock, LightCurve
from hpcblr.data.sources import LightCurveSource
from hpcblr.data.surveys import unmeasured_rows, with_survey_columns
from hpcblr.data.telescopes import default_reference, on_one_scale
from hpcblr.data.times import MAX_SPAN


@dataclass(frozen=True)
class Part:
    """One file's points, and the telescope of each."""

    curve: LightCurve
    telescopes: Groups
    identity: Identity
    uncut: "Points | None" = None
    """If `time_range` has left out some rows of a table that has several telescopes."""


@dataclass(frozen=True)
class Points:
    """Points with their telescopes, and which of them lie within `time_range`."""

    curve: LightCurve
    telescopes: Groups
    inside: Bools


def read_light_curve(
    source: LightCurveSource, *, redshift: float, folder: Path
) -> tuple[LightCurve, list[str]]:
    """The usable points in the rest frame, and notes for the user on how they were read."""
    notes: list[str] = []
    parts = []
    for table in source.tables():
        cells = selected(cells_of(table, LIGHT_CURVE, folder, MAX_POINTS), table.select, notes)
        parts.append(read_part(with_good_times(cells, notes), table, redshift, notes))
    return merged(parts, source, notes)[0], notes


def read_part(cells: Cells, source: LightCurveSource, redshift: float, notes: list[str]) -> Part:
    """The usable points of one table, in the rest frame but each on its telescope's own scale."""
    stretch = source.stretch(redshift)
    rows = rows_of(cells, with_survey_columns(source, cells), LIGHT_CURVE, MAX_POINTS, notes)
    faults = rows.faults | unmeasured_rows(cells, rows, source.min_fraction_exposed)
    rows, name = as_fluxes(replace(rows, faults=faults), source, notes), rows.origin.name
    usable = usable_rows(rows, notes)
    if not (usable & rows.in_range).any():
        raise InputError(f"{name}: no usable point is left in `time_range`. Widen it.")
    time = rows.values["time"]
    flux, error = per_exposed_second(cells, rows.values["flux"], rows.values["error"])
    curve = LightCurve(time / stretch, flux, error, replace(rows.clock, stretch=stretch))
    identity = Identity.of(cells, rows.columns["time"].name, source.time_offset or 0)

    def points(kept: Bools, notes: list[str]) -> Points:
        index = np.flatnonzero(kept)
        index = index[_distinct_in_order(curve.take(index), notes)]
        own = curve.take(index)
        telescopes = telescopes_in(cells, index, own, source, rows.columns.values(), notes)
        return Points(own, telescopes, rows.in_range[index])

    cut, uncut = points(usable & rows.in_range, notes), None
    if np.mean(cut.curve.error > np.abs(cut.curve.flux)) > 0.5:
        notes.append(f"{name}: most errors exceed their fluxes. Check `columns`.")
    if not rows.in_range[usable].all():
        with suppress(InputError):  # The range may be there to leave out another band or object.
            uncut = points(usable, [])
    several = uncut and len(uncut.telescopes.names) > 1
    return Part(cut.curve, cut.telescopes, identity, uncut if several else None)


def merged(
    parts: list[Part], source: LightCurveSource, notes: list[str]
) -> tuple[LightCurve, Groups]:
    """One curve on one scale, and its telescopes. By default the first file is the reference."""
    if not source.files:
        (part,) = parts
        if part.uncut:
            return _on_one_scale_in_range(part.uncut, source.reference, notes)
        return on_one_scale(part.curve, part.telescopes, source.reference, notes), part.telescopes
    identities = [part.identity for part in parts]
    check_stated_zero_points(identities)
    if not isinstance(source.intercalibrate, bool):
        check_one_source(identities)
    curves = [part.curve for part in parts]
    files = [curve.clock.file for curve in curves]
    names = [Path(file).name for file in files]
    if len(set(names)) < len(names):
        names = files
    check_size(", ".join(names), sum(len(curve.time) for curve in curves), MAX_POINTS, "points")
    _check_zero_points(curves)
    time, flux, error = (
        np.concatenate(each)
        for each in zip(*((c.time, c.flux, c.error) for c in curves), strict=True)
    )
    title = " + ".join(names) if len(names) <= 3 else f"{names[0]} + {len(names) - 1} more"
    clock = replace(curves[0].clock, file=title, parts=_clocks(curves))
    whole = LightCurve(time, flux, error, clock)
    each = [
        np.array([f"{name} {telescope}".strip() for telescope in own.names])[own.index]
        for name, own in zip(names, (part.telescopes for part in parts), strict=True)
    ]
    index = _distinct_in_order(whole, notes, by_chance=True)
    whole, telescopes = whole.take(index), Groups.of("the files", np.concatenate(each)[index])
    largest = Groups.of("", each[0])
    reference = source.reference or largest.names[np.bincount(largest.index).argmax()]
    for file, name in zip(files, names, strict=True):
        if Path(file).match(reference):  # As the list writes it, with its folder.
            reference = name
    kept = _in_range(whole, source)
    if source.intercalibrate is False:
        return whole.take(kept), telescopes.take(kept)
    return _on_one_scale_in_range(Points(whole, telescopes, kept), reference, notes)


def _on_one_scale_in_range(
    points: Points, reference: str | None, notes: list[str]
) -> tuple[LightCurve, Groups]:
    """The points in the range, on a scale that does not depend on the range.

    Rows outside it take part only if those inside do not tie every telescope to the reference.
    """
    curve, telescopes, inside = points.curve, points.telescopes, points.inside
    reference = reference or default_reference(curve, telescopes)
    within = telescopes.take(inside)
    if reference in within.names and not overlapping_sets(within.index).any():
        return on_one_scale(curve.take(inside), within, reference, notes), within
    needed = np.isin(telescopes.names, [*within.names, reference])[telescopes.index]
    whole = on_one_scale(curve.take(needed), telescopes.take(needed), reference, notes)
    return whole.take(inside[needed]), within


def _in_range(curve: LightCurve, source: LightCurveSource) -> Bools:
    """The points within a list's `time_range`, which is in its first file's times."""
    low, high = source.time_range or (-np.inf, np.inf)
    clock = curve.clock
    given = clock.days(curve.time) / clock.unit
    slack = 1e-8 / clock.unit  # for the rounding of that conversion
    inside: Bools = (low - slack <= given) & (given <= high + slack)
    if not inside.any():
        raise InputError(
            f"{clock.file}: no time lies in `time_range`, {low:.10g} to {high:.10g}. Give it in "
            f"the first file's times, in which the list runs from {given[0]:.10g} to "
            f"{given[-1]:.10g}."
        )
    return inside


def _clocks(curves: list[LightCurve]) -> tuple[tuple[Floats, Clock], ...]:
    return tuple((curve.time, curve.clock) for curve in curves)


def _distinct_in_order(curve: LightCurve, notes: list[str], by_chance: bool = False) -> Ints:
    """The points in time order, with any that is wholly repeated taken once.

    Two detectors may agree `by_chance` in some of the bins that they share, but not in most.
    """
    # Ties are broken by value, so that the order of the rows cannot reach the result.
    order = np.lexsort([curve.error, curve.flux, curve.time])
    is_new = np.ones(len(order), bool)
    is_new[1:] = np.any(
        [np.diff(each[order]) != 0 for each in (curve.time, curve.flux, curve.error)], axis=0
    )
    if by_chance and 2 * np.sum(~is_new) < np.sum(np.diff(curve.time[order]) == 0):
        return order
    if not is_new.all():
        notes.append(
            f"{curve.clock.file}: {np.count_nonzero(~is_new):,} rows repeat others in time, flux "
            "and error, and were counted once."
        )
    return order[is_new]


def _check_zero_points(curves: list[LightCurve]) -> None:
    first, last = (pick(curves, key=lambda curve: curve.time[0]) for pick in (min, max))
    if (last.time[0] - first.time[-1]) * first.clock.stretch > MAX_SPAN:
        raise InputError(
            f"{first.clock.file} starts at {first.clock.label(first.time[0])}, and "
            f"{last.clock.file} at {last.clock.label(last.time[0])}, so their times have different "
            "zero points. Give one of them its own, as in "
            '{ file = "b.txt", time_offset = -2400000.5 }.'
        )
