"""Many fits together. Each mode of a fit has its own point, the lighter ones open."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hpcblr.analysis.summary import Summary
from hpcblr.campaign.load import Campaign
from hpcblr.report.figures import style
from hpcblr.report.survey import Item, Survey
from hpcblr.report.text import plotted

MOST_NAMED = 40
LOG_F = 0.71
"""The mean log f_σ that Pancoast et al. (2014) adopt for virial masses."""


def _draw(
    ax: Axes, items: Sequence[Item], name: str, other: Callable[[Item], Summary], flip: bool = False
) -> None:
    """A quantity of each fit on the y axis, or else on x, with a series for each method."""
    groups: dict[tuple[str, bool], list[tuple[Summary, Summary]]] = defaultdict(list)
    for item in items:
        for rank, entry in enumerate(item.modes(name)):
            groups[item.method, rank > 0].append((other(item), entry))
    methods = list(
        dict.fromkeys(["reverberation", "single-epoch", "variability", *(m for m, _ in groups)])
    )
    for (method, lighter), pairs in groups.items():
        x, y = ([pair[side] for pair in pairs] for side in (flip, not flip))
        look = {"markerfacecolor": "white"} if lighter else {"label": method.capitalize()}
        style.intervals(ax, x, y, **style.marked(methods.index(method)), **look)


def _exact(value: float) -> Summary:
    return dict.fromkeys(("median", "lower", "upper"), value)


def masses(survey: Survey) -> Figure:
    """The masses of each object, by every converged fit.

    Open symbols are a fit's lighter modes, and arrows are limits.
    """
    items = survey.having("log_mass")
    objects: dict[str, list[Item]] = defaultdict(list)
    for item in sorted(items, key=lambda item: item.modes("log_mass")[0]["median"]):
        objects[item.entry.object].append(item)
    places = {
        item.entry.name: row + 0.7 * (0.5 - (index + 0.5) / len(fits))
        for row, fits in enumerate(objects.values())
        for index, item in enumerate(sorted(fits, key=lambda item: (item.method, item.entry.name)))
    }
    rows = min(max(0.2 * len(objects), 0.1 * len(items)), 7.5) if len(objects) <= MOST_NAMED else 3
    figure, (ax,) = style.canvas(1.1 + rows)
    _draw(ax, items, "log_mass", lambda item: _exact(places[item.entry.name]), flip=True)
    if len(objects) <= MOST_NAMED:
        ax.set_yticks(range(len(objects)), [plotted(name, 20) for name in objects])
        for row in range(1, len(objects)):
            ax.axhline(row - 0.5, color="0.85", linewidth=0.5)
    else:
        ax.set_ylabel("Objects, in order of mass")
    ax.set_ylim(-0.5, len(objects) - 0.5)
    ax.set_xlabel(style.label_of("log_mass", items[0].modes("log_mass")[0]))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def virial_masses(survey: Survey) -> Figure:
    """Each mass against the object's virial mass, for log f = 0.71. The line is equality."""
    products = survey.virial_products()
    items = [item for item in survey.having("log_mass") if item.entry.object in products]

    def virial(item: Item) -> Summary:
        product = item.value("log_vp_sigma") or products[item.entry.object]
        return {key: product[key] + LOG_F for key in ("median", "lower", "upper")}

    figure, (ax,) = style.canvas(3.2)
    _draw(ax, items, "log_mass", virial)
    ends = style.span(np.r_[ax.get_xlim(), ax.get_ylim()], 0, 0)
    ax.plot(ends, ends, "--", color=style.GREY, linewidth=0.7, zorder=0)
    label = style.label_of("log_mass", items[0].modes("log_mass")[0])
    ax.set(xlim=ends, ylim=ends, xlabel=f"Virial {label}", ylabel=label)
    style.legend(ax, 2)
    return figure


def against(survey: Survey, y: str, x: str) -> Figure:
    """A result of each converged fit against a column of the campaign or another result."""
    items = survey.plottable(y, x)
    figure, (ax,) = style.canvas(2.7)
    if all(values := [item.value(x) for item in items]):
        known = {item.entry.name: value for item, value in zip(items, values, strict=True) if value}
        _draw(ax, items, y, lambda item: known[item.entry.name])
        low, high = min(v["lower"] for v in known.values()), max(v["upper"] for v in known.values())
        if low > 0 and high > (2.5 if x == "sigma_star" else 30) * low:
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter("{x:g}")
            if high < 10 * low:
                ax.xaxis.set_minor_formatter(lambda v, _: f"{v:g}" * (f"{v:e}"[0] in "2357"))
        ax.set_xlabel(style.label_of(x, next(iter(known.values()))))
    else:
        kinds = list(dict.fromkeys(str(item.entry.columns[x]) for item in items))
        shifts = dict(
            zip((i.entry.name for i in items), np.linspace(-0.2, 0.2, len(items)), strict=True)
        )
        _draw(
            ax,
            items,
            y,
            lambda i: _exact(kinds.index(str(i.entry.columns[x])) + shifts[i.entry.name]),
        )
        shown = range(0, len(kinds), -(-len(kinds) // 20))
        ax.set_xticks(shown, [plotted(kinds[i], 18) for i in shown], rotation=45, ha="right")
        ax.set_xlabel(plotted(x))
    ax.set_ylabel(style.label_of(y, items[0].modes(y)[0]))
    style.legend(ax, 2)
    return figure


def scan(campaign: Campaign, name: str) -> Figure:
    """The highest log likelihood of a scan at each value of each scanned parameter."""
    from hpcblr.parameters import CATALOGUE

    group = campaign.scan(name)
    log_l, points = group["log_likelihood"][()], group["points"]
    keys = [key for key in points if np.ptp(points[key][()])][:6] or list(points)[:1]
    figure, axes = style.canvas(0.4 + 1.5 * len(keys), len(keys))
    for ax, key in zip(axes, keys, strict=True):
        values = points[key][()]
        known = np.isfinite(values) & np.isfinite(log_l)
        places, cell = np.unique(values[known], return_inverse=True)
        if len(places) > 200:
            cell, places = (
                cell * 50 // len(places),
                places[(np.arange(50) * 2 + 1) * len(places) // 100],
            )
        best = np.full(len(places), -np.inf)
        np.maximum.at(best, cell, log_l[known])
        ax.plot(places, best, marker="o", markersize=2, color=style.BLUE)
        parameter = CATALOGUE.get(key.removeprefix("priors."))
        ax.set(
            xlabel=style.label_of(key, vars(parameter)) if parameter else plotted(key),
            ylabel=r"$\ln L$",
        )
    axes[0].set_title(plotted(name))
    group.file.close()
    return figure
