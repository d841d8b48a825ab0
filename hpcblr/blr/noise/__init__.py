"""The likelihood of the line's data: white, or correlated in wavelength and time.

The correlated one takes the residuals for the sum of nightly noise, each night's errors of
calibration, and a misfit: what the real gas and its spectra have that the model lacks. The misfit
has a static part, a part that echoes the continuum, and a part that wanders. docs/noise.md gives
the model and its priors.
"""

from hpcblr.blr.noise.likelihood import CorrelatedNoise, white_noise
from hpcblr.blr.noise.priors import NOISE_NAMES, noise_priors, unseen_noise
from hpcblr.blr.noise.systematic import with_systematic_errors

__all__ = [
    "NOISE_NAMES",
    "CorrelatedNoise",
    "noise_priors",
    "unseen_noise",
    "white_noise",
    "with_systematic_errors",
]
