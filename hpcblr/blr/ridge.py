"""Coordinates in which the ridge of constant line width is straight."""

from collections.abc import Mapping

from hpcblr.base import Floats
from hpcblr.blr.native import kernel
from hpcblr.parameters import Distribution, Prior, Space


class RidgeSpace(Space):
    """With a uniform prior on the mass, its coordinate stands for the line's width.

    cython_src/blr/kernel/ridge.pxi has the shift. `size` names the radial profile's scale.
    """

    def __init__(self, priors: Mapping[str, Prior], n_latent: int, size: str | None) -> None:
        super().__init__(priors, n_latent)
        self.size = size

    @property
    def ridge(self) -> kernel.Ridge | None:
        mass = self.priors["log_mass"]
        if not isinstance(mass, Distribution) or mass.shape != "uniform":
            return None
        return kernel.Ridge(self.index, mass.low, mass.high, self.size)

    def values(self, x: Floats) -> Floats:
        values = self.prior_quantiles(x)
        if ridge := self.ridge:
            ridge(values)
        return values
