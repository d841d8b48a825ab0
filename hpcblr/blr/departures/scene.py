"""What a departure acts on, and where it gets its strength."""

from dataclasses import dataclass, field

import numpy as np

from hpcblr.base import Floats
from hpcblr.blr.clouds import Orbits
from hpcblr.blr.parts import Named
from hpcblr.blr.simulation import SimulatedNoise
from hpcblr.data import LightCurve


@dataclass(frozen=True)
class Scene:
    """A source and an instrument, before any spectrum is taken."""

    p: Named
    orbits: Orbits
    nodes: Floats
    driver: Floats
    """The continuum that the gas sees at the times `nodes`, with a mean near 1."""
    resolution: Floats
    """Each epoch's σ, in km/s."""


@dataclass(frozen=True)
class Exposures:
    """What reaches the detector. `flux` and `error` have shape (epochs, pixels)."""

    time: Floats
    velocity: Floats
    """Of each pixel, in km/s."""
    flux: Floats
    """As yet without noise."""
    error: Floats
    noise: SimulatedNoise
    brightness: Floats
    """The continuum at each epoch, over its mean."""
    continuum: LightCurve | None
    """Its light curve, as it will be reported."""

    @property
    def peak(self) -> float:
        """The highest flux of the mean spectrum."""
        return float(self.flux.mean(axis=0).max())


@dataclass
class Dice:
    """The random numbers of one departure. It keeps a record of the strengths that it draws."""

    rng: np.random.Generator
    strengths: dict[str, float | list[int]] = field(default_factory=dict)

    def between(self, name: str, low: float, high: float) -> float:
        """A uniform draw."""
        self.strengths[name] = value = float(self.rng.uniform(low, high))
        return value

    def either_sign(self, name: str, low: float, high: float) -> float:
        """A uniform draw between `low` and `high`, or its negative."""
        self.strengths[name] = value = float(self.rng.choice([-1, 1]) * self.rng.uniform(low, high))
        return value

    def some(self, name: str, among: int, most: int) -> list[int]:
        """From one to `most` different indices below `among`."""
        count = min(int(self.rng.integers(1, most + 1)), among)
        self.strengths[name] = chosen = sorted(self.rng.choice(among, count, False).tolist())
        return chosen

    def azimuth(self) -> Floats:
        """A unit vector in the mid-plane."""
        angle = np.radians(self.between("azimuth", 0, 360))
        return np.array([np.cos(angle), np.sin(angle), 0])
