from collections.abc import Mapping, Sequence

from hpcblr.base import Floats, Ints

_Index = Mapping[str, int]

class Stage:
    inputs: list[int]
    upstream: list[Stage]
    def __call__(self, values: Floats) -> Floats: ...

class Dynamics: ...

class EllipseDynamics(Dynamics):
    def __init__(self, index: _Index, normals: Floats) -> None: ...

class Angles(Stage):
    def __init__(
        self, index: _Index, dynamics: Dynamics, uniforms: Floats, n_panels: int, n_speeds: int
    ) -> None: ...

class Emission(Stage):
    def __init__(self, index: _Index, angles: Angles) -> None: ...

class Shells(Stage): ...

class GammaShells(Shells):
    def __init__(self, index: _Index, outer_radius: float, n_shells: int) -> None: ...

def sizes(
    shells: Shells, emission: Emission, values: Floats
) -> tuple[float, float, float, float]: ...

class Transfer(Stage):
    def __init__(
        self,
        index: _Index,
        emission: Emission,
        shells: Shells,
        lags: Floats,
        cell_edges: Floats,
        to_modes: Floats,
    ) -> None: ...

class ConditionedWalk(Stage):
    def __init__(self, index: _Index, times: Floats, flux: Floats, precision: Floats) -> None: ...

class Continuum(Stage):
    def __init__(self, walk: ConditionedWalk, first: int) -> None: ...

class Echoes(Stage):
    def __init__(
        self, continuum: Continuum, times: Floats, epochs: Floats, lag_edges: Floats
    ) -> None: ...

class Instrument(Stage):
    def __init__(
        self,
        index: _Index,
        widths: Sequence[int],
        from_oiii: bool,
        wavenumbers: Floats,
        bounds: Floats,
        density: Floats,
        n_padded: int,
    ) -> None: ...
    def resolution(self, values: Floats) -> Floats: ...

class Reverberation(Stage):
    def __init__(self, echoes: Echoes, transfer: Transfer) -> None: ...

class Line(Stage):
    def __init__(
        self,
        index: _Index,
        reverberation: Reverberation,
        instrument: Instrument,
        to_pixels: Floats,
        pixel_mean: Floats,
    ) -> None: ...

class WhiteNoise:
    def __init__(self, flux: Floats, weight: Floats) -> None: ...

class Posterior:
    def __init__(
        self, values: Floats, places: Ints, rows: Floats, line: Line, noise: WhiteNoise
    ) -> None: ...
    @property
    def capsule(self) -> object: ...
    def log_prior(self, x: Floats) -> float: ...
    def log_likelihood(self, values: Floats) -> float: ...
