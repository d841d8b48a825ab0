"""A radial profile and a dynamics of one's own. job.toml, beside this file, uses both."""

import numpy as np

import hpcblr


class LogNormalRing(hpcblr.RadialProfile):
    priors = {"radius": {"log_uniform": [0.5, 20]}, "thickness": {"uniform": [0.1, 1]}}
    units = {"radius": "light-day"}
    scale = "radius"

    def limits(self, p):
        reach = np.exp(4 * p["thickness"])
        return p["radius"] / reach, p["radius"] * reach

    def density(self, r, p):
        return np.exp(-0.5 * (np.log(r / p["radius"]) / p["thickness"]) ** 2) / r


class SpirallingWind(hpcblr.Dynamics):
    """Circular orbits, with outward speeds spread evenly from zero to `wind`."""

    priors = {"wind": {"uniform": [0, 1.5]}}

    def velocities(self, u, p):
        return p["wind"] * u[0], 1.0
