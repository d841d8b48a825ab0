"""What a solution for a broad line rests on, where that is easily wrong."""

from collections.abc import Iterator, Mapping

import numpy as np

from hpcblr.analysis.observations import spectra_of
from hpcblr.base import SPEED_OF_LIGHT, Floats
from hpcblr.blr.noise.profile import MeanProfile
from hpcblr.blr.observed import Observed
from hpcblr.blr.radial import schwarzschild_radius
from hpcblr.parameters import Distribution
from hpcblr.store.record import Header, Record

REDSHIFT_SHARE = 0.15
"""Of the line's width. It is about 0.03 at θ_i = θ_o = 25°, and 0.4 at 5°."""
LEAST_SHARE = 0.16
"""Of a posterior. Less than this lies outside its 68 % interval."""
FAR_SHIFT = 150.0
"""km/s. The narrow lines give the systemic velocity to about this."""


def line_remarks(record: Record, posterior: Mapping[str, Floats], weights: Floats) -> Iterator[str]:
    """For the weighted samples of a posterior, or of one mode."""
    if "spectra/flux" not in record.data:
        return
    header = record.header

    def column(name: str) -> Floats:
        return posterior[name] if name in posterior else header.priors[name]["fixed"] + 0 * weights

    def quantile(values: Floats, level: float, weights: Floats) -> float:
        return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))

    if header.facts.get("relativistic", header.setup["model.dynamics"] != "2012"):
        horizon = schwarzschild_radius(0) * 10 ** column("log_mass")
        redshift = SPEED_OF_LIGHT * horizon / (2 * column("r_median"))
        width = MeanProfile.of(Observed.of(spectra_of(record))).width
        resting = weights * (redshift > REDSHIFT_SHARE * width)
        if (share := resting.sum()) > LEAST_SHARE:
            mass = quantile(column("log_mass"), 0.5, resting)
            part = f"{share:.0%} of this solution, near log_mass = {mass:.1f},"
            yield (
                f"{'This solution' if share > 1 - LEAST_SHARE else part} rests on gravitational "
                f"redshift: {quantile(redshift, 0.5, resting):.0f} km/s at the median radius, in a "
                f"line with σ = {width:.0f} km/s. A blend or lopsided gas that brightens the red "
                "wing looks the same, and needs far less mass."
            )
    low, shift, high = (quantile(column("line_shift"), q, weights) for q in (0.16, 0.5, 0.84))
    systemic, source = _systemic_velocity(header)
    if max(low - systemic, systemic - high) > FAR_SHIFT:
        yield (
            f"This solution rests on a line_shift of {shift:+.0f} km/s, far from the "
            f"{systemic:+.0f} km/s {source}. Check the redshift, and see `hpcblr sensitivity`."
        )


def _systemic_velocity(header: Header) -> tuple[float, str]:
    """Where the narrow lines are, in km/s, and how that is known."""
    if "systemic_velocity" in header.facts:
        return header.facts["systemic_velocity"], "of the narrow lines"
    stored = header.priors["line_shift"]
    centre = stored["fixed"] if "fixed" in stored else Distribution(**stored).median
    return float(
        np.round(centre)
    ) + 0.0, "at which the job's redshift and prior put the narrow lines"
