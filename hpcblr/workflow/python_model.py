"""A likelihood written in Python, as a problem for the sampler."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hpcblr.base import Floats, InputError, Labelled
from hpcblr.methods.problem import Problem
from hpcblr.parameters import Layout, Parameter, Space
from hpcblr.parameters.priors import parse_prior
from hpcblr.sampling._walk import Callback

MAX_PARAMETERS = 100
"""Fitting the proposals costs the fourth power of their number."""


class PythonModel(Problem):
    """`function` takes the parameters as an array in the order of `priors`, and returns ln L."""

    def __init__(self, function: Callable[[Floats], float], priors: Mapping[str, Any]) -> None:
        parsed = {}
        for name, prior in priors.items():
            if not name.isidentifier():
                raise InputError(f"priors: {name!r} is not a name of letters, digits and _")
            try:
                parsed[name] = parse_prior(prior)
            except ValueError as error:
                raise InputError(f"priors.{name}: {error}") from None
        self.function, self.space = function, Space(parsed)
        self.columns = self.watched = self.space.free
        if len(self.columns) > MAX_PARAMETERS:
            raise InputError(
                f"{len(self.columns)} parameters are free, and the limit is {MAX_PARAMETERS}."
            )
        self.layout = Layout((len(self.columns),))
        self.settings = {"parameters": list(priors)}
        self.parameters = {name: Parameter.called(name) for name in priors}
        self._callback = Callback(
            len(self.columns), lambda x: self._at(self.space.values(x[None])[0])
        )

    def _at(self, values: Floats) -> float:
        log_l = float(self.function(values))
        if not log_l < math.inf:
            raise ValueError(f"The log likelihood is {log_l} at {self.space.named(values)}.")
        return log_l

    def capsule(self, fidelity: int) -> object:
        return self._callback.capsule

    def measure(self, x: Floats, log_l: Floats, fidelity: int) -> tuple[Floats, Floats]:
        return log_l, np.take(self.space.values(x), self.space.places, axis=1)

    def log_likelihood_at(self, values: Floats, fidelity: int) -> Floats:
        return np.array([self._at(row) for row in values])

    def data(self) -> dict[str, Labelled]:
        """The function's data are hidden, so its values at fixed points stand for them."""
        x = np.random.default_rng(0).standard_normal((16, len(self.columns)))
        return {"log_likelihood_at_fixed_points": Labelled(self.log_likelihood(x, 0))}
