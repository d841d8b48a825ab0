"""A check, for the terminal or as JSON."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from hpcblr.campaign.check import Check
from hpcblr.campaign.estimate import Estimate
from hpcblr.parameters import Distribution, Prior
from hpcblr.parameters.priors import write_prior
from hpcblr.workflow.check_job import Inspection

_VERDICTS = {
    "ready": ("ready to fit", "green"),
    "doubtful": ("can be fitted, but the data may not constrain it", "yellow"),
    "bad": ("some tasks cannot be fitted", "red"),
}
_MAX_LISTED = 40


def terminal(check: Check) -> Iterator[RenderableType]:
    detail = check.detail
    name = "campaign" if check.is_campaign else (check.tasks[0].name or "job")
    yield Text(f"{name}: ", "bold").append(*_VERDICTS[check.verdict])
    if check.is_campaign:
        yield from _tasks(check)
        yield from (Text(f"  Note: {note}") for note in check.notes)
        if detail:
            yield Text(f"\nIn detail: {detail.name}", "bold")
    elif detail:
        yield from (Text(f"  {doubt}") for doubt in detail.doubts)
    if detail:
        yield from _detail(detail)
    if check.cost:
        yield Text("Cost: ", "bold").append(_cost(check.cost), "not bold")


def as_json(check: Check) -> str:
    found: dict[str, Any] = {
        "verdict": check.verdict,
        "tasks": [asdict(task) for task in check.tasks],
        "notes": check.notes,
        "cost": check.cost and asdict(check.cost),
    }
    if detail := check.detail:
        quality, measurement = detail.quality, detail.quality.measurement
        found |= {
            "name": detail.name,
            "method": detail.method,
            "readings": detail.readings,
            "sampling": {name: asdict(figures) for name, figures in quality.sampling.items()},
            "findings": [asdict(finding) for finding in quality.findings],
            "priors": {name: write_prior(prior) for name, prior in detail.priors.items()},
        }
        if measurement and math.isfinite(quality.lag):
            found["correlation"] = {
                "r_max": measurement.peak.height,
                "lag": quality.lag,
                "false_alarm_probability": measurement.test.false_alarm,
                "reliable": not measurement.doubts,
            }
    return json.dumps(found, indent=2)


def _tasks(check: Check) -> Iterator[Text]:
    states = ["bad" if t.fault else "doubtful" if t.doubts else "ready" for t in check.tasks]
    counts = Counter(states)
    yield Text(f"  {len(states):,} tasks: " + ", ".join(f"{counts[s]:,} {s}" for s in _VERDICTS))
    lines = [f"  {task.name}: bad: {task.fault}" for task in check.tasks if task.fault]
    lines += [f"  {task.name}: {doubt}" for task in check.tasks for doubt in task.doubts]
    yield from map(Text, lines[:_MAX_LISTED])
    if len(lines) > _MAX_LISTED:
        yield Text(f"  ... and {len(lines) - _MAX_LISTED:,} more; --format json lists them all.")


def _detail(detail: Inspection) -> Iterator[RenderableType]:
    quality = detail.quality
    yield Text(f"\nRead for the {detail.method} method, at z = {detail.redshift:g}", "bold")
    yield from (Text(f"  {line}") for line in (*detail.readings, *detail.notes))
    if spectra := quality.spectra:
        yield Text(
            f"  To fit: {len(spectra.time):,} × {len(spectra.wavelength):,} pixels, "
            f"{spectra.wavelength[0]:.1f}–{spectra.wavelength[-1]:.1f} Å in the rest frame, "
            f"{1 - spectra.usable.mean():.1%} of them masked."
        )
    if quality.sampling:
        yield _table(
            ["rest frame", "points", "span (d)", "cadence (d)", "longest gap (d)", "S/N", "F_var"],
            [
                [
                    name,
                    f"{s.points:,}",
                    *(f"{value:.4g}" for value in (s.span, s.cadence, s.longest_gap)),
                    f"{s.snr:.1f}",
                    f"{s.f_var:.1%}",
                ]
                for name, s in quality.sampling.items()
            ],
        )
    rows = [[f.name, "ok" if f.passed else "DOUBTFUL", f.measured] for f in quality.findings]
    yield _table(["check", "", "measured"], rows)
    yield _table(["parameter", "prior", "unit", "from"], list(_priors(detail)))


def _priors(detail: Inspection) -> Iterator[list[str]]:
    counts = Counter(name.partition("[")[0] for name in detail.priors)
    for name, prior in detail.priors.items():
        stem, _, index = name.partition("[")
        # Some parameters have no effect on these data, as the mass has none on a light curve.
        if index in ("", "0]") and name in detail.parameters:
            label = f"{name} of {counts[stem]}" if counts[stem] > 1 else stem
            origin = "job" if stem in detail.given else ""
            yield [label, _prior(prior), detail.parameters[name].unit, origin]


def _prior(prior: Prior) -> str:
    if not isinstance(prior, Distribution):
        return f"fixed at {prior:.4g}"
    if prior.shape == "normal":
        return f"normal {prior.centre:.4g} ± {prior.width:.4g}"
    return f"{prior.shape} {prior.low:.4g} to {prior.high:.4g}"


def _cost(cost: Estimate) -> str:
    seconds = 3600 * cost.core_hours
    size, unit = next(
        (size, unit) for size, unit in ((3600, "hours"), (60, "minutes"), (1, "seconds"))
        if seconds >= 2 * size or size == 1
    )  # fmt: skip
    caveat = " Precise data and rival solutions can take several times as long."
    return (
        f"about {float(f'{seconds / size:.2g}'):,g} core-{unit}, at "
        f"{1e6 * cost.seconds_per_call:,.0f} µs for each likelihood call here."
    ) + ("" if cost.measured else caveat)


def _table(header: list[str], rows: list[list[str]]) -> Table:
    table = Table(*header, box=SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(Text, row))
    return table
