"""Gathers a population from results, campaigns and tables of published values."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hpcblr.analysis.caveats import listed
from hpcblr.analysis.measured import MEASURED
from hpcblr.analysis.members import Member
from hpcblr.analysis.population import TRENDS, Population, describe
from hpcblr.analysis.published import Intervals, canonical, read_published
from hpcblr.analysis.result import Result
from hpcblr.analysis.virial import FACTORS
from hpcblr.base import InputError
from hpcblr.campaign.collection import Entry, each, entries_of, selected
from hpcblr.campaign.load import Campaign
from hpcblr.data.cells import Origin
from hpcblr.parallel import Team
from hpcblr.parameters import CATALOGUE
from hpcblr.store.hdf5 import format_of

INGREDIENTS = ("log_mass", "log_l5100", *FACTORS.values())
"""What virial factors and Eddington ratios are derived from."""
USUAL = (*FACTORS, *TRENDS, *INGREDIENTS)


def population(
    *sources: Any,
    parameters: str | Sequence[str] = (),
    against: str | Sequence[str] | None = None,
    select: Mapping[str, Any] | None = None,
    repeats: bool = False,
    max_dispersion: float | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> Population:
    """The mean, dispersion and predictive distribution of `parameters`, by default both log f.

    Each source is a result, a campaign or a table, in memory or as a path. A table's row adds its
    columns to the fit of the same name, or else is an object of its own. `against` names the
    covariates of trends, and `select` picks a campaign's tasks by their columns. An object with
    several fits is refused unless `repeats`, which counts each as an object.
    """
    if seed < 0:
        raise InputError(f"The seed is {seed}, and must not be negative.")
    fits = [source for source in sources if _is_fit(source)]
    entries, notes = usable(selected(entries_of(fits), select or {}))
    tables = [part for s in sources if not _is_fit(s) for part in read_published(s, notes)]
    if not repeats:
        _refuse_repeats(entries)
    names, covariates = _names(parameters), None if against is None else _names(against)
    wanted = {*(names or FACTORS), *(covariates or ())}
    measured = set(names or FACTORS)
    if measured & FACTORS.keys():
        wanted |= set(TRENDS if covariates is None else ())
        measured.add("log_mass")
    if wanted & {*FACTORS, "log_eddington"}:
        wanted |= set(INGREDIENTS)
    members = each(_member, [(entry, wanted) for entry in entries], workers)
    members = with_tables(entries, members, tables, wanted, measured)
    known = [name for _, intervals in tables for name in intervals.names]
    known += [name for m in members if m.header for name in (*m.header.columns, *MEASURED)]
    known += [*own_columns(entries).names, *(name for m in members for name in m.samples)]
    for name in (*names, *(covariates or ())) if members else ():
        _refuse_unknown(name, list(dict.fromkeys(known)))
    found = describe(members, names, covariates, max_dispersion, seed, notes)
    return replace(found, inputs=[Path(s) for s in sources if isinstance(s, str | PathLike)])


def _refuse_unknown(name: str, known: list[str]) -> None:
    if name not in known:
        close = get_close_matches(name, known, 1)
        hint = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
        raise InputError(f"No object has a measured {name}. {hint}")


def _names(given: str | Sequence[str]) -> list[str]:
    names = [given] if isinstance(given, str) else given
    return [
        canonical(name) if canonical(name) in (*CATALOGUE, *MEASURED) else name for name in names
    ]


def _is_fit(source: Any) -> bool:
    if not isinstance(source, str | PathLike):
        return isinstance(source, Result | Campaign)
    if not h5py.is_hdf5(source):
        return Path(source).is_dir()
    kind = format_of(Path(source))
    return kind is None or kind.startswith("hpcblr")  # The reader of fits names any damage.


def usable(entries: Sequence[Entry]) -> tuple[list[Entry], list[str]]:
    """The fits that converged and describe their data, and notes that name the others."""
    done = [entry for entry in entries if entry.state == "done" and entry.columns["method"]]
    names = {entry.name for entry in done}
    left_out = {
        "for want of a converged fit": [e.name for e in entries if e.name not in names],
        "because the model is not adequate": [e.name for e in done if e.inadequate],
    }
    notes = [f"Left out, {why}: {listed(rest)}." for why, rest in left_out.items() if rest]
    return [entry for entry in done if not entry.inadequate], notes


def _refuse_repeats(entries: Sequence[Entry]) -> None:
    for name, count in Counter(entry.object for entry in entries).most_common(1):
        if count > 1:
            own = [entry.columns for entry in entries if entry.object == name]
            keys = [key for key in own[0] if len({str(row.get(key)) for row in own}) > 1]
            example = f", such as --select '{keys[0]}={own[0][keys[0]]}'" if keys else ""
            raise InputError(
                f"{name!r} has {count} fits, and would count as {count} objects. Choose one for "
                f"each object{example}, or use --repeats if they are independent."
            )


def _member(_: Team, order: tuple[Entry, Collection[str]]) -> Member:
    entry, wanted = order
    member = entry.member(measure=any(n in MEASURED for n in wanted))
    return trimmed(member, wanted)


def trimmed(member: Member, wanted: Collection[str]) -> Member:
    """Thousands of objects would not fit in memory with all their parameters."""
    needed = {*wanted, "log_bolometric", "log_rsvp", "varsigma", "mu", "r_0"}
    return replace(member, samples={n: v for n, v in member.samples.items() if n in needed})


def with_tables(
    entries: Sequence[Entry],
    members: Sequence[Member],
    tables: Sequence[tuple[list[str], Intervals]],
    wanted: Collection[str],
    need_errors: Collection[str] = (),
) -> list[Member]:
    """The members with their cells of the object table and of `tables`, and what follows."""
    found = {member.name: member for member in members}
    by_object: dict[str, list[str]] = {}
    for entry in entries:
        by_object.setdefault(entry.object, []).append(entry.name)
    own = own_columns(entries)
    for name in (name for name in wanted if canonical(name) in own.names):
        for entry, samples in zip(entries, own.samples(canonical(name)), strict=True):
            if samples is not None:
                key = f"input.{name}" if found[entry.name].is_fitted(name) else name
                found[entry.name] = found[entry.name].joined({key: samples})
    for objects, intervals in tables:
        found = {label: Member(label, {}) for label in objects if label not in by_object} | found
        for name in (name for name in wanted if canonical(name) in intervals.names):
            if name in need_errors and not intervals.has_errors(canonical(name)):
                raise InputError(
                    f"{intervals.origin.name}: {name} has no errors. Add {name}_err (0 for exact "
                    f"values), or {name}_err_plus and {name}_err_minus."
                )
            for label, samples in zip(objects, intervals.samples(canonical(name)), strict=True):
                if samples is None:
                    continue
                for target in by_object.get(label, [label]):
                    if found[target].is_fitted(name) or name in found[target].given:
                        raise InputError(
                            f"{intervals.origin.name} gives {name} for {label!r}, which has it "
                            "already from a fit or another table. Leave one of them out."
                        )
                    found[target] = found[target].joined({name: samples})
    return [member.with_derived() for member in found.values()]


def own_columns(entries: Sequence[Entry]) -> Intervals:
    """Their cells of a campaign's object table and scan."""
    keys = dict.fromkeys(key for entry in entries for key in entry.columns)
    columns = {key: np.array([e.columns.get(key, "") for e in entries], object) for key in keys}
    return Intervals(columns, Origin("The campaign's table"))
