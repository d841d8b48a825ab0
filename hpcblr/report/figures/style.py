"""One look for all figures: a journal's column wide, in colours that all readers can tell apart."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from hpcblr.analysis.summary import Summary
from hpcblr.base import Floats
from hpcblr.data import LightCurve
from hpcblr.report.text import axis_label

WIDTH = 3.4
"""Inches."""
BLUE, ORANGE, GREEN, PURPLE, SKY, AMBER = COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00"),
)
"""From Okabe and Ito's palette. Series also differ in marker or in line."""
GREY = "#777777"
MARKERS = "osD^vPX"
LINES = ("-", "--", ":", "-.")
MANY = 2000
"""More points than this go into a PDF as an image."""
VELOCITY = axis_label("Velocity", "", "km/s")
LAG = "Rest-frame lag [d]"
FLUX = "[as in the data]"
RC: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.formatter.limits": (-3, 5),
    "axes.formatter.use_mathtext": True,
    "axes.formatter.useoffset": False,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.4,
    "legend.borderaxespad": 0.2,
    "lines.linewidth": 1.0,
    "lines.markersize": 3,
    "image.cmap": "viridis",
    "pdf.fonttype": 42,
    "text.usetex": False,
}


def canvas(height: float, rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    """A figure and a flat array of its axes. It needs no display, and pyplot does not keep it."""
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options).ravel()
    for ax in axes:
        ax.tick_params(which="both", labelsize=7, width=0.6, pad=2)
    return figure, axes


def legend(ax: Axes, columns: int = 3) -> None:
    """Above the axes, where it hides nothing."""
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)


def colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def marked(series: int) -> dict[str, Any]:
    return {"color": colour(series), "marker": MARKERS[series % len(MARKERS)], "linestyle": ""}


def lined(series: int) -> dict[str, Any]:
    return {"color": colour(series), "linestyle": LINES[series % len(LINES)]}


def label_of(name: str, entry: Summary) -> str:
    return axis_label(name, entry["label"], entry["unit"])


def time_origin(time: Floats) -> tuple[float, str]:
    """A round time to count from, and the axis's label."""
    unit = 10 ** np.ceil(np.log10(np.ptp(time) or 1))
    origin = float(np.floor(time.min() / unit) * unit) if time.min() > 10 * unit else 0.0
    return origin, f"Rest-frame time − {origin:.10g} [d]" if origin else "Rest-frame time [d]"


def points(ax: Axes, x: Floats, y: Floats, error: Floats, **style: Any) -> None:
    """Data, without those that are masked."""
    used = np.isfinite(error)
    size = 2.0 if used.sum() < 300 else 0.9
    usual: dict[str, Any] = {
        "color": "black",
        "marker": "o",
        "linestyle": "",
        "markersize": size,
        "zorder": 3,
    }
    usual |= {"elinewidth": size / 4, "rasterized": used.sum() > MANY, "label": "Data"}
    bars = error[used] if used.sum() < 10 * MANY else None
    ax.errorbar(x[used], y[used], bars, **usual | style)


def curve_points(ax: Axes, curve: LightCurve, origin: float, **style: Any) -> None:
    points(ax, curve.time - origin, curve.flux, curve.error, **style)


def band(ax: Axes, x: Floats, draws: Floats, series: int = 0, label: str | None = None) -> None:
    """The median of the draws, with 68 % of them about it."""
    known = np.isfinite(draws).all(axis=0)
    low, middle, high = np.where(
        known, np.percentile(np.nan_to_num(draws), [16, 50, 84], 0), np.nan
    )
    ax.fill_between(x, low, high, color=colour(series), alpha=0.3, linewidth=0)
    ax.plot(x, middle, label=label, **lined(series))


def bars(entries: Sequence[Summary]) -> tuple[Floats, Floats]:
    """The medians of some intervals, and their distances to both ends."""
    keys = ("median", "lower", "upper")
    median, low, high = np.array([[e[key] for e in entries] for key in keys], float)
    return median, np.array([median - low, high - median])


def intervals(
    ax: Axes, x: Sequence[Summary] | Floats, y: Sequence[Summary] | Floats, **style: Any
) -> None:
    """Each coordinate is plain numbers or intervals. A limit is drawn as an arrow."""
    place: dict[str, Any] = {}
    for axis, given in (("x", x), ("y", y)):
        if isinstance(given, np.ndarray):
            place[axis] = given
            continue
        middle, errors = bars(given)
        for side, key in (("upper", "uplims"), ("lower", "lolims")):
            limits = np.array([entry.get(f"{side}_limit", np.nan) for entry in given])
            if (known := np.isfinite(limits)).any():
                middle[known], errors[:, known] = limits[known], 0.3
                place[key if axis == "y" else f"x{key}"] = known
        place |= {axis: middle, f"{axis}err": errors}
    many = len(place["x"]) > 100
    usual: dict[str, Any] = {"elinewidth": 0.3 if many else 0.8, "markersize": 1.5 if many else 3.5}
    ax.errorbar(**place, **usual | style)


def histogram(ax: Axes, values: Floats, edges: Floats, **style: Any) -> None:
    """A probability density. Values beyond the edges still count towards the total."""
    finite = values[np.isfinite(values)]
    ax.stairs(np.histogram(finite, edges)[0] / max(len(finite), 1) / np.diff(edges), edges, **style)


def span(values: Floats, tail: float = 0.002, margin: float = 0.08) -> tuple[float, float]:
    low, high = np.quantile(values[np.isfinite(values)], [tail, 1 - tail])
    pad = margin * (high - low or abs(high) or 1)
    return low - pad, high + pad


def contours(ax: Axes, x: Floats, y: Floats, ess: float, series: int) -> None:
    """Around 68 % and 95 % of the samples, smoothed by Silverman's rule for their number."""
    from corner import hist2d

    ranges, look = [span(values, margin=0.02) for values in (x, y)], lined(series)
    spreads = [min(v.std(), np.ptp(np.percentile(v, [25, 75])) / 1.35) for v in (x, y)]
    bandwidths = 60 * np.array(spreads) / np.ptp(ranges, axis=1) * (2 * ess + 1) ** (-1 / 6)
    hist2d(
        x,
        y,
        ax=ax,
        bins=60,
        range=ranges,
        levels=(0.68, 0.95),
        smooth=bandwidths.clip(1),
        quiet=True,
        plot_datapoints=False,
        plot_density=False,
        fill_contours=True,
        no_fill_contours=True,
        color=look["color"],
        contour_kwargs={"linewidths": 0.6, "linestyles": look["linestyle"]},
        contourf_kwargs={"colors": [to_rgba(look["color"], alpha) for alpha in (0, 0.2, 0.5)]},
    )
