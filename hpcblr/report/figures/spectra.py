"""The data of a line model, against its posterior draws."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hpcblr.analysis import profiles
from hpcblr.analysis.observations import curve_of, instrument_of
from hpcblr.base import Floats
from hpcblr.report.figures import style
from hpcblr.report.figures.view import View


def continuum(view: View) -> Figure:
    """The continuum light curve, with three posterior draws and a band for 68 % of them."""
    curve = curve_of(view.plain.record, "continuum")
    nodes, paths = view.draws["continuum_time"], view.draws["continuum"]
    origin, label = style.time_origin(curve.time)
    shown = nodes >= curve.time[0] - 0.15 * np.ptp(curve.time)
    time, paths = nodes[shown] - origin, paths[:, shown]
    figure, (ax,) = style.canvas(2.3)
    style.band(ax, time, paths, label="Median")
    lines = ax.plot(time, paths[:3].T, color=style.AMBER, linewidth=0.4, zorder=1)
    lines[0].set_label("Draws")
    style.curve_points(ax, curve, origin)
    ax.set(xlabel=label, ylabel=f"Continuum flux {style.FLUX}")
    style.legend(ax)
    return figure


def _residuals(ax: Axes, x: Floats, residuals: Floats, label: str = r"Residual [$\sigma$]") -> None:
    ax.axhline(0, color=style.GREY, linewidth=0.6)
    ax.plot(x, residuals, "o", color="black", markersize=1.5, rasterized=len(x) > style.MANY)
    ax.set_ylabel(label)


def line_curve(view: View) -> Figure:
    """The line's light curve against the model, and the residuals of the median model."""
    if "spectra" in view.draws:
        band = profiles.Band(view.spectra)
        curve, unit = band.curve, "[data's unit × Å]"
        parts = [(mode, band.flux(draws)) for mode, draws in view.drawn_modes("spectra")]
    else:
        curve, unit = curve_of(view.plain.record, "line_curve"), style.FLUX
        parts = view.drawn_modes("line_curve")
    origin, label = style.time_origin(curve.time)
    figure, (ax, below) = style.canvas(3.0, 2, sharex=True, height_ratios=(3, 1))
    for mode, draws in parts:
        style.band(ax, curve.time - origin, draws, mode.series, mode.label)
    style.curve_points(ax, curve, origin)
    model = np.median(np.concatenate([draws for _, draws in parts]), axis=0)
    _residuals(below, curve.time - origin, (curve.flux - model) / curve.error)
    ax.set_ylabel(f"Line flux {unit}")
    below.set_xlabel(label)
    style.legend(ax, 3 if len(parts) < 2 else 2)
    figure.align_ylabels()
    return figure


def spectra(view: View) -> Figure:
    """The spectra, a typical draw of the heaviest mode, and their difference in units of the
    errors. Masked pixels are grey.
    """
    data, model = view.spectra, view.drawn_modes("spectra")[0][1][0]
    masked = np.where(data.usable, 1, np.nan)
    residual = (data.flux - model) / data.error * masked
    low, high = np.nanquantile(data.flux * masked, [0.002, 0.998])
    reach = max(np.nanquantile(np.abs(residual), 0.99), 3)
    figure, axes = style.canvas(4.8, 3, sharex=True, sharey=True)
    fluxes = {"vmin": low, "vmax": high}, f"Flux density {style.FLUX}"
    errors = {"vmin": -reach, "vmax": reach, "cmap": "RdBu_r"}, r"Residual [$\sigma$]"
    panels = (
        ("Data", data.flux * masked, fluxes),
        ("Model", model, fluxes),
        ("Data − model", residual, errors),
    )
    grid = profiles.velocities(data), np.arange(len(data.time))
    for ax, (title, values, (scale, label)) in zip(axes, panels, strict=True):
        mesh = ax.pcolormesh(*grid, values, shading="nearest", rasterized=True, **scale)
        ax.set(ylabel="Epoch", facecolor="0.7")
        ax.set_title(title, pad=2)
        if title != "Data":
            bar = figure.colorbar(
                mesh,
                ax=axes[:2] if title == "Model" else ax,
                label=label,
                pad=0.03,
                aspect=30 if title == "Model" else 14,
            )
            bar.ax.tick_params(labelsize=7)
    axes[-1].set_xlabel(style.VELOCITY)
    return figure


