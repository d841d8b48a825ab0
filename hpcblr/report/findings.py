"""The tables of lags and of populations."""

from collections.abc import Iterator
from typing import Any

from hpcblr.analysis.caveats import grouped
from hpcblr.analysis.summary import Summary
from hpcblr.report.tables import Findings, Row, Sheet, record
from hpcblr.report.text import one_line


def lag_verdict(part: Summary) -> str:
    """Say in a few words whether the lag of a line, or of one velocity bin, can be quoted."""
    if not part["reliable"]:
        return f"NO RELIABLE LAG ({'; '.join(part['doubts'])})"
    return "a clear lag" if part["resolved"] else "an echo whose lag is not resolved from zero"


def _velocities(part: Summary) -> str:
    return "{:z.0f} to {:z.0f}".format(*part["velocity"]).replace("-", "−")


def of_lags(summary: Summary) -> Findings:
    return Findings(summary, list(_lag_sheets(summary)), list(_lag_records(summary)))


def _lag_sheets(summary: Summary) -> Iterator[Sheet]:
    models = ["Models"] * ("model" in summary)
    name = f"{summary['name']}: " * bool(summary["name"])
    peak = "" if summary["r_max"] is None else f", r_max = {summary['r_max']:.2f}"
    yield Sheet(
        f"{name}{lag_verdict(summary)}{peak}, false-alarm probability "
        f"{summary['false_alarm_probability']:.3f}. Rest frame, {summary['resamplings']:,} "
        "resamplings.",
        ["Quantity", "Data", *models],
        [
            Row.of(key, [entry, *(summary["model"].get(key) for _ in models)])
            for key, entry in summary["parameters"].items()
        ],
        summary["notes"],
    )
    if summary["bins"]:
        yield Sheet(
            "Lags in days, by velocity.",
            ["km/s", "Centroid", "Peak", *["Models' centroid" for _ in models], "r_max"],
            [
                Row(
                    _velocities(part),
                    [
                        *part["parameters"].values(),
                        *(part["model"]["tau_cent"] for _ in models),
                        None if part["r_max"] is None else f"{part['r_max']:.2f}",
                    ],
                )
                for part in summary["bins"]
            ],
            [
                f"{_velocities(part)} km/s: {lag_verdict(part)}."
                for part in summary["bins"]
                if not (part["reliable"] and part["resolved"])
            ],
        )
    if (fit := summary.get("fit")) and fit["parameters"]:
        parts = _fit_parts(fit)
        yield Sheet(
            "The fit" + ("." if not _faults(fit) else f": {', '.join(_faults(fit)).upper()}."),
            ["Quantity", *(label.capitalize() for label in parts)],
            [Row.of(key, [part[key] for part in parts.values()]) for key in fit["parameters"]],
            [
                f"Mode {i}: {m['weight']:.0%}, where {m['where']}."
                for i, m in enumerate(fit["modes"], 1)
            ],
        )


def _faults(fit: Summary) -> list[str]:
    faults = {"not converged": not fit["converged"], "not adequate": fit["adequate"] is False}
    return [fault for fault, found in faults.items() if found]


def _fit_parts(fit: Summary) -> dict[str, Summary]:
    modes = {f"mode {i}": mode["parameters"] for i, mode in enumerate(fit["modes"], 1)}
    return modes or {"all": fit["parameters"]}


def _lag_records(summary: Summary) -> Iterator[dict[str, Any]]:
    """Every row carries its verdict and the notes, so that one row taken alone hides nothing."""

    def rows(part: Summary, source: str, entries: Summary) -> Iterator[dict[str, Any]]:
        low, high = part.get("velocity", (None, None))
        judged = {
            "verdict": lag_verdict(part),
            "false_alarm_probability": part["false_alarm_probability"],
            "notes": one_line(" ".join(summary["notes"])),
        }
        for name, entry in entries.items():
            keys = {"parameter": name, "source": source, "velocity_from": low, "velocity_to": high}
            yield record(entry, **keys) | judged

    for part in (summary, *summary["bins"]):
        yield from rows(part, "data", part["parameters"])
        yield from rows(part, "models", part.get("model", {}))
    if fit := summary.get("fit"):
        for label, parameters in _fit_parts(fit).items():
            yield from rows(summary, ", ".join(["fit", label, *_faults(fit)]), parameters)


def of_population(summary: Summary) -> Findings:
    quantities = summary["quantities"]
    keys = ("mean", "dispersion", "predictive")
    own = summary["notes"]
    notes = [*own, *(note for note in grouped(summary["caveats"]) if note not in own)]
    sheets = [
        Sheet(
            "The population. The predictive interval is that of one more object.",
            ["Quantity", "Objects", *map(str.capitalize, keys)],
            [
                Row(
                    name,
                    [str(part["objects"]), *part["parameters"].values()],
                    part["label"],
                    part["unit"],
                )
                for name, part in quantities.items()
            ],
            notes,
        )
    ]
    sheets += [
        Sheet(
            f"Trends: {name} = intercept + slope × (x − pivot), with scatter.",
            ["x", "Objects", "Pivot", "Intercept", "Slope", "Scatter", "P(slope > 0)"],
            [
                Row(
                    x,
                    [
                        str(t["objects"]),
                        f"{t['pivot']:g}",
                        *t["parameters"].values(),
                        f"{t['p_positive']:.3f}",
                    ],
                )
                for x, t in part["trends"].items()
            ],
        )
        for name, part in quantities.items()
        if part["trends"]
    ]
    all_notes = one_line(" ".join(notes))
    records = [
        record(entry, quantity=name, against=x, pivot=fit.get("pivot"), parameter=key)
        | {"mean": entry["mean"], "sd": entry["sd"], "objects": fit["objects"]}
        | {"notes": all_notes}
        for name, part in quantities.items()
        for x, fit in {"": part, **part["trends"]}.items()
        for key, entry in fit["parameters"].items()
    ]
    return Findings(summary, sheets, records)
