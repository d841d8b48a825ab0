"""A campaign's [slurm] table: what differs from one cluster to the next."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hpcblr.base import Section


def _word(text: str) -> str:
    if not re.fullmatch(r"[\w.,:+@/=-]+", text):
        raise ValueError(f"{text!r} must be one word, without spaces or quotes")
    return text


def _option(text: str) -> str:
    if not (text.startswith("-") and text.isprintable()):
        raise ValueError(f'{text!r} must be one option of sbatch, such as "--constraint=avx2"')
    return text


def seconds_of(time: str) -> int:
    """From any of sbatch's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    if not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", time):
        raise ValueError(f'{time!r} is not a time limit such as "04:00:00" or "2-00:00:00"')
    days, _, clock = time.rpartition("-")
    parts = [int(part) for part in clock.split(":")]
    scales = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    return 86400 * int(days or 0) + sum(p * s for p, s in zip(parts, scales, strict=False))


def _time(value: Any) -> str:
    """TOML reads 04:00:00 without quotes as a time of day, and 90 as a number."""
    seconds_of(str(value))
    return str(value)


Word = Annotated[str, AfterValidator(_word)]


class Site(Section):
    partition: Word | None = None
    account: Word | None = None
    qos: Word | None = None
    time: Annotated[str, BeforeValidator(_time)] = "04:00:00"
    nodes: int = Field(default=1, ge=1)
    cores_per_node: int | None = Field(default=None, ge=1)
    """By default 16, or for an array enough for one fit."""
    memory_per_core: Word | None = None
    mpi: Word = "pmi2"
    """srun's --mpi: pmi2 for MPICH and Intel MPI, pmix for Open MPI, cray_shasta for Cray's."""
    modules: tuple[Word, ...] = ()
    setup: tuple[str, ...] = ()
    """Lines of shell, run after the modules are loaded."""
    options: tuple[Annotated[str, AfterValidator(_option)], ...] = ()
    array: bool = False
    max_array: int | None = Field(default=None, ge=1)
    """The most elements of an array. The site's own MaxArraySize applies as well."""
    concurrent: int | None = Field(default=None, ge=1)
    requeues: int = Field(default=10, ge=0, le=1000)
    warning: int = Field(default=120, ge=1, le=65535)
    """Seconds before the time limit at which the tasks save and stop."""

    @model_validator(mode="after")
    def _leaves_time(self) -> Self:
        if seconds_of(self.time) <= self.warning:
            raise ValueError(
                f"time = {self.time!r} is {seconds_of(self.time)} s, and leaves nothing before the "
                f"warning at {self.warning} s from the end. Write it as hours:minutes:seconds."
            )
        return self
