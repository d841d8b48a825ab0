"""The built-in radial profiles."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.special import gammainc, gammaincinv, ndtr, ndtri

from hpcblr.base import Floats
from hpcblr.blr.native import kernel
from hpcblr.blr.parts import Named, RadialProfile
from hpcblr.parameters import Space


def schwarzschild_radius(log_mass: float) -> float:
    """In light-days."""
    return float(1.1401599e-10 * 10**log_mass)


class Gamma(RadialProfile):
    """The shifted gamma distribution of Pancoast et al. (2014), eqs. 2-5."""

    priors: ClassVar[Mapping[str, Any]] = dict.fromkeys(["mu", "beta", "F"])
    scale = "mu"

    @staticmethod
    def _shape(p: Named) -> tuple[float, float, float]:
        beta = max(p["beta"], 1e-3)
        start = schwarzschild_radius(p["log_mass"]) + p["mu"] * p["F"]
        return start, beta**-2, p["mu"] * beta**2 * max(1 - p["F"], 1e-6)

    def own(self, p: Named) -> Named:
        return p

    def limits(self, p: Named) -> tuple[float, float]:
        return self._shape(p)[0], np.inf

    def density(self, r: Floats, p: Named) -> Floats:
        start, shape, scale = self._shape(p)
        g = (r - start) / scale / shape
        return np.exp((shape - 1) * np.log(g) - shape * (g - 1))

    def radii(self, p: Named, outer_radius: float, uniforms: Floats) -> tuple[Floats, float]:
        """From the quantile function: a table of the density cannot follow its pole."""
        start, shape, scale = self._shape(p)
        inside = gammainc(shape, (outer_radius - start) / scale)
        deviates = np.linspace(-6.5, 6.5, 1024)
        log_g = np.log(gammaincinv(shape, ndtr(deviates) * inside) + 1e-300)
        return start + scale * np.exp(np.interp(ndtri(uniforms), deviates, log_g)), p["mu"]

    def compiled(self, space: Space, outer_radius: float) -> kernel.Profile:
        return kernel.GammaProfile(space.index, outer_radius)


class DoublePowerLaw(RadialProfile):
    priors: ClassVar[Mapping[str, Any]] = {
        "alpha": {"uniform": [0, 3]},
        **dict.fromkeys(["r_0", "inner_ratio", "outer_ratio"]),
    }
    scale = "r_0"

    def limits(self, p: Named) -> tuple[float, float]:
        return p["r_0"] / p["inner_ratio"], p["r_0"] * p["outer_ratio"]

    def density(self, r: Floats, p: Named) -> Floats:
        return np.exp(-p["alpha"] * np.abs(np.log(r / p["r_0"])))

    def compiled(self, space: Space, outer_radius: float) -> kernel.Profile:
        return kernel.PowerLawProfile([space.index[name] for name in self.priors], outer_radius)


class PowerLaw(DoublePowerLaw):
    priors: ClassVar[Mapping[str, Any]] = {**DoublePowerLaw.priors, "alpha": None, "inner_ratio": 1}


PROFILES = {"gamma": Gamma, "power-law": PowerLaw, "double-power-law": DoublePowerLaw}
