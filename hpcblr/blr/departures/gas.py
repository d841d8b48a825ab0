"""Gas that lies, moves or shines in ways that the model lacks. The mass is always the true one."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from hpcblr.base import SPEED_OF_LIGHT, Floats
from hpcblr.blr.clouds import line_of_sight
from hpcblr.blr.departures.scene import Dice, Scene
from hpcblr.blr.radial import schwarzschild_radius


def _with(scene: Scene, **changes: Floats) -> Scene:
    return replace(scene, orbits=replace(scene.orbits, **changes))


def _brightened(scene: Scene, factor: Floats) -> Scene:
    """Each cloud's emission times its factor, with the total kept."""
    weight = scene.orbits.weight
    return _with(scene, weight=weight * factor / np.average(factor, weights=weight))


def _log_radius(scene: Scene) -> Floats:
    """ln r, counted from its median."""
    radius = scene.orbits.radius
    return np.log(radius / np.median(radius))


def _turned(scene: Scene, rotation_vectors: Floats) -> Scene:
    """Each cloud's orbit, turned about its own vector by that vector's length in radians."""
    turn, orbits = Rotation.from_rotvec(rotation_vectors).apply, scene.orbits
    return _with(scene, e_r=turn(orbits.e_r), e_phi=turn(orbits.e_phi), motion=turn(orbits.motion))


def _share(scene: Scene, dice: Dice, low: float, high: float) -> Floats:
    """Which clouds belong to a random share of the gas."""
    return dice.rng.random(len(scene.orbits.radius)) < dice.between("share", low, high)


def responsivity(scene: Scene, dice: Dice) -> Scene:
    """The response is a power of the radius, and more often rises than falls."""
    orbits = scene.orbits
    factor = np.exp(dice.between("index", -0.3, 0.6) * _log_radius(scene).clip(-3, 3))
    factor /= np.average(factor, weights=orbits.weight)
    return _with(scene, responsivity=orbits.responsivity * factor)


def spiral(scene: Scene, dice: Dice) -> Scene:
    """One or two trailing logarithmic arms."""
    e_r, arms = scene.orbits.e_r, 1 + (dice.between("second_arm", 0, 1) > 0.6)
    winding = _log_radius(scene) / np.tan(np.radians(dice.between("pitch", 15, 50)))
    phase = np.arctan2(e_r[:, 1], e_r[:, 0]) + winding - np.radians(dice.between("phase", 0, 360))
    return _brightened(scene, 1 + dice.between("contrast", 0.3, 0.8) * np.cos(arms * phase))


def eccentric(scene: Scene, dice: Dice) -> Scene:
    """Circular orbits become Kepler ellipses with a common pericentre."""
    orbits = scene.orbits
    pericentre = dice.between("eccentricity", 0.1, 0.4) * dice.azimuth()
    e_cos, e_sin = orbits.e_r @ pericentre, -(orbits.e_phi @ pericentre)
    motion = orbits.motion + e_sin[:, None] * orbits.e_r + e_cos[:, None] * orbits.e_phi
    return _with(
        scene, radius=orbits.radius / (1 + e_cos), motion=motion / np.sqrt(1 + e_cos)[:, None]
    )


def sobolev(scene: Scene, dice: Dice) -> Scene:
    """Photons escape along the steepest gradient of velocity (Chiang & Murray 1996).

    The gradient sums a wind's radial acceleration, Keplerian shear and a vertical acceleration.
    """
    observer = line_of_sight(scene.p)
    a, b = scene.orbits.e_r @ observer, scene.orbits.e_phi @ observer
    gradient = 3 * np.sqrt(2) * dice.between("acceleration", 0, 1) * a**2 - 1.5 * a * b
    gradient += np.sqrt(2) * dice.between("vertical", 0, 0.2) * observer[2] ** 2
    depth = 10 ** dice.between("log_depth", -0.5, 1.5) / (np.abs(gradient) + 1e-9)
    return _brightened(scene, -np.expm1(-depth) / depth)


def thin_disc(dice: Dice) -> dict[str, float]:
    """The parameters of the disc from which a wind rises: thin, opaque and turbulent."""
    drawn = {"theta_o": dice.between("theta_o", 4, 15)}
    drawn["sigma_turb"] = dice.between("sigma_turb", 0.04, 0.1)
    return drawn | {"f_ellip": 1.0, "kappa": 0.0, "xi": 0.0}


