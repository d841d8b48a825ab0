"""One table of several fits, for a campaign's summary and for a report's index."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from hpcblr.analysis import caveats
from hpcblr.analysis.adequacy import grade_word, is_withheld
from hpcblr.analysis.summary import Summary
from hpcblr.report.numbers import WITHHELD
from hpcblr.report.tables import Cell, Row, Sheet


@dataclass(frozen=True)
class ListedFit:
    """What is kept of one fit for its rows. Thousands of whole summaries would fill the memory."""

    name: str
    state: str
    parts: Sequence[tuple[str, Summary]] = ()
    """The entries by parameter, once for each mode. The label is empty if there is only one."""
    caveats: Sequence[str] = ()
    extras: Mapping[str, str] = field(default_factory=dict)
    """Further cells of its first row, by heading."""

    @classmethod
    def of(
        cls,
        name: str,
        state: str,
        summary: Summary | None,
        names: Sequence[str],
        extras: Mapping[str, str],
    ) -> "ListedFit":
        """With the parameters `names`. `state` is the word for how far the fit has come."""
        if summary is None:
            return cls(name, state, extras=extras)
        modes = caveats.separate_modes(summary)
        words = [
            state,
            grade_word(summary.get("fit_grade")),
            f"{len(modes)} modes" if modes else "",
        ]
        parts = [
            (label, {key: part["parameters"][key] for key in names if key in part["parameters"]})
            for label, part in caveats.by_mode(summary)
        ]
        return cls(name, ", ".join(filter(None, words)), parts, caveats.caveats(summary), extras)


def sheet_of(title: str, first: str, fits: Sequence[ListedFit], names: Sequence[str]) -> Sheet:
    """A row for each fit, or for each of its modes, and all their caveats as notes.

    `first` is the heading of the fits' names, and `names` are the parameters.
    """
    extras = list(dict.fromkeys(heading for fit in fits for heading in fit.extras))
    rows = [row for fit in fits for row in _rows(fit, names, extras)]
    notes = caveats.grouped({fit.name: fit.caveats for fit in fits if fit.parts})
    return Sheet(title, [first, "State", *names, *extras, "Flags"], rows, list(notes))


def _rows(fit: ListedFit, names: Sequence[str], extras: Sequence[str]) -> Iterator[Row]:
    own = [fit.extras.get(heading, "") for heading in extras]
    if len(fit.parts) != 1:
        yield Row(fit.name, [fit.state, *[None] * len(names), *own, ""])
    for label, entries in fit.parts:
        cells = [unflagged(entries.get(name)) for name in names]
        flags = "; ".join(caveats.flags(entries))
        if label:
            yield Row("", [label, *cells, *[""] * len(extras), flags])
        else:
            yield Row(fit.name, [fit.state, *cells, *own, flags])


def unflagged(entry: Summary | None) -> Cell:
    """For a row of several parameters, where a bare flag would not say whose it is."""
    if entry is None:
        return None
    return WITHHELD if is_withheld(entry) else entry | {"flags": []}
