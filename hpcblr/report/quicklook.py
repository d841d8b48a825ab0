"""One figure of the data as a fit would see them."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hpcblr.base import SPEED_OF_LIGHT, InputError
from hpcblr.campaign.check import Check
from hpcblr.data import LightCurve, Spectra
from hpcblr.store.atomic import replacing
from hpcblr.store.outputs import check_output

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_BARS = 3000
"""Past this, error bars are slow to draw and hide the points."""
_TITLE = "The data as hpcblr check read them"
"""In the metadata of the file, by which a later check knows it."""
_TIME = "rest-frame days since the start"
_VELOCITY = "velocity (km/s)"


def quick_look(
    check: Check, path: str | PathLike[str] | None = None, *, overwrite: bool = False
) -> "Figure":
    """Light curves, profiles and the correlation. The suffix of `path` chooses the format.

    It replaces an earlier such figure, and any other file only with `overwrite`.
    """
    from matplotlib.figure import Figure

    if check.detail is None:
        raise InputError("No task can be read, so there is nothing to draw.")
    quality, spectra = check.detail.quality, check.detail.quality.spectra
    left = [*quality.curves, *(["changes"] if spectra and len(spectra.time) > 1 else [])]
    right = [*(["profile"] if spectra else []), *(["correlation"] if quality.measurement else [])]
    columns = [names for names in (left, right) if names]
    rows = max(map(len, columns))
    figure = Figure(figsize=(4 + 4 * len(columns), 2 + 2 * rows), layout="constrained")
    # Six rows divide evenly among one, two or three panels.
    mosaic = [[names[row * len(names) // 6] for names in columns] for row in range(6)]
    axes = figure.subplot_mosaic(mosaic)  # type: ignore[arg-type]
    figure.suptitle(f"{check.detail.name or 'job'}: {check.verdict}", parse_math=False)

    start = min((curve.time[0] for curve in quality.curves.values()), default=0.0)
    for name, curve in quality.curves.items():
        _curve(axes[name], name, curve, start)
    if spectra:
        _profile(axes["profile"], spectra)
        if "changes" in axes:
            _changes(axes["changes"], spectra, start)
    for name in left[1:]:
        axes[name].sharex(axes[left[0]])
    if left:
        axes[left[-1]].autoscale(axis="x")
        axes[left[-1]].set_xlabel(_TIME)
    if quality.measurement:
        found = quality.measurement.peak.correlation
        axes["correlation"].plot(found.lags, found.r, "k")
        axes["correlation"].axvline(0, color="0.7", linewidth=0.8)
        if np.isfinite(quality.lag):
            axes["correlation"].axvline(quality.lag, label=f"centroid {quality.lag:.3g} d")
            axes["correlation"].legend(frameon=False)
        axes["correlation"].set(xlabel="rest-frame lag (d)", ylabel="correlation", ylim=(-1, 1))
    if path is not None:
        _save(figure, Path(path), overwrite)
    return figure


def _curve(axes: "Axes", name: str, curve: LightCurve, start: float) -> None:
    few = len(curve.time) <= _MAX_BARS
    bars, marker = (curve.error, ".") if few else (None, ",")
    axes.errorbar(
        curve.time - start, curve.flux, bars, fmt=f"k{marker}", ecolor="0.6", rasterized=not few
    )
    axes.set_ylabel(name if name == "light curve" else f"{name} flux")


def _velocity(spectra: Spectra) -> np.ndarray:
    return SPEED_OF_LIGHT * (spectra.wavelength / spectra.rest_wavelength - 1)


def _profile(axes: "Axes", spectra: Spectra) -> None:
    flux, error = (np.ma.array(v, mask=~spectra.usable) for v in (spectra.flux, spectra.error))
    series = len(spectra.time) > 1
    curves = {"mean" if series else "flux": flux.mean(axis=0)}
    curves |= {"rms": flux.std(axis=0)} if series else {}
    curves["error"] = error.mean(axis=0)
    colours = {"rms": "C3", "error": "0.6"}
    for label, values in curves.items():
        colour = colours.get(label, "k")
        axes.step(_velocity(spectra), values, where="mid", color=colour, label=label, linewidth=1)
    axes.axvline(0, color="0.7", linewidth=0.8)
    axes.set(xlabel=_VELOCITY, ylabel="flux density")
    axes.legend(frameon=False)


def _changes(axes: "Axes", spectra: Spectra, start: float) -> None:
    change = np.ma.array(spectra.flux - spectra.mean().flux, mask=~spectra.usable)
    limit = np.percentile(np.abs(change.compressed()), 99) or 1.0
    axes.pcolormesh(
        spectra.time - start,
        _velocity(spectra),
        change.T,
        cmap="RdBu_r",
        vmin=-limit,
        vmax=limit,
        rasterized=True,
    )
    axes.set_ylabel(_VELOCITY)
    axes.set_title("spectra less their mean (red is brighter)", fontsize="medium")


def _save(figure: "Figure", path: Path, overwrite: bool) -> None:
    kind = path.suffix[1:].lower()
    if kind not in ("png", "pdf", "svg"):
        raise InputError(f"{path}: end the figure's name in .png, .pdf or .svg.")
    try:
        is_ours = path.is_file() and _TITLE.encode() in path.read_bytes()
        check_output(path, overwrite=overwrite or is_ours)
        with replacing(path) as temporary:
            figure.savefig(temporary, format=kind, dpi=120, metadata={"Title": _TITLE})
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
