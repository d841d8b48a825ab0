"""Every kind of departure with its chance, and a job's choice among them."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Flag, auto
from typing import Annotated, Any
from zlib import crc32

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from hpcblr.base import InputError, Section
from hpcblr.blr.departures import gas, light, observing
from hpcblr.blr.departures.scene import Dice, Exposures, Scene


class Data(Flag):
    """What a simulation holds, and what a departure needs it to."""

    ANY = 0
    SPECTRA = auto()
    CAMPAIGN = auto()
    """Several epochs, and a continuum light curve."""


@dataclass(frozen=True)
class Kind:
    """One departure. It may fix parameters, change the scene, and change the exposures."""

    chance: float
    needs: Data = Data.ANY
    parameters: Callable[[Dice], dict[str, float]] | None = None
    scene: Callable[[Scene, Dice], Scene] | None = None
    exposures: Callable[[Exposures, Dice], Exposures] | None = None


_SPECTRA, _CAMPAIGN = Data.SPECTRA, Data.CAMPAIGN

# In the order in which they act. The chances give a typical campaign two departures of the gas or
# its response, one or two of other light, and three of the observing.
KINDS = {
    "bowl": Kind(0.12, scene=gas.bowl),
    "second_zone": Kind(0.12, scene=gas.second_zone),
    "eccentric": Kind(0.15, scene=gas.eccentric),
    "warp": Kind(0.1, scene=gas.warp),
    "radial_flow": Kind(0.1, _SPECTRA, scene=gas.radial_flow),
    "outflow": Kind(0.1, _SPECTRA, scene=gas.outflow),
    "spiral": Kind(0.2, scene=gas.spiral),
    "hot_spot": Kind(0.1, scene=gas.hot_spot),
    "clumps": Kind(0.12, scene=gas.clumps),
    "sobolev": Kind(0.1, scene=gas.sobolev),
    "disc_wind": Kind(0.1, parameters=gas.thin_disc, scene=gas.sobolev),
    "scattering": Kind(0.1, _SPECTRA, scene=gas.scattering),
    "responsivity": Kind(0.35, scene=gas.responsivity),
    "nonlinear": Kind(0.25, scene=light.nonlinear),
    "unseen_driver": Kind(0.2, _CAMPAIGN, scene=light.unseen_driver),
    "blend": Kind(0.4, _SPECTRA, exposures=light.blend),
    "varying_blend": Kind(0.15, _SPECTRA, exposures=light.varying_blend),
    "narrow_wing": Kind(0.2, _SPECTRA, exposures=light.narrow_wing),
    "pedestal": Kind(0.4, _SPECTRA, exposures=light.pedestal),
    "absorption": Kind(0.1, _SPECTRA, exposures=light.absorption),
    "seeing": Kind(0.4, _SPECTRA, scene=observing.seeing),
    "nightly_scale": Kind(0.5, exposures=observing.nightly_scale),
    "nightly_shift": Kind(0.4, _SPECTRA, exposures=observing.nightly_shift),
    "nightly_pedestal": Kind(0.2, _SPECTRA, exposures=observing.nightly_pedestal),
    "correlated_noise": Kind(0.35, exposures=observing.correlated_noise),
    "understated_errors": Kind(0.3, exposures=observing.understated_errors),
    "cosmic_rays": Kind(0.25, _SPECTRA, exposures=observing.cosmic_rays),
    "bad_nights": Kind(0.2, _CAMPAIGN, exposures=observing.bad_nights),
    "continuum_errors": Kind(0.3, _CAMPAIGN, exposures=observing.continuum_errors),
    "bad_continuum": Kind(0.2, _CAMPAIGN, exposures=observing.bad_continuum),
}


def _known(name: str) -> str:
    if name in KINDS:
        return name
    close = get_close_matches(name, KINDS, 1)
    hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(KINDS)}"
    raise ValueError(f"{name} is not a kind of departure; {hint}")


def _as_list(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


Names = Annotated[tuple[Annotated[str, AfterValidator(_known)], ...], BeforeValidator(_as_list)]


@dataclass(frozen=True)
class Drawn:
    """The departures of one simulation, by name, each with its own random numbers."""

    dice: dict[str, Dice]

    def parameters(self) -> dict[str, float]:
        """The values that these departures give to parameters of the model."""
        found: dict[str, float] = {}
        for name, dice in self.dice.items():
            if choose := KINDS[name].parameters:
                found |= choose(dice)
        return found

    def change_scene(self, scene: Scene) -> Scene:
        """The gas, its continuum and the seeing, with these departures."""
        for name, dice in self.dice.items():
            if change := KINDS[name].scene:
                scene = change(scene, dice)
        return scene

    def change_exposures(self, exposures: Exposures) -> Exposures:
        """The spectra, their noise and the light curve, with these departures."""
        for name, dice in self.dice.items():
            if change := KINDS[name].exposures:
                exposures = change(exposures, dice)
        return exposures

    def strengths(self) -> dict[str, dict[str, float | list[int]]]:
        """What each has drawn so far."""
        return {name: dice.strengths for name, dice in self.dice.items()}


class Departures(Section):
    """A job's [departures]."""

    random: bool = False
    """Whether each kind that suits the data is present with its own chance."""
    always: Names = ()
    never: Names = ()

    def draw(self, rng: np.random.Generator, *, spectra: bool, campaign: bool) -> Drawn:
        """Each kind has its own stream, so that leaving one out changes nothing else."""
        held = (Data.SPECTRA if spectra else Data.ANY) | (Data.CAMPAIGN if campaign else Data.ANY)
        for name in self.always:
            if name in self.never:
                raise InputError(f"departures: {name} is in both `always` and `never`")
            if Data.SPECTRA in KINDS[name].needs & ~held:
                raise InputError(f"departures.always: {name} needs spectra, not a line curve")
            if Data.CAMPAIGN in KINDS[name].needs & ~held:
                raise InputError(f"departures.always: {name} needs a campaign, not one spectrum")
        # From a copy, so that the rest of the simulation is as it would be without them.
        seed, chosen = int(deepcopy(rng).integers(2**62)), {}
        for name, kind in KINDS.items():
            own = np.random.default_rng([seed, crc32(name.encode())])
            by_chance = own.random() < kind.chance and self.random and kind.needs in held
            if name in self.always or (by_chance and name not in self.never):
                chosen[name] = Dice(own)
        return Drawn(chosen)
