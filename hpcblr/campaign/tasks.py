"""One unit of a campaign's work, and what follows from its identity."""

import hashlib
import json
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from hpcblr.base import InputError
from hpcblr.campaign.names import digest
from hpcblr.campaign.scans import Scan
from hpcblr.workflow.documents import listed_files
from hpcblr.workflow.job import Job, load_job

VERSION = version("hpcblr")
Quantity = Literal["likelihood", "model"]


@dataclass(frozen=True)
class Block:
    """Some of a scan's points, to evaluate without fitting."""

    group: str
    """The name of the whole scan."""
    scan: Scan
    start: int
    stop: int
    quantities: tuple[Quantity, ...]
    fidelity: int | None


@dataclass(frozen=True)
class Task:
    name: str
    job: Mapping[str, Any] | Job
    columns: Mapping[str, Any] = field(default_factory=dict)
    """What the summary table says of it: its object, its row of the object table, and so on."""
    fault: str = ""
    """What is already known to be wrong with it."""
    block: Block | None = None

    def load(self) -> Job:
        """The job, with the task's name and a seed of its own."""
        try:
            job = self.job if isinstance(self.job, Job) else load_job(self.job)
        except InputError as error:
            if not any(f": {key}: unknown key" in str(error) for key in self.columns):
                raise
            hint = "To keep a column of the objects that is not a job key, list it in `carry`."
            raise InputError(f"{error}\n{hint}") from None
        if self.block is not None:
            job = job.for_evaluation()
        seed = int(digest(f"{job.sampler.seed} {self.name}")[:15], 16)
        sampler = job.sampler.model_copy(update={"seed": seed})
        return job.model_copy(update={"name": self.name, "sampler": sampler})

    @cached_property
    def stamp(self) -> str:
        """Another version may fit the same job in another way, so it checks each result again."""
        return stamp([self.job, self.fault, repr(self.block), VERSION])


def stamp(value: Any) -> str:
    """Changes whenever `value`, or a file that it names, may have changed. No data are read."""
    return digest(json.dumps(_described(value), sort_keys=True))


def _described(value: Any) -> Any:
    if isinstance(value, BaseModel):
        value = vars(value)
    if isinstance(value, Mapping):
        return {
            str(key): _described(
                [item, *listed_files(item)] if str(key).endswith("list_file") and item else item
            )
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if isinstance(value, Path) or (isinstance(value, str) and value.startswith("/")):
        try:
            found = Path(value).stat()
        except (OSError, ValueError):
            return str(value)
        return [str(value), found.st_size, found.st_mtime_ns, found.st_ctime_ns]
    if isinstance(value, str | int | float | None):
        return value
    return hashlib.sha256(pickle.dumps(value)).hexdigest()
