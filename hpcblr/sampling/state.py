"""Everything that a run has learnt. With the model, it determines every later round."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from hpcblr.base import Bools, Floats, Ints
from hpcblr.sampling.levels import shell_masses, shell_of
from hpcblr.sampling.proposals import Proposals


@dataclass
class Points:
    """Rows in time order."""

    x: Floats
    log_l: Floats
    unboost: Floats
    """One over the boost that the walk gave to this point's stratum."""
    particle: Ints
    round: Ints

    def __len__(self) -> int:
        return len(self.log_l)

    def __getitem__(self, rows: Bools | Ints | slice) -> Self:
        return type(self)(*(getattr(self, f.name)[rows] for f in fields(self)))

    @classmethod
    def join(cls, *parts: "Points") -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def log_masses(self, thresholds: Floats, log_x: Floats) -> Floats:
        """ln of the prior mass that each row stands for: its part of its shell's."""
        shells = shell_of(self.log_l, thresholds)
        parts = self.unboost / np.bincount(shells, self.unboost)[shells]
        masses: Floats = shell_masses(log_x)[shells] + np.log(parts)
        return masses

    def latest(self, thresholds: Floats, per_shell: int) -> Self:
        """The last few rows of each shell."""
        shells = shell_of(self.log_l, thresholds)
        order = np.argsort(shells, kind="stable")
        later = np.searchsorted(shells[order], shells[order], side="right") - np.arange(len(self))
        return self[np.sort(order[later <= per_shell])]


@dataclass
class Samples(Points):
    exact_log_l: Floats
    """The likelihood that sets the weights, where `log_l` is the one that the walk used."""
    columns: Floats


@dataclass
class State:
    seed: int
    particles: Points
    thresholds: Floats
    log_x: Floats
    """The estimate of ln X that the walk uses."""
    log_visits: Floats
    log_boosts: Floats
    """(shells, strata)"""
    proposals: list[Proposals]
    """One for all particles until the burn-in ends; then one for each group."""
    scouts: Points
    """Positions from the rounds that built levels. They teach proposals, and get no weight."""
    snapshots: Points
    """A bounded choice of positions that include the series, which other rows leave out."""
    samples: Samples
    period_starts: Ints
    """The first round of each period of sampling. W is fixed within one."""
    decay: Floats
    """(periods, shells): W(j) / W(j + 1)."""
    thin: int
    direct: bool = False
    """Whether the samples are independent draws within one level, weighted by `unboost`."""
    building: bool = True
    fidelity: int = 0
    round: int = 0
    calls: int = 0
    period_end: int = 0

    @property
    def at_period_end(self) -> bool:
        return self.round >= self.period_end

    @property
    def seen(self) -> Points:
        """Scouts and samples together, for estimates that need not be exact."""
        return Points.join(self.scouts, self.samples)

    @property
    def heights(self) -> Points:
        """As `seen`, without the positions, which are most of its bytes."""
        return Points.join(*(replace(p, x=p.x[:, :0]) for p in (self.scouts, self.samples)))
