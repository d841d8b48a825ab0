"""The nodes in time, lag and wavelength on which the kernel works."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hpcblr.base import SPEED_OF_LIGHT, Floats

LANES = 8
"""The kernel's rows are padded to a multiple of this."""


@dataclass(frozen=True)
class Quadrature:
    """How finely the kernel integrates."""

    points: int = 4096
    """Sobol points in angle. By symmetry each stands for four clouds of each population."""
    panels: int = 1
    """Panels of eight nodes in a = n·e_r."""
    speeds: int = 256
    shells: int = 28
    lag_growth: float = 0.075
    """The fraction by which each bin of lag is wider than the one before."""
    cell_width: float = 0.85
    """The width of a wavelength cell over the sharpest σ that the data can show. It shrinks
    quickly up the ladder, since the sharp peaks of a thin ring alias in wide cells."""
    max_modes: int = 192
    max_cells: int = 192

    @classmethod
    def at(cls, fidelity: int) -> "Quadrature":
        """A ladder on which each rung roughly halves the error. The defaults are rung 1.

        The points cause most of the error, so from rung 2 the other nodes stay a rung behind.
        """
        rung = fidelity - (fidelity > 1)
        finer = 2 ** ((rung - 1) / 2.5)
        return cls(
            points=cls.points * 2**fidelity // 2,
            panels=math.ceil(2 ** ((rung - 1) / 2)),
            speeds=LANES * round(cls.speeds * finer / LANES),
            shells=round(cls.shells * finer),
            lag_growth=cls.lag_growth / finer,
            cell_width=cls.cell_width / max(finer**1.7, finer**0.5),
            max_modes=padded(cls.max_modes * finer**0.5),
            max_cells=padded(cls.max_cells * max(finer, finer**0.5)),
        )


def padded(n: float) -> int:
    return LANES * math.ceil(n / LANES)


def sobol(dimensions: int, n: int, rng: np.random.Generator) -> Floats:
    """Scrambled Sobol points (n, dimensions), strictly between 0 and 1."""
    from scipy.stats.qmc import Sobol  # slow to import, and not needed to read a result

    points: Floats = Sobol(dimensions, bits=30, rng=rng).random(n) + 2.0**-31
    return points


def cadence(*series: Floats) -> float:
    """The median step of the best-sampled series. Exposures of one night count once."""
    steps = []
    for times in series:
        gaps = np.diff(np.unique(times))
        if len(gaps):
            # Seasonal gaps inflate the mean, so the cut is never more than a night's length.
            least = min(0.1 * max(np.percentile(gaps, 75), gaps.mean()), 0.3)
            steps.append(np.median(gaps[gaps >= least]))
    return float(min(steps))


def continuum_nodes(measured: Floats, epochs: Floats, longest_lag: float, step: float) -> Floats:
    """Every time that was measured, and enough between them for what the epochs echo.

    The spacing is `step` just before an epoch, and 5 % of the lag further back.
    """
    anchors = np.unique(np.r_[measured, epochs[0] - longest_lag, epochs[-1]])
    nodes = [anchors]
    for early, late in pairwise(anchors):
        if early >= epochs[-1] or late <= epochs[0] - longest_lag:
            continue
        time, between = late, []
        while True:
            # The epoch at or just after the next node sets its distance.
            upcoming = epochs[min(np.searchsorted(epochs, time - step), len(epochs) - 1)]
            previous = epochs[max(np.searchsorted(epochs, time - step) - 1, 0)]
            spacing = max(step, 0.05 * (upcoming - time))
            if previous < time:
                spacing = min(spacing, max(step, time - previous))
            time -= spacing
            if time < early + spacing / 2:
                break
            between.append(time)
        nodes.append(np.array(between))
    return np.sort(np.concatenate(nodes))


def lag_edges(longest_lag: float, step: float, growth: float) -> Floats:
    """Bins of lag that widen geometrically, from about `step` at the default growth."""
    scale = min(12 * step, longest_lag / 10)
    reach = math.log1p(longest_lag / scale)
    return scale * np.expm1(np.linspace(0, reach, math.ceil(reach / growth) + 1))


@dataclass(frozen=True)
class CosineBasis:
    """Cosine modes of c ln(λ/λ₀), over the window and a margin.

    A Gaussian blur multiplies each mode by a number, and a pixel's flux is an exact integral of
    the modes, so any grid and any resolution cost the same.
    """

    edges: Floats
    """The cells' edges, in km/s."""
    n_modes: int

    @classmethod
    def covering(
        cls, bounds: Floats, resolution: tuple[float, float], quadrature: Quadrature
    ) -> "CosineBasis":
        """For pixels with `bounds` (2, pixels), and the least and greatest likely σ."""
        pixel = float(np.median(bounds[1] - bounds[0]))
        margin = 2.5 * resolution[1] + pixel
        low, high = bounds[0, 0] - margin, bounds[1, -1] + margin
        span = (high - low) / max(resolution[0], pixel / 2)
        # Modes finer than those of cells 0.6 σ wide do not survive the blur.
        n_modes = padded(min(span / max(quadrature.cell_width, 0.6), quadrature.max_modes))
        n_cells = padded(min(n_modes * max(0.6 / quadrature.cell_width, 1), quadrature.max_cells))
        return cls(np.linspace(low, high, n_cells + 1), n_modes)

    @property
    def wavenumbers(self) -> Floats:
        return np.pi * np.arange(self.n_modes) / (self.edges[-1] - self.edges[0])

    @property
    def wavelength_ratios(self) -> Floats:
        return np.exp(self.edges / SPEED_OF_LIGHT)

    def averages(self, low: Floats, high: Floats) -> Floats:
        """Each mode's mean (modes, intervals) between low and high."""
        k = self.wavenumbers[:, None]
        return np.cos(k * ((low + high) / 2 - self.edges[0])) * np.sinc(
            k * (high - low) / 2 / np.pi
        )

    def from_cells(self) -> Floats:
        """(cells, modes): amplitudes per km/s from the flux in each cell, undoing the binning."""
        width = self.edges[1] - self.edges[0]
        modes = self.averages(self.edges[:-1], self.edges[1:])  # orthogonal, as in a DCT
        return modes.T / (modes**2).sum(axis=1) / width