def _profile(ax: Axes, view: View, epoch: int) -> None:
    data, velocity = view.spectra, profiles.velocities(view.spectra)
    for mode, draws in view.drawn_modes("spectra"):
        style.band(ax, velocity, draws[:, epoch], mode.series, mode.label)
    style.points(ax, velocity, data.flux[epoch], data.error[epoch], markersize=1.3, zorder=1)


def epochs(view: View) -> Figure:
    """The profiles of the brightest, the median and the faintest epoch, against the model."""
    band = profiles.Band(view.spectra)
    order = np.flatnonzero(band.epochs)[np.argsort(band.curve.flux)]
    figure, axes = style.canvas(4.2, 3, sharex=True, sharey=True)
    for ax, epoch in zip(axes, order[[-1, len(order) // 2, 0]], strict=True):
        _profile(ax, view, epoch)
        ax.text(0.02, 0.95, f"Epoch {epoch}", transform=ax.transAxes, va="top")
    axes[1].set_ylabel(f"Flux density {style.FLUX}")
    axes[2].set_xlabel(style.VELOCITY)
    style.legend(axes[0], 2 if view.modes[1:] else 3)
    return figure


def profile(view: View) -> Figure:
    """The spectrum against the model and its narrow line, and the residuals of the median model."""
    data, velocity = view.spectra, profiles.velocities(view.spectra)
    figure, (ax, below) = style.canvas(3.0, 2, sharex=True, height_ratios=(3, 1))
    _profile(ax, view, 0)
    narrow = instrument_of(view.plain.record).narrow_lines(data).mean(axis=0)
    ax.plot(velocity, narrow, ":", color=style.GREY, label="Narrow line")
    residual = (data.flux[0] - np.median(view.draws["spectra"][:, 0], axis=0)) / data.error[0]
    _residuals(below, velocity[data.usable[0]], residual[data.usable[0]])
    ax.set_ylabel(f"Flux density {style.FLUX}")
    below.set_xlabel(style.VELOCITY)
    style.legend(ax, 2 if view.modes[1:] else 3)
    figure.align_ylabels()
    return figure


def mean_rms(view: View) -> Figure:
    """The mean spectrum and the rms spectrum, less its noise, against the model's.

    A model can fit each spectrum and still miss the rms, so look at the lowest panel.
    """
    data, velocity = view.spectra, profiles.velocities(view.spectra)
    seen, masks = profiles.profiles_of(data.flux, data.error), profiles.noiseless(data)
    figure, axes = style.canvas(4.8, 4, sharex=True, height_ratios=(2.4, 1, 2.4, 1))
    for mode, draws in view.drawn_modes("spectra"):
        models = np.stack([profiles.profiles_of(draw, masks) for draw in draws], axis=1)
        for kind in range(2):
            style.band(axes[2 * kind], velocity, models[kind], mode.series, mode.label)
            style.band(axes[2 * kind + 1], velocity, seen[kind] - models[kind], mode.series)
    for kind, name in enumerate(("Mean", "Rms")):
        axes[2 * kind].step(
            velocity, seen[kind], where="mid", color="black", linewidth=0.7, label="Data"
        )
        axes[2 * kind].set_ylabel(f"{name} {style.FLUX}")
        axes[2 * kind + 1].axhline(0, color=style.GREY, linewidth=0.6)
        axes[2 * kind + 1].set_ylabel("Residual")
    axes[-1].set_xlabel(style.VELOCITY)
    style.legend(axes[0], 2 if view.modes[1:] else 3)
    figure.align_ylabels()
    return figure
