"""Where the gas is, and how it echoes the continuum."""

import numpy as np
from matplotlib.figure import Figure

from hpcblr.analysis.observations import drawn
from hpcblr.base import Floats
from hpcblr.report.figures import style
from hpcblr.report.figures.view import View

FAINT = 0.002
"""A velocity bin with less than this share of the emission has too few clouds for a mean lag."""


def _centres(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:]) / 2


def clouds(view: View) -> Figure:
    """The clouds of a typical draw of each mode: from the side, with the observer to the right, and
    as the observer sees them. A point's area is its emission.
    """
    parts, draws = view.drawn_modes("cloud_position"), view.draws
    figure, axes = style.canvas(1.55 * len(parts) + 0.9, len(parts), 2, sharex=True, sharey=True)
    typical = [mode.draws[0] for mode, _ in parts]
    reach = 1.1 * np.quantile(np.linalg.norm(draws["cloud_position"][typical], axis=-1), 0.93)
    if "cloud_velocity" in draws:
        shades, label = draws["cloud_velocity"], style.VELOCITY
        fastest = np.quantile(np.abs(shades[typical]), 0.95)
        scale = {"cmap": "RdBu_r", "vmin": -fastest, "vmax": fastest}
    else:
        shades, label, scale = draws["cloud_lag"], style.LAG, {"vmin": 0, "vmax": 1.5 * reach}
    for (mode, _), row, pair in zip(parts, typical, axes.reshape(-1, 2), strict=True):
        (x, y, z), weight = draws["cloud_position"][row].T, draws["cloud_weight"][row]
        tilt = np.radians(drawn(view.plain.record, "theta_i")[row])
        towards, up = x * np.sin(tilt) + z * np.cos(tilt), z * np.sin(tilt) - x * np.cos(tilt)
        for ax, across, title in zip(pair, (towards, y), ("Edge-on", "Face-on"), strict=True):
            size = 5 * weight / (weight.mean() or 1)
            dots = ax.scatter(
                across, up, size, shades[row], edgecolors="0.3", linewidths=0.15, **scale
            )
            ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
            ax.set_title(title + f", mode {mode.series + 1}" * bool(view.modes[1:]), pad=3)
        pair[0].set_ylabel("$z$ [light-day]")
    axes[-2].set_xlabel("$x$ [light-day]")
    axes[-1].set_xlabel("$y$ [light-day]")
    bar = figure.colorbar(dots, ax=axes, location="bottom", label=label, aspect=35, pad=0.03)
    bar.ax.tick_params(labelsize=7)
    return figure


def velocity_delay(view: View) -> Figure:
    """The velocity-delay map, averaged over the draws of each mode."""
    from matplotlib.colors import PowerNorm

    parts = view.drawn_modes("transfer_function")
    edges = view.draws["transfer_velocity_edges"], view.draws["transfer_lag_edges"]
    figure, axes = style.canvas(1.7 * len(parts) + 0.7, len(parts), sharex=True)
    for ax, (mode, maps) in zip(axes, parts, strict=True):
        mean = maps.mean(axis=0)
        mesh = ax.pcolormesh(
            *edges, mean / (mean.max() or 1), norm=PowerNorm(0.5, 0, 1), rasterized=True
        )
        ax.set_ylabel(style.LAG)
        ax.set_title(mode.label if view.modes[1:] else "", pad=3)
    axes[-1].set_xlabel(style.VELOCITY)
    bar = figure.colorbar(mesh, ax=axes, label=r"$\Psi(v, \tau)$ over its peak", pad=0.03)
    bar.ax.tick_params(labelsize=7)
    return figure


def _mean_lags(view: View, maps: Floats) -> Floats:
    """Along the last axis of (draws, lags, bins), with NaN where next to nothing is emitted."""
    emission = maps.sum(axis=1)
    moment = _centres(view.draws["transfer_lag_edges"]) @ maps
    return moment / np.where(emission > FAINT / maps.shape[2], emission, np.nan)


def lag_velocity(view: View) -> Figure:
    """The model's mean lag at each velocity, within the lags of the map, beside cross-correlation
    centroids of the data and of the model's own light curves. Only those last two are like for
    like.
    """
    from hpcblr.report.figures.lags import binned

    velocity = _centres(view.draws["transfer_velocity_edges"])
    figure, (ax,) = style.canvas(2.8)
    for mode, maps in view.drawn_modes("transfer_function"):
        label = f"Mean lag, mode {mode.series + 1}" if view.modes[1:] else "Mean lag"
        style.band(ax, velocity, _mean_lags(view, maps), mode.series, label)
    if view.lags:
        binned(ax, view.lags.summary["bins"])
    ax.set(xlabel=style.VELOCITY, ylabel=style.LAG)
    style.legend(ax, 2)
    return figure


def transfer(view: View) -> Figure:
    """The transfer function, summed over velocity: the median and 68 % of the draws."""
    edges = view.draws["transfer_lag_edges"]
    figure, (ax,) = style.canvas(2.3)
    for mode, maps in view.drawn_modes("transfer_function"):
        style.band(ax, _centres(edges), maps.sum(axis=2) / np.diff(edges), mode.series, mode.label)
    ax.set(xlabel=style.LAG, ylabel=r"$\Psi(\tau)$ [d$^{-1}$]", xlim=edges[[0, -1]], ylim=(0, None))
    if view.modes[1:]:
        style.legend(ax, 2)
    return figure


def asymmetry(view: View) -> Figure:
    """The transfer functions on the blue and the red side of the line's centre, and the difference
    of their mean lags in each draw. The red side responds first in inflow, and also where
    gravitational redshift shapes the line.
    """
    maps, edges = view.draws["transfer_function"], view.draws["transfer_lag_edges"]
    bounds, centre = view.draws["transfer_velocity_edges"], drawn(view.plain.record, "line_shift")
    red = ((bounds[1:] - centre[:, None]) / np.diff(bounds)).clip(0, 1)
    sides = maps @ np.stack([1 - red, red], axis=-1)
    figure, (ax, below) = style.canvas(3.8, 2)
    for series, name in enumerate(("Blue side", "Red side")):
        style.band(ax, _centres(edges), sides[..., series] / np.diff(edges), series, name)
    ax.set(xlabel=style.LAG, ylabel=r"$\Psi(\tau)$ [d$^{-1}$]", xlim=edges[[0, -1]], ylim=(0, None))
    style.legend(ax)
    difference = np.diff(_mean_lags(view, sides))[:, 0]
    known = np.isfinite(difference)
    bins = np.linspace(*style.span(np.r_[0, difference], tail=0), 25)
    for mode, _ in view.drawn_modes("transfer_function"):
        counts = np.histogram(difference[mode.draws][known[mode.draws]], bins)[0]
        look = style.lined(mode.series) if view.modes[1:] else {"color": "black"}
        below.stairs(counts, bins, label=mode.label if view.modes[1:] else None, **look)
    below.axvline(0, color=style.GREY, linewidth=0.6)
    below.set(xlabel="Mean lag, red − blue [d]", ylabel="Draws")
    style.legend(below, 2)
    figure.align_ylabels()
    return figure
