"""A regression as a table for the terminal or as CSV."""

import csv
import io
from collections.abc import Iterator

from rich.box import SIMPLE_HEAD
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from hpcblr.analysis.summary import Summary
from hpcblr.report.numbers import interval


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


def as_csv(summary: Summary) -> str:
    text, fields = io.StringIO(), ["median", "lower", "upper", "ess"]
    writer = csv.DictWriter(text, ["parameter", *fields, "pivot", "converged"], lineterminator="\n")
    pivots = {
        f"slope_{covariate['name']}": covariate["pivot"] for covariate in summary["covariates"]
    }
    writer.writeheader()
    for name, entry in summary["parameters"].items():
        writer.writerow(
            {
                "parameter": name,
                "pivot": pivots.get(name),
                "converged": summary["converged"],
                **entry,
            }
        )
    return text.getvalue().rstrip("\n")
