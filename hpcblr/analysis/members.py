"""One object of a population: its samples, and the priors under which they were drawn."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from hpcblr.analysis import virial
from hpcblr.analysis.caveats import LIMITS, caveats, doubts
from hpcblr.analysis.measured import MEASURED, described
from hpcblr.analysis.methods.single_epoch import FROM_THE_LAG
from hpcblr.analysis.methods.variability import LIMIT
from hpcblr.analysis.summary import Summary
from hpcblr.base import Floats, InputError
from hpcblr.parameters import CATALOGUE, Distribution, Parameter
from hpcblr.store.record import Header

SAMPLES = 2000
SIZES = [name for name in FROM_THE_LAG if name != "log_mass"]
_DEVIATES = ndtri((np.arange(SAMPLES) + 0.5) / SAMPLES)
_HOST = Parameter("sigma_star", "km/s", r"\sigma_*", "the host's stellar velocity dispersion")
_NAMED = CATALOGUE | MEASURED | {_HOST.name: _HOST}
_FROM_THE_MASS = (*virial.FACTORS, "log_eddington")


@dataclass(frozen=True)
class Member:
    name: str
    samples: dict[str, Floats]
    """Equally weighted, by name: `SAMPLES` each, or one for an exact value."""
    header: Header | None = None
    """Of its fit. Values from a table are taken to have had flat priors."""
    given: frozenset[str] = field(default_factory=frozenset)
    """The names that came from a table, and not from the fit."""
    caveats: Sequence[str] = ()
    """What must be read with its fit's numbers."""
    flags: Mapping[str, list[str]] = field(default_factory=dict)
    limited: Mapping[str, str] = field(default_factory=dict)
    """The side, "lower_limit" or "upper_limit", of each quantity that its fit only bounds."""

    def described(self, name: str) -> Summary:
        """A quantity as an entry of a summary: an interval, or a limit."""
        entry = described(self.parameter(name), self.samples[name])
        if side := self.limited.get(name):
            level = LIMIT if side == "upper_limit" else 1 - LIMIT
            entry[side] = float(np.quantile(self.samples[name], level))
        return entry | {"flags": self.flags.get(name, [])}

    def values(self, name: str) -> Floats:
        return np.broadcast_to(self.samples[name], SAMPLES)

    def parameter(self, name: str) -> Parameter:
        if self.header and name in self.header.units:
            return Parameter(name, self.header.units[name], self.header.labels[name], "")
        return _NAMED.get(name) or Parameter(name, "", "", "")

    def is_fitted(self, name: str) -> bool:
        source = "log_mass" if name in _FROM_THE_MASS else name
        return bool(self.header and source in self.header.columns)

    def joined(self, samples: Mapping[str, Floats]) -> "Member":
        """With these values from a table in place of any that were measured on its data."""
        return replace(self, samples=self.samples | dict(samples), given=self.given | set(samples))

    def with_derived(self) -> "Member":
        if "log_mass" not in self.samples:
            return self
        new = virial.derived(self.values("log_mass"), self.samples)
        return replace(self, samples=new | self.samples)

    def _prior(self, name: str) -> Distribution | None:
        return (
            self.header.free_priors().get(name) if self.header and name not in self.given else None
        )

    def limits(self, name: str) -> tuple[float, float]:
        """The values that its fit allowed, or that are physical."""
        prior = self._prior(name)
        return (prior.low, prior.high) if prior else self.parameter(name).range

    def interim_prior(self, name: str) -> tuple[str, Floats]:
        """The sampled parameter behind a quantity, and ln of the quantity's prior at each sample.

        A derived quantity takes that parameter's place, and the rest keep their priors.
        """
        header = self.header
        if header is None or name in self.given:
            return name, np.zeros(SAMPLES)
        if name in _FROM_THE_MASS:
            return self.interim_prior("log_mass")
        if header.method == "single-epoch" and name in SIZES:
            raise InputError(
                f"{self.name}: {name} of a single-epoch fit only repeats the prior on the lag. "
                "Use reverberation fits."
            )
        if prior := self._prior(name):
            return name, prior.log_density(self.values(name))
        if header.method == "variability" and name in ("log_mass", "log_rsvp_nucleus"):
            return self.interim_prior("log_rsvp")
        if name == "log_rsvp" and (prior := self._prior("varsigma")):
            return name, prior.log_density(self.values("varsigma")) + self._log("varsigma")
        for scale in ("mu", "r_0"):
            if name in SIZES and (prior := self._prior(scale)):
                stretch = self._log(scale) - self._log(name)
                return scale, prior.log_density(self.values(scale)) + stretch
        if name in header.columns:
            raise InputError(
                f"{self.name}: the prior of {name} is not known, so it cannot be divided out. "
                "Choose a parameter that was sampled."
            )
        return name, np.zeros(SAMPLES)

    def _log(self, name: str) -> Floats:
        return np.log(self.values(name).clip(1e-300))


def member_of(name: str, samples: dict[str, Floats], header: Header, summary: Summary) -> Member:
    """With the flags, limits and caveats of a fit's summary."""
    entries = summary["parameters"]
    limited = {key: side for key, entry in entries.items() for side in LIMITS if side in entry}
    if "log_mass" in limited:
        limited["log_eddington"] = "upper_limit"
    flags = {key: [doubts(entry)] for key, entry in entries.items() if doubts(entry)}
    return Member(name, samples, header, caveats=caveats(summary), flags=flags, limited=limited)


def split_normal(name: str, median: float, down: float, up: float) -> Floats:
    """Half of the samples on each side of the median, with that side's error.

    Each value has its own order of them, so that columns and objects are independent.
    """
    if not down + up:
        return np.array([median])
    rng = np.random.default_rng(zlib.crc32(f"{name} {median:.9g} {down:.6g} {up:.6g}".encode()))
    deviates = rng.permutation(_DEVIATES)
    return median + deviates * np.where(deviates < 0, down, up)
