"""Evaluates the forward model or the likelihood at a scan's points, without fitting."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hpcblr.base import Floats, InputError, Labelled
from hpcblr.campaign.tasks import Block, stamp
from hpcblr.methods.problem import FINER, Problem
from hpcblr.parallel.signals import halt_if_received
from hpcblr.store import campaign_file, hdf5
from hpcblr.workflow.job import Job

BATCH_VALUES = 2**18
"""Points are evaluated a few at a time, so that memory stays bounded and a signal is heard."""


def points_of(block: Block, start: int, stop: int) -> dict[str, Floats]:
    columns = block.scan.columns(start, stop)
    return {key.removeprefix("priors."): np.asarray(c, float) for key, c in columns.items()}


def extremes_of(block: Block) -> dict[str, Floats]:
    """Two points, with the lowest and the highest value of each axis of the whole scan."""
    return {key.removeprefix("priors."): ends for key, ends in block.scan.extremes().items()}


def evaluate(problem: Problem, block: Block, points: dict[str, Floats]) -> dict[str, Labelled]:
    values = problem.values_at(points)
    fidelity = FINER if block.fidelity is None else block.fidelity
    fidelity = fidelity if problem.max_fidelity else 0
    found = {
        f"points/{name}": Labelled(column, problem.parameters[name].unit)
        for name, column in points.items()
    }
    if "likelihood" in block.quantities:
        found["log_likelihood"] = Labelled(problem.log_likelihood_at(values, fidelity))
    if "model" in block.quantities:
        if not (models := problem.predict(values, fidelity)):
            raise InputError('This method has no forward model. Use evaluate = "likelihood".')
        for name, (model, unit) in models.items():
            found[f"model/{name}"] = Labelled(model, unit)
    return found


def batches(problem: Problem, block: Block) -> Iterator[dict[str, Labelled]]:
    points = points_of(block, block.start, block.stop)
    step = max(BATCH_VALUES // data_size(problem), 1)
    for start in range(0, block.stop - block.start, step):
        yield evaluate(problem, block, {n: c[start : start + step] for n, c in points.items()})


def write_block(output: Path, job: Job, block: Block, overwrite: bool) -> None:
    """A file that already holds this block is kept, and one that holds another is refused."""
    problem, start = job.problem(), 0
    arrays = {name: array.values for name, array in problem.data().items()}
    arrays |= points_of(block, block.start, block.stop)
    identity = stamp(
        [
            {name: values.tobytes() for name, values in arrays.items()},
            *(job.method, problem.settings, repr(problem.space.priors)),
            *(sorted(block.quantities), block.fidelity),
        ]
    )
    if output.exists():
        try:
            with campaign_file.reading(output, campaign_file.BLOCK_FORMAT) as saved:
                if saved.attrs["identity"] == identity:
                    return
            raise InputError(f"{output} holds a scan of other points, data or priors.")
        except InputError as error:
            if not overwrite:
                remedy = "Choose another output, or replace it with --overwrite."
                raise InputError(f"{error}\n{remedy}") from None
    with campaign_file.creating(output, campaign_file.BLOCK_FORMAT) as file:
        file.attrs["identity"] = identity
        hdf5.write(file, "job", job.toml())
        hdf5.write_arrays(file.create_group("data"), problem.data())
        rows = file.create_group("rows")
        for batch in batches(problem, block):
            halt_if_received()
            campaign_file.write_rows(rows, batch, start, block.stop - block.start)
            start += len(next(iter(batch.values())).values)


def data_size(problem: Problem) -> int:
    return max((array.values.size for array in problem.data().values()), default=1)
