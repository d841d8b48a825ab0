"""Reports and figures, from any kind of result."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from hpcblr.analysis import virial
from hpcblr.analysis.lags import Lags
from hpcblr.analysis.population import Population
from hpcblr.analysis.regression import Regression
from hpcblr.analysis.result import Result
from hpcblr.analysis.sensitivity import Sensitivity
from hpcblr.base import InputError
from hpcblr.campaign.collection import Entry, each, entries_of
from hpcblr.campaign.load import Campaign, load
from hpcblr.campaign.names import digest, stem_of
from hpcblr.campaign.population import own_columns
from hpcblr.parallel import Team
from hpcblr.report.figures.view import View
from hpcblr.report.folder import PAGE, ReportFolder
from hpcblr.report.gallery import Subject, drawings
from hpcblr.report.survey import Item, Survey

FORMATS = ("pdf", "png")


def write_report(
    source: Any,
    output: str | PathLike[str],
    *,
    against: Result | str | PathLike[str] | None = None,
    plots: Sequence[str] = (),
    figures: str | Sequence[str] = FORMATS,
    pages: bool = True,
    workers: int | None = None,
    overwrite: bool = False,
    **given: virial.Given,
) -> Path:
    """Write a page, its figures and its tables into the folder `output`. Returns the page's path.

    `source` is a result, a campaign, a list of them, or what `lag`, `population`, `regress` or
    `sensitivity` returned. One result takes a fit to compare it `against`, and the `log_vp_sigma`,
    `log_vp_fwhm` and `log_l5100` of `Result.with_virial_factors`. Several get an index, with any
    further `plots` such as "log_mass:sigma_star", and `pages` of their own.
    """
    formats = [figures] if isinstance(figures, str) else list(figures)
    if not set(formats) <= set(FORMATS):
        raise InputError(f"figures: choose from {' and '.join(FORMATS)}.")
    folder = ReportFolder(Path(output), formats, overwrite)
    folder.check()
    subject = _subject(source, against, plots, workers, given)
    if isinstance(subject, Survey) and pages:
        _write_pages(subject, folder, workers)
    return folder.write(subject)


def figures(
    source: Any,
    *names: str,
    against: Result | str | PathLike[str] | None = None,
    plots: Sequence[str] = (),
    **given: virial.Given,
) -> dict[str, Figure]:
    """The figures of a report by name, or only those named."""
    found = drawings(_subject(source, against, plots, None, given))
    _check_names(names, found)
    return {name: found[name].draw() for name in names or found}


def figure(
    source: Any,
    name: str,
    *,
    against: Result | str | PathLike[str] | None = None,
    parameters: Sequence[str] | None = None,
) -> Figure:
    """One figure of a report. "corner" takes `parameters`, and "Y:X" is a plot of a campaign."""
    found = drawings(_subject(source, against, [name] * (":" in name), None, {}))
    if ":" in name:
        return next(d for key, d in found.items() if key.startswith("against-")).draw()
    _check_names([name], found)
    if parameters and name != "corner":
        raise InputError("Only the figure 'corner' takes parameters.")
    return found[name].draw(**{"parameters": list(parameters)} if parameters else {})


def _check_names(names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(
                f"There is no figure {name!r} for this. Choose from {', '.join(known)}."
            )


def _subject(
    source: Any,
    against: Any,
    plots: Sequence[str],
    workers: int | None,
    given: dict[str, virial.Given],
) -> Subject:
    for name in given.keys() - virial.RANGES.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError("Give at least one result or campaign.")
    first, known = _loaded(sources[0]), virial.given_samples(given)
    if isinstance(first, Result) and not sources[1:]:
        if plots:
            raise InputError("--plot needs a campaign, or several results.")
        if not isinstance(other := _loaded(against), Result | None):
            raise InputError("--against takes the result file of one fit.")
        return View(first, View(other) if other else None, known)
    if against is not None or known:
        raise InputError(
            "--against, virial products and luminosities are for one result. A campaign compares "
            "fits of the same object itself, and takes columns such as log_vp_sigma."
        )
    if isinstance(first, Lags | Population | Regression | Sensitivity):
        return first
    pairs = [
        (y, x)
        for plot in ([plots] if isinstance(plots, str) else plots)
        for y, _, x in [plot.partition(":")]
    ]
    if not all(y and x for y, x in pairs):
        raise InputError("--plot: write Y:X, as in log_mass:sigma_star.")
    entries, wanted = entries_of(sources), {name for pair in pairs for name in pair}
    items = each(_item, [(entry, wanted) for entry in entries], workers)
    campaigns = [Campaign(path) for path in dict.fromkeys(e.task[0] for e in entries if e.task)]
    title = (
        first.path.absolute().parent.name
        if isinstance(first, Campaign) and not sources[1:]
        else "Results"
    )
    return Survey(title, items, pairs, campaigns)


def _loaded(source: Any) -> Any:
    return load(source) if isinstance(source, str | PathLike) else source


def _item(_: Team, order: tuple[Entry, Collection[str]]) -> Item:
    return Item.of(*order)


def _write_pages(survey: Survey, folder: ReportFolder, workers: int | None) -> None:
    """A single epoch is compared with the first converged reverberation fit of its object."""
    full = {
        item.entry.object: item.entry
        for item in reversed(survey.items)
        if item.member and item.method == "reverberation" and item.entry.source
    }
    orders = []
    for index, item in enumerate(survey.items):
        if item.entry.source:
            place = Path("fits", stem_of(item.entry.name))
            other = full.get(item.entry.object) if item.method == "single-epoch" else None
            orders.append((item.entry, other, replace(folder, path=folder.path / place)))
            survey.items[index] = replace(item, page=(place / PAGE).as_posix())
    each(_write_page, orders, workers)


def _write_page(_: Team, order: tuple[Entry, Entry | None, ReportFolder]) -> None:
    entry, other, folder = order
    columns = own_columns([entry])
    cells = {name: columns.samples(name)[0] for name in virial.RANGES if name in columns.names}
    given = {name: values for name, values in cells.items() if values is not None}
    files = [e.source for e in (entry, other) if e]
    marks = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files if isinstance(f, Path)]
    stamp = digest(repr([marks, entry.columns, folder.formats, version("hpcblr")]))
    if (len(marks) < len(files) or not folder.is_current(stamp)) and (result := entry.result()):
        reference = other and other.result()
        folder.write(View(result, View(reference) if reference else None, given), stamp)
