"""All that must be read with a fit's numbers. Every table of several fits takes it from here."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hpcblr.analysis.adequacy import complaints, is_withheld

Summary = Mapping[str, Any]
LIMITS = ("lower_limit", "upper_limit")
"""The keys of a parameter's entry that hold a limit."""
UNREMARKABLE = ("fixed", "constrained")
"""Flags that cast no doubt."""


def failed_checks(summary: Summary) -> list[str]:
    """A line for each check of convergence that has not passed."""
    return [f"{c['name']}: {c['detail']}" for c in summary["checks"] if not c["passed"]]


def separate_modes(summary: Summary) -> list[Any]:
    """The modes of a posterior that has several, heaviest first, or else none."""
    return summary["modes"] if len(summary["modes"]) > 1 else []


def by_mode(summary: Summary) -> list[tuple[str, Any]]:
    """What a table may quote: each mode with its label, or a whole posterior with none."""
    modes = enumerate(separate_modes(summary), 1)
    return [(f"mode {i} ({mode['weight']:.0%})", mode) for i, mode in modes] or [("", summary)]


def remarks(summary: Summary) -> list[str]:
    """Those on the whole posterior, then each mode's weight and place, and its own remarks."""
    found = list(summary.get("remarks", ()))
    for number, mode in enumerate(separate_modes(summary), 1):
        own = [
            remark for remark in mode.get("remarks", ()) if remark not in summary.get("remarks", ())
        ]
        found.append(f"Mode {number} holds {mode['weight']:.1%}, where {mode['where']}.")
        found += [f"Mode {number}: {remark}" for remark in own]
    return found


def doubts(entry: Summary) -> str:
    """Those of a parameter's flags that cast doubt on it."""
    return ", ".join(flag for flag in entry.get("flags", ()) if flag not in UNREMARKABLE)


def flags(parameters: Summary) -> list[str]:
    """Such as "log_mass: upper edge", for each parameter that is in doubt."""
    return [f"{name}: {doubts(entry)}" for name, entry in parameters.items() if doubts(entry)]


def caveats(summary: Summary) -> list[str]:
    """A fit's failed checks, poor grades, remarks and notes, a sentence each."""
    checks = [*failed_checks(summary), *complaints(summary)]
    return [*(f"Check of {line}." for line in checks), *remarks(summary), *summary["notes"]]


def is_limit(entry: Summary) -> bool:
    """Whether a parameter has only a limit. Its median then says no more than its prior does."""
    return any(side in entry for side in LIMITS)


def tabulated(entry: Summary) -> dict[str, Any]:
    """The numbers that a table may give for a parameter, with None for the others."""
    quantiles = ("median", "lower", "upper")
    shown = () if is_withheld(entry) else LIMITS if is_limit(entry) else quantiles
    return {key: entry.get(key) if key in shown else None for key in (*quantiles, *LIMITS)}


def grouped(sentences: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Each different sentence once, after the names of the fits that it is about."""
    about: dict[str, list[str]] = {}
    for name, own in sentences.items():
        for sentence in dict.fromkeys(own):
            about.setdefault(sentence, []).append(name)
    for sentence, names in about.items():
        yield sentence if len(names) == len(sentences) else f"{'; '.join(names)}: {sentence}"


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    separator = "; " if any("," in name for name in names[:5]) else ", "
    return separator.join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
