"""Read a light curve."""

from pathlib import Path

import numpy as np

from hpcblr.data.limits import MAX_POINTS
from hpcblr.data.roles import LIGHT_CURVE
from hpcblr.data.rows import read_rows, usable_rows
from hpcblr.data.series import LightCurve
from hpcblr.data.sources import LightCurveSource


def read_light_curve(
    source: LightCurveSource, *, redshift: float, folder: Path
) -> tuple[LightCurve, list[str]]:
    """The usable points in the rest frame, and notes for the user on what was left out."""
    notes: list[str] = []
    stretch = source.stretch(redshift)
    rows = read_rows(source, LIGHT_CURVE, folder, MAX_POINTS, notes)
    usable = usable_rows(rows, notes)
    time, flux, error = (rows.values[role][usable] for role in ("time", "flux", "error"))
    if np.mean(error > np.abs(flux)) > 0.5:
        notes.append(f"{rows.origin.name}: most errors exceed their fluxes. Check `columns`.")
    # Ties are broken by value, so that the order of the rows cannot reach the result.
    order = np.lexsort((error, flux, time))
    return LightCurve(time[order] / stretch, flux[order], error[order]), notes
