"""What a fit needs from a method, beyond a likelihood to sample."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from hpcblr.base import Floats, InputError, Labelled
from hpcblr.parameters import Layout, Parameter, Space

FINER = 3
"""The rungs of fidelity between the walk's likelihood and the one that sets the weights."""
QUADRATURE = "quadrature_version"
"""A setting that may change: a finished run stays as it is, and one that goes on samples afresh."""


def random_at(position: Floats) -> np.random.Generator:
    """Random numbers that belong to a position, so that any rank would draw the same."""
    digest = hashlib.blake2s(position.tobytes()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16]))


class Problem(ABC):
    space: Space
    layout: Layout
    columns: Sequence[str]
    """What is saved for each sample: the free parameters in order, then derived quantities."""
    watched: Sequence[str]
    """The columns whose convergence decides when to stop."""
    parameters: Mapping[str, Parameter]
    """The unit and label of every column and of every name in `space`."""
    settings: Mapping[str, Any]
    """What else the likelihood depends on, by job key. A run resumes only if it is unchanged."""
    notes: Sequence[str] = ()
    """What the user should know, such as how many pixels were masked."""
    facts: Mapping[str, Any] = MappingProxyType({})
    """What later analysis may want and the likelihood does not use, such as the luminosity."""
    max_fidelity = 0
    """0 for a likelihood that is exact."""
    direct = False
    """Whether it has so few parameters that importance sampling beats nested sampling."""

    @abstractmethod
    def capsule(self, fidelity: int) -> object: ...

    @abstractmethod
    def measure(self, x: Floats, log_l: Floats, fidelity: int) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def log_likelihood_at(self, values: Floats, fidelity: int) -> Floats:
        """For each row of the values that `space` describes."""

    def values(self, x: Floats, fidelity: int) -> Floats:
        """The values that each row of coordinates stands for, in a walk at this fidelity."""
        return self.space.values(x)

    def log_likelihood(self, x: Floats, fidelity: int) -> Floats:
        """For each row of coordinates."""
        return self.log_likelihood_at(self.values(x, fidelity), fidelity)

    def predict(self, values: Floats, fidelity: int) -> dict[str, Labelled]:
        """The forward model for each row of values, along the first axis of each array."""
        return {}

    def values_at(self, points: Mapping[str, Floats]) -> Floats:
        """Rows of values for a scan. What `points` leaves out is at its prior's median."""
        middle = self.space.values(np.zeros((1, self.layout.n_coordinates)))
        values = middle.repeat(len(next(iter(points.values()))), axis=0)
        for name, column in points.items():
            if name not in self.space.index:
                raise InputError(f"{name} is not one of {', '.join(self.space.index)}")
            low, high = self.parameters[name].range
            if not np.all((column >= low) & (column <= high)):
                raise InputError(f"{name} goes outside {low:g} to {high:g}, its physical range")
            values[:, self.space.index[name]] = column
        return values

    @abstractmethod
    def data(self) -> dict[str, Labelled]:
        """Every array that the likelihood depends on. A run resumes only if they are unchanged."""

    def temperature(self, x: Floats, local_temperature: float, fidelity: int) -> float:
        """The temperature that the residuals call for, given a posterior at `local_temperature`."""
        return 1.0

    def draws(self, x: Floats, fidelity: int, rng: np.random.Generator) -> dict[str, Labelled]:
        """What the model predicts at each row of coordinates."""
        return {}
