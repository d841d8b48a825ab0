"""A Gaussian population, with or without a trend, from samples of each object's likelihood.

This is eq. 16 of Pancoast et al. (2014). The samples are binned, so the likelihood of a whole grid
of means and dispersions is one matrix product. The grid closes in until it resolves the posterior.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from hpcblr.base import Floats

CELLS = 512
DRAWS = 40_000
DEPTH = 9.0
"""The grid covers the posterior to e^−9 of its peak."""
UNBOUNDED = (-np.inf, np.inf)
_BLOCK = 1_000_000


@dataclass(frozen=True)
class Hyperposterior:
    """Equally weighted samples of the Gaussian, which is cut to `limits`."""

    centre: Floats
    width: Floats
    slope: Floats
    limits: tuple[float, float]

    def _ends(self) -> Floats:
        return (np.array(self.limits)[:, None] - self.centre) / self.width

    def moments(self) -> tuple[Floats, Floats]:
        """The mean and the standard deviation of the population, after the cut."""
        ends = self._ends().clip(-40, 40)
        heights = np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi) / np.diff(ndtr(ends), axis=0)
        shift, tails = heights[0] - heights[1], ends * heights
        variance = (1 + tails[0] - tails[1] - shift**2).clip(0)
        return self.centre + self.width * shift, self.width * np.sqrt(variance)

    def predictive(self, rng: np.random.Generator) -> Floats:
        """The value of one more object."""
        return self.centre + self.width * ndtri(rng.uniform(*ndtr(self._ends())))

    def density(self, values: Floats) -> Floats:
        """Of `predictive`, at values of any shape."""
        centre, width = self.centre[:200, None], self.width[:200, None]
        grid = np.unique(np.quantile(values, np.linspace(0, 1, 400)))
        grid = np.union1d(grid, np.linspace(grid[0], grid[-1], 400))
        share = np.diff(ndtr(self._ends()[:, :200]), axis=0).T
        heights = np.exp(-(((grid - centre) / width) ** 2) / 2) / width / share
        return np.interp(values, grid, heights.mean(axis=0)) / np.sqrt(2 * np.pi)


def infer(
    y: Floats,
    weights: Floats,
    max_width: float,
    rng: np.random.Generator,
    x: Floats | None = None,
    limits: tuple[float, float] = UNBOUNDED,
) -> Hyperposterior:
    """y ~ N(centre + slope × x, width²), for samples and weights of shape (objects, samples).

    The priors are flat: on the centre within `limits`, on the width from 0 to `max_width`, and on
    the angle of the line when x and y are scaled to the same spread.
    """
    weights = weights / weights.sum(axis=1, keepdims=True)
    reach = 6 * max_width / np.sqrt(len(y))
    box = np.array(
        [[max(y.min() - reach, limits[0]), min(y.max() + reach, limits[1])], [0, max_width], [0, 0]]
    )
    scale, sizes = 0.0, (80, 80, 1)
    if x is not None:
        scale, sizes, box[2] = y.std() / x.std(), (32, 32, 32), (-np.pi / 2, np.pi / 2)
    for _ in range(12):
        edges = [
            np.linspace(ends[0], ends[1], size + 1) for ends, size in zip(box, sizes, strict=True)
        ]
        centres, widths, angles = ((e[:-1] + e[1:]) / 2 for e in edges)
        log_p = _log_likelihood(y, x, weights, centres, widths, scale * np.tan(angles), limits)
        cells = np.argwhere(log_p > log_p.max() - DEPTH)
        first, last = np.maximum(cells.min(axis=0) - 1, 0), np.minimum(cells.max(axis=0) + 2, sizes)
        if ((last - first) > 0.6 * np.array(sizes)).all():
            break
        box = np.array([e[[i, j]] for e, i, j in zip(edges, first, last, strict=True)])
    p = np.exp(log_p - log_p.max()).ravel()
    chosen = np.unravel_index(rng.choice(p.size, DRAWS, p=p / p.sum()), sizes)
    centre, width, angle = (
        e[i] + (e[1] - e[0]) * (1 - rng.random(DRAWS)) for e, i in zip(edges, chosen, strict=True)
    )
    return Hyperposterior(centre, width, scale * np.tan(angle), limits)


def _log_likelihood(
    y: Floats,
    x: Floats | None,
    weights: Floats,
    centres: Floats,
    widths: Floats,
    slopes: Floats,
    limits: tuple[float, float],
) -> Floats:
    """(centres, widths, slopes)"""
    # The cells are fine where the Gaussians are, and grow outwards to 30 of the widest.
    middle, unit = centres.mean(), max(np.ptp(centres), widths[-1]) / 4
    step = 2 * np.arcsinh(130) / CELLS
    nodes = middle + unit * np.sinh(step * (np.arange(CELLS) - (CELLS - 1) / 2))
    variance = widths[:, None] ** 2 + np.gradient(nodes) ** 2 / 4
    exponent = (nodes - centres[:, None, None]) ** 2 / (-2 * variance)
    kernel = np.exp(exponent.clip(-600)) / np.sqrt(variance)
    low, high = (ndtr((end - centres[:, None]) / widths) for end in limits)
    kernel = (kernel / (high - low)[..., None]).reshape(-1, CELLS).T
    total, rows = np.zeros((kernel.shape[1], len(slopes))), max(_BLOCK // kernel.shape[1], 1)
    for start in range(0, len(y), rows):
        part = slice(start, start + rows)
        offsets = CELLS * np.arange(len(y[part]))[:, None]
        for k, slope in enumerate(slopes):
            residual = y[part] if x is None else y[part] - slope * x[part]
            place = np.arcsinh((residual - middle) / unit) / step + CELLS / 2
            cell = place.clip(0, CELLS - 1).astype(int) + offsets
            binned = np.bincount(cell.ravel(), weights[part].ravel(), CELLS * len(offsets))
            total[:, k] += np.log(binned.reshape(-1, CELLS) @ kernel).sum(axis=0)
    return total.reshape(len(centres), len(widths), len(slopes))
