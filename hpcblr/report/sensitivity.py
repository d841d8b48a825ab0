"""The tables of a sensitivity study."""

from collections.abc import Iterator
from typing import Any

from hpcblr.analysis.adequacy import Grade, complaints, grade_word
from hpcblr.analysis.caveats import by_mode
from hpcblr.analysis.summary import Summary
from hpcblr.report.fit_list import unflagged
from hpcblr.report.numbers import decimals, interval
from hpcblr.report.tables import Findings, Row, Sheet, record

OVER_ALL = "over all"


def sensitivity_verdict(summary: Summary) -> str:
    """The one result with its errors, or why there is none."""
    variants = summary["variants"]
    unfinished = sum(variant["state"] != "done" for variant in variants)
    doubt = (
        f"NOT CONVERGED: {unfinished} of {len(variants)} variants unfinished; "
        if unfinished
        else ""
    )
    if summary["fit_grade"] == Grade.INADEQUATE:
        return f"{doubt}NOT ADEQUATE: the model does not describe these data, so there is no result"
    if not summary["parameters"]:
        return f"{doubt}there is no result yet"
    name, entry = next(iter(summary["parameters"].items()))
    unit = "" if name == "log_mass" else f" {entry['unit']}"
    (median, down, up), digits = interval(entry), decimals(entry["statistical"])
    errors = ", ".join(f"{key} {entry[key]:.{digits}f}" for key in ("statistical", "systematic"))
    used = sum(variant["used"] for variant in variants)
    return f"{doubt}{name} = {median} −{down} +{up}{unit} over {used} variants ({errors})"


def of_sensitivity(summary: Summary) -> Findings:
    """A row for each variant, and one for all of them."""
    variants, pooled = summary["variants"], summary["parameters"]
    names = list(pooled or {name: 0 for variant in variants for name in variant["parameters"]})
    rows = [row for variant in variants for row in _rows(variant, names)]
    if pooled:
        rows.append(Row(OVER_ALL, ["equal weights", *map(unflagged, pooled.values()), ""]))
    title = f"{summary['name']}: " if summary["name"] else ""
    notes = [
        *map("As given, {}.".format, complaints(summary)),
        *summary["notes"],
        *_remarks(variants),
    ]
    for name, entry in pooled.items():
        notes += [f"{name} is {flag} in every variant." for flag in entry["flags"]]
    notes.append("Masses are in solar masses, lags in rest-frame days and angles in degrees.")
    sheet = Sheet(
        f"{title}{sensitivity_verdict(summary)}.", ["Variant", "Change", *names, "Fit"], rows, notes
    )
    return Findings(summary, [sheet], list(_records(summary, names)))


def _rows(variant: Summary, names: list[str]) -> Iterator[Row]:
    """One for the variant, or one for each of its modes."""
    for index, (label, part) in enumerate(by_mode(variant)):
        cells = [unflagged(part["parameters"].get(name)) for name in names]
        name, meaning, state = (
            ("", "", "") if index else (variant["name"], variant["meaning"], _state(variant))
        )
        yield Row(name, [meaning, *cells, ", ".join(filter(None, [state, label]))])


def _state(variant: Summary) -> str:
    if variant["state"] != "done":
        return "NOT CONVERGED" if variant["state"] == "stopped" else variant["state"].upper()
    return grade_word(variant["fit_grade"]) or "good"


def _remarks(variants: list[Summary]) -> Iterator[str]:
    """What holds for every mode of every variant is said once."""
    modes = [(variant, mode) for variant in variants for mode in variant["modes"]]
    first = modes[0][1]["remarks"] if modes else []
    common = [remark for remark in first if all(remark in mode["remarks"] for _, mode in modes)]
    yield from common
    for variant, mode in modes:
        share = f", a mode of {mode['weight']:.0%}" if variant["modes"][1:] else ""
        for remark in mode["remarks"]:
            if remark not in common:
                yield f"{variant['name'].capitalize()}{share}: {remark}"


def _records(summary: Summary, names: list[str]) -> Iterator[dict[str, Any]]:
    blank = dict.fromkeys(("median", "lower", "upper", "unit"))
    for part in (*summary["variants"], summary):
        for name in names or [""]:
            entry = part["parameters"].get(name) or blank
            yield record(
                entry, variant=OVER_ALL if part is summary else part["name"], parameter=name
            ) | {
                **{key: entry.get(key) for key in ("statistical", "systematic")},
                **{key: part.get(key) for key in ("used", "converged", "adequate")},
                "fit_checks": "; ".join(complaints(part)),
            }
