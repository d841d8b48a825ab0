"""What the index of many fits knows about each of them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from hpcblr.analysis.measured import described
from hpcblr.analysis.members import Member
from hpcblr.analysis.population import Population, describe, having
from hpcblr.analysis.published import Intervals, canonical
from hpcblr.analysis.result import Result
from hpcblr.analysis.summary import Summary
from hpcblr.analysis.virial import FACTORS
from hpcblr.base import InputError
from hpcblr.campaign.collection import Entry
from hpcblr.campaign.load import Campaign
from hpcblr.campaign.population import USUAL, own_columns, trimmed, with_tables
from hpcblr.parameters import CATALOGUE

MOST_PLOTS = 8


@dataclass(frozen=True)
class Item:
    entry: Entry
    summary: Summary | None = None
    member: Member | None = None
    page: str = ""
    """Its own page, from the index."""

    @classmethod
    def of(cls, entry: Entry, wanted: Collection[str]) -> "Item":
        """`wanted` names what will be plotted, beyond the usual."""
        if not entry.columns["method"]:
            return cls(entry)
        fit = entry.fit()
        summary = fit.record.summary if isinstance(fit, Result) else fit.summary()
        if entry.state != "done" or entry.inadequate:
            return cls(entry, summary)
        return cls(entry, summary, trimmed(entry.member(measure=True), {*USUAL, *wanted}))

    @property
    def method(self) -> str:
        return str(self.entry.columns["method"])

    def value(self, name: str) -> Summary | None:
        """A result or a numerical column, as an interval."""
        if self.member is None or self.summary is None:
            return None
        if name in self.summary["parameters"]:
            return self.summary["parameters"][name]
        if name not in self.member.samples:
            name = canonical(name)
        if name in self.member.samples:
            if name.startswith("priors.") and (parameter := CATALOGUE.get(name[len("priors.") :])):
                return described(parameter, self.member.samples[name])
            return self.member.described(name)
        if name not in ("log_evidence", "temperature") or self.summary[name] is None:
            return None
        middle, error = self.summary[name], self.summary.get(f"{name}_error") or 0
        label = "T" if name == "temperature" else r"\ln Z"
        return {
            "median": middle,
            "lower": middle - error,
            "upper": middle + error,
            "label": label,
            "unit": "",
        }

    def modes(self, name: str) -> list[Summary]:
        """The same for each mode, the heaviest first."""
        if (whole := self.value(name)) is None or self.summary is None:
            return []
        if whole is not self.summary["parameters"].get(name):
            return [whole]
        return [mode["parameters"][name] for mode in self.summary["modes"]] or [whole]


@dataclass
class Survey:
    title: str
    items: list[Item]
    plots: Sequence[tuple[str, str]] = ()
    """The user's own, as (y, x)."""
    campaigns: Sequence[Campaign] = ()
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        done = [item for item in self.items if item.member]
        entries, members = [i.entry for i in done], [i.member for i in done if i.member]
        columns = own_columns(entries)
        wanted = [name for name in columns.names if _numerical(columns, name)]
        joined = {m.name: m for m in with_tables(entries, members, [], wanted)}
        self.numerical = sorted({name for member in joined.values() for name in member.given})
        self.items = [replace(item, member=joined.get(item.entry.name)) for item in self.items]
        for y, x in self.plots:
            self.plottable(y, x)

    def having(self, name: str) -> list[Item]:
        return [item for item in self.items if item.value(name)]

    def plottable(self, y: str, x: str) -> list[Item]:
        items = self.having(y)
        found = [item for item in items if item.value(x)]
        found = found or [
            item
            for item in items
            if item.entry.columns.get(x, "") != "" and x not in self.numerical
        ]
        if not found:
            done = [item for item in self.items if item.member and item.summary]
            known = {
                n: 0 for i in done for n in (*(i.summary or {})["parameters"], *i.entry.columns)
            }
            raise InputError(
                f"--plot {y}:{x}: no converged fit has both. Choose from "
                f"{', '.join([*known, *FACTORS, 'log_eddington', 'log_evidence'])}."
            )
        return found

    def usual_plots(self) -> list[tuple[str, str]]:
        """The mass, or else the mean lag, against each column that differs between fits."""
        y = next((name for name in ("log_mass", "tau_mean") if self.having(name)), None)
        if y is None:
            return []
        items = self.having(y)
        names = [
            *self.numerical,
            "variant",
            "epoch",
            *(k for k in items[0].entry.columns if k.startswith("model.")),
        ]
        found = []
        for x in dict.fromkeys(names):
            cells = {
                str(value["median"] if (value := item.value(x)) else item.entry.columns.get(x))
                for item in items
            }
            if len(cells) > 1 and x not in (y, "object", "run"):
                found.append((y, x))
        return found[:MOST_PLOTS]

    def virial_products(self) -> dict[str, Summary]:
        found = {
            item.entry.object: item.value("log_vp_sigma") for item in self.having("log_vp_sigma")
        }
        return {name: value for name, value in found.items() if value}

    @cached_property
    def population(self) -> Population | None:
        """Of the virial factors or else of the masses, by the best method that has enough fits."""
        for method in ("reverberation", "single-epoch", "variability"):
            items = [item for item in self.items if item.member and item.method == method]
            members = [item.member for item in items if item.member]
            names = [name for name in (*FACTORS, "log_mass") if len(having(members, name)) > 1]
            objects = Counter(item.entry.object for item in items)
            if not names or len(objects) < 2:
                continue
            if max(objects.values()) > 1:
                self.notes.append(
                    "Some objects have several fits by one method, so no population is shown. "
                    "Choose among them with `hpcblr population --select`."
                )
                return None
            note = f"From the converged {method} fits."
            try:
                return describe(members, names[:-1] or names, notes=[note])
            except InputError as error:
                self.notes.append(f"No population is shown. {error}")
        return None


def _numerical(columns: Intervals, name: str) -> bool:
    try:
        return any(samples is not None for samples in columns.samples(name))
    except InputError:
        return False
