"""The few names that every package shares."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Floats = NDArray[Any]
"""Single or double precision. NumPy's own stubs lose the type in arithmetic and in bincount."""
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

SPEED_OF_LIGHT = 299792.458
"""km/s"""


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause and the remedy."""


class Section(BaseModel):
    """A table of a job file. Unknown keys and non-finite numbers are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Labelled(NamedTuple):
    """An array for a result file."""

    values: NDArray[Any]
    unit: str = ""
