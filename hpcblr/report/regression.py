"""A regression as a table for the terminal or in the other formats."""

from collections.abc import Iterator

from rich.box import SIMPLE_HEAD
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from hpcblr.analysis.summary import Summary
from hpcblr.report.numbers import interval
from hpcblr.report.tables import Findings, Row, Sheet


def equation(summary: Summary) -> str:
    terms = [f"{summary['response']} = intercept"]
    for covariate in summary["covariates"]:
        name, pivot = covariate["name"], covariate["pivot"]
        shifted = f"({name} {'−' if pivot > 0 else '+'} {abs(pivot):g})" if pivot else name
        terms.append(f"slope_{name} × {shifted}")
    return " + ".join(terms) + " ± scatter"


def terminal(summary: Summary) -> Iterator[RenderableType]:
    yield Text(equation(summary), "bold")
    yield Text(f"{summary['objects']:,} objects, {summary['limits']:,} of them limits")
    if not summary["converged"]:
        yield Text(
            f"NOT CONVERGED: fewer than {summary['target_ess']:g} effective samples, so no "
            "relation was saved. The errors of a covariate may be as large as its spread.",
            "red",
        )
    yield from (Text(f"Note: {note}") for note in summary["notes"])
    numbers = (Column(heading, justify="right") for heading in ("median", "−", "+", "ESS"))
    table = Table("parameter", *numbers, box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, entry in summary["parameters"].items():
        table.add_row(Text(name), *interval(entry), f"{entry['ess']:.0f}")
    yield table


def of_regression(summary: Summary) -> Findings:
    entries = {name: entry | {"unit": ""} for name, entry in summary["parameters"].items()}
    title = f"{equation(summary)}. {'Converged' if summary['converged'] else 'NOT CONVERGED'}."
    sheet = Sheet(title, ["Parameter", "Value"], [Row(name, [e]) for name, e in entries.items()])
    pivots = {f"slope_{each['name']}": each["pivot"] for each in summary["covariates"]}
    records = [
        {"parameter": name}
        | {key: entry[key] for key in ("median", "lower", "upper", "ess")}
        | {"pivot": pivots.get(name), "converged": summary["converged"]}
        | {"notes": " ".join(summary["notes"])}
        for name, entry in entries.items()
    ]
    return Findings(summary, [sheet], records)
