"""What a result file holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hpcblr.base import Labelled
from hpcblr.parameters import Distribution
from hpcblr.sampling.state import State


@dataclass
class Header:
    """Everything about a run that is not an array."""

    name: str
    method: str
    job: str
    """The job as TOML, with overrides applied."""
    setup: dict[str, Any]
    """The settings that a resumed run may not change, by dotted key."""
    priors: dict[str, dict[str, Any]]
    """Those in force: {"fixed": value}, or the fields of a `Distribution`."""
    truth: dict[str, float]
    facts: dict[str, Any]
    """Such as `line` and `log_l5100`, where they are known."""
    columns: list[str]
    watched: list[str]
    units: dict[str, str]
    labels: dict[str, str]
    """TeX, for math mode."""
    notes: list[str]
    versions: dict[str, str]
    kernel_build: str
    target_ess: float
    automatic_temperature: bool
    temperature: float = 1.0
    numerical_error: float = 0.0
    """The scatter of the weights' ln L about a finer quadrature's, before tempering."""
    cpu_seconds: float = 0.0
    finished_at: float | None = None
    """The temperature at which these samples last converged, if they have."""
    stopped: str = ""
    """Why the run ended before it converged."""

    def free_priors(self) -> dict[str, Distribution]:
        """Of the columns that were sampled, not derived."""
        stored = ((name, self.priors.get(name, {})) for name in self.columns)
        return {name: Distribution(**prior) for name, prior in stored if "shape" in prior}


@dataclass
class Record:
    header: Header
    state: State
    data: dict[str, Labelled]
    draws: dict[str, Labelled] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    """A copy for quick readers; it can always be computed again from the rest."""


def data_differences(saved: Record, fresh: Record) -> Iterator[str]:
    for name in sorted(saved.data.keys() | fresh.data.keys()):
        was, now = (r.data[name].values if name in r.data else np.empty(0) for r in (saved, fresh))
        if was.shape != now.shape:
            yield f"data {name}: shape {was.shape} is now {now.shape}"
        # Another processor may round the last digit differently.
        elif (changed := ~np.isclose(was, now, rtol=1e-13, atol=0)).any():
            yield (
                f"data {name}: {changed.sum()} of {was.size} values differ, "
                f"first {was[changed][0]:.10g} is now {now[changed][0]:.10g}"
            )
