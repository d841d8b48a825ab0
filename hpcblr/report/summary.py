"""A summary as a table for the terminal, JSON, CSV, ECSV or LaTeX. Each states the verdict."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from hpcblr.analysis.adequacy import Grade, complaints
from hpcblr.analysis.caveats import failed_checks, remarks, separate_modes, tabulated
from hpcblr.analysis.summary import Summary
from hpcblr.parameters import CATALOGUE
from hpcblr.report import tables
from hpcblr.report.numbers import interval, one_digit, with_error
from hpcblr.report.tables import Row, Sheet
from hpcblr.report.tables import plain_table as plain_table
from hpcblr.report.text import tex as tex

DERIVED = ("log_f_sigma", "log_f_fwhm", "log_eddington")
HEADLINE = ("log_mass", "tau_mean", "theta_i", "theta_o")


def verdict(summary: Summary) -> str:
    """Whether the sampler finished, and whether the model describes the data."""
    sampler = "converged"
    if not summary["converged"]:
        sampler = "NOT CONVERGED" + (f" ({summary['stopped']})" if summary["stopped"] else "")
    match summary.get("fit_grade"):
        case Grade.INADEQUATE:
            result = "mass" if "log_mass" in summary["parameters"] else "size"
            return f"{sampler}, but NOT ADEQUATE: this fit does not measure the {result}"
        case Grade.IMPERFECT if summary["likelihood"] == "correlated":
            return f"{sampler}; the model is imperfect, and the errors allow for that"
        case Grade.IMPERFECT:
            return f"{sampler}; the model is imperfect, and the errors may NOT allow for that"
        case Grade.GOOD:
            return f"{sampler}; the model is adequate"
    return sampler


def likelihood_of(summary: Summary) -> str:
    """The likelihood, by its temperature unless that plays no part."""
    rule = "automatic" if summary["automatic_temperature"] else "given"
    tempered = f"T = {summary['temperature']:g} ({rule})"
    if summary.get("likelihood") in (None, "white"):
        return tempered
    return f"{summary['likelihood']} likelihood" + (
        f" at {tempered}" if summary["temperature"] > 1 else ""
    )


def about_modes(summary: Summary) -> str:
    """For a posterior that has several."""
    advice = "" if summary["adequate"] is False else " Quote each with its weight."
    return f"The posterior has {len(summary['modes'])} modes.{advice}"


def is_sound(summary: Summary) -> bool:
    """Whether its numbers may be quoted."""
    return bool(summary["converged"]) and summary.get("adequate") is not False


def ordered(summary: Summary, parameters: Mapping[str, Any]) -> list[str]:
    """The headline quantities, then the catalogue's order. A user's own model keeps its order."""
    if summary["method"] == "python":
        return list(parameters)
    order = dict.fromkeys([*HEADLINE, *DERIVED, *CATALOGUE, *parameters])
    return [name for name in order if name in parameters]


def parts(summary: Summary) -> list[tuple[str, Summary]]:
    """Each mode if there are several, then the whole posterior."""
    modes = separate_modes(summary)
    return [*((f"mode {i}", mode) for i, mode in enumerate(modes, 1)), ("all", summary)]


def terminal(summary: Summary) -> Iterator[RenderableType]:
    title = Text(f"{summary['name']}: " if summary["name"] else "", "bold")
    yield title.append(verdict(summary), "green" if is_sound(summary) else "red")
    yield from (Text(f"  {line}") for line in (*failed_checks(summary), *complaints(summary)))
    if summary["parameters"]:
        evidence = with_error(summary["log_evidence"], summary["log_evidence_error"])
        yield Text(f"{likelihood_of(summary)}, ln Z = {evidence}")
    levels = f"{summary['levels']} levels, " * (summary["levels"] > 1)
    yield Text(
        f"{levels}{summary['likelihood_calls']:,} likelihood calls, "
        f"{summary['cpu_seconds']:.0f} CPU-seconds"
    )
    yield from (Text(f"Note: {note}") for note in summary["notes"])
    if where := summary.get("where"):
        yield Text(f"Only where {where['condition']}: {_percent(where)} of the posterior")
    if not summary["parameters"]:
        return
    *modes, (_, whole) = parts(summary)
    if modes:
        yield Text(f"\n{about_modes(summary)}", "bold")
    for label, mode in modes:
        yield Text(f"\n{label.capitalize()}: {_percent(mode)}, where {mode['where']}", "bold")
        yield from _table(summary, mode, ordered(summary, mode["parameters"]))
    names = ordered(summary, whole["parameters"])
    if modes:
        yield Text("\nAll modes together; a median here may describe none of them", "bold")
    yield from _table(summary, whole, names[: len(HEADLINE)] if modes else names)


def _percent(share: Mapping[str, Any]) -> str:
    error = share["weight_error"]
    return with_error(100 * share["weight"], error and max(100 * error, 0.1)) + " %"


def _table(summary: Summary, part: Summary, names: list[str]) -> Iterator[RenderableType]:
    table = plain_table()
    truths = any("truth" in entry for entry in part["parameters"].values())
    table.add_column("parameter", no_wrap=True)
    for heading in ("median", "−", "+", *["truth"] * truths, "MC error", "ESS"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("unit", no_wrap=True)
    table.add_column("note")
    for name in names:
        entry = part["parameters"][name]
        truth = [f"{entry['truth']:.3g}" if "truth" in entry else ""] * truths
        sampled = entry["ess"] is not None
        quality = (
            (one_digit(entry["mc_error"]["median"]), f"{entry['ess']:.0f}") if sampled else ("", "")
        )
        table.add_row(
            name, *interval(entry), *truth, *quality, entry["unit"], ", ".join(entry["flags"])
        )
    yield table
    yield from (Text(remark) for remark in part.get("remarks", ()))
    if "inflow" in part:
        yield Text(f"P(inflow) = {_percent(part['inflow'])}")


def as_json(summary: Summary) -> str:
    return json.dumps(summary, indent=2)


def records(summary: Summary) -> list[dict[str, Any]]:
    """A row for each parameter of each part, or one that says that there is none yet."""
    fields = ("median", "lower", "upper", "ess", "unit", "lower_limit", "upper_limit")

    def record(name: str, entry: Summary, label: str, part: Summary) -> dict[str, Any]:
        shown = entry | tabulated(entry)
        return {
            "parameter": name,
            **{field: shown.get(field) for field in fields},
            "flags": "; ".join(entry.get("flags", ())),
            "mode": label,
            "weight": part.get("weight", 1.0),
            "temperature": summary["temperature"],
            "converged": summary["converged"],
            "remarks": " ".join(part.get("remarks", ())),
            **{key: summary[key] for key in ("likelihood", "adequate", "fit_grade")},
            "fit_checks": "; ".join(complaints(summary)),
            "notes": " ".join(summary["notes"]),
        }

    rows = [
        record(name, part["parameters"][name], label, part)
        for label, part in parts(summary)
        for name in ordered(summary, part["parameters"])
    ]
    return rows or [record("", {}, "", {"weight": None, "remarks": ["no samples yet"]})]


def as_csv(summary: Summary) -> str:
    return tables.as_csv(records(summary))


def as_ecsv(summary: Summary) -> str:
    keys = (
        *("name", "method", "converged", "adequate", "fit_checks"),
        *("log_evidence", "log_evidence_error", "where", "notes"),
    )
    return tables.as_ecsv(records(summary), {key: summary[key] for key in keys if key in summary})


def sheet(summary: Summary) -> Sheet:
    """A column for each mode, since a median over several may describe none."""
    columns = parts(summary)[:-1] or parts(summary)
    rows = [Row("Weight", [f"{m['weight']:.3f}" for _, m in columns])] if columns[1:] else []
    for name in ordered(summary, summary["parameters"]):
        rows.append(Row.of(name, [part["parameters"][name] for _, part in columns]))
    where = f", where {summary['where']['condition']}" if "where" in summary else ""
    title = f"{summary['name']}, {likelihood_of(summary)}{where}: {verdict(summary)}."
    notes = [*(f"Check of {line}." for line in complaints(summary)), *remarks(summary)]
    headings = ["Parameter", *(label.capitalize() for label, _ in columns)]
    return Sheet(title.strip(", "), headings, rows, notes)


def as_latex(summary: Summary) -> str:
    return tables.as_latex([sheet(summary)])


FORMATS = {"json": as_json, "csv": as_csv, "ecsv": as_ecsv, "latex": as_latex}
