"""Fits a Gaussian mixture to samples: split greedily, then refine by expectation-maximisation."""

import numpy as np

from hpcblr.base import Bools, Floats, Ints

ITERATIONS = 6
SHRINKAGE = 8
"""The pooled covariance counts as this many samples for each dimension."""


def fit_mixture(x: Floats, n_components: int) -> tuple[Floats, Floats, Floats]:
    """Shares (k), means (k, d) and Cholesky factors (k, d, d) of at most `n_components`."""
    n, d = x.shape
    centre, scale = x.mean(axis=0, dtype=float), x.std(axis=0, dtype=float) + 1e-9
    z = ((x - centre) / scale).astype(np.float32)
    parts = _split(z, n_components)
    membership = np.zeros((len(parts), n), np.float32)
    for component, part in enumerate(parts):
        membership[component, part] = 1
    for remaining in reversed(range(ITERATIONS if len(parts) > 1 else 1)):
        membership = membership[membership.sum(axis=1) >= min(d, n / n_components / 2)]
        counts = membership.sum(axis=1)
        means = membership @ z / counts[:, None]
        offsets = z - means[:, None]
        scatter = (offsets * membership[..., None]).transpose(0, 2, 1) @ offsets
        factors = np.linalg.cholesky(_shrunk(scatter.astype(float), counts))
        if remaining:
            whitened = offsets @ np.linalg.inv(factors).transpose(0, 2, 1).astype(np.float32)
            heights = np.log(counts) - np.log(np.einsum("kii->ki", factors)).sum(axis=1)
            log_odds = heights[:, None] - np.einsum("kni,kni->kn", whitened, whitened) / 2
            odds = np.exp(np.maximum(log_odds - log_odds.max(axis=0), -30))
            membership = (odds / odds.sum(axis=0)).astype(np.float32)
    return counts / counts.sum(), centre + scale * means, scale[:, None] * factors


def _shrunk(scatter: Floats, counts: Floats) -> Floats:
    """Covariances drawn toward the pooled one, since a chain's samples overstate their number."""
    d = scatter.shape[-1]
    pooled = scatter.sum(axis=0) / counts.sum()
    pooled += np.diag(pooled.diagonal() * (1e-5 + (d / counts.sum()) ** 2) + 1e-10)
    covariances: Floats = (scatter + SHRINKAGE * d * pooled) / (
        counts[:, None, None] + SHRINKAGE * d
    )
    return covariances


def _split(z: Floats, n_parts: int) -> list[Ints]:
    """Cut along one coordinate at a time, wherever two Gaussians gain the most over one."""
    parts: list[Ints] = [np.arange(len(z))]
    cuts: list[tuple[float, Bools]] = []
    while len(parts) < n_parts:
        cuts += [_best_cut(z, part) for part in parts[len(cuts) :]]
        best = max(range(len(cuts)), key=lambda i: cuts[i][0])
        gain, side = cuts.pop(best)
        if gain == -np.inf:
            break
        part = parts.pop(best)
        parts += [part[side], part[~side]]
    return parts


def _best_cut(z: Floats, part: Ints) -> tuple[float, Bools]:
    n, d = len(part), z.shape[1]
    stride = 1 + n // 800
    points = z[part] - z[part].mean(axis=0)
    # Two steps of 2-means on each coordinate move the cut toward a gap, if there is one.
    cuts = np.zeros(d, np.float32)
    some = points[::stride]
    for _ in range(2):
        above = some > cuts
        upper = (some * above).sum(axis=0) / np.maximum(above.sum(axis=0), 1)
        lower = (some * ~above).sum(axis=0) / np.maximum((~above).sum(axis=0), 1)
        cuts = (upper + lower) / 2
    above = (some > cuts).T.astype(np.float32)
    sides = np.stack([above, 1 - above])
    counts = sides.sum(axis=2).astype(float)
    sums = (sides @ some).astype(float)
    total = (some.T @ some).astype(float)
    upper_squares = (above @ (some[:, :, None] * some[:, None, :]).reshape(len(some), -1)).reshape(
        d, d, d
    )
    squares = np.stack([upper_squares, total - upper_squares])
    scatter = (
        squares - sums[..., None] * sums[..., None, :] / np.maximum(counts, 1)[..., None, None]
    )
    whole = total / len(some) + 1e-6 * np.eye(d)
    covariances = (scatter + 2 * d * whole) / (counts[..., None, None] + 2 * d)
    volumes = np.linalg.slogdet(covariances)[1] - np.linalg.slogdet(whole)[1]
    gains = (counts * (np.log(np.maximum(counts, 1) / len(some)) - volumes / 2)).sum(axis=0)
    gains[counts.min(axis=0) * stride < 3 * d] = -np.inf
    best = gains.argmax()
    # Halving a Gaussian loses 0.19 a sample, which refinement wins back.
    return float(gains[best] * stride + 0.19 * n), points[:, best] > cuts[best]
