"""The built-in dynamics."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtri

from hpcblr.base import Floats
from hpcblr.blr.native import kernel
from hpcblr.blr.parts import Dynamics, Named, Velocities
from hpcblr.parameters import Space


class Ellipse(Dynamics):
    """Near-circular and flowing orbits: Pancoast et al. (2014), Appendix A.2."""

    priors: ClassVar[Mapping[str, Any]] = dict.fromkeys(
        [
            *("f_flow", "theta_e", "sigma_turb", "sigma_rho_circ", "sigma_rho_rad"),
            *("sigma_theta_circ", "sigma_theta_rad", "f_ellip"),
        ]
    )

    def velocities(self, u: Floats, p: Named) -> Velocities:
        n_theta, n_rho, n_turbulence = ndtri(u[:3])
        circular = u[3] < p["f_ellip"]
        flow = np.radians(180 - p["theta_e"] if p["f_flow"] < 0.5 else p["theta_e"])
        rho = 1 + n_rho * np.where(circular, p["sigma_rho_circ"], p["sigma_rho_rad"])
        angle = np.where(circular, np.pi / 2, flow)
        angle += n_theta * np.where(circular, p["sigma_theta_circ"], p["sigma_theta_rad"])
        radial, tangential = np.sqrt(2) * rho * np.cos(angle), rho * np.sin(angle)
        return Velocities(radial, tangential, turbulent=p["sigma_turb"] * n_turbulence)

    def compiled(self, space: Space, u: Floats) -> kernel.Dynamics:
        return kernel.EllipseDynamics(space.index, ndtri(u[:3]))


class Bound(Dynamics):
    """Bound orbits, drawn in energy and angular momentum: Pancoast et al. (2012)."""

    priors: ClassVar[Mapping[str, Any]] = dict.fromkeys(["lambda_orbit", "q_inflow"])
    geometry: ClassVar[Named] = {"gamma": 1.0, "xi": 1.0}
    relativistic = False
    effort = 4

    def velocities(self, u: Floats, p: Named) -> Velocities:
        spread = max(p["lambda_orbit"], 1e-12)
        speed = np.sqrt(2 / (1 + np.exp(spread * ndtri(u[1]))))
        circularity = np.clip(1 + spread * np.log(u[0] + (1 - u[0]) * np.exp(-1 / spread)), 0, 1)
        direction = np.where(u[3] < p["q_inflow"], -1, 1)
        return Velocities(direction * speed * np.sqrt(1 - circularity**2), speed * circularity)

    def compiled(self, space: Space, u: Floats) -> kernel.Dynamics:
        return kernel.BoundDynamics(space.index, ndtri(u[1]), u[0])


class Circular(Dynamics):
    def velocities(self, u: Floats, p: Named) -> Velocities:
        return Velocities(0.0, 1.0)

    def compiled(self, space: Space, u: Floats) -> kernel.Dynamics:
        return kernel.Dynamics()


DYNAMICS = {"2014": Ellipse, "2012": Bound, "circular": Circular}
