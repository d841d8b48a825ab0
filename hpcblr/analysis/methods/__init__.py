"""What a method adds to the verdict and to the summary, in a module of its name.

The module may define `checks(record, weighting)`, which yields further `Check`s;
`fit_checks(record, parameters)`, which yields `FitCheck`s; and
`annotate(part, record, weighting)`, which adds to the description of a posterior or of one mode.
"""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

_MODULES = {module.name.replace("_", "-"): module.name for module in iter_modules(__path__)}


def hook(method: str, name: str) -> Callable[..., Any]:
    """The method's function of that name, or one that does nothing."""
    module = import_module(f"{__name__}.{_MODULES[method]}") if method in _MODULES else None
    return getattr(module, name, lambda *_: ())
