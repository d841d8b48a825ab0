"""Chooses the temperature and the quadrature from the points found so far."""

from collections.abc import Callable

import numpy as np

from hpcblr.base import Floats
from hpcblr.methods.problem import FINER, Problem
from hpcblr.parallel import Team
from hpcblr.sampling import sampler
from hpcblr.sampling.state import State
from hpcblr.store.record import Record

STARTING_ERRORS = (0.8, 1.1, 1.2, 1.2, 1.2)
RUNNING_ERROR = 1.7
"""The most scatter in ln L / T that the walk's quadrature may have. The weights correct it, and a
change while sampling costs the samples, so sampling starts with some to spare. The low rungs cost
little to climb."""
OUTLIER = 3.0
"""A larger error counts as this. A rare draw loses its weight, which costs less than a rung."""


def review(record: Record, problem: Problem, team: Team, deep_enough: Callable[[], bool]) -> None:
    header, state = record.header, record.state
    if header.automatic_temperature:
        # From below the posterior, where the residuals are closer to those of the best fit.
        x, local = sampler.ensemble(state, header.temperature / 2, 256)
        found = problem.temperature(x, local, state.fidelity)
        if not state.building and 1 < found < 2 * header.temperature < 4 * found:
            found = float(f"{(found * header.temperature) ** 0.5:.2g}")  # to damp the rule's noise
        header.temperature = found
    if not problem.max_fidelity:
        return
    x, local = sampler.ensemble(state, header.temperature, 128)
    values, scale = problem.values(x, state.fidelity), max(local, header.temperature)
    starting = not len(state.samples) and deep_enough()  # at the new temperature
    fidelity = state.fidelity
    while fidelity < problem.max_fidelity:
        allowed = scale * (STARTING_ERRORS[fidelity] if starting else RUNNING_ERROR)
        errors = _errors(team, values, fidelity, FINER)
        if np.clip(errors - np.median(errors), -OUTLIER * scale, OUTLIER * scale).std() <= allowed:
            break
        fidelity += 1
    if fidelity > state.fidelity:
        change_quadrature(state, problem, team, fidelity)
    if not state.building:
        header.numerical_error = float(_errors(team, values[:32], state.fidelity + FINER, 2).std())


def change_quadrature(state: State, problem: Problem, team: Team, fidelity: int) -> None:
    """Go on at this fidelity, with new samples and those levels that still hold."""
    sampler.refine(state, fidelity)
    shares = np.array_split(state.snapshots.x, min(team.size, len(state.snapshots)))
    log_l = np.concatenate(team.map(_log_likelihood, fidelity, shares))
    sampler.recheck(state, problem.layout, log_l)


def _log_likelihood(problem: Problem, fidelity: int, x: Floats) -> Floats:
    return problem.log_likelihood(x, fidelity)


def _errors(team: Team, values: Floats, fidelity: int, finer: int) -> Floats:
    errors = np.array(team.map(_error, (fidelity, fidelity + finer), list(values)))
    finite: Floats = errors[np.isfinite(errors)]
    return finite


def _error(problem: Problem, fidelities: tuple[int, int], values: Floats) -> float:
    coarse, fine = (float(problem.log_likelihood_at(values[None], f)[0]) for f in fidelities)
    return coarse - fine
