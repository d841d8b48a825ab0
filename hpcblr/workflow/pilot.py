"""Chooses the temperature and the quadrature from the points found so far."""

import numpy as np

from hpcblr.base import Floats
from hpcblr.methods.problem import FINER, Problem
from hpcblr.parallel import Team
from hpcblr.sampling import sampler
from hpcblr.store.record import Record

BUILDING_ERROR = 0.8
SAMPLING_ERROR = 1.3
"""The most scatter in ln L / T that the walk's quadrature may have. The weights correct it, and a
change while sampling costs the samples, so more is allowed then."""


def review(record: Record, problem: Problem, team: Team) -> None:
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
    x, local = sampler.ensemble(state, header.temperature, 64)
    allowed = BUILDING_ERROR if state.building else SAMPLING_ERROR
    allowed *= max(local, header.temperature)
    while (
        state.fidelity < problem.max_fidelity and _scatter(team, x, state.fidelity, FINER) > allowed
    ):
        sampler.refine(state, state.fidelity + 1)
    if not state.building:
        header.numerical_error = _scatter(team, x[:32], state.fidelity + FINER, 2)


def _scatter(team: Team, x: Floats, fidelity: int, finer: int) -> float:
    errors = np.array(team.map(_error, (fidelity, fidelity + finer), list(x)))
    return float(errors[np.isfinite(errors)].std())


def _error(problem: Problem, fidelities: tuple[int, int], x: Floats) -> float:
    coarse, fine = (float(problem.log_likelihood(x[None], f)[0]) for f in fidelities)
    return coarse - fine
