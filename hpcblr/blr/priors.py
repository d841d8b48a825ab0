"""The priors in force: the defaults, what the data give, and what the job replaces."""

from collections.abc import Mapping
from difflib import get_close_matches

from hpcblr.base import InputError
from hpcblr.blr.clouds import schwarzschild_radius
from hpcblr.data import EpochWidths, Spectra
from hpcblr.parameters import CATALOGUE, Distribution, Layout, Prior, Space, describe, restrict
from hpcblr.parameters.priors import log_uniform, normal

# In tiers, by the first stage of the kernel that each one changes.
TIERS = (
    (
        *("theta_i", "theta_o", "gamma", "f_flow", "theta_e", "sigma_turb"),
        *("sigma_rho_circ", "sigma_rho_rad", "sigma_theta_circ", "sigma_theta_rad"),
    ),
    ("f_ellip", "kappa", "xi", "log_mass", "mu", "beta", "F", "line_shift"),
    ("resolution", "narrow_width", "narrow_fraction", "line_flux", "response"),
)
CONTINUUM = ("continuum_mean", "continuum_tau", "continuum_sigma_hat")
NAMES = (*TIERS[0], *TIERS[1], *TIERS[2], *CONTINUUM)
STRATA = {"theta_i": (4.0, 8.0, 14.0, 25.0, 45.0), "f_flow": (0.5,)}
"""Rival solutions differ in inclination or in the direction of flow, so all are kept in view."""

Overrides = Mapping[str, Prior | list[Prior]]


def known_name(name: str) -> str:
    """Validates a key of [priors]."""
    if name not in NAMES:
        close = get_close_matches(name, NAMES, 1)
        hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(NAMES)}"
        kind = "derives from other parameters" if name in CATALOGUE else "is not a parameter"
        raise ValueError(f"{kind}; {hint}")
    return name


def parameter_space(
    overrides: Overrides, spectra: Spectra, outer_radius: float, n_latent: int
) -> tuple[Space, Layout, list[str]]:
    """The parameters, their layout, and the names of those that give the resolution."""
    per_epoch = _epoch_widths(overrides.get("resolution"), spectra)
    priors: dict[str, Prior] = {}
    for name in NAMES:
        prior = overrides.get(name, CATALOGUE[name].prior)
        if name == "resolution" and per_epoch:
            continue
        if isinstance(prior, list):
            raise InputError(f"priors.{name}: a range needs its shape, as in {{uniform = [0, 1]}}")
        if name == "mu":
            prior = _radius_prior(prior, priors["log_mass"], outer_radius)
        if prior is None:
            raise InputError(
                "priors.resolution: give the instrumental σ in km/s, as in `resolution = 300`, "
                "or give widths for each epoch with the spectra"
            )
        priors[name] = prior
    if spectra.oiii_width is not None and "narrow_width" not in overrides:
        raise InputError(
            "priors.narrow_width: [O III] widths need the line's intrinsic σ in km/s, "
            "as in `narrow_width = {normal = [94, 4]}`"
        )
    if priors["narrow_fraction"] == 0 and "narrow_width" not in overrides:
        priors["narrow_width"] = 0.0
    space = Space({n: _physical(n, p) for n, p in (priors | per_epoch).items()}, n_latent)

    def count(names: Mapping[str, Prior] | tuple[str, ...]) -> int:
        return len(set(names).intersection(space.free))

    strata = tuple(
        (space.free.index(name), space.deviates(name, edges))
        for name, edges in STRATA.items()
        if name in space.free
    )
    series = (count(per_epoch), n_latent)
    layout = Layout(tuple(map(count, TIERS)), count(CONTINUUM), series, strata)
    return space, layout, list(per_epoch) or ["resolution"]


def _physical(name: str, prior: Prior) -> Prior:
    return restrict(name, prior, describe(name).range, "its physical range")


def _radius_prior(prior: Prior | None, mass: Prior, outer_radius: float) -> Prior:
    """R_s + μ stays inside the outer radius, or some models would hold no gas."""
    mass = _physical("log_mass", mass)
    if isinstance(mass, Distribution):
        mass = min(mass.high, mass.centre + 6 * mass.width) if mass.shape == "normal" else mass.high
    horizon = schwarzschild_radius(mass)
    if horizon >= outer_radius:
        raise InputError(
            f"priors.log_mass: at {mass:g} the Schwarzschild radius is beyond the outer radius of "
            f"{outer_radius:.3g} light-days; lower the prior, or raise model.outer_radius"
        )
    return restrict(
        "mu",
        log_uniform(1.02e-3, max(outer_radius, 2e-3)) if prior is None else prior,
        (0, outer_radius - horizon),
        "the radii inside model.outer_radius",
    )


def _epoch_widths(given: Prior | list[Prior] | None, spectra: Spectra) -> dict[str, Prior]:
    measured: dict[str, EpochWidths] = {
        name: widths
        for name in ("resolution", "oiii_width")
        if (widths := getattr(spectra, name)) is not None
    }
    if len(measured) + (given is not None) > 1:
        raise InputError("the resolution is given twice: under [priors], and with the spectra")
    if isinstance(given, list):
        if len(given) != len(spectra.time):
            raise InputError(
                f"priors.resolution: has {len(given)} entries for {len(spectra.time)} usable epochs"
            )
        return {f"resolution[{epoch}]": prior for epoch, prior in enumerate(given)}
    return {
        f"{name}[{epoch}]": normal(float(width), float(error)) if error else float(width)
        for name, widths in measured.items()
        for epoch, (width, error) in enumerate(zip(widths.width, widths.error, strict=True))
    }
