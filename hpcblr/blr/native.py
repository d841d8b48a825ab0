"""Chooses the build of the kernel for this processor. HPCBLR_KERNEL=baseline overrides it."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from hpcblr.base import InputError
from hpcblr.blr._cpu import builds

BUILDS = builds()
BUILD = os.environ.get("HPCBLR_KERNEL", BUILDS[-1])
if BUILD not in BUILDS:
    raise InputError(f"HPCBLR_KERNEL={BUILD}: this processor runs {' or '.join(BUILDS)}")

if TYPE_CHECKING:
    from hpcblr.blr import _kernel_baseline as kernel
else:
    kernel = import_module(f"hpcblr.blr._kernel_{BUILD}")

__all__ = ["BUILD", "BUILDS", "kernel"]
