"""From a campaign to its tasks: objects × epoch selections × variants × scans × seeds."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from hpcblr.base import InputError
from hpcblr.campaign.folder import read_json, write_json
from hpcblr.campaign.objects import Row, read_objects
from hpcblr.campaign.scans import Scan, plain
from hpcblr.campaign.schema import CampaignFile, CampaignLike, read_campaign
from hpcblr.campaign.table import as_text
from hpcblr.campaign.tasks import Block, Task, stamp
from hpcblr.campaign.work import explain
from hpcblr.parallel import Team
from hpcblr.parallel.pool import Lost, Pool
from hpcblr.workflow.documents import Document, anchored, overridden, value_at
from hpcblr.workflow.job import EpochSelection, document_of, load_job

MAX_TASKS = 200_000
MAX_POINTS = 100_000_000
"""Of all the scans that a campaign evaluates without fitting."""
BLOCK_POINTS = 2048
Epochs = dict[str, dict[str, Any]]
"""Overrides, by a label for each fit."""


@dataclass(frozen=True)
class _Case:
    """One combination of a variant, a point of the scan and a seed."""

    labels: list[str]
    overrides: Document
    columns: Document


class Plan:
    """Reads the campaign, its template and its objects, but none of their data."""

    def __init__(self, campaign: CampaignLike, overrides: Mapping[str, Any] | None = None) -> None:
        self.campaign, folder = read_campaign(campaign)
        spec, self.overrides = self.campaign, anchored(overrides or {}, Path())
        self.template = _template(spec.job, folder)
        if both := self.overrides.keys() & set(spec.scan).union(*spec.variants.values()):
            raise InputError(f"--set {min(both)}: the campaign scans that key. Change it there.")
        if spec.objects is None:
            name = self.overrides.get("name", self.template.get("name"))
            self.rows, self.notes = [Row(str(name or "job"), {}, {})], list[str]()
        else:
            self.rows, self.notes = read_objects(spec.objects, folder, spec.carry, self.template)
        vectorised = spec.parameter_axes if spec.evaluate else {}
        self.points = Scan(vectorised, spec.draws or 1)
        scan = Scan({k: a for k, a in spec.scan.items() if k not in vectorised}, spec.draws or 1)
        self.n_blocks = -(-self.points.size // BLOCK_POINTS)
        n_cases = scan.size * max(len(spec.variants), 1) * spec.seeds
        self._limit(len(self.rows) * max(len(spec.epochs), 1) * n_cases)
        self.cases = list(_cases(spec, scan, folder))

    def tasks(self, pool: Pool, cache: Path | None = None) -> list[Task]:
        """None at all if the pool is stopped before every object's epochs are known.

        Choosing epochs may read the data, so `cache` keeps the choices for later runs and parts.
        """
        pairs = list(product(self.rows, self.cases))
        keys = [""] * len(pairs)
        choices: dict[str, Epochs | str] = {"": {"": {}}}
        if self.campaign.epochs:
            documents = [self._observations(row, case) for row, case in pairs]
            keys = [stamp([document, self.campaign.epochs]) for document in documents]
            choices = self._choose(pool, dict(zip(keys, documents, strict=True)), cache)
            if len(choices) < len(set(keys)):
                return []
        self._limit(sum(len(c) if isinstance(c := choices[k], dict) else 1 for k in keys))
        tasks = [
            task
            for (row, case), key in zip(pairs, keys, strict=True)
            for task in self._tasks(row, case, choices[key])
        ]
        refuse_repeats([task.name for task in tasks])
        return tasks

    def _limit(self, n_jobs: int) -> None:
        if (n_points := n_jobs * self.points.size) > MAX_POINTS and self.campaign.evaluate:
            raise InputError(
                f"The campaign evaluates {n_points:,} points, and the limit is {MAX_POINTS:,}. "
                "Split it, or use fewer."
            )
        if (n_tasks := n_jobs * self.n_blocks) > MAX_TASKS:
            raise InputError(
                f"The campaign has {n_tasks:,} tasks, and the limit is {MAX_TASKS:,}. Split it or, "
                "to scan a model without fitting, use `evaluate`."
            )

    def _observations(self, row: Row, case: _Case) -> list[Mapping[str, Any]]:
        """The template and what overrides it, less those keys that cannot bear on the epochs."""
        aside = ("priors", "sampler", "temperature")
        overrides = {k: v for k, v in case.overrides.items() if k.split(".")[0] not in aside}
        return [self.template, row.overrides | overrides | self.overrides]

    def _choose(
        self, pool: Pool, documents: dict[str, Any], cache: Path | None
    ) -> dict[str, Epochs | str]:
        saved = read_json(cache).get("epochs", {}) if cache else {}
        choices = {key: saved[key] for key in documents if key in saved}
        missing = [key for key in documents if key not in choices]

        def done(index: int, epochs: Epochs | str | Lost) -> None:
            choices[missing[index]] = epochs.reason if isinstance(epochs, Lost) else epochs

        pool.each(_epochs, [(documents[key], self.campaign.epochs) for key in missing], done)
        sound = {key: epochs for key, epochs in choices.items() if isinstance(epochs, dict)}
        if cache and sound.keys() != saved.keys():
            write_json(cache, {"epochs": sound})
        return choices

    def _tasks(self, row: Row, case: _Case, epochs: Epochs | str) -> Iterator[Task]:
        fault = row.fault or (epochs if isinstance(epochs, str) else "")
        for label, chosen in ({"": {}} if fault or isinstance(epochs, str) else epochs).items():
            name = ", ".join(filter(None, [row.name, label, *case.labels]))
            columns = {"object": row.name} | ({"epoch": label} if self.campaign.epochs else {})
            columns |= row.columns | case.columns
            try:
                changes = row.overrides | case.overrides | self.overrides | chosen
                job = overridden(self.template, changes)
                fitted = {} if row.fault else self._replaced(row, case, job)
                task = Task(name, job, columns | fitted, fault)
            except InputError as error:
                task = Task(name, {}, columns, str(error))
            yield from self._blocks(task) if self.campaign.evaluate else [task]

    def _replaced(self, row: Row, case: _Case, job: Document) -> Document:
        """What the job holds in place of a cell that is empty, or that something overrides."""
        asked = row.overrides | {k: v for k, v in case.overrides.items() if k in case.columns}
        keys = [*(key for key in row.columns if key not in self.campaign.carry), *asked]
        found = {key: value_at(job, key) for key in keys if not key.endswith(".data")}
        return {key: value for key, value in found.items() if value is not asked.get(key)}

    def _blocks(self, task: Task) -> Iterator[Task]:
        spec = self.campaign
        for start in range(0, self.points.size, BLOCK_POINTS):
            stop = min(start + BLOCK_POINTS, self.points.size)
            block = Block(task.name, self.points, start, stop, spec.evaluate, spec.fidelity)
            yield replace(task, name=f"{task.name}, points {start}-{stop - 1}", block=block)


def _template(job: Any, folder: Path) -> Document:
    """It need not be a whole job: the objects may supply what it lacks."""
    if isinstance(job, str | PathLike):
        return document_of(folder / Path(job).expanduser())
    return document_of(anchored(job, folder) if isinstance(job, Mapping) else job)


def _cases(spec: CampaignFile, scan: Scan, folder: Path) -> Iterator[_Case]:
    variants = (spec.variants or {"": {}}).items()
    for (variant, changes), point, run in product(variants, scan.points(), range(spec.seeds)):
        # The first run has no label, so that asking for more seeds only adds tasks.
        labels = [
            variant,
            *(f"{k}={_label(v)}" for k, v in point.items()),
            f"run {run}" * (run > 0),
        ]
        columns = ({"variant": variant} if spec.variants else {}) | point
        columns |= {"run": run} if spec.seeds > 1 else {}
        yield _Case(labels, anchored(changes | point, folder), columns)


def _label(value: Any) -> str:
    return as_text(plain(value) if isinstance(value, float) else value)


def _epochs(_: Team, order: tuple[Any, Sequence[EpochSelection]]) -> Epochs | str:
    (template, overrides), selections = order
    try:
        job = load_job(template, overrides)
        found = {
            k: v for selection in selections for k, v in job.epoch_overrides(selection).items()
        }
    except Exception as error:
        return explain(error)
    return found or "epochs: the selection matches no epoch"


def refuse_repeats(names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"Two tasks are called {repeated[0]!r}. Remove or rename one.")
