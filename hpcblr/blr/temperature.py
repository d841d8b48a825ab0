"""The temperature rule: the power of the residuals in the modes that the fit depends on.

If the noise has a variance S_m in each two-dimensional cosine mode of the normalised residuals,
the best fit scatters as it would with white noise of variance Σ h_m S_m / Σ h_m, where h_m is
the mode's leverage. That variance is the temperature.
"""

from collections.abc import Iterable

import numpy as np
from scipy.fft import dctn

from hpcblr.base import Floats

WAVELENGTH_MODES = 128
"""A broad line has no structure beyond these."""
MAX_MODES = 65536
LEAST_LEVERAGE = 0.05


def _low_modes(residuals: Floats) -> Floats:
    modes = dctn(residuals.astype(np.float32), norm="ortho")[:, :WAVELENGTH_MODES]
    return modes[: MAX_MODES // modes.shape[1]].flatten()


def residual_temperature(residuals: Iterable[Floats], usable: float, local: float) -> float:
    """T from (data − model)/σ of posterior draws at the temperature `local`.

    Masked pixels hold zero, and `usable` is the share of the others. The draws' scatter, over
    `local`, is the hat matrix of the fit, so no derivatives are needed. The result is 1 unless it
    is two standard errors above what white noise would give.
    """
    modes = np.array([_low_modes(r) for r in residuals])
    mean = modes.mean(axis=0)
    scatter = (modes - mean) / float(len(modes) * local) ** 0.5
    leverages, vectors = np.linalg.eigh((scatter @ scatter.T).astype(float))
    # A small data set keeps half of its modes to measure the noise with.
    n = int(np.clip((leverages > LEAST_LEVERAGE).sum(), 1, max(len(mean) // 2, 1)))
    if leverages[-1] <= 0:
        return 1.0
    directions = vectors[:, -n:].T.astype(np.float32) @ scatter / np.sqrt(leverages[-n:, None])
    # Whatever a fit could absorb is projected out, and the power that this removes is made up.
    left = mean - directions.T @ (directions @ mean)
    leverage = np.minimum(leverages[-n:], 1) @ directions**2
    removed = (directions**2).sum(axis=0)
    expected = leverage @ (1 - removed)
    power = leverage @ left**2 / expected / usable
    overlap = (directions * leverage) @ directions.T
    variance = 2 * (leverage**2 @ (1 - 2 * removed) + (overlap**2).sum())
    if power < 1 + 2 * np.sqrt(variance) / expected:
        return 1.0
    return float(f"{power:.2g}")
