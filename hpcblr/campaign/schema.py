"""The campaign file."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self, get_args

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from hpcblr.base import Section
from hpcblr.campaign.scans import MAX_DRAWS, Axis, Kind, is_drawn, parse_axis
from hpcblr.campaign.site import Site
from hpcblr.campaign.tasks import Quantity
from hpcblr.parameters.priors import Shape
from hpcblr.workflow.documents import read_document, validated
from hpcblr.workflow.job import EpochSelection, Job

CampaignLike = str | PathLike[str] | Mapping[str, Any]


def dotted(table: Any) -> Any:
    """TOML makes nested tables of dotted keys that are not in quotes. This joins them again."""

    def entries(prefix: str, inner: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        for key, value in inner.items():
            nested = isinstance(value, Mapping) and value and key.split(".")[-1] != "data"
            if nested and not set(value) & {*get_args(Shape), *get_args(Kind)}:
                yield from entries(f"{prefix}{key}.", value)
            else:
                yield prefix + key, value

    return dict(entries("", table)) if isinstance(table, Mapping) else table


def _selection(value: Any) -> EpochSelection:
    if isinstance(value, str):
        return int(value) if value.strip().isdecimal() else value.strip()
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, list | tuple) and len(value) == 2:
        numbers = all(isinstance(time, int | float) for time in value)
        if numbers and value[0] < value[1]:
            return float(value[0]), float(value[1])
    raise ValueError(
        f'{value!r} is not an index, "best", "worst", "all", "snr=20" or times [from, to]'
    )


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _template(value: Any) -> Any:
    if not isinstance(value, str | PathLike | Mapping | Job):
        raise ValueError("give the path of a job file, or the job itself as a table")
    return value


class CampaignFile(Section):
    job: Annotated[Any, PlainValidator(_template)]
    objects: Any = None
    carry: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    """Columns of the object table that are not job keys, and only go to the summary table."""
    epochs: Annotated[
        tuple[Annotated[EpochSelection, PlainValidator(_selection)], ...], BeforeValidator(_listed)
    ] = ()
    scan: Annotated[
        dict[str, Annotated[Axis, PlainValidator(parse_axis)]], BeforeValidator(dotted)
    ] = Field(default={})
    draws: int | None = Field(default=None, ge=1, le=MAX_DRAWS)
    variants: dict[str, Annotated[dict[str, Any], BeforeValidator(dotted)]] = Field(default={})
    seeds: int = Field(default=1, ge=1)
    """How many independent runs to make of each fit."""
    evaluate: Annotated[tuple[Quantity, ...], BeforeValidator(_listed)] = ()
    fidelity: int | None = Field(default=None, ge=0, le=8)
    ranks_per_fit: int = Field(default=1, ge=1)
    slurm: Site = Site()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if any(map(is_drawn, self.scan.values())) != (self.draws is not None):
            raise ValueError("a sobol scan and `draws`, its number of points, go together")
        for name, variant in self.variants.items():
            if both := variant.keys() & self.scan.keys():
                raise ValueError(f"variants.{name} and [scan] both set {min(both)}. Keep one.")
        if self.fidelity is not None and not self.evaluate:
            raise ValueError("`fidelity` is for `evaluate`; a fit chooses its own")
        if self.evaluate and (self.seeds > 1 or not self.parameter_axes):
            raise ValueError(
                '`evaluate` takes no `seeds`, and needs numbers to scan, as in "priors.mu" = [2, 4]'
            )
        for key, axis in self.scan.items():
            if self.evaluate and is_drawn(axis) and key not in self.parameter_axes:
                raise ValueError(f"scan.{key}: with `evaluate`, only priors.* can be drawn")
        return self

    @property
    def parameter_axes(self) -> dict[str, Axis]:
        """The axes that fix a parameter of the model at each of their values."""
        return {
            key: axis
            for key, axis in self.scan.items()
            if key.startswith("priors.")
            and (not isinstance(axis, tuple) or all(isinstance(v, int | float) for v in axis))
        }


def read_campaign(campaign: CampaignLike) -> tuple[CampaignFile, Path]:
    """The campaign, and the folder that its paths start from."""
    if isinstance(campaign, Mapping):
        return validated(CampaignFile, campaign, "campaign"), Path.cwd()
    path = Path(campaign)
    return validated(CampaignFile, read_document(path), str(path)), path.parent.absolute()
