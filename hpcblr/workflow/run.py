"""The loop of a fit: advance, judge, save, stop.

What a round does depends on the record alone. Clocks and signals only decide when to save and
stop, so an interrupted run ends exactly as an unbroken one.
"""

import shutil
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hpcblr.analysis.result import Result
from hpcblr.analysis.summary import summarise
from hpcblr.analysis.verdict import LEAST_DEPTH, checks, least_ess
from hpcblr.base import InputError
from hpcblr.methods.problem import QUADRATURE
from hpcblr.parallel import Team
from hpcblr.sampling import levels, sampler
from hpcblr.sampling.rounds import stream
from hpcblr.sampling.weights import Weighting
from hpcblr.store.atomic import replacing
from hpcblr.store.claim import claim
from hpcblr.store.outputs import check_output, unused_name
from hpcblr.store.record import Record
from hpcblr.store.result_file import write_record
from hpcblr.workflow import direct
from hpcblr.workflow.pilot import change_quadrature, review
from hpcblr.workflow.resume import Task, open_record

OUT_OF_TIME = ("received", "reached the time limit")
"""How the reasons to stop begin, if running the same command again gets further."""
N_DRAWS = 100
REVIEW_EVERY = 16
MAX_SAMPLES = 100_000
SAMPLES_PER_ESS = 50
"""Beyond both, the samples are thinned. That bounds a checkpoint's size, however long the run."""


@dataclass(frozen=True)
class Progress:
    building: bool
    levels: int
    depth: float
    target_depth: float
    temperature: float
    ess: float
    target_ess: float
    waiting_for: str
    calls: int
    seconds: float


@dataclass(frozen=True)
class Control:
    """How a run is watched and stopped. None of it changes the samples."""

    output: Path | None = None
    overwrite: bool = False
    max_time: float | None = None
    """Seconds from `started`."""
    checkpoint_every: float = 60.0
    progress: Callable[[Progress], None] | None = None
    started: float = field(default_factory=time.monotonic)


def run(team: Team, task: Task, control: Control) -> Result:
    """Fit until converged or stopped. Every rank of the team already holds the problem."""
    output = control.output
    if output is not None:
        check_output(output, overwrite=True)  # open_record decides about a file that is there
    with nullcontext() if output is None else claim(output):
        record = open_record(task, output, control.overwrite)
        _Run(team, task, control, record).to_the_end()
    return Result(record)


