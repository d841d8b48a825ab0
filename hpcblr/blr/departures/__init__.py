"""Ways in which real gas and real spectra differ from the model, for simulations.

docs/departures.md lists them. A new kind is one function in `gas`, `light` or `observing`, and one
row of `catalogue.KINDS`.
"""

from hpcblr.blr.departures.catalogue import KINDS, Departures, Drawn
from hpcblr.blr.departures.scene import Exposures, Scene

__all__ = ["KINDS", "Departures", "Drawn", "Exposures", "Scene"]
