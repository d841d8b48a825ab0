"""Simulates a job many times, fits each, and compares the fits with their truths."""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from hpcblr.analysis.adequacy import Grade
from hpcblr.analysis.calibration import Trial, calibration, statistics
from hpcblr.analysis.summary import Summary
from hpcblr.base import InputError
from hpcblr.blr.departures import KINDS
from hpcblr.campaign.batching import fit_all
from hpcblr.campaign.folder import Folder, read_json
from hpcblr.campaign.load import Campaign
from hpcblr.campaign.running import Options, Report
from hpcblr.parallel import Team, together, world
from hpcblr.parallel.farm import farm
from hpcblr.parallel.pool import Pool
from hpcblr.sampling.rounds import stream
from hpcblr.workflow.job import Job, JobLike, load_job
from hpcblr.workflow.line_job import DEPARTURES_FILE
from hpcblr.workflow.simulation import JOB_FILE, simulated_files, write_files

MAX_SIMULATIONS = 100_000


def calibrate(
    job: JobLike,
    output: str | PathLike[str],
    *,
    simulations: int = 60,
    overrides: Mapping[str, Any] | None = None,
    at_truth: bool = False,
    workers: int | None = None,
    max_time: float | None = None,
    report: Report = Options.report,
) -> Summary:
    """Coverage, ranks and bias of fits to draws from the job's priors, on its cadence and noise.

    With `at_truth` the job's [truth] is kept and only the rest is drawn, as a forecast for one
    object. It runs as `batch` does, and a second call does only what is missing.
    """
    if not 2 <= simulations <= MAX_SIMULATIONS:
        raise InputError(f"Ask for 2 to {MAX_SIMULATIONS:,} simulations, not {simulations}.")
    folder = Path(output).absolute()
    jobs = {f"{i:04d}": folder / "simulations" / f"{i:04d}" / JOB_FILE for i in range(simulations)}

    def simulate_missing(pool: Pool) -> Job:
        template = load_job(job, overrides)
        if not at_truth:
            # A regular cadence has no light curve yet, and these say what it is like.
            kept = {k: v for k, v in template.truth.items() if k.startswith("continuum_")}
            template = load_job(
                template, {"truth": kept if getattr(template, "simulation", 0) else {}}
            )
        _claim_for(template, folder)
        missing = [(template, i, path) for i, path in enumerate(jobs.values()) if not path.exists()]
        pool.each(_simulate, missing, lambda *_: None)
        return template

    template = farm(simulate_missing, world(), ranks_per_task=1, workers=workers)
    # The sampler's options may change between calls, to extend the fits.
    options = {"sampler": template.document().get("sampler", {})}
    loaded = ((name, load_job(path, options)) for name, path in jobs.items() if path.exists())
    fit_all(loaded, folder, workers=workers, max_time=max_time, report=report)
    return together(lambda _: _judge(Campaign(Folder(folder).gathered), simulations), world())


def _claim_for(template: Job, folder: Path) -> None:
    """Simulations of one job are never taken for those of another, nor of its edited files."""
    _refuse_other_files(folder / "simulations" / "0000", _files(template, 0))


def _files(template: Job, number: int) -> dict[str, bytes]:
    return simulated_files(template, int(stream(template.sampler.seed, number).integers(2**62)))


def _refuse_other_files(place: Path, files: Mapping[str, bytes]) -> None:
    """What a killed run left there is the same as `files`, and anything else is not ours."""
    for name, content in files.items():
        path = place / name
        if path.exists() and _essence(name, path.read_bytes()) != _essence(name, content):
            raise InputError(
                f"{path} is not from this job's simulations: the folder holds another job, or "
                "files of yours. Choose another folder."
            )


def _essence(name: str, content: bytes) -> Any:
    """A file's contents, apart from a job's [sampler]."""
    if name == JOB_FILE:
        with suppress(ValueError):
            return tomllib.loads(content.decode()) | {"sampler": None}
    return content


def _simulate(_: Team, item: tuple[Job, int, Path]) -> None:
    template, number, path = item
    files = _files(template, number)
    _refuse_other_files(path.parent, files)
    write_files(path.parent, files)


def _judge(campaign: Campaign, simulations: int) -> Summary:
    """Unconverged fits count too: leaving them out would hide the hardest cases."""
    trials: dict[str, list[Trial]] = defaultdict(list)
    by_departure: dict[str, list[Trial]] = defaultdict(list)
    headers, converged, grades = [], 0, Counter[str | None]()
    for name in campaign.names:
        try:
            fit = campaign[name]
        except InputError:
            continue
        if not len(fit.weights()):
            continue
        headers.append(fit.header)
        converged += fit.converged
        grades[fit.summary().get("fit_grade")] += 1
        columns = dict(fit.samples)
        if fit.header.setup.get("likelihood") == "white":
            columns["log_likelihood"] = fit.log_likelihood
        for column in columns.keys() & fit.header.truth.keys():
            trials[column].append(
                Trial.of(fit.header.truth[column], columns[column], fit.weights())
            )
        if (first := fit.header.watched[0]) in trials:
            for kind in _departures(campaign.path.parent, name):
                by_departure[kind].append(trials[first][-1])
    counts: Summary = {"simulations": simulations, "fitted": len(headers), "converged": converged}
    counts |= {grade.value: grades[grade] for grade in Grade}
    if not headers:
        return counts | {"parameters": {}}
    watched = [name for name in headers[0].watched if name in trials]
    order = [*watched, *headers[0].columns, "log_likelihood"]
    temperatures = np.percentile([header.temperature for header in headers], [16, 50, 84])
    return counts | {
        "temperature": dict(zip(("lower", "median", "upper"), temperatures.tolist(), strict=True)),
        "median_cpu_seconds": float(np.median([header.cpu_seconds for header in headers])),
        **calibration({name: trials[name] for name in order if name in trials}, watched),
        "departures": {
            kind: {"fits": len(by_departure[kind]), **statistics(by_departure[kind])}
            for kind in KINDS
            if kind in by_departure
        },
    }


def _departures(folder: Path, name: str) -> list[str]:
    """The kinds that one simulation has."""
    return list(read_json(folder / "simulations" / name / DEPARTURES_FILE))
