"""What the page of each kind of result says, and the tables that go with it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from hpcblr.analysis import references
from hpcblr.analysis.adequacy import complaints
from hpcblr.analysis.caveats import failed_checks, listed
from hpcblr.analysis.lags import Lags
from hpcblr.analysis.population import Population
from hpcblr.analysis.regression import Regression
from hpcblr.analysis.sensitivity import Sensitivity
from hpcblr.report import findings, summary
from hpcblr.report.figures.view import View
from hpcblr.report.gallery import Subject
from hpcblr.report.index import of_index
from hpcblr.report.numbers import with_error
from hpcblr.report.page import Page
from hpcblr.report.regression import of_regression
from hpcblr.report.sensitivity import of_sensitivity, sensitivity_verdict
from hpcblr.report.survey import Survey
from hpcblr.report.tables import Row, Sheet

Tables = dict[str, Callable[[str], str]]
"""By name, a function from a format to the text."""


def contents(subject: Subject) -> tuple[Page, Tables]:
    match subject:
        case View():
            return _of_fit(subject)
        case Lags():
            return _of_lags(subject)
        case Population():
            return _of_population(subject)
        case Regression():
            return _of_regression(subject)
        case Sensitivity():
            return _of_sensitivity(subject)
        case Survey():
            return _of_survey(subject)


def _of_fit(view: View) -> tuple[Page, Tables]:
    found, header = view.summary, view.plain.record.header
    reasons = [*failed_checks(found), *complaints(found)]
    if found["modes"][1:]:
        reasons.append(summary.about_modes(found))
    if found["parameters"]:
        evidence = with_error(found["log_evidence"], found["log_evidence_error"])
        reasons.append(
            f"A {found['method']} fit: {summary.likelihood_of(found)}, with ln Z = {evidence}."
        )
    reasons += [*found.get("remarks", ()), *found["notes"], *view.notes]
    if found["likelihood"] == "correlated":
        reasons.append(
            "The figures show the gas's model alone. What it misses is the misfit, which the "
            "likelihood allows for and the errors include."
        )
    if found["parameters"] and not view.draws and header.method != "python":
        reasons.append("This is a running fit's checkpoint, which holds no models to draw yet.")
    whole = summary.sheet(found)
    if "inflow" in found:
        parts = summary.parts(found)[:-1] or summary.parts(found)
        inflow = Row("P(inflow)", [f"{part['inflow']['weight']:.2f}" for _, part in parts])
        whole = replace(whole, rows=[*whole.rows, inflow])
    first = {"Weight", "P(inflow)", *header.watched, *summary.HEADLINE, *summary.DERIVED}
    headline = replace(
        whole,
        title="Medians and 68 % intervals, in the rest frame.",
        rows=[row for row in whole.rows if row.name in first],
        notes=[note for note in whole.notes if not any(reason in note for reason in reasons)],
    )
    checks = [
        Row(c["name"], ["passed" if c["passed"] else "FAILED", c["detail"]])
        for c in found["checks"]
    ]
    sheets = [whole, Sheet("Convergence.", ["Check", "Verdict", "Detail"], checks)]
    if found["fit_checks"]:
        graded = [Row(c["name"], [c["grade"], c["detail"]]) for c in found["fit_checks"]]
        sheets.append(Sheet("The model against the data.", ["Check", "Grade", "Detail"], graded))
    tables: Tables = {"summary": lambda format: summary.FORMATS[format](found)}
    cited = view.plain.references()
    if view.lags:
        lags = findings.of_lags(view.lags.summary)
        sheets[1:1], tables["lags"], cited = lags.sheets, lags.text, cited + references.LAGS
    if view.against:
        other = view.against.summary
        reasons.append(
            f"The reference is the {other['method']} fit {other['name']!r}: "
            f"{summary.verdict(other)}."
        )
    verdict = summary.verdict(found)
    verdict = verdict[0].upper() + verdict[1:]
    title = found["name"] or "Result"
    return Page(
        title, verdict, summary.is_sound(found), reasons, [headline], sheets, cited, header.job
    ), tables


def _of_lags(found: Lags) -> tuple[Page, Tables]:
    tables, reliable = findings.of_lags(found.summary), found.summary["reliable"]
    verdict = "A clear lag" if reliable else "NO RELIABLE LAG"
    first, *rest = tables.sheets
    title = found.summary["name"] or "Lags"
    page = Page(title, verdict, reliable, found.summary["doubts"], [first], rest, references.LAGS)
    return page, {"lags": tables.text}


def _of_population(found: Population) -> tuple[Page, Tables]:
    tables, quantities = findings.of_population(found.summary), found.summary["quantities"]
    first, *rest = tables.sheets
    rows = [
        Row(m.name, [q["members"].get(m.name) for q in quantities.values()]) for m in found.members
    ]
    rest.append(Sheet("The objects, all modes together.", ["Object", *quantities], rows))
    verdict, notes = f"{len(found.members):,} objects", found.summary["notes"]
    page = Page(
        "Population",
        verdict,
        not notes,
        notes,
        [replace(first, notes=first.notes[len(notes) :])],
        rest,
        references.POPULATIONS,
    )
    return page, {"population": tables.text}


def _of_regression(found: Regression) -> tuple[Page, Tables]:
    about, tables = found.summary, of_regression(found.summary)
    verdict = "Converged" if found.converged else "NOT CONVERGED"
    reasons = [
        f"{about['objects']:,} objects, of which {about['limits']:,} are limits.",
        *about["notes"],
    ]
    page = Page(
        "Regression", verdict, found.converged, reasons, tables.sheets, (), references.REGRESSION
    )
    return page, {"regression": tables.text}


def _of_sensitivity(found: Sensitivity) -> tuple[Page, Tables]:
    tables = of_sensitivity(found.summary)
    (sheet,) = tables.sheets
    title, verdict = found.summary["name"] or "Sensitivity", sensitivity_verdict(found.summary)
    bare = replace(sheet, title="Medians and 68 % intervals, in the rest frame.", notes=())
    page = Page(
        title, verdict, summary.is_sound(found.summary), sheet.notes, [bare], (), found.references
    )
    return page, {"sensitivity": tables.text}


def _of_survey(survey: Survey) -> tuple[Page, Tables]:
    items, population, index = survey.items, survey.population, of_index(survey)
    tables: Tables = {"fits": index.text}
    unfinished = [item.entry for item in items if item.entry.state != "done"]
    counts = Counter(entry.state for entry in unfinished)
    verdict = f"{len(items) - len(unfinished):,} of {len(items):,} done"
    verdict += "".join(f", {count:,} {state.upper()}" for state, count in counts.items())
    reasons = [f"{e.name}: {e.state}. {e.reason}" for e in unfinished[:10]]
    inadequate = [item.entry.name for item in items if item.entry.inadequate]
    if inadequate:
        verdict += f", {len(inadequate):,} NOT ADEQUATE"
        reasons.append(f"The model does not describe the data of {listed(inadequate)}.")
    if unfinished or inadequate:
        reasons.append("Figures and populations use only the fits that converged and are adequate.")
    reasons += [*survey.notes, *(note for source in survey.campaigns for note in source.notes)]
    headers = (item.member.header for item in items if item.member and item.member.header)
    cited = [paper for header in headers for paper in references.for_fit(header)]
    sheets = list(index.sheets)
    if population:
        found = findings.of_population(population.summary)
        sheets, tables["population"] = [*sheets, *found.sheets], found.text
        cited += references.POPULATIONS
    cited += references.LAGS * bool(survey.virial_products())
    links = {item.entry.name: item.page for item in items if item.page}
    short = len(items) <= 30
    page = Page(
        survey.title,
        verdict,
        not (unfinished or inadequate),
        reasons,
        sheets[:short],
        sheets[short:],
        list(dict.fromkeys(cited)),
        links=links,
    )
    return page, tables
