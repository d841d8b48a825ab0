"""Clouds and velocity-delay maps of posterior draws, for the result file."""

from collections.abc import Mapping, Sequence

import numpy as np

from hpcblr.base import SPEED_OF_LIGHT, Labelled
from hpcblr.blr.clouds import cloud_uniforms, draw_clouds
from hpcblr.data import Spectra

N_CLOUDS = 16384
N_KEPT = 500
N_LAGS = 48
MAX_VELOCITIES = 96


def pictures(
    draws: Sequence[Mapping[str, float]],
    outer_radius: float,
    spectra: Spectra,
    rng: np.random.Generator,
) -> dict[str, Labelled]:
    """Each map (lags, velocities) holds shares of all the emission."""
    uniforms = cloud_uniforms(N_CLOUDS, rng)
    low, high = SPEED_OF_LIGHT * (np.array(spectra.pixel_bounds) / spectra.rest_wavelength - 1)
    velocities = np.linspace(low[0], high[-1], min(len(low), MAX_VELOCITIES) + 1)
    longest = min(5 * float(np.median([p["mu"] for p in draws])), 2 * outer_radius)
    lags = np.linspace(0, longest, N_LAGS + 1)
    maps, kept = [], []
    for p in draws:
        clouds = draw_clouds(p, outer_radius, uniforms)
        velocity = clouds.velocity + p["line_shift"] * (1 + clouds.velocity / SPEED_OF_LIGHT)
        shares = clouds.weight / max(clouds.weight.sum(), 1e-300)
        maps.append(np.histogram2d(clouds.lag, velocity, (lags, velocities), weights=shares)[0])
        kept.append(np.c_[clouds.position, clouds.lag, velocity, clouds.weight][:N_KEPT])
    table = np.array(kept, np.float32)
    return {
        "transfer_function": Labelled(np.array(maps, np.float32)),
        "transfer_lag_edges": Labelled(lags, "d"),
        "transfer_velocity_edges": Labelled(velocities, "km/s"),
        "cloud_position": Labelled(table[..., :3], "light-day"),
        "cloud_lag": Labelled(table[..., 3], "d"),
        "cloud_velocity": Labelled(table[..., 4], "km/s"),
        "cloud_weight": Labelled(table[..., 5]),
    }
