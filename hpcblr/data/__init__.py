"""Files or arrays in; validated rest-frame arrays out. Units and frames end here."""

from hpcblr.data.checks import check_campaign
from hpcblr.data.files import read_table
from hpcblr.data.light_curves import read_light_curve
from hpcblr.data.series import EpochWidths, LightCurve, Spectra
from hpcblr.data.sources import LightCurveSource, SpectraSource
from hpcblr.data.spectra import read_spectra
from hpcblr.data.writers import write_light_curve, write_spectra

__all__ = [
    "EpochWidths",
    "LightCurve",
    "LightCurveSource",
    "Spectra",
    "SpectraSource",
    "check_campaign",
    "read_light_curve",
    "read_spectra",
    "read_table",
    "write_light_curve",
    "write_spectra",
]
