"""Which figures each kind of result has."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from hpcblr.analysis.lags import Lags
from hpcblr.analysis.population import Population
from hpcblr.analysis.regression import Regression
from hpcblr.analysis.sensitivity import Sensitivity
from hpcblr.campaign.names import stem_of
from hpcblr.data import Spectra
from hpcblr.report.figures import (
    campaign,
    gas,
    lags,
    population,
    posterior,
    sensitivity,
    single_epoch,
    spectra,
    style,
    variability,
)
from hpcblr.report.figures.view import View
from hpcblr.report.survey import Survey

Subject = View | Lags | Population | Regression | Sensitivity | Survey
MOST_SCANS = 6


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    function: Callable[..., Figure]
    warning: str = ""
    """Printed on the figure, which may be seen without its page."""

    def draw(self, **options: Any) -> Figure:
        with matplotlib.rc_context(style.RC):
            figure = self.function(**options)
            if self.warning:
                figure.supxlabel(self.warning, color=style.ORANGE, fontsize=8, fontweight="bold")
            return figure


def _drawing(function: Callable[..., Figure], subject: Any, *details: Any) -> Drawing:
    """Its name is safe as a file's, whatever the details hold."""
    words = [str(d + 1) if isinstance(d, int) else d for d in details if d != 0]
    safe = [
        w
        if w.isascii() and w.replace(".", "_").replace("_", "").isalnum() and len(w) < 40
        else stem_of(w)[-50:]
        for w in words
    ]
    caption = " ".join((inspect.getdoc(function) or "").split())
    return Drawing(
        "-".join([function.__name__, *safe]), caption, partial(function, subject, *details)
    )


def drawings(subject: Subject) -> dict[str, Drawing]:
    return {drawing.name: drawing for drawing in _all(subject)}


def _all(subject: Subject) -> Iterator[Drawing]:
    match subject:
        case View():
            warning = "The model is NOT ADEQUATE" if subject.plain.adequate is False else ""
            yield from (replace(drawing, warning=warning) for drawing in _of_fit(subject))
        case Lags():
            resolved = isinstance(subject.observations.line, Spectra)
            usual = [lags.light_curves, lags.correlation, *[lags.mean_rms] * resolved]
            for function in usual + [lags.lag_velocity] * bool(subject.summary["bins"]):
                yield _drawing(function, subject)
        case Population():
            for name in subject.samples:
                yield _drawing(population.distribution, subject, name)
                yield _drawing(population.hyperparameters, subject, name)
            yield from (_drawing(population.trend, subject, *pair) for pair in subject.trends)
        case Regression():
            for index in range(len(subject.summary["covariates"])):
                yield _drawing(variability.regression, subject, index)
        case Sensitivity():
            if subject.samples and subject.adequate is not False:
                yield _drawing(sensitivity.variants, subject)
        case Survey():
            yield from _of_survey(subject)


def _of_fit(view: View) -> Iterator[Drawing]:
    record, draws = view.plain.record, view.draws
    method, chosen = record.header.method, []
    if "spectra" in draws and method == "reverberation":
        chosen += [
            spectra.continuum,
            spectra.line_curve,
            spectra.spectra,
            spectra.epochs,
            spectra.mean_rms,
        ]
    elif "line_curve" in draws:
        chosen += [spectra.continuum, spectra.line_curve]
    elif "spectra" in draws:
        chosen += [single_epoch.series] * (len(view.data["series/time"]) > 1) + [spectra.profile]
    elif "latent_band" in draws:
        chosen += [variability.light_curve, variability.power_spectrum]
    yield from (_drawing(function, view) for function in chosen)
    if view.lags:
        yield _drawing(lags.correlation, view.lags)
    if not view.summary["parameters"]:
        return
    yield _drawing(posterior.corner, view)
    for page in range(-(-len(posterior.with_priors(view)) // posterior.PER_FIGURE)):
        yield _drawing(posterior.posteriors, view, page)
    chosen = (
        [single_epoch.intervals, single_epoch.differences] if single_epoch.compared(view) else []
    )
    if "transfer_velocity_edges" in draws:
        chosen += [gas.clouds, gas.velocity_delay, gas.lag_velocity, gas.transfer, gas.asymmetry]
    elif "transfer_function" in draws:
        chosen += [gas.clouds, gas.transfer]
    chosen += (
        [posterior.weights] if record.state.direct else [posterior.levels, posterior.temperature]
    )
    yield from (_drawing(function, view) for function in chosen)


def _of_survey(survey: Survey) -> Iterator[Drawing]:
    if survey.having("log_mass"):
        yield _drawing(campaign.masses, survey)
        if survey.virial_products().keys() & {i.entry.object for i in survey.having("log_mass")}:
            yield _drawing(campaign.virial_masses, survey)
    for pair in (*survey.plots, *survey.usual_plots()):
        yield _drawing(campaign.against, survey, *pair)
    for source in survey.campaigns:
        for name in source.scans[:MOST_SCANS]:
            if "log_likelihood" in source.scan(name):
                yield _drawing(campaign.scan, source, name)
    if survey.population:
        yield from _all(survey.population)
