"""The two parts of the model that a job chooses, and that users can write themselves.

A part is defined by its NumPy method, which drives simulations and pictures. The kernel calls
that too, unless the part has a compiled twin.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hpcblr.base import Floats, InputError
from hpcblr.blr.native import kernel
from hpcblr.parameters import CATALOGUE, Parameter, Prior, Space
from hpcblr.parameters.priors import parse_prior

Named = Mapping[str, float]
N_UNIFORMS = 4
"""Random numbers that each cloud has for its dynamics."""
N_RADII = 384


class Part:
    priors: ClassVar[Mapping[str, Any]] = {}
    """Each parameter's default prior, as a job file would write it."""
    units: ClassVar[Mapping[str, str]] = {}
    source = ""
    """The text of the file that defines it. A run resumes only if that is unchanged."""

    def default_priors(self) -> dict[str, Prior | None]:
        """None where the catalogue or the data give the prior."""
        parsed: dict[str, Prior | None] = {}
        for name, prior in self.priors.items():
            try:
                if not name.isidentifier():
                    raise ValueError("a name has only letters, digits and _")
                parsed[name] = None if prior is None else parse_prior(prior)
            except ValueError as error:
                raise InputError(f"{type(self).__name__}.priors: {name}: {error}") from None
        return parsed

    def describe(self, name: str) -> Parameter:
        return CATALOGUE.get(name) or Parameter.called(name, self.units.get(name, ""))

    def own(self, p: Named) -> Named:
        """A part sees only its own parameters, since its cache follows no others."""
        return {name: p[name] for name in self.priors}


class RadialProfile(Part, ABC):
    """How much gas there is at each radius. Radii are light-days, and `p` holds the parameters."""

    scale: ClassVar[str | None] = None
    """The parameter that sets the size, if one does. With no prior, it spans all sizes."""

    @abstractmethod
    def limits(self, p: Named) -> tuple[float, float]:
        """The least and greatest radius with any gas. The model's outer radius cuts it too."""

    @abstractmethod
    def density(self, r: Floats, p: Named) -> Floats:
        """The gas per unit radius, in any normalisation."""

    def table(self, p: Named, outer_radius: float, n: int = N_RADII) -> Floats:
        """Rows of radii, ∫ p dr and ∫ r p dr."""
        p = self.own(p)
        inner, outer = self.limits(p)
        if not 0 <= inner <= outer:
            raise InputError(f"{type(self).__name__}.limits gave {inner} and {outer} at {p}")
        outer = min(max(outer, 1e-9), outer_radius)
        inner = min(max(inner, 1e-5 * outer), (1 - 1e-6) * outer)
        edges = inner * np.exp(np.arange(n + 1) * (np.log(outer / inner) / n))
        middles = (edges[1:] + edges[:-1]) / 2
        masses = self.density(middles, p) * (edges[1:] - edges[:-1])
        table = np.zeros((3, n + 1))
        table[0], table[1, 1:], table[2, 1:] = edges, masses.cumsum(), (masses * middles).cumsum()
        if not (masses.min() >= 0 and 0 < table[1, -1] < np.inf):
            raise InputError(
                f"{type(self).__name__}.density must be finite, not negative and somewhere "
                f"positive between {inner:.3g} and {outer:.3g} light-days, but is not at {p}"
            )
        return table

    def radii(self, p: Named, outer_radius: float, uniforms: Floats) -> tuple[Floats, float]:
        """A radius for each random number, and the radius at which radial weights are 1."""
        edges, mass, moment = self.table(p, outer_radius, 16 * N_RADII)
        return np.interp(uniforms * mass[-1], mass, edges), moment[-1] / mass[-1]

    def compiled(self, space: Space, outer_radius: float) -> kernel.Profile:
        return kernel.PythonProfile(
            [space.index[name] for name in self.priors],
            len(space.index),
            lambda values: self.table(space.named(values), outer_radius),
        )


class Velocities(NamedTuple):
    """In units of the circular speed. A positive `radial` is outward."""

    radial: Floats | float
    tangential: Floats | float
    weight: Floats | float = 1.0
    turbulent: Floats | float = 0.0
    """Added along the line of sight. Its distribution must be symmetric about zero."""


class Dynamics(Part, ABC):
    """How clouds move. It may not depend on their radius, or on where they are."""

    relativistic: ClassVar[bool] = True
    geometry: ClassVar[Named] = {}
    """Parameters of the geometry that it fixes by default."""
    effort: ClassVar[int] = 1
    """A power of two that multiplies the kernel's points, for velocities that scatter widely."""

    @abstractmethod
    def velocities(self, u: Floats, p: Named) -> tuple[Floats | float, ...]:
        """(v_r, v_φ) over the circular speed, and optionally a weight, for each cloud.

        `u` has shape (4, clouds), and holds independent uniform random numbers.
        """

    def table(self, u: Floats, p: Named) -> Floats:
        """Rows of v_r, v_φ, turbulence and weight, with a mean weight of 1."""
        v = Velocities(*self.velocities(u, self.own(p)))
        table = np.empty((4, u.shape[1]))
        table[0], table[1], table[2], table[3] = v.radial, v.tangential, v.turbulent, v.weight
        if not (np.isfinite(table.sum()) and table[3].min() >= 0 and table[3].any()):
            raise InputError(
                f"{type(self).__name__}.velocities must give finite speeds, and weights that are "
                f"not negative nor all zero, but does not at {self.own(p)}"
            )
        table[3] /= table[3].mean()
        return table

    def compiled(self, space: Space, u: Floats) -> kernel.Dynamics:
        u = np.ascontiguousarray(u)
        u.flags.writeable = False
        return kernel.PythonDynamics(
            [space.index[name] for name in self.priors],
            len(space.index),
            lambda values: self.table(u, space.named(values)),
        )
