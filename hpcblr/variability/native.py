"""The build of the Kalman filters that goes with the build of the other kernels."""

from importlib import import_module
from typing import TYPE_CHECKING

from hpcblr.blr.native import BUILD

if TYPE_CHECKING:
    from hpcblr.variability import _kernel_baseline as kernel
else:
    kernel = import_module(f"hpcblr.variability._kernel_{BUILD}")

__all__ = ["kernel"]
