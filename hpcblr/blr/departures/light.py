"""A continuum that drives the gas otherwise than its light curve says, and other light."""

from dataclasses import replace

import numpy as np
from scipy.integrate import trapezoid

from hpcblr.base import Floats
from hpcblr.blr.departures.scene import Dice, Exposures, Scene
from hpcblr.blr.simulation import damped_walk


def nonlinear(scene: Scene, dice: Dice) -> Scene:
    """The line follows a power of the continuum, with the same response to small changes."""
    power = 1 + dice.either_sign("delta", 0.3, 0.8)
    return replace(scene, driver=1 + (np.maximum(scene.driver, 0.05) ** power - 1) / power)


def unseen_driver(scene: Scene, dice: Dice) -> Scene:
    """The ionising continuum also varies in ways that the observed one does not."""
    kicks = dice.rng.standard_normal(len(scene.nodes))
    walk = damped_walk(kicks, scene.nodes, dice.between("days", 5, 100))
    return replace(scene, driver=scene.driver + dice.between("rms", 0.02, 0.07) * walk)


def _gaussian(exposures: Exposures, centre: float, width: float) -> Floats:
    return np.exp(-0.5 * ((exposures.velocity - centre) / width) ** 2)


def _with_line(
    exposures: Exposures, share: float, centre: float, width: float, level: Floats | float = 1.0
) -> Exposures:
    """With a Gaussian that holds this share of the window's flux, times each epoch's `level`."""
    total = trapezoid(exposures.flux.mean(axis=0), exposures.velocity)
    line = share * total / (width * np.sqrt(2 * np.pi)) * _gaussian(exposures, centre, width)
    return replace(exposures, flux=exposures.flux + np.reshape(level, (-1, 1)) * line)


def blend(exposures: Exposures, dice: Dice) -> Exposures:
    """A constant line under one wing, most often the red, as Fe II and He I are under Hβ's."""
    edge = exposures.velocity[-1 if dice.between("red", 0, 1) > 0.25 else 0]
    centre, width = edge * dice.between("place", 0.3, 0.95), dice.between("width", 500, 1500)
    return _with_line(exposures, dice.between("share", 0.03, 0.15), centre, width)


def varying_blend(exposures: Exposures, dice: Dice) -> Exposures:
    """The wing of a line such as He II, which follows the continuum at once, and strongly."""
    centre, width = 1.2 * exposures.velocity[0], dice.between("width", 1500, 3000)
    level = np.maximum(exposures.brightness, 0) ** 2
    return _with_line(exposures, dice.between("share", 0.03, 0.12), centre, width, level)


def narrow_wing(exposures: Exposures, dice: Dice) -> Exposures:
    """The narrow line has a second component, which is broader and most often blueshifted."""
    centre, width = dice.between("velocity", -400, 100), dice.between("width", 400, 650)
    return _with_line(exposures, dice.between("share", 0.01, 0.04), centre, width)


def pedestal(exposures: Exposures, dice: Dice) -> Exposures:
    """A level and a tilt that the subtraction of the continuum left, and that partly follow it."""
    along = np.interp(exposures.velocity, exposures.velocity[[0, -1]], [-1, 1])
    shape = dice.between("level", -0.03, 0.04) + dice.between("tilt", -0.04, 0.04) * along
    level = 1 + dice.between("varying", 0, 1) * (exposures.brightness - 1)
    return replace(exposures, flux=exposures.flux + exposures.peak * np.outer(level, shape))


def absorption(exposures: Exposures, dice: Dice) -> Exposures:
    """A trough, from an outflow, the host's stars or the air."""
    centre = exposures.velocity[0] * dice.between("place", -0.2, 0.6)
    trough = _gaussian(exposures, centre, dice.between("width", 330, 600))
    return replace(exposures, flux=exposures.flux * (1 - dice.between("depth", 0.04, 0.2) * trough))
