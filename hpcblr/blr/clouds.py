"""The model as plain random clouds: slow and obvious, for simulation, pictures and as an oracle."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc, gammaincinv, ndtr, ndtri

from hpcblr.base import SPEED_OF_LIGHT, Floats
from hpcblr.blr.forward import window_weights
from hpcblr.blr.grids import sobol
from hpcblr.data import Spectra


def cloud_uniforms(n_clouds: int, rng: np.random.Generator) -> Floats:
    """The random numbers (clouds, 9) for `draw_clouds`. `n_clouds` is a power of two."""
    return sobol(9, n_clouds, rng)


def schwarzschild_radius(log_mass: float) -> float:
    """In light-days."""
    return float(1.1401599e-10 * 10**log_mass)


@dataclass(frozen=True)
class Clouds:
    position: Floats
    """(clouds, 3) in light-days. The observer is at (sin θ_i, 0, cos θ_i)."""
    lag: Floats
    velocity: Floats
    """c(λ/λ₀ − 1) in km/s, with the Doppler and gravitational shifts but not `line_shift`."""
    weight: Floats

    @property
    def radius(self) -> Floats:
        radius: Floats = np.linalg.norm(self.position, axis=1)
        return radius


def draw_clouds(p: Mapping[str, float], outer_radius: float, uniforms: Floats) -> Clouds:
    """One cloud for each row of `uniforms`."""
    u_radius, u_phi, u_psi, u_tilt, u_mirror, u_population, *u_normals = uniforms.T
    horizon = schwarzschild_radius(p["log_mass"])
    beta = max(p["beta"], 1e-3)
    start, scale = horizon + p["mu"] * p["F"], p["mu"] * beta**2 * max(1 - p["F"], 1e-6)
    inside = gammainc(beta**-2, (outer_radius - start) / scale)
    r = start + scale * gammaincinv(beta**-2, u_radius * inside)

    opening, inclination = np.radians([p["theta_o"], p["theta_i"]])
    theta = np.arccos(np.cos(opening) + (1 - np.cos(opening)) * u_tilt ** p["gamma"])
    phi, psi = 2 * np.pi * u_phi, 2 * np.pi * u_psi
    tilted = np.c_[np.cos(theta) * np.cos(psi), np.cos(theta) * np.sin(psi), -np.sin(theta)]
    node = np.c_[-np.sin(psi), np.cos(psi), np.zeros_like(psi)]
    e_r = tilted * np.cos(phi)[:, None] + node * np.sin(phi)[:, None]
    e_phi = node * np.cos(phi)[:, None] - tilted * np.sin(phi)[:, None]
    mirrored = (e_r[:, 2] < 0) & (u_mirror > p["xi"])
    e_r[mirrored, 2] *= -1
    e_phi[mirrored, 2] *= -1
    observer = np.array([np.sin(inclination), 0, np.cos(inclination)])
    a, b = e_r @ observer, e_phi @ observer

    n_theta, n_rho, n_turbulence = ndtri(u_normals)
    circular = u_population < p["f_ellip"]
    flow = np.radians(180 - p["theta_e"] if p["f_flow"] < 0.5 else p["theta_e"])
    rho = 1 + n_rho * np.where(circular, p["sigma_rho_circ"], p["sigma_rho_rad"])
    angle = np.where(circular, np.pi / 2, flow)
    angle += n_theta * np.where(circular, p["sigma_theta_circ"], p["sigma_theta_rad"])
    v_r, v_phi = np.sqrt(2) * rho * np.cos(angle), rho * np.sin(angle)
    v = np.sqrt(horizon / (2 * r)) * (p["sigma_turb"] * n_turbulence - v_r * a - v_phi * b)

    seen = (np.abs(v) < 1) & (r > horizon)
    v, dilation = np.where(seen, v, 0), np.where(seen, 1 - horizon / r, 1)
    ratio = np.sqrt((1 + v) / (1 - v) / dilation)
    weight = (0.5 + p["kappa"] * a) * seen
    return Clouds(r[:, None] * e_r, r * (1 - a), SPEED_OF_LIGHT * (ratio - 1), weight)


def cloud_spectra(
    clouds: Clouds,
    p: Mapping[str, float],
    grid: Spectra,
    resolution: Floats,
    times: Floats,
    continuum: Floats,
) -> Floats:
    """Spectra (epochs, pixels) on the epochs and pixels of `grid`, with a mean of `line_flux`.

    `continuum` is in units of its light curve's mean, and `resolution` has one σ for each epoch.
    """
    low, high = SPEED_OF_LIGHT * np.log(np.array(grid.pixel_bounds) / grid.rest_wavelength)
    shares = window_weights(grid)
    centre = SPEED_OF_LIGHT * np.log1p(p["line_shift"] / SPEED_OF_LIGHT)
    place = SPEED_OF_LIGHT * np.log1p(clouds.velocity / SPEED_OF_LIGHT) + centre
    margin = 6 * resolution.max()
    edges = np.linspace(low[0] - margin, high[-1] + margin, 4001)
    cell = np.searchsorted(edges, place)

    def binned(weights: Floats) -> Floats:
        return np.bincount(cell, weights, len(edges) + 1)[1:-1] / len(weights)

    def blurred(centres: Floats, sigma: float) -> Floats:
        offsets = (np.array([low, high])[..., None] - centres) / max(sigma, 1e-3)
        density: Floats = np.diff(ndtr(offsets), axis=0)[0] / shares[:, None]
        return density

    steady, varying, narrow = np.empty((3, *grid.flux.shape))
    emitted, blur = binned(clouds.weight), np.empty(0)
    for epoch, (time, sigma) in enumerate(zip(grid.time, resolution, strict=True)):
        if epoch == 0 or sigma != resolution[epoch - 1]:
            blur = blurred((edges[:-1] + edges[1:]) / 2, max(sigma, edges[1] - edges[0]))
        steady[epoch] = blur @ emitted
        echo = np.interp(time - clouds.lag, times, continuum) - 1
        varying[epoch] = blur @ binned(clouds.weight * echo)
        narrow[epoch] = blurred(np.array([centre]), np.hypot(sigma, p["narrow_width"]))[:, 0]

    def mean(spectra: Floats) -> float:
        return float(spectra.mean(axis=0) @ shares)

    # A line with next to none of its flux in the window fades, as in the kernel.
    steady_flux, narrow_flux = max(mean(steady), 1e-4), max(mean(narrow), 1e-4)
    broad = steady + p["response"] * (varying - steady * mean(varying) / steady_flux)
    fraction = p["narrow_fraction"]
    spectra: Floats = (1 - fraction) * broad / steady_flux + fraction * narrow / narrow_flux
    return p["line_flux"] * spectra
