"""The moves that a layout calls for, and what each band of levels has learnt for them."""

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from hpcblr.base import Floats, Ints
from hpcblr.parameters import Layout
from hpcblr.sampling._walk import Proposer
from hpcblr.sampling.mixture import fit_mixture

COMPONENTS = 8
ARCHIVE = 128
ACCEPTANCE = 0.3
WINDOW_ACCEPTANCE = 0.5
"""Higher, since many windows of a series hardly change the likelihood."""


class Kind(IntEnum):
    SINGLE = 0
    """One coordinate: a difference of two archived values, or a draw from its prior."""
    DIFFERENTIAL = 1
    """A whole group, by a difference of two archived positions (ter Braak & Vrugt 2008)."""
    WINDOW = 2
    """A Crank-Nicolson step on a stretch of a series."""
    MIXTURE = 3
    """A Crank-Nicolson step within one component of a Gaussian mixture."""
    JUMP = 4
    """To the corresponding point of another component: across modes and along ridges."""


def move_table(layout: Layout) -> tuple[Ints, Floats]:
    """Rows of (kind, start, stop), and how often each is tried."""
    d, moves = layout.n_joint, []
    if d:
        moves += [(Kind.MIXTURE, 0, d, 5.0), (Kind.JUMP, 0, d, 1.5), (Kind.DIFFERENTIAL, 0, d, 0.3)]
        starts = np.unique(np.cumsum(layout.joint))
        moves += [(Kind.MIXTURE, start, d, 1.8) for start in starts if 0 < start < d]
    dear = layout.n_saved - layout.cheap
    if dear > d:
        moves.append((Kind.DIFFERENTIAL, d, dear, 0.3))
    singly = 4 if len(layout.joint) > 1 else 0.8  # tiers make most of them cheap
    moves += [(Kind.SINGLE, i, i + 1, singly / dear) for i in range(dear)]
    if layout.cheap:
        moves.append((Kind.DIFFERENTIAL, dear, layout.n_saved, 1.0))
        moves += [(Kind.SINGLE, i, i + 1, 0.25) for i in range(dear, layout.n_saved)]
    start = layout.n_saved
    for length in filter(None, layout.series):
        moves.append((Kind.WINDOW, start, start + length, 2.0))
        start += length
    table = np.array(moves, float)
    return table[:, :3].astype(np.intc), table[:, 3]


@dataclass
class Proposals:
    """Arrays whose first axis is the band; see `Proposer` in cython_src/sampling/walk/moves.pxi."""

    steps: Floats
    archive: Floats
    log_shares: Floats
    means: Floats
    factors: Floats

    @classmethod
    def learn(cls, layout: Layout, x: Floats, steps: Floats) -> "Proposals":
        """One band's proposals, from samples of it."""
        d = layout.n_joint
        log_shares = np.full(COMPONENTS, -np.inf)
        means = np.zeros((COMPONENTS, d), np.float32)
        factors = np.tile(np.eye(d, dtype=np.float32), (COMPONENTS, 1, 1))
        if d:
            wanted = int(np.clip(len(x) // (12 * max(d, 8)), 1, COMPONENTS))
            shares, found, cholesky = fit_mixture(x[:, :d], wanted)
            k = len(shares)
            log_shares[:k], means[:k], factors[:k] = np.log(shares), found, cholesky
        archive = x[np.linspace(0, len(x) - 1, ARCHIVE).astype(int)].astype(np.float32)
        return cls(*(array[None] for array in (steps, archive, log_shares, means, factors)))

    def band(self, band: int) -> "Proposals":
        return Proposals(*(getattr(self, f.name)[band : band + 1] for f in fields(self)))

    @classmethod
    def join(cls, bands: list["Proposals"]) -> "Proposals":
        return cls(*(np.concatenate([getattr(b, f.name) for b in bands]) for f in fields(cls)))

    def tune(self, outcomes: Ints, layout: Layout) -> None:
        """Nudge each step toward its acceptance, given the outcomes of some walks.

        A stratum that was seldom tried follows the others.
        """
        tally = np.bincount(outcomes.ravel(), minlength=2 * self.steps.size)
        accepted = tally[1::2].reshape(self.steps.shape)
        tried = tally[::2].reshape(self.steps.shape) + accepted
        wanted = np.where(
            move_table(layout)[0][:, :1] == Kind.WINDOW, WINDOW_ACCEPTANCE, ACCEPTANCE
        )
        excess = accepted - wanted * tried
        common = excess.sum(axis=2, keepdims=True) / (tried.sum(axis=2, keepdims=True) + 30)
        self.steps = np.clip(
            self.steps * np.exp(2.5 * (excess + 30 * common) / (tried + 30)), 1e-4, 2
        )

    def compiled(self, moves: Ints) -> Proposer:
        return Proposer(moves, self.steps, self.archive, self.log_shares, self.means, self.factors)