def hot_spot(scene: Scene, dice: Dice) -> Scene:
    """One patch, a factor of e in radius and about 50° across, adds to the emission."""
    distance = (_log_radius(scene) - dice.between("log_radius", -0.7, 0.5)) / 0.4
    patch = np.exp(-(distance**2) / 2 + 6 * (scene.orbits.e_r @ dice.azimuth() - 1))
    return _brightened(scene, 1 + dice.between("share", 0.03, 0.12) * patch / patch.mean())


def clumps(scene: Scene, dice: Dice) -> Scene:
    """The emission is patchy: a log-normal field in direction, radius and velocity."""
    orbits, n_waves = scene.orbits, 12
    place = np.c_[orbits.e_r, _log_radius(scene), orbits.motion]
    waves = place @ (2 * dice.rng.standard_normal((place.shape[1], n_waves)))
    field = np.cos(waves + dice.rng.uniform(0, 2 * np.pi, n_waves)).sum(axis=1)
    return _brightened(scene, np.exp(dice.between("rms", 0.2, 0.6) * field * (2 / n_waves) ** 0.5))


def second_zone(scene: Scene, dice: Dice) -> Scene:
    """Some gas lies well inside or outside the rest, on circular orbits of its own thickness."""
    orbits, moved = scene.orbits, _share(scene, dice, 0.15, 0.35)
    radius = orbits.radius * np.exp(moved * dice.either_sign("log_ratio", 0.9, 1.4))
    scene = _with(
        scene, radius=radius, motion=np.where(moved[:, None], orbits.e_phi, orbits.motion)
    )
    tilts = np.radians(dice.between("tilt", 0, 20)) * dice.rng.standard_normal((len(moved), 3))
    return _turned(scene, moved[:, None] * tilts)


def warp(scene: Scene, dice: Dice) -> Scene:
    """The axis tilts with ln r. θ_i is that of the median radius."""
    tilt = np.radians(dice.between("degrees_per_e_fold", 3, 10)) * _log_radius(scene).clip(-2, 2)
    return _turned(scene, tilt[:, None] * dice.azimuth())


def bowl(scene: Scene, dice: Dice) -> Scene:
    """The gas is flat at the centre and thick outside (Goad, Korista & Ruff 2012)."""
    axes = np.cross(scene.orbits.e_r, scene.orbits.e_phi)
    axes *= np.sign(axes[:, 2:])
    nodes = np.cross([0, 0, 1], axes)
    sine = np.linalg.norm(nodes, axis=1).clip(1e-9, 1)
    tilt = np.arcsin(sine)
    flared = np.minimum(tilt * np.exp(dice.between("index", 0.2, 0.5) * _log_radius(scene)), 1.5)
    return _turned(scene, nodes * ((flared - tilt) / sine)[:, None])


def outflow(scene: Scene, dice: Dice) -> Scene:
    """Some gas rises along the axis, and the disc hides what leaves on the far side."""
    lift = _share(scene, dice, 0.08, 0.25) * dice.between("speed", 0.3, 0.9)
    lift *= dice.rng.uniform(0, 2, len(lift))
    return _with(scene, motion=scene.orbits.motion + lift[:, None] * [0, 0, 1])


def radial_flow(scene: Scene, dice: Dice) -> Scene:
    """A flow that is inward at some radii and outward at others."""
    speed = dice.either_sign("speed", 0.15, 0.4) * np.tanh(_log_radius(scene))
    return _with(scene, motion=scene.orbits.motion + speed[:, None] * scene.orbits.e_r)


def scattering(scene: Scene, dice: Dice) -> Scene:
    """Electrons scatter some photons into exponential wings (Laor 2006)."""
    orbits, scattered = scene.orbits, _share(scene, dice, 0.08, 0.25)
    kicks = dice.rng.laplace(0, dice.between("width", 600, 1500), len(scattered))
    horizon = schwarzschild_radius(scene.p["log_mass"])
    circular_speed = SPEED_OF_LIGHT * np.sqrt(horizon / 2 / orbits.radius)
    return _with(scene, turbulent=orbits.turbulent + scattered * kicks / circular_speed)
