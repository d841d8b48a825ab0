"""Black hole masses from models of the broad line region, in parallel."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name is imported on first use, so that the command line starts at once.
_HOMES = {
    "Dynamics": "blr.parts",
    "InputError": "base",
    "RadialProfile": "blr.parts",
    "Interrupted": "workflow.fitting",
    "Result": "analysis.result",
    "example": "workflow.simulation",
    "fit": "workflow.fitting",
    "load": "analysis.result",
    "sample": "workflow.fitting",
    "simulate": "workflow.simulation",
}
__all__ = [
    "Dynamics",
    "InputError",
    "Interrupted",
    "RadialProfile",
    "Result",
    "example",
    "fit",
    "load",
    "sample",
    "simulate",
]

if TYPE_CHECKING:
    from hpcblr.analysis.result import Result, load
    from hpcblr.base import InputError
    from hpcblr.blr.parts import Dynamics, RadialProfile
    from hpcblr.workflow.fitting import Interrupted, fit, sample
    from hpcblr.workflow.simulation import example, simulate


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hpcblr' has no attribute {name!r}")
    return getattr(import_module(f"hpcblr.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
