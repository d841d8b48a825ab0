"""The parameters of a variability fit."""

from hpcblr.parameters import CATALOGUE, Parameter
from hpcblr.parameters.priors import uniform

_PARAMETERS = [
    # K13's prior is uniform in ς, and upper limits depend on that. The bound is 4,000 times the
    # power of their most variable galaxy.
    Parameter("varsigma", "s(-1/2)", r"\varsigma", "driving noise", (0, 100), uniform(0, 1)),
    Parameter("log_rsvp", "dex(1/s)", r"\log\varsigma^2", "fractional variance rate", (-40, 4)),
    Parameter("log_tau_high", "dex(d)", r"\log\tau_H", "time scale of the break", (-15, 9)),
    Parameter("log_tau_low", "dex(d)", r"\log\tau_L", "time scale of the low break", (-15, 9)),
    Parameter("alpha", "", r"\alpha", "slope between the breaks", (0, 2), 1.0),
    CATALOGUE["log_mass"],
]
PARAMETERS = {parameter.name: parameter for parameter in _PARAMETERS}
AMPLITUDES = ("varsigma", "log_rsvp")
"""Two forms of one parameter. A prior on either replaces the default."""
