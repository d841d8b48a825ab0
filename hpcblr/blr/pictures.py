"""Clouds and velocity-delay maps of posterior draws, for the result file."""

import numpy as np

from hpcblr.base import SPEED_OF_LIGHT, Floats, Labelled
from hpcblr.blr.clouds import cloud_uniforms, draw_clouds
from hpcblr.blr.forward import Setup

N_CLOUDS = 8192
N_KEPT = 500
N_LAGS = 48
MAX_VELOCITIES = 96


def pictures(
    setup: Setup, values: Floats, mean_lag: float, rng: np.random.Generator
) -> dict[str, Labelled]:
    """Each map (lags, velocities) holds shares of all the emission."""
    uniforms = cloud_uniforms(N_CLOUDS, rng)
    low, high = SPEED_OF_LIGHT * np.expm1(setup.observed.bounds / SPEED_OF_LIGHT)
    velocities = np.linspace(low[0], high[-1], min(len(low), MAX_VELOCITIES) + 1)
    lags = np.linspace(0, min(5 * mean_lag, 2 * setup.timeline.outer_radius), N_LAGS + 1)
    maps, kept = [], []
    for row in values:
        clouds = draw_clouds(setup, setup.space.named(row), uniforms)
        shares = clouds.weight / max(clouds.weight.sum(), 1e-300)
        maps.append(
            np.histogram2d(clouds.lag, clouds.velocity, (lags, velocities), weights=shares)[0]
        )
        kept.append(np.c_[clouds.position, clouds.lag, clouds.velocity, clouds.weight][:N_KEPT])
    table = np.array(kept, np.float32)
    found = {
        "transfer_function": Labelled(np.array(maps, np.float32)),
        "transfer_lag_edges": Labelled(lags, "d"),
        "cloud_position": Labelled(table[..., :3], "light-day"),
        "cloud_lag": Labelled(table[..., 3], "d"),
        "cloud_weight": Labelled(table[..., 5]),
    }
    if setup.observed.spectra is not None:
        found["transfer_velocity_edges"] = Labelled(velocities, "km/s")
        found["cloud_velocity"] = Labelled(table[..., 4], "km/s")
    return found
