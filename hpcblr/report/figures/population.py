"""A population's distribution and trends."""

import numpy as np
from matplotlib.figure import Figure

from hpcblr.analysis.measured import described
from hpcblr.analysis.population import Population, having
from hpcblr.report.figures import style
from hpcblr.report.text import plotted

MOST_NAMED = 25


def distribution(found: Population, name: str) -> Figure:
    """The posterior of the population's mean and the predictive distribution for one more object,
    over each object's own posterior.
    """
    samples, part = found.samples[name], found.summary["quantities"][name]
    members = sorted(having(found.members, name), key=lambda m: np.median(m.samples[name]))
    named = len(members) <= MOST_NAMED
    height = 0.35 + 0.16 * min(len(members), MOST_NAMED if named else 8)
    figure, (ax, below) = style.canvas(2.2 + height, 2, sharex=True, height_ratios=(1.6, height))
    ends = np.array([style.span(m.values(name), tail=0.02) for m in members])
    low, high = style.span(np.r_[style.span(samples["predictive"], 0.01), ends.ravel()], 0, 0)
    for series, key in enumerate(("mean", "predictive")):
        edges = np.linspace(*style.span(samples[key]), 45)
        style.histogram(ax, samples[key], edges, label=key.capitalize(), **style.lined(series))
    edges = np.linspace(low, high, 81)
    if named:
        for place, member in enumerate(members):
            counts = np.convolve(np.histogram(member.values(name), edges)[0], [1, 2, 1], "same")
            shape = np.where(counts, 0.85 * counts / counts.max(), 0)
            below.stairs(place + shape, edges, baseline=place, fill=True, color=style.GREY)
        below.set_yticks(np.arange(len(members)) + 0.3, [plotted(m.name, 20) for m in members])
    else:
        entries = [part["members"][member.name] for member in members]
        style.intervals(below, entries, np.arange(len(members)), color=style.GREY, fmt="o")
        below.set_ylabel("Objects, in order")
    ax.set_ylabel("Probability density")
    below.set(xlim=(low, high), xlabel=style.label_of(name, part))
    style.legend(ax)
    return figure


def hyperparameters(found: Population, name: str) -> Figure:
    """The joint posterior of the population's mean and dispersion. Contours hold 68 % and 95 %."""
    mean, dispersion = (found.samples[name][key] for key in ("mean", "dispersion"))
    label = style.label_of(name, found.summary["quantities"][name])
    figure, (ax,) = style.canvas(2.6)
    style.contours(ax, mean, dispersion, len(mean) / 4, 0)
    ax.set(xlabel=f"Mean of {label}", ylabel=f"Dispersion of {label}")
    return figure


def trend(found: Population, name: str, covariate: str) -> Figure:
    """Each object's median and 68 % intervals, with 68 % of the fitted lines.

    The fit uses the whole joint posterior of each object.
    """
    members, samples = having(found.members, name, covariate), found.trends[name, covariate]
    x, y = ([described(m.parameter(n), m.samples[n]) for m in members] for n in (covariate, name))
    figure, (ax,) = style.canvas(2.6)
    style.intervals(ax, x, y, color="black", fmt="o", label="Objects", zorder=3)
    grid = np.linspace(ax.get_xlim()[0], ax.get_xlim()[1], 50)
    offsets = grid - found.summary["quantities"][name]["trends"][covariate]["pivot"]
    lines = samples["intercept"][:4000, None] + samples["slope"][:4000, None] * offsets
    style.band(ax, grid, lines, label="Trend")
    ax.set(
        xlim=grid[[0, -1]],
        xlabel=style.label_of(covariate, x[0]),
        ylabel=style.label_of(name, y[0]),
    )
    style.legend(ax)
    return figure
