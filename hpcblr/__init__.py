"""Black hole masses from models of the broad line region, in parallel."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name is imported on first use, so that the command line starts at once. Type checkers read
# the imports below instead.
_EXPORTS = {
    "analysis.comparison": ["compare"],
    "analysis.result": ["Result"],
    "analysis.regression": ["Regression", "regress"],
    "analysis.lags": ["Lags"],
    "analysis.population": ["Population"],
    "campaign.population": ["population"],
    "report.writing": ["figure", "figures", "write_report"],
    "analysis.sensitivity": ["Sensitivity"],
    "report.study": ["sensitivity"],
    "workflow.lag": ["lag"],
    "base": ["InputError"],
    "blr.parts": ["Dynamics", "RadialProfile"],
    "campaign.batching": ["BatchInterrupted", "batch", "fit_all"],
    "campaign.calibration": ["calibrate"],
    "campaign.check": ["check"],
    "report.quicklook": ["quick_look"],
    "workflow.convert": ["convert"],
    "campaign.doctor": ["doctor"],
    "campaign.slurm": ["submit"],
    "variability.process": ["Process"],
    "campaign.folder": ["status"],
    "campaign.load": ["Campaign", "load"],
    "workflow.fitting": ["Interrupted", "fit", "sample"],
    "workflow.simulation": ["example", "simulate"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from hpcblr.analysis.comparison import compare as compare
    from hpcblr.analysis.lags import Lags as Lags
    from hpcblr.analysis.population import Population as Population
    from hpcblr.analysis.regression import Regression as Regression
    from hpcblr.analysis.regression import regress as regress
    from hpcblr.analysis.result import Result as Result
    from hpcblr.analysis.sensitivity import Sensitivity as Sensitivity
    from hpcblr.base import InputError as InputError
    from hpcblr.blr.parts import Dynamics as Dynamics
    from hpcblr.blr.parts import RadialProfile as RadialProfile
    from hpcblr.campaign.batching import BatchInterrupted as BatchInterrupted
    from hpcblr.campaign.batching import batch as batch
    from hpcblr.campaign.batching import fit_all as fit_all
    from hpcblr.campaign.calibration import calibrate as calibrate
    from hpcblr.campaign.check import check as check
    from hpcblr.campaign.doctor import doctor as doctor
    from hpcblr.campaign.folder import status as status
    from hpcblr.campaign.load import Campaign as Campaign
    from hpcblr.campaign.load import load as load
    from hpcblr.campaign.population import population as population
    from hpcblr.campaign.slurm import submit as submit
    from hpcblr.report.quicklook import quick_look as quick_look
    from hpcblr.report.study import sensitivity as sensitivity
    from hpcblr.report.writing import figure as figure
    from hpcblr.report.writing import figures as figures
    from hpcblr.report.writing import write_report as write_report
    from hpcblr.variability.process import Process as Process
    from hpcblr.workflow.convert import convert as convert
    from hpcblr.workflow.fitting import Interrupted as Interrupted
    from hpcblr.workflow.fitting import fit as fit
    from hpcblr.workflow.fitting import sample as sample
    from hpcblr.workflow.lag import lag as lag
    from hpcblr.workflow.simulation import example as example
    from hpcblr.workflow.simulation import simulate as simulate


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hpcblr' has no attribute {name!r}")
    return getattr(import_module(f"hpcblr.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
