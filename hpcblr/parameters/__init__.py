"""Names, units and priors."""

from hpcblr.parameters.catalogue import CATALOGUE, Parameter
from hpcblr.parameters.priors import Distribution, Prior, PriorField
from hpcblr.parameters.space import Layout, Space, restrict

__all__ = [
    "CATALOGUE",
    "Distribution",
    "Layout",
    "Parameter",
    "Prior",
    "PriorField",
    "Space",
    "restrict",
]
