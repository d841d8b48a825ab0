"""What a solution for a broad line rests on, where that is easily wrong."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hpcblr.analysis.observations import spectra_of
from hpcblr.base import SPEED_OF_LIGHT
from hpcblr.blr.noise.profile import MeanProfile
from hpcblr.blr.observed import Observed
from hpcblr.blr.radial import schwarzschild_radius
from hpcblr.parameters import Distribution
from hpcblr.store.record import Header, Record

REDSHIFT_SHARE = 0.15
"""Of the line's width. It is about 0.03 at θ_i = θ_o = 25°, and 0.4 at 5°."""
FAR_SHIFT = 150.0
"""km/s. The narrow lines give the systemic velocity to about this."""


def line_remarks(record: Record, parameters: Mapping[str, Any]) -> Iterator[str]:
    """For the parameters of a posterior, or of one mode."""
    if "spectra/flux" not in record.data:
        return
    header = record.header
    if header.facts.get("relativistic", header.setup["model.dynamics"] != "2012"):
        mass, radius = (parameters[name]["median"] for name in ("log_mass", "r_median"))
        redshift = SPEED_OF_LIGHT * schwarzschild_radius(mass) / (2 * radius)
        width = MeanProfile.of(Observed.of(spectra_of(record))).width
        if redshift > REDSHIFT_SHARE * width:
            yield (
                f"This solution rests on gravitational redshift: {redshift:.0f} km/s at the median "
                f"radius, in a line with σ = {width:.0f} km/s. A blend or lopsided gas that "
                "brightens the red wing looks the same, and needs far less mass."
            )
    shift, (systemic, source) = parameters["line_shift"], _systemic_velocity(header)
    if max(shift["lower"] - systemic, systemic - shift["upper"]) > FAR_SHIFT:
        yield (
            f"This solution rests on a line_shift of {shift['median']:+.0f} km/s, far from the "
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
