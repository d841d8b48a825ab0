"""Observed-frame text that the readers read back."""

from pathlib import Path

import numpy as np

from hpcblr.base import Floats, InputError
from hpcblr.data.series import LightCurve, Spectra

# Thirteen digits resolve a tenth of a second in a full Julian date.
_FORMATS = {"time": "%.13g", "wavelength": "%.9g"}


def write_light_curve(path: Path | str, curve: LightCurve, *, redshift: float) -> None:
    _write(path, {"time": curve.time * (1 + redshift), "flux": curve.flux, "error": curve.error})


def write_spectra(path: Path | str, spectra: Spectra, *, redshift: float) -> None:
    """One row per epoch and pixel. A masked pixel keeps its row, with an infinite error."""
    columns = {
        "time": spectra.time[:, None] * (1 + redshift),
        "wavelength": spectra.wavelength * (1 + redshift),
        "flux": spectra.flux,
        "error": spectra.error,
    }
    for role, widths in (("resolution", spectra.resolution), ("oiii_width", spectra.oiii_width)):
        if widths is not None:
            columns[role] = widths.width[:, None]
            if widths.error.any():
                columns[f"{role}_error"] = widths.error[:, None]
    _write(path, columns)


def _write(path: Path | str, columns: dict[str, Floats]) -> None:
    rows = np.stack(np.broadcast_arrays(*columns.values()), axis=-1).reshape(-1, len(columns))
    formats = [_FORMATS.get(role, "%.7g") for role in columns]
    try:
        np.savetxt(path, rows, fmt=formats, header=" ".join(columns))
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error}. Choose another path.") from None
