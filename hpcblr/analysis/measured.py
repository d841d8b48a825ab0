"""Quantities that are measured on the data or derived from a fit, and their intervals."""

import numpy as np

from hpcblr.analysis.summary import QUANTILES, Summary
from hpcblr.base import Floats
from hpcblr.parameters import Parameter

_P = Parameter
_MASS = "dex(solMass)"
MEASURED = {
    p.name: p
    for p in (
        _P("tau_cent", "d", r"\tau_\mathrm{cent}", "centroid of the cross-correlation"),
        _P("tau_peak", "d", r"\tau_\mathrm{peak}", "peak of the cross-correlation"),
        _P("fwhm_mean", "km/s", r"\mathrm{FWHM_{mean}}", "FWHM of the mean spectrum"),
        _P("sigma_mean", "km/s", r"\sigma_\mathrm{mean}", "dispersion of the mean spectrum"),
        _P("fwhm_rms", "km/s", r"\mathrm{FWHM_{rms}}", "FWHM of the rms spectrum"),
        _P("sigma_rms", "km/s", r"\sigma_\mathrm{rms}", "dispersion of the rms spectrum"),
        _P("log_shape", "", r"\log(\mathrm{FWHM}/\sigma)", "shape of the mean spectrum"),
        _P("log_vp_sigma", _MASS, r"\log\mathrm{VP}_\sigma", "c τ_cent σ_rms² / G"),
        _P("log_vp_fwhm", _MASS, r"\log\mathrm{VP_{FWHM}}", "c τ_cent FWHM_mean² / G"),
        _P("log_f_sigma", "", r"\log f_\sigma", "mass over the virial product of σ_rms"),
        _P("log_f_fwhm", "", r"\log f_\mathrm{FWHM}", "mass over that of FWHM_mean"),
        _P("log_l5100", "dex(erg/s)", r"\log L_{5100}", "λL_λ at 5100 Å"),
        _P("log_eddington", "", r"\log(L/L_\mathrm{Edd})", "Eddington ratio"),
    )
}


def described(parameter: Parameter, samples: Floats) -> Summary:
    """An entry as in a fit's summary, from equally weighted samples. NaN is a failed sample."""
    finite = samples[np.isfinite(samples)]
    levels = np.quantile(finite, list(QUANTILES.values())).tolist() if finite.size else [None] * 3
    named = {"unit": parameter.unit, "label": parameter.label, "flags": []}
    return dict(zip(QUANTILES, levels, strict=True)) | named


def number(value: float) -> float | None:
    """JSON has no NaN."""
    return float(value) if np.isfinite(value) else None
