"""Comparisons, scans in temperature and calibrations, for the terminal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from hpcblr.analysis.caveats import by_mode, caveats, doubts
from hpcblr.analysis.summary import Summary
from hpcblr.report.numbers import with_error
from hpcblr.report.summary import HEADLINE, ordered, plain_table, verdict
from hpcblr.report.tables import as_text

_BARS = " ▁▂▃▄▅▆▇█"
_COVERAGE = ("in 68 %", "in 95 %", "bias", "rms", "±68 %", "worst")


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> RenderableType:
    table = plain_table()
    for column, heading in enumerate(headings):
        table.add_column(Text(heading), justify="right" if column else "left")
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def _ratio(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def comparison(found: Summary) -> Iterator[RenderableType]:
    results = found["results"]
    for result in results:
        evidence = with_error(result["log_evidence"], result["log_evidence_error"])
        yield Text(
            f"{result['label']}: {verdict(result)}, T = {result['temperature']:g}, "
            f"ln Z = {evidence}"
        )
        yield from (Text(f"   {line}") for line in caveats(result))
        if "log_bayes_factor" in result:
            factor = with_error(result["log_bayes_factor"], result["log_bayes_factor_error"])
            yield Text(f"   ln Bayes factor over 1: {factor}", "bold")
    if found["bayes_refused"]:
        yield Text(f"Bayes factors refused: {found['bayes_refused']}.", "bold")
    names = dict.fromkeys(n for result in results for n in ordered(result, result["parameters"]))
    headings, rows, flagged = ["parameter"], [[name] for name in names], defaultdict(list)
    for number, result in enumerate(results, 1):
        for label, part in by_mode(result):
            heading = f"{number}, {label}" if label else str(number)
            headings += [heading, "overlap", "width/1"] if number > 1 else [heading]
            for name, row in zip(names, rows, strict=True):
                row.append(as_text(part["parameters"].get(name)))
                if number > 1:
                    against = part["against_first"].get(name, {})
                    row += [_ratio(against.get(key)) for key in ("overlap", "width_ratio")]
                if found_flags := doubts(part["parameters"].get(name, {})):
                    flagged[name].append(f"{heading}: {found_flags}")
    yield _table([*headings, "flags"], ([*row, "; ".join(flagged[row[0]])] for row in rows))


def temperature_scan(summaries: Sequence[Summary]) -> Iterator[RenderableType]:
    """A row for each mode at each temperature."""
    names = ordered(summaries[0], summaries[0]["parameters"])[: len(HEADLINE)]
    yield _table(
        ["T", "ln Z", *names, "ESS", "mode", "verdict"],
        (
            [
                f"{summary['temperature']:.3g}",
                with_error(summary["log_evidence"], summary["log_evidence_error"]),
                *(as_text(part["parameters"][name]) for name in names),
                *(f"{part['ess']:.0f}", label, verdict(summary)),
            ]
            for summary in summaries
            for label, part in by_mode(summary)
        ),
    )
    yield from map(Text, summaries[0].get("remarks", ()))


def calibration(found: Summary) -> Iterator[RenderableType]:
    yield Text(
        "{fitted} of {simulations} simulations fitted, and {converged} converged".format(**found)
    )
    if not found["parameters"]:
        return
    yield Text("Every fit that has samples counts below, converged and adequate or not.")
    yield Text(
        "T = {median:.3g}, with 68 % from {lower:.3g} to {upper:.3g}".format(**found["temperature"])
    )
    yield Text(f"{found['median_cpu_seconds']:.0f} CPU-seconds a fit, in the median")
    yield Text(
        "The model is good in {good}, imperfect in {imperfect}, inadequate in {inadequate}".format(
            **found
        )
    )
    yield _table(
        ["parameter", *_COVERAGE, "p", "ranks", "contraction"],
        (
            [
                name,
                *_coverage(entry),
                f"{entry['p_value']:.2g}",
                _ranks(entry),
                _ratio(entry["contraction"]),
            ]
            for name, entry in found["parameters"].items()
        ),
    )
    pooled = found["pooled"]
    yield Text(
        f"{', '.join(pooled['parameters'])} together: {100 * pooled['coverage_68']:.0f} % in 68 % "
        f"and {100 * pooled['coverage_95']:.0f} % in 95 %, p = {pooled['p_value']:.2g}",
        "bold",
    )
    if found["departures"]:
        yield Text(f"\n{next(iter(found['parameters']))}, in the simulations with each departure")
        yield _table(
            ["departure", "fits", *_COVERAGE],
            ([kind, str(e["fits"]), *_coverage(e)] for kind, e in found["departures"].items()),
        )


def _coverage(entry: Summary) -> list[str]:
    return [
        *(f"{100 * entry[f'coverage_{level}']:.0f} %" for level in (68, 95)),
        with_error(entry["bias"], entry["bias_error"]),
        *(f"{entry[key]:.3g}" for key in ("rms", "half_width")),
        f"{entry['worst']:.1f}σ",
    ]


def _ranks(entry: Summary) -> str:
    counts = entry["rank_histogram"]
    return "|" + "".join(_BARS[-(-8 * n // max(counts))] for n in counts) + "|"
