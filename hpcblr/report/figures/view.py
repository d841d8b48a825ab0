"""What the figures and tables of one result share, each computed once."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from hpcblr.analysis import virial
from hpcblr.analysis.lag_options import LagOptions
from hpcblr.analysis.lags import Lags, measure
from hpcblr.analysis.observations import observations_of, spectra_of
from hpcblr.analysis.result import Result
from hpcblr.analysis.selection import select
from hpcblr.analysis.summary import Summary
from hpcblr.base import Bools, Floats, InputError, Ints
from hpcblr.data import Spectra


@dataclass(frozen=True)
class Mode:
    series: int
    label: str
    summary: Summary
    draws: Ints
    """The posterior draws that belong to it, the most typical first."""

    def holds(self, columns: dict[str, Floats]) -> Bools:
        if condition := self.summary["where"]:
            return select(condition, columns)
        return np.ones(len(next(iter(columns.values()))), bool)


@dataclass
class View:
    plain: Result
    against: "View | None" = None
    """The full campaign of a single epoch, or any other fit to compare with."""
    given: dict[str, Floats] = field(default_factory=dict)
    """The user's own virial products and luminosity."""
    notes: list[str] = field(default_factory=list)

    @cached_property
    def lags(self) -> Lags | None:
        if self.plain.record.header.method != "reverberation":
            return None
        try:
            return measure(observations_of(self.plain.record), LagOptions())
        except InputError as error:
            self.notes.append(f"There is no cross-correlation. {error}")
            return None

    @cached_property
    def result(self) -> Result:
        """With its virial factors and Eddington ratio, if it has any."""
        record = self.plain.record
        known = (self.lags.samples if self.lags else {}) | self.given
        if known.keys() & virial.RANGES.keys() or virial.luminosities(record.header):
            return Result(virial.extended(record, known))
        return self.plain

    @cached_property
    def summary(self) -> Summary:
        return self.result.summary()

    @cached_property
    def posterior(self) -> dict[str, Floats]:
        return self.result.posterior(20_000)

    @cached_property
    def data(self) -> dict[str, Any]:
        return self.plain.data

    @cached_property
    def draws(self) -> dict[str, Any]:
        return self.plain.draws

    @cached_property
    def spectra(self) -> Spectra:
        return spectra_of(self.plain.record)

    @cached_property
    def modes(self) -> list[Mode]:
        header, found = self.plain.record.header, self.summary["modes"]
        drawn = {
            n: self.draws[f"parameters/{n}"]
            for n in header.columns
            if f"parameters/{n}" in self.draws
        }
        modes = []
        for series, part in enumerate(found):
            label = f"Mode {series + 1} ({part['weight']:.0%})" if found[1:] else "Model"
            rows = np.empty(0, int)
            if drawn:
                rows = np.flatnonzero(Mode(series, label, part, rows).holds(drawn))
            if rows.size:
                values = np.array([drawn[name][rows] for name in header.watched])
                offsets = np.abs(values - np.median(values, axis=1, keepdims=True))
                rows = rows[np.argsort((offsets / values.std(1, keepdims=True).clip(1e-30)).sum(0))]
            modes.append(Mode(series, label, part, rows))
        return modes

    def drawn_modes(self, key: str) -> list[tuple[Mode, Floats]]:
        """The first four modes that have any draws of an array, with those draws."""
        array = self.draws[key]
        parts = [(mode, array[mode.draws[mode.draws < len(array)]]) for mode in self.modes]
        return [part for part in parts if len(part[1])][:4]

    def entry(self, name: str) -> Summary:
        return self.summary["parameters"][name]
