from collections.abc import Callable, Sequence

import numpy as np

from hpcblr.base import Floats, Ints

class Proposer:
    def __init__(
        self,
        moves: Ints,
        steps: Floats,
        archive: Floats,
        log_shares: Floats,
        means: Floats,
        factors: Floats,
    ) -> None: ...

class Levels:
    def __init__(
        self,
        thresholds: Floats,
        log_weights: Floats,
        log_boosts: Floats,
        guides: Sequence[int],
        edges: Sequence[Sequence[float]],
    ) -> None: ...

class Walker:
    def __init__(
        self, capsule: object, levels: Levels, proposer: Proposer, move_odds: Floats
    ) -> None: ...
    def walk(
        self, generator: np.random.Generator, start: Floats, n_records: int, thin: int
    ) -> tuple[Floats, Floats, Ints, int]: ...

class Callback:
    def __init__(self, n: int, function: Callable[[Floats], float]) -> None: ...
    @property
    def capsule(self) -> object: ...
