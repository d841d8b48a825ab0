"""Assembles the kernel's stages for one set of observations."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hpcblr.base import SPEED_OF_LIGHT, Floats
from hpcblr.blr.grids import LANES, CosineBasis, Quadrature, lag_edges, padded, sobol
from hpcblr.blr.native import kernel
from hpcblr.blr.observed import Observed, pad
from hpcblr.blr.options import ModelOptions
from hpcblr.blr.parts import N_UNIFORMS
from hpcblr.blr.ridge import RidgeSpace
from hpcblr.blr.timeline import Timeline

SIZE_SHELLS = 160


@dataclass(frozen=True)
class Setup:
    """A model, before any choice of quadrature.

    `widths` names the parameters that hold the resolution or the [O III] width: one, or one for
    each epoch.
    """

    options: ModelOptions
    observed: Observed
    timeline: Timeline
    space: RidgeSpace
    widths: list[str]

    @property
    def from_oiii(self) -> bool:
        return self.widths[0].startswith("oiii_width")

    def likely_resolution(self) -> tuple[float, float]:
        """The least and greatest σ within two prior standard deviations."""
        space = self.space
        low, high = (space.values(np.full((1, len(space.places)), x))[0] for x in (-2, 2))
        places = [space.index[name] for name in self.widths]
        intrinsic = high[space.index["narrow_width"]] if self.from_oiii else 0
        return max(low[places].min() ** 2 - intrinsic**2, 0) ** 0.5, high[places].max()


@cache
def _points(n: int) -> Floats:
    """They are part of the model, and do not depend on a run's seed."""
    return sobol(3 + N_UNIFORMS, n, np.random.default_rng(0)).T


class Forward:
    """Maps a vector of values to a continuum, spectra and sizes."""

    def __init__(self, setup: Setup, quadrature: Quadrature) -> None:
        space, timeline, observed = setup.space, setup.timeline, setup.observed
        index, bounds, shares = space.index, observed.bounds, observed.shares
        self.n_pixels, dynamics = len(shares), setup.options.dynamics
        if observed.spectra is None:
            # One cell and one mode hold all the flux, and the angles have no velocities to resolve.
            points, n_speeds = _points(max(quadrature.points // 8, 256)), LANES
            ratios = np.exp(np.r_[bounds[0], np.full(LANES, bounds[1, 0])] / SPEED_OF_LIGHT)
            wavenumbers, to_modes, to_pixels = np.zeros(LANES), np.eye(LANES), np.eye(LANES, 1)
        else:
            points, n_speeds = _points(quadrature.points * dynamics.effort), quadrature.speeds
            basis = CosineBasis.covering(bounds, setup.likely_resolution(), quadrature)
            ratios, wavenumbers, to_modes = (
                basis.wavelength_ratios,
                basis.wavenumbers,
                basis.from_cells(),
            )
            to_pixels = basis.averages(*bounds) * (bounds[1] - bounds[0]) / shares

        angles = kernel.Angles(
            index, dynamics.compiled(space, points[3:]), points[:3], quadrature.panels, n_speeds
        )
        self.emission = kernel.Emission(index, angles)
        profile = setup.options.radial.compiled(space, timeline.outer_radius)
        # A steep emissivity lights up gas over many more decades of radius.
        n_shells = quadrature.shells * (2 if setup.options.emissivity else 1)
        self.shells = kernel.Shells(index, profile, n_shells)
        self._thin_shells = kernel.Shells(index, profile, SIZE_SHELLS)
        edges = lag_edges(2 * timeline.outer_radius, timeline.step, quadrature.lag_growth)
        lags = (edges[:-1] + edges[1:]) / 2
        transfer = kernel.Transfer(
            index, self.emission, self.shells, lags, ratios, dynamics.relativistic
        )

        self.walk = kernel.ConditionedWalk(index, timeline.nodes, timeline.flux, timeline.precision)
        self.continuum = kernel.Continuum(self.walk, len(index), not timeline.observed)
        driver: kernel.Stage = self.continuum
        if setup.options.nonlinear or setup.options.trend:
            trends = timeline.trends(observed.time, setup.options.trend)
            places = [index[f"trend_{n + 1}"] for n in range(len(trends))]
            driver = kernel.Driver(index, self.continuum, places, trends)
        echoes = kernel.Echoes(driver, timeline.nodes, observed.time, edges)

        widths = [index[name] for name in setup.widths]
        self.instrument = kernel.Instrument(
            index, widths, setup.from_oiii, wavenumbers, bounds, 1 / shares, padded(self.n_pixels)
        )
        if len(observed.time) < len(lags) / 2:  # the cheaper order of the two products
            reverberation = kernel.Product(kernel.Product(echoes, transfer), to_modes)
        else:
            reverberation = kernel.Product(echoes, kernel.Product(transfer, to_modes))
        usable = pad(observed.usable_shares) if observed.masked else None
        self.line = kernel.Line(
            index, reverberation, self.instrument, pad(to_pixels), pad(shares), usable
        )

    def spectra(self, values: Floats) -> Floats:
        """(epochs, pixels), in units of the data's mean flux density."""
        return self.line(values)[:, : self.n_pixels]

    def sizes(self, values: Floats) -> dict[str, Floats]:
        """Radii and lags for each row of values."""
        sizes = np.array([kernel.sizes(self._thin_shells, self.emission, row) for row in values])
        return dict(zip(("r_mean", "r_median", "tau_mean", "tau_median"), sizes.T, strict=True))
