"""A master hands independent tasks to workers, and sleeps until one of them answers."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from hpcblr.parallel import signals
from hpcblr.parallel.team import Outcome, Team

Item = TypeVar("Item")
Output = TypeVar("Output")
Order = tuple[Callable[[Team, Any], Any], int, Any]
Reply = tuple[int, Outcome, str | None]


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a task whose worker died."""

    reason: str


class Pool(ABC):
    size: int
    """How many tasks run at once."""
    deadline = math.inf
    """On the monotonic clock. Workers see it as they see a signal, through `signals.received`."""
    _stopping: str | None = None

    def stopping(self) -> str | None:
        """Why no more tasks will start. The first time that there is a reason, workers are told."""
        late = time.monotonic() >= self.deadline
        self._stop_for(signals.received() or ("the campaign's time limit" if late else None))
        return self._stopping

    def each(
        self,
        function: Callable[[Team, Item], Output],
        items: Sequence[Item],
        done: Callable[[int, Output | Lost], None],
    ) -> None:
        """Start `function(team, item)` in the order of `items`, unless the pool is `stopping`.

        `done` gets each item's index and result, as they come. Any worker's error is raised.
        """

        def receive(reply: Reply) -> None:
            index, outcome, caught = reply
            self._stop_for(caught)
            done(index, outcome.result())

        try:
            if items and not self.stopping():
                self._run([(function, index, item) for index, item in enumerate(items)], receive)
        except BaseException:
            self._stop_for("word of an error in the campaign")
            raise

    def _stop_for(self, reason: str | None) -> None:
        if reason and not self._stopping:
            self._stopping = reason
            self._tell_workers(reason)

    @abstractmethod
    def _run(self, orders: list[Order], receive: Callable[[Reply], None]) -> None: ...

    @abstractmethod
    def _tell_workers(self, reason: str) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Wait for the workers, and dismiss them."""


def execute(team: Team, order: Order) -> Reply:
    """On a worker. An error goes back as a value: in the MPI pool it would end the whole job."""
    function, index, item = order
    return index, Outcome.of(lambda: function(team, item)).portable(0), team.status()[1]
