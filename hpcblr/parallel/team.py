"""One rank runs ordinary serial code, and the others work through whatever it maps over them."""

import pickle
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from threadpoolctl import threadpool_limits

from hpcblr.parallel import signals

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

Item = TypeVar("Item")
Output = TypeVar("Output")


def doze(ready: Callable[[], object]) -> None:
    """Sleep until `ready`. MPI's own waits would spin, and starve a rank that shares the core."""
    started = time.perf_counter()
    while not ready():
        waited = time.perf_counter() - started
        time.sleep(min(waited / 20, 0.002 if waited < 1 else 0.01))


@dataclass(frozen=True)
class Outcome:
    """A value or an exception, which can travel between ranks."""

    value: Any = None
    error: BaseException | None = None

    @classmethod
    def of(cls, function: Callable[[], Any]) -> "Outcome":
        try:
            return cls(function())
        except BaseException as error:
            return cls(error=error)

    def portable(self, rank: int) -> "Outcome":
        if self.error is None:
            return self
        try:
            copy = pickle.loads(pickle.dumps(self.error))
        except Exception:
            copy = RuntimeError(repr(self.error))
        copy.add_note(f"On rank {rank}:\n{''.join(traceback.format_exception(self.error))}")
        return Outcome(error=copy)

    def result(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.value


class Team:
    """The ranks of `comm`, or this process alone. Each holds a `model` for mapped functions."""

    def __init__(self, comm: "Intracomm | None" = None, model: Any = None) -> None:
        self.comm, self.model = comm, model
        self.size = 1 if comm is None else comm.size

    def share(self, model: Any) -> None:
        """Give every rank a copy of the model."""
        self._call(_adopt, model, [None] * self.size)

    def map(
        self, function: Callable[[Any, Any, Item], Output], common: Any, items: Sequence[Item]
    ) -> list[Output]:
        """`function(model, common, item)` for each item, in order. Raises any rank's error."""
        ends = [len(items) * rank // self.size for rank in range(self.size + 1)]
        parts = [items[ends[rank] : ends[rank + 1]] for rank in range(self.size)]
        return [output for part in self._call(_apply, (function, common), parts) for output in part]

    def status(self) -> tuple[float, str | None]:
        """The CPU time of all ranks so far, and any stop signal that one of them has caught."""
        times, caught = zip(*self._call(_status, None, [None] * self.size), strict=True)
        return sum(times), next(filter(None, caught), None)

    def _call(
        self, task: Callable[["Team", Any, Any], Any], common: Any, parts: list[Any]
    ) -> list[Any]:
        if self.comm is None:
            return [task(self, common, parts[0])]
        # Pickling comes first, so that its failure leaves no rank inside a collective.
        self._announce(pickle.dumps((task, common)))
        return [outcome.result() for outcome in self._work(lambda: (task, common), parts) or ()]

    def _announce(self, message: Any) -> Any:
        assert self.comm is not None
        self._meet()
        return self.comm.bcast(message)

    def _work(self, order: Callable[[], Any], parts: list[Any] | None) -> list[Outcome] | None:
        assert self.comm is not None
        part = self.comm.scatter(parts)

        def work() -> Any:
            task, common = order()
            return task(self, common, part)

        outcome = Outcome.of(work)
        self._meet()
        return self.comm.gather(outcome.portable(self.comm.rank))

    def _meet(self) -> None:
        assert self.comm is not None
        doze(self.comm.Ibarrier().Test)

    def _serve(self) -> Outcome:
        while not isinstance(message := self._announce(None), Outcome):
            self._work(lambda: pickle.loads(message), None)
        return message


def _adopt(team: Team, model: Any, _: None) -> None:
    team.model = model


def _apply(team: Team, order: tuple[Callable[..., Any], Any], items: Sequence[Any]) -> list[Any]:
    function, common = order
    return [function(team.model, common, item) for item in items]


def _status(team: Team, *_: None) -> tuple[float, str | None]:
    return time.process_time(), signals.received()


@contextmanager
def aborting(comm: "Intracomm") -> Iterator[None]:
    """For code whose failure leaves the ranks out of step, waiting for each other for ever."""
    try:
        yield
    except BaseException:
        traceback.print_exc()
        comm.Abort(1)


def together(lead: Callable[[Team], Output], comm: "Intracomm | None", model: Any = None) -> Output:
    """Call on every rank. Rank 0 runs `lead`, and all return its result or raise its error.

    Stop signals are caught meanwhile, and BLAS is held to one thread.
    """
    team = Team(comm, model)
    with signals.catching(), threadpool_limits(1):
        if comm is None:
            return lead(team)
        with aborting(comm):
            if comm.rank == 0:
                outcome = Outcome.of(lambda: lead(team))
                team._announce(outcome.portable(0))
            else:
                outcome = team._serve()
    result: Output = outcome.result()
    return result
