"""One result from fits under several assumptions, with the spread between them as its error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hpcblr.analysis.adequacy import Grade, withhold
from hpcblr.analysis.summary import QUANTILES, Summary
from hpcblr.base import Floats

COMBINED = ("log_mass", "tau_mean", "theta_i")
FAR_APART = 3.0
"""In the errors of a variant and of the job as given, in quadrature."""


@dataclass(frozen=True)
class Variant:
    """One assumption, and its fit if it has one."""

    name: str
    topic: str
    meaning: str
    overrides: Mapping[str, Any]
    state: str
    """As in a campaign's table."""
    reason: str = ""
    summary: Summary | None = None
    samples: Mapping[str, Floats] = field(default_factory=dict)
    """Equally weighted, and as many for each variant."""
    references: Sequence[str] = ()

    @property
    def used(self) -> bool:
        """Whether it counts: it has converged, and its model describes the data."""
        found = self.summary or {}
        return bool(found.get("converged")) and found.get("adequate") is not False


@dataclass(frozen=True, repr=False)
class Sensitivity:
    summary: Summary
    """What `hpcblr sensitivity --format json` prints."""
    samples: dict[str, Floats]
    """Equally weighted, from all the variants that count. Empty unless the job as given does."""
    references: Sequence[str] = ()

    def __repr__(self) -> str:
        return f"<Sensitivity {self.summary['name']!r}: {len(self.summary['variants'])} variants>"

    @property
    def converged(self) -> bool:
        """Whether every variant has."""
        return bool(self.summary["converged"])

    @property
    def adequate(self) -> bool | None:
        """Whether the job as given describes the data."""
        return self.summary["adequate"]


def combine(name: str, variants: Sequence[Variant]) -> Sensitivity:
    """Pool the variants with equal weights. The first is the job as it was given.

    Their evidences cannot weigh them, because the data and the kinds of likelihood differ.
    """
    given, used = variants[0].summary or {}, [variant for variant in variants if variant.used]
    names = [key for key in COMBINED if variants[0].used and all(key in v.samples for v in used)]
    samples = {key: np.concatenate([variant.samples[key] for variant in used]) for key in names}
    summary: Summary = {
        "name": name,
        "converged": all(variant.state == "done" for variant in variants),
        "adequate": given.get("adequate"),
        "fit_grade": given.get("fit_grade"),
        "fit_checks": given.get("fit_checks", []),
        "parameters": {key: _pooled(key, samples[key], used) for key in names},
        "variants": [_row(variant) for variant in variants],
        "notes": [*_notes(variants, names[:1]), *given.get("notes", ())],
    }
    if summary["fit_grade"] == Grade.INADEQUATE:
        withhold(part for row in summary["variants"] for part in (row, *row["modes"]))
    papers = dict.fromkeys(paper for variant in variants for paper in variant.references)
    return Sensitivity(summary, samples, list(papers))


def _entry(variant: Variant, name: str) -> Summary:
    assert variant.summary is not None
    return variant.summary["parameters"][name]


def _half_width(entry: Summary) -> float:
    return float(entry["upper"] - entry["lower"]) / 2


def _pooled(name: str, samples: Floats, used: Sequence[Variant]) -> Summary:
    entries = [_entry(variant, name) for variant in used]
    medians = [entry["median"] for entry in entries]
    return {
        **dict(
            zip(QUANTILES, np.quantile(samples, list(QUANTILES.values())).tolist(), strict=True)
        ),
        "statistical": float(np.median([_half_width(entry) for entry in entries])),
        "systematic": float(np.ptp(np.percentile(medians, [16, 84])) / 2),
        "range": [min(medians), max(medians)],
        "ess": sum(entry["ess"] for entry in entries),
        **{key: entries[0][key] for key in ("unit", "label")},
        "flags": [flag for flag in entries[0]["flags"] if all(flag in e["flags"] for e in entries)],
    }


def _row(variant: Variant) -> Summary:
    def kept(part: Summary) -> Summary:
        return {
            key: dict(entry) for key, entry in part.get("parameters", {}).items() if key in COMBINED
        }

    found = variant.summary or {}
    return {
        **{key: getattr(variant, key) for key in ("name", "topic", "meaning", "state", "reason")},
        "overrides": dict(variant.overrides),
        "used": variant.used,
        "converged": bool(found.get("converged")),
        **{key: found.get(key) for key in ("adequate", "fit_grade", "temperature")},
        "fit_checks": found.get("fit_checks", []),
        "parameters": kept(found),
        "modes": [
            {"weight": m["weight"], "parameters": kept(m), "remarks": m.get("remarks", [])}
            for m in found.get("modes", ())
        ],
    }


def _notes(variants: Sequence[Variant], headline: Sequence[str]) -> list[str]:
    notes = []
    for variant in variants:
        if variant.state != "done":
            notes.append(
                f"Left out {variant.name!r} ({variant.state}): {variant.reason or 'not begun'}."
            )
        elif not variant.used:
            notes.append(f"Left out {variant.name!r}: its model is not adequate.")
        elif variants[0].used and headline:
            one, other = (_entry(each, headline[0]) for each in (variant, variants[0]))
            shift = one["median"] - other["median"]
            if abs(shift) > FAR_APART * np.hypot(_half_width(one), _half_width(other)):
                notes.append(
                    f"{variant.name!r} moves {headline[0]} by {shift:+.2f}, far beyond the errors "
                    "of the two fits."
                )
    return notes
