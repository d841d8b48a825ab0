"""A summary as a table for the terminal, JSON, CSV or LaTeX. Each states the verdict."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from hpcblr.analysis.summary import Summary
from hpcblr.parameters import CATALOGUE
from hpcblr.report.numbers import interval, one_digit, with_error

HEADLINE = ("log_mass", "tau_mean", "theta_i", "theta_o")
_TEX = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "\n": " ",
}


def verdict(summary: Summary) -> str:
    if summary["converged"]:
        return "converged"
    return "NOT CONVERGED" + (f" ({summary['stopped']})" if summary["stopped"] else "")


def ordered(summary: Summary, parameters: Mapping[str, Any]) -> list[str]:
    """The headline quantities, then the catalogue's order. A user's own model keeps its order."""
    if summary["method"] == "python":
        return list(parameters)
    order = dict.fromkeys([*HEADLINE, *CATALOGUE, *parameters])
    return [name for name in order if name in parameters]


def parts(summary: Summary) -> list[tuple[str, Summary]]:
    """Each mode if there are several, then the whole posterior."""
    modes = summary["modes"] if len(summary["modes"]) > 1 else []
    return [*((f"mode {i}", mode) for i, mode in enumerate(modes, 1)), ("all", summary)]


def terminal(summary: Summary) -> Iterator[RenderableType]:
    title = Text(f"{summary['name']}: " if summary["name"] else "", "bold")
    yield title.append(verdict(summary), "green" if summary["converged"] else "red")
    for check in summary["checks"]:
        if not check["passed"]:
            yield Text(f"  {check['name']}: {check['detail']}")
    if summary["parameters"]:
        rule = "automatic" if summary["automatic_temperature"] else "given"
        evidence = with_error(summary["log_evidence"], summary["log_evidence_error"])
        yield Text(f"T = {summary['temperature']:g} ({rule}), ln Z = {evidence}")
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
        yield Text(f"\nThe posterior has {len(modes)} modes. Quote each with its weight.", "bold")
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


def plain_table() -> Table:
    return Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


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


def as_csv(summary: Summary) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    fields = ("median", "lower", "upper", "ess", "unit", "lower_limit", "upper_limit")
    writer.writerow(
        ["parameter", *fields, "flags", "mode", "weight", "temperature", "converged", "remarks"]
    )
    for label, part in parts(summary):
        for name in ordered(summary, part["parameters"]):
            entry = part["parameters"][name]
            run = label, part.get("weight", 1.0), summary["temperature"], summary["converged"]
            writer.writerow(
                [
                    name,
                    *map(entry.get, fields),
                    "; ".join(entry["flags"]),
                    *run,
                    " ".join(part.get("remarks", ())),
                ]
            )
    if not summary["parameters"]:
        writer.writerow(
            [*[""] * (len(fields) + 4), summary["temperature"], False, "no samples yet"]
        )
    return text.getvalue().rstrip("\n")


def tex(text: str) -> str:
    return "".join(_TEX.get(character, character) for character in text)


def as_latex(summary: Summary) -> str:
    columns = parts(summary)[:-1] or parts(summary)
    rows = [["Parameter", "Unit", *(label.capitalize() for label, _ in columns)]]
    if len(columns) > 1:
        rows.append(["Weight", "", *(f"{mode['weight']:.3f}" for _, mode in columns)])
    for name in ordered(summary, summary["parameters"]):
        cells = [interval(part["parameters"][name]) for _, part in columns]
        label = f"${summary['parameters'][name]['label']}$"
        numbers = (f"${m}_{{-{down}}}^{{+{up}}}$" if up else f"${m}$" for m, down, up in cells)
        rows.append([label, tex(summary["parameters"][name]["unit"]), *numbers])
    head, *body = (" & ".join(row) + r" \\" for row in rows)
    where = f", where {summary['where']['condition']}" if "where" in summary else ""
    caption = f"{summary['name']} at T = {summary['temperature']:g}{where}: {verdict(summary)}."
    caption = " ".join([caption, *summary.get("remarks", ())])
    return "\n".join(
        [
            r"\begin{table}",
            rf"\caption{{{tex(caption.strip())}}}",
            rf"\begin{{tabular}}{{ll{'c' * len(columns)}}}",
            *(r"\hline", head, r"\hline", *body, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


FORMATS = {"json": as_json, "csv": as_csv, "latex": as_latex}
