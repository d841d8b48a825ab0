"""Runs a sensitivity study, and writes its page, table and figure beside its fits."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from hpcblr.analysis.sensitivity import Sensitivity
from hpcblr.campaign.running import Options, Report
from hpcblr.campaign.sensitivity import fit_alternatives
from hpcblr.parallel import together, world
from hpcblr.report.folder import ReportFolder
from hpcblr.report.writing import FORMATS
from hpcblr.workflow.job import JobLike


def sensitivity(
    job: JobLike,
    output: str | PathLike[str],
    *,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    max_time: float | None = None,
    overwrite: bool = False,
    report: Report = Options.report,
) -> Sensitivity:
    """Refit a job under other assumptions, and give one mass with its systematic error.

    The variants run as `batch` runs a campaign, in the folder `output`, and a second call does
    only what is missing. `overwrite` starts afresh those whose job has changed.
    """
    folder = ReportFolder(Path(output), FORMATS, overwrite)
    together(lambda _: folder.check(), world())
    found = fit_alternatives(
        job,
        output,
        overrides=overrides,
        workers=workers,
        max_time=max_time,
        overwrite=overwrite,
        report=report,
    )
    together(lambda _: folder.write(found), world())
    return found
