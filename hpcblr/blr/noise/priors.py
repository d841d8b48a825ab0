"""The default priors of the correlated likelihood."""

import numpy as np

from hpcblr.blr.noise.profile import MeanProfile
from hpcblr.blr.observed import Observed
from hpcblr.parameters import Prior
from hpcblr.parameters.priors import log_uniform

NAMES = (
    *("noise_white", "noise_nightly", "noise_nightly_length"),
    *("noise_calibration", "noise_shift", "noise_seeing"),
    *("noise_varying", "noise_time", "noise_static", "noise_echo", "noise_length", "noise_floor"),
)
NOISE_NAMES = (*NAMES, "continuum_noise", "skew")
"""All the parameters that the white likelihood lacks."""
STATIC = (0.01, 0.3)
"""The range of the static misfit, over the rms flux. It spans what campaigns measure, so it also
serves one spectrum, which cannot measure it. With less, a wrong geometry that happens to mimic the
mean profile wins by that alone. With more, the misfit could stand in for the line."""
VARYING = (1e-4, 0.1)
"""The same for the two misfits that vary. The least is far below what any campaign can detect."""
LENGTH = (1.0, 6.0)
"""The misfits' correlation length, over the line's σ. Were it shorter, fine structure would take
the allowance away from the broad errors that move the mass."""


def noise_priors(observed: Observed) -> dict[str, Prior | None]:
    """None where the catalogue gives the prior, and 0 for noise that these data cannot show."""
    profile, span = MeanProfile.of(observed), np.ptp(observed.time)

    def scaled(ends: tuple[float, float], unit: float) -> Prior:
        return log_uniform(ends[0] * unit, ends[1] * unit)

    priors: dict[str, Prior | None] = dict.fromkeys(NAMES)
    if observed.spectra is None:
        unseen = ("nightly", "nightly_length", "shift", "seeing", "static", "length", "floor")
        priors |= {f"noise_{name}": 0.0 for name in unseen}
    else:
        # In one spectrum, noise that is correlated over more than a few pixels is misfit.
        longest = np.ptp(observed.bounds) / 2 if span else 3 * profile.pixel
        priors["noise_nightly_length"] = log_uniform(profile.pixel / 2, longest)
        priors["noise_static"] = scaled(STATIC, profile.snr)
        priors["noise_length"] = scaled(LENGTH, profile.width)
    if span:
        priors["noise_varying"] = priors["noise_echo"] = scaled(VARYING, profile.snr)
        priors["noise_time"] = log_uniform(span / len(observed.time), span)
    else:
        unseen_once = ("calibration", "shift", "seeing", "varying", "echo")
        priors |= {f"noise_{name}": 0.0 for name in unseen_once} | {"noise_time": 1.0}
    return priors
