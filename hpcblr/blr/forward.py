"""Assembles the kernel's stages for one set of observations."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from hpcblr.base import SPEED_OF_LIGHT, Floats
from hpcblr.blr.grids import (
    CosineBasis,
    Quadrature,
    cadence,
    continuum_nodes,
    lag_edges,
    padded,
    sobol,
)
from hpcblr.blr.native import kernel
from hpcblr.data import LightCurve, Spectra
from hpcblr.parameters import Space


@dataclass(frozen=True)
class Timeline:
    """The continuum's nodes, with its light curve on them in units of the mean."""

    nodes: Floats
    flux: Floats
    precision: Floats
    step: float
    outer_radius: float

    @classmethod
    def of(cls, curve: LightCurve, epochs: Floats, outer_radius: float) -> "Timeline":
        step = min(cadence(curve.time, epochs), outer_radius / 4) / 4
        nodes = continuum_nodes(curve.time, epochs, 2 * outer_radius, step)
        mean, node = curve.flux.mean(), np.searchsorted(nodes, curve.time)
        weights = (mean / curve.error) ** 2
        precision = np.bincount(node, weights, len(nodes))
        flux = np.bincount(node, weights * curve.flux / mean, len(nodes))
        return cls(nodes, flux / np.where(precision, precision, 1), precision, step, outer_radius)


def window_weights(spectra: Spectra) -> Floats:
    """Each pixel's share of the window."""
    low, high = spectra.pixel_bounds
    return (high - low) / (high - low).sum()


def mean_flux(spectra: Spectra) -> float:
    """The mean flux density over the usable pixels of all epochs: the kernel's unit of flux."""
    weights = spectra.usable * window_weights(spectra)
    return float((spectra.flux * weights).sum() / weights.sum())


def pad(array: Floats) -> Floats:
    """Zeros after the last pixel, up to the kernel's row length."""
    extra = padded(array.shape[-1]) - array.shape[-1]
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, extra)])


class Forward:
    """Maps a vector of values to a continuum, spectra and sizes.

    `widths` names the parameters that hold the resolution or the [O III] width: one, or one for
    each epoch.
    """

    def __init__(
        self,
        space: Space,
        timeline: Timeline,
        spectra: Spectra,
        widths: list[str],
        quadrature: Quadrature,
    ) -> None:
        index, self.n_pixels = space.index, len(spectra.wavelength)
        bounds = SPEED_OF_LIGHT * np.log(np.array(spectra.pixel_bounds) / spectra.rest_wavelength)
        from_oiii = widths[0].startswith("oiii_width")
        basis = CosineBasis.covering(bounds, _likely_range(space, widths, from_oiii), quadrature)
        edges = lag_edges(2 * timeline.outer_radius, timeline.step, quadrature.lag_growth)
        # The points are part of the model, and do not depend on a run's seed.
        points = sobol(6, quadrature.points, np.random.default_rng(0)).T

        dynamics = kernel.EllipseDynamics(index, ndtri(points[3:]))
        angles = kernel.Angles(index, dynamics, points[:3], quadrature.panels, quadrature.speeds)
        self.emission = kernel.Emission(index, angles)
        self.shells = kernel.GammaShells(index, timeline.outer_radius, quadrature.shells)
        transfer = kernel.Transfer(
            index,
            self.emission,
            self.shells,
            (edges[:-1] + edges[1:]) / 2,
            basis.wavelength_ratios,
            basis.from_cells(),
        )
        walk = kernel.ConditionedWalk(index, timeline.nodes, timeline.flux, timeline.precision)
        self.continuum = kernel.Continuum(walk, len(index))
        echoes = kernel.Echoes(self.continuum, timeline.nodes, spectra.time, edges)

        shares = window_weights(spectra)
        self.instrument = kernel.Instrument(
            index,
            [index[name] for name in widths],
            from_oiii,
            basis.wavenumbers,
            bounds,
            1 / shares,
            padded(self.n_pixels),
        )
        self.line = kernel.Line(
            index,
            kernel.Reverberation(echoes, transfer),
            self.instrument,
            pad(basis.averages(*bounds) * (bounds[1] - bounds[0]) / shares),
            pad(shares),
        )

    def spectra(self, values: Floats) -> Floats:
        """(epochs, pixels), in units of the data's mean flux density."""
        return self.line(values)[:, : self.n_pixels]

    def sizes(self, values: Floats) -> dict[str, Floats]:
        """Radii and lags for each row of values."""
        sizes = np.array([kernel.sizes(self.shells, self.emission, row) for row in values])
        return dict(zip(("r_mean", "r_median", "tau_mean", "tau_median"), sizes.T, strict=True))


def _likely_range(space: Space, widths: list[str], from_oiii: bool) -> tuple[float, float]:
    """The least and greatest resolution within two prior standard deviations."""
    low, high = (space.values(np.full((1, len(space.places)), x))[0] for x in (-2, 2))
    places = [space.index[name] for name in widths]
    intrinsic = high[space.index["narrow_width"]] if from_oiii else 0
    return max(low[places].min() ** 2 - intrinsic**2, 0) ** 0.5, high[places].max()
