"""A model's parameters, fixed and free, and the map from the sampler's coordinates to them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hpcblr.base import Floats, InputError
from hpcblr.parameters._transform import transform
from hpcblr.parameters.priors import Distribution, Prior


def restrict(name: str, prior: Prior, limits: tuple[float, float], reason: str) -> Prior:
    """Cut a prior to `limits`, or refuse it if nothing is left."""
    low, high = limits
    if isinstance(prior, Distribution):
        if (cut := prior.cut(low, high)) is not None:
            return cut
    elif low <= prior <= high:
        return prior
    raise InputError(f"priors.{name}: lies outside {low:g} to {high:g}, {reason}")


@dataclass(frozen=True)
class Layout:
    """How many coordinates each group has, in order. It tells the sampler what to move together."""

    joint: tuple[int, ...]
    """Correlated coordinates, in tiers from the dearest to change to the cheapest."""
    separate: int = 0
    """A group that is nearly independent of those."""
    series: tuple[int, ...] = ()
    """Long runs of coordinates that stay close to their prior, and are not saved."""
    strata: tuple[tuple[int, tuple[float, ...]], ...] = ()
    """Coordinates along which solutions tend to differ, each with edges that divide it."""
    cheap: int = 0
    """How many of `separate`, at its end, leave the model as it is and change only the noise."""

    @property
    def n_joint(self) -> int:
        return sum(self.joint)

    @property
    def n_saved(self) -> int:
        return self.n_joint + self.separate

    @property
    def n_coordinates(self) -> int:
        return self.n_saved + sum(self.series)


class Space:
    """The kernel's vector of values: the named parameters in order, then latent normals.

    The sampler's coordinates are the free ones among these, each a standard normal a priori.
    """

    def __init__(self, priors: Mapping[str, Prior], n_latent: int = 0) -> None:
        self.priors = dict(priors)
        self.index = {name: place for place, name in enumerate(priors)}
        free = {name: p for name, p in self.priors.items() if isinstance(p, Distribution)}
        self.free = list(free)
        latent = range(len(priors), len(priors) + n_latent)
        self.places = np.array([*map(self.index.__getitem__, free), *latent], int)
        self.rows = np.array([prior.row for prior in free.values()], float).reshape(-1, 5)
        fixed = [np.nan if isinstance(p, Distribution) else p for p in self.priors.values()]
        self.template = np.r_[fixed, np.zeros(n_latent)]

    def values(self, x: Floats) -> Floats:
        """Each value at the quantile of its prior that x has in the standard normal."""
        values = self.template[None].repeat(len(x), axis=0)
        n_free = len(self.free)
        values[:, self.places[:n_free]] = transform(self.rows, np.ascontiguousarray(x, float))
        values[:, len(self.index) :] = x[:, n_free:]
        return values

    def deviates(self, name: str, edges: tuple[float, ...]) -> tuple[float, ...]:
        """The coordinate of a free parameter at those of `edges` that its prior straddles."""
        grid = np.linspace(-5, 5, 2001)
        row = self.free.index(name)
        values = transform(self.rows[row : row + 1], grid[:, None])[:, 0]
        inside = [edge for edge in edges if values[0] < edge < values[-1]]
        return tuple(np.interp(inside, values, grid).tolist())

    def named(self, values: Floats) -> dict[str, float]:
        return {name: float(values[place]) for name, place in self.index.items()}
