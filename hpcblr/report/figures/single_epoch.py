"""One spectrum's place in its campaign, and its results beside those of another fit."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hpcblr.analysis.observations import curve_of
from hpcblr.report.figures import style
from hpcblr.report.figures.view import View
from hpcblr.report.summary import ordered

MOST_COMPARED = 14


def series(view: View) -> Figure:
    """The campaign's light curves, with the fitted epoch marked."""
    record = view.plain.record
    curves = {"Line, mean over the window": curve_of(record, "series")}
    if view.against and "continuum/time" in view.against.data:
        curves = {"Continuum": curve_of(view.against.plain.record, "continuum")} | curves
    origin, label = style.time_origin(view.data["series/time"])
    figure, axes = style.canvas(0.7 + 1.4 * len(curves), len(curves), sharex=True)
    for ax, (name, curve) in zip(axes, curves.items(), strict=True):
        style.curve_points(ax, curve, origin)
        ax.axvline(view.spectra.time[0] - origin, label="Fitted epoch", **style.lined(1))
        ax.set_ylabel(f"{name.split(',')[0]} {style.FLUX}")
    axes[-1].set_xlabel(label)
    style.legend(axes[0])
    figure.align_ylabels()
    return figure


def compared(view: View) -> list[str]:
    """The first of the quantities that both fits measure."""
    if not view.against:
        return []
    own, other = view.summary["parameters"], view.against.summary["parameters"]

    def varies(name: str) -> bool:
        return all(name in p and p[name]["upper"] > p[name]["lower"] for p in (own, other))

    return list(filter(varies, ordered(view.summary, own)))[:MOST_COMPARED]


def intervals(view: View) -> Figure:
    """The 68 % intervals of this fit and of the reference fit, mode by mode."""
    assert view.against
    names = compared(view)
    rows = -(-len(names) // 2)
    figure, axes = style.canvas(0.68 * rows + 0.6, rows, 2)
    parts = [
        (f"{title}, {mode.label.lower()}" if fit.modes[1:] else title, mode)
        for title, fit in (("This fit", view), ("Reference", view.against))
        for mode in fit.modes[:3]
    ]
    for ax, name in zip(axes, names, strict=False):
        for place, (label, mode) in enumerate(parts):
            entry = mode.summary["parameters"][name]
            style.intervals(ax, [entry], np.array([-place]), label=label, **style.marked(place))
        ax.set(xlabel=style.label_of(name, entry), yticks=[], ylim=(0.3 - len(parts), 0.7))
        ax.xaxis.set_major_locator(MaxNLocator(4))
        ax.xaxis.labelpad = 1
    for ax in axes[len(names) :]:
        ax.remove()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def differences(view: View) -> Figure:
    """This fit against the reference fit, all modes together: the ratio of their 68 % intervals,
    and the difference of their medians over the errors that face each other, added in quadrature.
    """
    assert view.against
    names = compared(view)
    (own, own_errors), (other, other_errors) = (
        style.bars([fit.entry(name) for name in names]) for fit in (view, view.against)
    )
    facing = np.where(
        own > other,
        np.hypot(own_errors[0], other_errors[1]),
        np.hypot(own_errors[1], other_errors[0]),
    )
    figure, (left, right) = style.canvas(0.19 * len(names) + 0.7, 1, 2, sharey=True)
    places = -np.arange(len(names))
    left.plot(own_errors.sum(axis=0) / other_errors.sum(axis=0), places, **style.marked(0))
    left.axvline(1, color=style.GREY, linewidth=0.6)
    left.set(xscale="log", xlabel="Width ratio")
    left.set_xlim(min(left.get_xlim()[0], 0.3), max(left.get_xlim()[1], 11))
    left.xaxis.set_major_formatter("{x:g}")
    left.tick_params(which="minor", labelbottom=False)
    left.set_yticks(places, [f"${view.entry(name)['label']}$" for name in names], fontsize=8)
    right.axvspan(-1, 1, color="0.9")
    right.plot((own - other) / facing.clip(1e-300), places, **style.marked(0))
    right.set_xlabel(r"Offset [$\sigma$]")
    for ax in (left, right):
        ax.grid(axis="y", linewidth=0.3)
    return figure
