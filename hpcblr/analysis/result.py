"""A fit's result, as users hold it in Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpcblr.analysis.summary import Summary, lowest_temperature, summarise, weigh
from hpcblr.analysis.verdict import named_columns
from hpcblr.base import Floats
from hpcblr.sampling.levels import systematic_choice
from hpcblr.store.record import Record
from hpcblr.store.result_file import read_record


class Result:
    def __init__(self, record: Record) -> None:
        self.record = record

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT converged"
        return f"<Result {self.record.header.name!r}: {state}, T = {self.temperature:g}>"

    @property
    def converged(self) -> bool:
        return bool(self.record.summary["converged"])

    @property
    def temperature(self) -> float:
        return self.record.header.temperature

    @property
    def samples(self) -> dict[str, Floats]:
        """Every sample after burn-in, by name. They mean nothing without their `weights`."""
        return named_columns(self.record, weigh(self.record, None))

    @property
    def units(self) -> dict[str, str]:
        return self.record.header.units

    @property
    def data(self) -> dict[str, NDArray[Any]]:
        """The data as they were fitted, in the rest frame."""
        return {name: array.values for name, array in self.record.data.items()}

    @property
    def draws(self) -> dict[str, NDArray[Any]]:
        """The model's predictions for equally weighted draws, at the run's temperature."""
        return {name: array.values for name, array in self.record.draws.items()}

    def weights(self, temperature: float | None = None) -> Floats:
        """The posterior weights of `samples`, which sum to 1."""
        return weigh(self.record, temperature).weights

    def posterior(
        self, n: int = 1000, *, temperature: float | None = None, seed: int = 0
    ) -> dict[str, Floats]:
        """n equally weighted samples. Some repeat, and they hold no more than the ESS says."""
        weighting, rng = weigh(self.record, temperature), np.random.default_rng(seed)
        rows = rng.permutation(
            systematic_choice(weighting.weights, weighting.samples.log_l, n, rng)
        )
        return {
            name: values[rows] for name, values in named_columns(self.record, weighting).items()
        }

    def summary(self, *, temperature: float | None = None, where: str | None = None) -> Summary:
        return summarise(self.record, temperature, where)

    def scan(
        self, temperatures: Sequence[float] | None = None, *, where: str | None = None
    ) -> list[Summary]:
        """Summaries at several temperatures: by default, from the lowest reached to 8 T."""
        if temperatures is None:
            lowest = lowest_temperature(self.record)
            ladder = (self.temperature * factor for factor in (0.35, 0.5, 0.7, 1, 1.5, 2, 4, 8))
            temperatures = [t for t in ladder if t >= lowest or t == self.temperature]
        return [self.summary(temperature=t, where=where) for t in temperatures]


def load(path: str | PathLike[str]) -> Result:
    """Read a result, finished or not. It is safe on the output of a live run."""
    return Result(read_record(Path(path)))
