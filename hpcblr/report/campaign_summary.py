"""A campaign's table for the terminal, or as JSON, CSV or LaTeX. Each row states its verdict."""

import json
from collections import Counter
from dataclasses import replace

from hpcblr.analysis.adequacy import Grade
from hpcblr.analysis.summary import Summary
from hpcblr.campaign.load import Campaign
from hpcblr.campaign.table import records_of
from hpcblr.report import tables
from hpcblr.report.fit_list import ListedFit, sheet_of
from hpcblr.report.numbers import with_error
from hpcblr.report.summary import HEADLINE
from hpcblr.report.tables import Sheet
from hpcblr.report.text import one_line, tex

_UNGRADED = "Some fits are not graded here: their own summaries say if they are adequate."


def _shown(campaign: Campaign) -> list[str]:
    """The headline quantities that the campaign has or, with few of those, its first others."""
    present = [key.removesuffix("_upper") for key in campaign.columns if key.endswith("_upper")]
    present = [name for name in present if f"{name}_median" in campaign.columns]
    return list(dict.fromkeys([*(n for n in HEADLINE if n in present), *present]))[: len(HEADLINE)]


def _evidence(summary: Summary | None) -> dict[str, str]:
    if summary is None or summary["log_evidence"] is None:
        return {}
    evidence = with_error(summary["log_evidence"], summary["log_evidence_error"])
    return {"T": f"{summary['temperature']:g}", "ln Z": evidence}


def _sheet(campaign: Campaign, with_evidence: bool) -> Sheet:
    """The finished blocks of a scan get no rows."""
    names, fits = _shown(campaign), []
    states, grades, methods = (campaign.columns[k].values for k in ("state", "fit_grade", "method"))
    for name, state, summary in zip(campaign.names, states, campaign.summaries(), strict=True):
        if summary or state != "done":
            word = "NOT CONVERGED" if state == "stopped" else state
            extras = _evidence(summary) if with_evidence else {}
            fits.append(ListedFit.of(name, word, summary, names, extras))
    title = f"{campaign.path}: " + ", ".join(f"{n:,} {s}" for s, n in Counter(states).items())
    if inadequate := sum(grades == Grade.INADEQUATE):
        title += f"; {inadequate:,} NOT ADEQUATE"
    sheet = sheet_of(title, "Task", fits, names)
    ungraded = [_UNGRADED] if any((methods != "") & (grades == "")) else []
    return replace(sheet, notes=[*campaign.notes, *ungraded, *sheet.notes])


def as_text(campaign: Campaign) -> str:
    out = list(tables.aligned(_sheet(campaign, with_evidence=True)))
    for name in campaign.scans:
        scan = campaign.scan(name)
        size = len(next(iter(scan["points"].values())))
        held = " and ".join(key for key in ("log_likelihood", "model") if key in scan)
        out.append(one_line(f"{name}: {held} at {size:,} points in {', '.join(scan['points'])}"))
    return "\n".join(out)


def as_json(campaign: Campaign) -> str:
    rows = records_of(campaign.columns)
    grades = {row["fit_grade"] for row in rows} - {""}
    return json.dumps(
        {
            "converged": all(row["state"] == "done" for row in rows),
            "adequate": Grade.INADEQUATE not in grades if grades else None,
            "notes": campaign.notes,
            "units": {key: column.unit for key, column in campaign.columns.items() if column.unit},
            "tasks": rows,
        }
    )


def as_csv(campaign: Campaign) -> str:
    return tables.as_csv(records_of(campaign.columns))


def as_ecsv(campaign: Campaign) -> str:
    return tables.ecsv_of(campaign.table)


def as_latex(campaign: Campaign) -> str:
    """A bare tabular, for the user's own table environment, and then the notes."""
    sheet = _sheet(campaign, with_evidence=False)
    return "\n".join([*tables.tabular(sheet), *(rf"\par {tex(note)}" for note in sheet.notes)])


FORMATS = {"table": as_text, "json": as_json, "csv": as_csv, "ecsv": as_ecsv, "latex": as_latex}