class _Run:
    def __init__(self, team: Team, task: Task, control: Control, record: Record) -> None:
        self.team, self.task, self.control, self.record = team, task, control, record
        self.problem, self.header, self.state = task.problem, record.header, record.state
        self.cpu_offset = self.header.cpu_seconds - team.status()[0]
        self.next_save = time.monotonic() + control.checkpoint_every
        self.ess, self.waiting_for, self.first_fidelity = 0.0, "", self.state.fidelity
        self.depths: dict[tuple[int, int, float], float] = {}

    def to_the_end(self) -> None:
        first_round, caught = self.state.round, None
        while not self._converged():
            cpu_seconds, caught = self.team.status()
            self.header.cpu_seconds = self.cpu_offset + cpu_seconds
            self._report()
            if reason := self._reason_to_stop(caught):
                self.header.stopped = reason
                break
            if time.monotonic() >= self.next_save:
                self._save()
            self.record.draws = {}
            self._advance()
        if self.state.round != first_round:
            self.header.cpu_seconds = self.cpu_offset + self.team.status()[0]
        # After a signal there may be only a second or two left.
        try:
            if not self.record.draws and not caught and len(self.state.samples):
                self._draw()
        finally:
            self._save(last=True)

    def _advance(self) -> None:
        state, layout = self.state, self.problem.layout
        if self.problem.direct:
            direct.advance(self.record, self.problem, self.team)
            return
        if self.header.setup.get(QUADRATURE) != self.problem.settings.get(QUADRATURE):
            self._adopt_quadrature()
            return
        if not state.building and self._verdict_due() and self._too_shallow():
            sampler.build_round(state, self.team, layout)
            return
        if state.building:
            if state.round and (self._deep_enough() or state.round % REVIEW_EVERY == 0):
                review(self.record, self.problem, self.team, self._deep_enough)
            if not state.round or not self._deep_enough():
                sampler.build_round(state, self.team, layout)
                self._refuse_if_hopeless()
                return
        elif state.at_period_end:
            review(self.record, self.problem, self.team, self._deep_enough)
            if state.building:  # a finer quadrature has cost it some levels
                sampler.build_round(state, self.team, layout)
                return
        sampler.sample_round(state, self.team, layout, self.header.temperature)
        if self._too_many_samples():
            sampler.thin_out(state)

    def _adopt_quadrature(self) -> None:
        """Go on with a run that an earlier hpcblr began, whose samples cannot mix with ours."""
        state, layout = self.state, self.problem.layout
        self.header.setup[QUADRATURE], self.first_fidelity = self.problem.settings[QUADRATURE], -1
        if state.round:
            change_quadrature(state, self.problem, self.team, state.fidelity)
        if not state.building:
            sampler.sample_round(state, self.team, layout, self.header.temperature)

    def _too_many_samples(self) -> bool:
        wanted = SAMPLES_PER_ESS * self.header.target_ess
        return len(self.state.samples) > max(MAX_SAMPLES, wanted, 100 * len(self.state.particles))

    def _depth(self) -> float:
        state = self.state
        key = state.round, state.fidelity, self.header.temperature
        if key not in self.depths:
            self.depths = {key: sampler.depth(state, self.header.temperature)}
        return self.depths[key]

    def _deep_enough(self) -> bool:
        return self._depth() >= self.task.sampler.depth

    def _too_shallow(self) -> bool:
        """Sampling finds better points than building did, so some depth is always lost."""
        return self._depth() < max(self.task.sampler.depth - 3, LEAST_DEPTH)

    def _refuse_if_hopeless(self) -> None:
        if self.state.round >= 50 and self._depth() == -np.inf and len(self.state.thresholds) == 1:
            raise InputError(
                f"The likelihood is zero at all {self.state.calls} points tried. Check the priors."
            )

    def _verdict_due(self) -> bool:
        """A verdict costs more as the samples grow, so it is asked for less often."""
        state = self.state
        if state.direct:
            return not state.round % (1 + state.round // 50)
        rounds = state.round - state.period_starts[0]
        return bool(state.at_period_end or not rounds % (1 + rounds // 20))

    def _converged(self) -> bool:
        state = self.state
        if state.building or not self._verdict_due() or self._too_shallow():
            return False
        if state.at_period_end:
            return False  # the temperature is about to be reviewed, or has been changed
        weighting = Weighting(state, self.header.temperature)
        failed = next((check for check in checks(self.record, weighting) if not check.passed), None)
        self.waiting_for = failed.name if failed else ""
        if self.control.progress:
            self.ess = least_ess(self.record, weighting)[0]
        return failed is None

    def _reason_to_stop(self, caught: str | None) -> str:
        limit = self.control.max_time
        if caught:
            return f"received {caught}"
        if limit is not None and time.monotonic() - self.control.started >= limit:
            return "reached the time limit"
        if self.state.direct and self._too_many_samples():
            return "importance sampling is too inefficient for this posterior; narrow the priors"
        if self.state.calls >= self.task.sampler.max_calls:
            return "reached sampler.max_calls"
        if (
            self.waiting_for == "numerical error"
            and self.state.fidelity == self.problem.max_fidelity
        ):
            return "the finest quadrature is too coarse for these data"
        return ""

    def _report(self) -> None:
        if self.control.progress is None:
            return
        progress = Progress(
            building=self.state.building,
            levels=len(self.state.thresholds),
            depth=self._depth(),
            target_depth=self.task.sampler.depth,
            temperature=self.header.temperature,
            ess=self.ess,
            target_ess=self.header.target_ess,
            waiting_for=self.waiting_for,
            calls=self.state.calls,
            seconds=time.monotonic() - self.control.started,
        )
        self.control.progress(progress)

    def _draw(self) -> None:
        state, problem = self.state, self.problem
        pool, rng = state.snapshots, stream(state.seed, state.round, 0, 1)
        log_weights = pool.log_masses(state.thresholds, state.log_x)
        weights = levels.normalised(log_weights + pool.log_l / self.header.temperature)
        rows = rng.permutation(levels.systematic_choice(weights, pool.log_l, N_DRAWS, rng))
        self.record.draws = problem.draws(pool.x[rows].astype(float), state.fidelity, rng)

    def _save(self, last: bool = False) -> None:
        began = time.monotonic()
        self._keep_finished_result()
        try:
            self.record.summary = summarise(self.record)
            # A checkpoint can pass every check just before the quadrature changes.
            if last and self.record.summary["converged"]:
                self.header.finished_at = self.header.temperature
        except Exception:
            self.record.summary = {**self.record.summary, "converged": False}
            raise
        finally:  # a fault in the analysis must not cost the samples
            if self.control.output is not None:
                write_record(self.control.output, self.record)
        # A slow disk gets at most a tenth of the time.
        self.next_save = began + max(self.control.checkpoint_every, 10 * (time.monotonic() - began))

    def _keep_finished_result(self) -> None:
        """A finer quadrature starts the samples afresh, and the old ones may be in use."""
        output, finished_at = self.control.output, self.header.finished_at
        if output is None or finished_at is None or self.state.fidelity == self.first_fidelity:
            return
        copy = unused_name(output, f"T{finished_at:g}")
        with replacing(copy) as temporary:
            shutil.copyfile(output, temporary)
        self.header.notes.append(
            f"The earlier samples, for T = {finished_at:g}, are in {copy.name}."
        )
        self.header.finished_at = None
