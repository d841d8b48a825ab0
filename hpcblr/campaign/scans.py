"""The values that a campaign scans: lists, grids and Sobol draws."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from hpcblr.base import Floats

Kind = Literal["grid", "log_grid", "sobol", "log_sobol"]
MAX_DRAWS = 2**24


@dataclass(frozen=True)
class Span:
    kind: Kind
    low: float
    high: float
    count: int = 0
    """For a grid. Sobol spans share the campaign's `draws`."""

    def at(self, fractions: Floats) -> Floats:
        if self.kind.startswith("log"):
            values = self.low * (self.high / self.low) ** fractions
        else:
            values = self.low + (self.high - self.low) * fractions
        return values.clip(min(self.low, self.high), max(self.low, self.high))


Axis = tuple[Any, ...] | Span


def parse_axis(value: Any) -> Axis:
    if isinstance(value, list | tuple | range | np.ndarray):
        if not len(value):
            raise ValueError("the list is empty")
        if getattr(value, "unit", None) is not None:
            raise ValueError("give plain numbers, in the units of a job file")
        return tuple(value.tolist() if isinstance(value, np.ndarray) else value)
    if not isinstance(value, Mapping) or len(value) != 1 or set(value) - set(get_args(Kind)):
        raise ValueError(
            "give a list of values, {grid = [lo, hi, n]}, {log_grid = [lo, hi, n]}, "
            "{sobol = [lo, hi]} or {log_sobol = [lo, hi]}"
        )
    ((kind, numbers),) = value.items()
    form = ["lo", "hi", "n"][: 3 if kind.endswith("grid") else 2]
    if (
        not isinstance(numbers, list | tuple)
        or len(numbers) != len(form)
        or not all(isinstance(n, int | float) and math.isfinite(n) for n in numbers)
    ):
        raise ValueError(f"{kind} takes the numbers [{', '.join(form)}]")
    low, high, *count = numbers
    if low == high or (kind.startswith("log") and min(low, high) <= 0):
        raise ValueError(f"the ends of a {kind} must differ, and be positive on a log scale")
    if count and not (count[0] == int(count[0]) and 2 <= count[0] <= MAX_DRAWS):
        raise ValueError(f"a grid has a whole number of points, from 2 to {MAX_DRAWS:,}")
    return Span(kind, low, high, *map(int, count))


def is_drawn(axis: Axis) -> bool:
    return isinstance(axis, Span) and not axis.count


@dataclass(frozen=True)
class Scan:
    """Every combination of the lists and grids, times `draws` joint draws of the Sobol spans."""

    axes: Mapping[str, Axis]
    draws: int = 1

    @property
    def _shape(self) -> list[int]:
        sizes = [a.count if isinstance(a, Span) else len(a) for a in self.axes.values()]
        return [*filter(None, sizes), 1 if all(sizes) else self.draws]

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    def columns(self, start: int, stop: int) -> dict[str, Any]:
        """The points from `start` to `stop`: an array for each span, and a list for each list."""
        *places, draws = np.unravel_index(np.arange(start, stop), self._shape)
        # Sorted, so that the order of the file's lines does not change the draws.
        drawn = sorted(key for key, axis in self.axes.items() if is_drawn(axis))
        fractions = dict(zip(drawn, _sobol(len(drawn), draws), strict=True))
        columns: dict[str, Any] = {}
        for key, axis in self.axes.items():
            if not isinstance(axis, Span):
                columns[key] = [axis[place] for place in places.pop(0)]
            else:
                columns[key] = axis.at(
                    places.pop(0) / (axis.count - 1) if axis.count else fractions[key]
                )
        return columns

    def extremes(self) -> dict[str, Floats]:
        """The two ends of each axis of numbers. Draws keep about half a step inside theirs."""
        ends = {}
        for key, axis in self.axes.items():
            if isinstance(axis, Span):
                margin = 0 if axis.count else 0.5 / self.draws
                ends[key] = axis.at(np.array([margin, 1 - margin]))
            else:
                ends[key] = np.array([min(axis), max(axis)], float)
        return ends

    def points(self) -> list[dict[str, Any]]:
        columns = {
            key: values if isinstance(values, list) else [plain(float(f"{v:.12g}")) for v in values]
            for key, values in self.columns(0, self.size).items()
        }
        return [{key: values[i] for key, values in columns.items()} for i in range(self.size)]


def plain(number: float) -> int | float:
    """A whole number as an integer, which every key that takes a number accepts."""
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _sobol(n_dimensions: int, rows: Any) -> Floats:
    """(dimensions, rows) of one fixed sequence, so that more draws only add points."""
    if not n_dimensions:
        return np.empty((0, len(rows)))
    from scipy.stats.qmc import Sobol

    first, engine = int(rows.min()), Sobol(n_dimensions, rng=0)
    if first:
        engine.fast_forward(first)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # not a power of two
        return engine.random(int(rows.max()) + 1 - first)[rows - first].T
