"""The broad lines that can be named, and their wavelengths in air and in vacuum."""

import re
from dataclasses import dataclass
from typing import Literal

from hpcblr.base import SPEED_OF_LIGHT
from hpcblr.data.roles import plain

Medium = Literal["air", "vacuum"]

LINES = {
    "Halpha": 6564.61,
    "Hbeta": 4862.68,
    "MgII": 2798.75,
    "CIV": 1549.06,
    "Lyalpha": 1215.67,
}
"""Å in vacuum. A doublet has the mean of its members, weighted as in optically thin gas."""
_SPELLINGS = {
    "Halpha": r"h(a|alpha|α)",
    "Hbeta": r"h(b|beta|β)",
    "MgII": r"mg(ii|2)",
    "CIV": r"c(iv|4)",
    "Lyalpha": r"(ly|lyman)(a|alpha|α)",
}
_SAME_LINE = 500.0
"""km/s. It covers air against vacuum, rounding, and either member of a doublet."""


def canonical(name: str) -> str:
    """Raises ValueError, as pydantic expects."""
    for line, usual in _SPELLINGS.items():
        if re.fullmatch(rf"{usual}(λ?\d{{4}})?", plain(name)):
            return line
    raise ValueError(
        f"{name!r} is not one of {', '.join(LINES)}; for another line, give `rest_wavelength`"
    )


def identify(rest_wavelength: float) -> str | None:
    offsets = {line: abs(rest_wavelength / vacuum - 1) for line, vacuum in LINES.items()}
    return next((line for line, x in offsets.items() if x * SPEED_OF_LIGHT < _SAME_LINE), None)


@dataclass(frozen=True)
class Scale:
    """The wavelength scale of a source."""

    medium: Medium
    redshift: float
    stretch: float
    """Its wavelengths over those in the rest frame."""

    def rest(self, vacuum: float) -> float:
        """A line's rest wavelength on this scale. Air refracts the light as it is observed."""
        observed = vacuum * (1 + self.redshift)
        if self.medium == "vacuum" or observed < 2000:  # Below 2000 Å all scales are in vacuum.
            return vacuum
        s2 = (1e4 / observed) ** 2  # The IAU's standard air (Morton 2000).
        return vacuum / (1 + 8.34254e-5 + 2.406147e-2 / (130 - s2) + 1.5998e-4 / (38.9 - s2))

    def shown(self, band: tuple[float, float]) -> str:
        """A rest-frame range as the job would give it."""
        return f"{band[0] * self.stretch:.0f}–{band[1] * self.stretch:.0f} Å"
