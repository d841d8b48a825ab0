"""Whether a run has converged. The same checks stop the run and head its summary."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from hpcblr.analysis.methods import hook
from hpcblr.analysis.modes import DOUBTFUL, SIGNIFICANT, find_modes
from hpcblr.base import Floats
from hpcblr.sampling.sampler import depth
from hpcblr.sampling.weights import GROUPS, Weighting, jackknife_error
from hpcblr.store.record import Record

LEAST_DEPTH = 3.0
"""A temperature is reached if the deepest level can hold at most e^−3 of the evidence."""
LEAST_PERIODS = 4
GROUP_P_VALUE = 0.002
"""For each watched parameter, so about 1 % of sound runs are made to go on."""
NUMERICAL_ERROR = 0.5


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


def named_columns(record: Record, weighting: Weighting) -> dict[str, Floats]:
    return dict(zip(record.header.columns, weighting.samples.columns.T, strict=True))


def least_ess(record: Record, weighting: Weighting) -> tuple[float, str]:
    columns = named_columns(record, weighting)
    return min((weighting.ess(columns[name]), name) for name in record.header.watched)


def checks(record: Record, weighting: Weighting) -> Iterator[Check]:
    """The cheapest first, so that a running fit can stop at the first failure."""
    header, temperature = record.header, weighting.temperature
    ess, name = least_ess(record, weighting)
    detail = f"{ess:.0f} for {name}, the least; the target is {header.target_ess:g}"
    yield Check("effective samples", ess >= header.target_ess, detail)

    if not record.state.direct:
        periods = len(record.state.period_starts)
        detail = f"proposals and levels revised {periods} times; at least {LEAST_PERIODS} needed"
        yield Check("adaptation", periods >= LEAST_PERIODS, detail)

        reached = depth(record.state, temperature)
        detail = f"the deepest holds at most {np.exp(-max(reached, 0)):.1g} of the evidence"
        yield Check("levels", reached >= LEAST_DEPTH, detail)

    columns = named_columns(record, weighting)
    p, name = min((_agreement(weighting, columns[name]), name) for name in header.watched)
    yield Check("groups agree", p >= GROUP_P_VALUE, f"p = {p:.2g} for {name}, the least")

    yield _mode_weights(record, weighting)

    error = header.numerical_error / temperature
    detail = f"{error:.2g} in ln L / T; at most {NUMERICAL_ERROR} allowed"
    yield Check("numerical error", error <= NUMERICAL_ERROR, detail)

    yield from hook(header.method, "checks")(record, weighting)


def _agreement(weighting: Weighting, values: Floats) -> float:
    """The p-value of an analysis of variance between groups, on each block's pull on the mean."""
    pulls = weighting.means(weighting.ranks(values))[1:]
    if not pulls.std() > 1e-12:
        return 1.0
    groups = np.arange(len(pulls)) % GROUPS
    means = np.bincount(groups, pulls) / np.bincount(groups)
    between, within = means[groups] - pulls.mean(), pulls - means[groups]
    freedom = GROUPS - 1, len(pulls) - GROUPS
    ratio = (between @ between / freedom[0]) / max(within @ within / freedom[1], 1e-300)
    return float(fdtrc(*freedom, ratio))


def _mode_weights(record: Record, weighting: Weighting) -> Check:
    modes, state = find_modes(record, weighting, DOUBTFUL), record.state
    if len(modes) == 1:
        return Check("mode weights", True, "one mode")
    # The particles' first shares between modes take longest to forget.
    if not state.direct and len(state.period_starts) <= LEAST_PERIODS:
        return Check("mode weights", False, "several modes need one more revision of the proposals")
    if len(find_modes(record, weighting, SIGNIFICANT)) < len(modes):
        return Check("mode weights", False, "a valley is neither confirmed nor filled yet")
    rounds = weighting.samples.round
    halves, errors, drifts = np.where(rounds > np.median(rounds), 1, -1), [], []
    for mode in modes[1:]:
        errors.append(mode.weight_error / (mode.weight * (1 - mode.weight)))
        drift = weighting.means((mode.weighting.where - mode.weight) * halves)
        drifts.append(abs(drift[0]) / max(jackknife_error(drift), 1e-300))
    allowed = 3.5 / np.sqrt(record.header.target_ess)
    detail = (
        f"log odds known to {max(errors):.2f} ({allowed:.2f} allowed); "
        f"the run's halves differ by {max(drifts):.1f} errors (3 allowed)"
    )
    return Check("mode weights", bool(max(errors) <= allowed and max(drifts) <= 3), detail)
