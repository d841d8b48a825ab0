"""Evaluates the forward model or the likelihood at a scan's points, without fitting."""

from collections.abc import Iterator

import numpy as np

from hpcblr.base import Floats, InputError, Labelled
from hpcblr.campaign.tasks import Block
from hpcblr.methods.problem import FINER, Problem

BATCH_VALUES = 2**18
"""Points are evaluated a few at a time, so that memory stays bounded and a signal is heard."""


def points_of(block: Block, start: int, stop: int) -> dict[str, Floats]:
    columns = block.scan.columns(start, stop)
    return {key.removeprefix("priors."): np.asarray(c, float) for key, c in columns.items()}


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


def data_size(problem: Problem) -> int:
    return max((array.values.size for array in problem.data().values()), default=1)
