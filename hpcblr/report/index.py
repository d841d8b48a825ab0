"""The table of a report on several fits."""

from typing import Any

from hpcblr.analysis.caveats import separate_modes
from hpcblr.analysis.summary import Summary
from hpcblr.campaign.table import TableBuilder, records_of
from hpcblr.report.fit_list import ListedFit, sheet_of
from hpcblr.report.survey import Item, Survey
from hpcblr.report.tables import Findings

INDEXED = ("log_mass", "tau_mean", "theta_i", "log_f_sigma", "log_rsvp")
_TITLE = "The fits. Masses are in solar masses, lags in rest-frame days and angles in degrees."


def of_index(survey: Survey) -> Findings:
    """Its records have the columns of a campaign's table, for the indexed quantities alone."""
    names = [name for name in INDEXED if survey.having(name)]
    table, fits = TableBuilder([{}] * len(survey.items)), []
    for row, item in enumerate(survey.items):
        entry, summary = item.entry, _indexed(item, names)
        state = {"done": "converged" if summary else "done", "stopped": "NOT CONVERGED"}.get(
            entry.state, entry.state.upper()
        )
        fits.append(ListedFit.of(entry.name, state, summary, names, {"Method": item.method}))
        table.add(row, entry.name, fits[-1].state, entry.reason, summary)
    records = records_of(table.finish())
    return Findings({"fits": records}, [sheet_of(_TITLE, "Fit", fits, names)], records)


def _indexed(item: Item, names: list[str]) -> Summary | None:
    """Its summary with these quantities alone. A fit that may not be quoted has none.

    A quantity that the report derives, such as log f, is given by mode only on the fit's own page.
    """
    if item.summary is None:
        return None
    values = {name: value for name in names if (value := item.value(name))}
    modes: list[Any] = [
        mode | {"parameters": {k: v for k, v in mode["parameters"].items() if k in values}}
        for mode in separate_modes(item.summary)
    ]
    graded = {"fit_grade": item.entry.grade, "parameters": values}
    return item.summary | graded | {"modes": modes or item.summary["modes"]}
