"""The pool on one machine, without MPI.

The standard library's pools hang or fail every task when one worker is killed, as happens to a fit
that runs out of memory. Here only that worker's task is lost.
"""

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from hpcblr.parallel import signals
from hpcblr.parallel.pool import Lost, Order, Pool, Reply, execute
from hpcblr.parallel.team import Outcome, Team, together

# A fork starts at once, and asks for no `__main__` guard in the user's script.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class LocalPool(Pool):
    def __init__(self, size: int) -> None:
        self.size = size
        self._reason = _CONTEXT.RawArray("c", 100)
        self._workers: dict[Connection, BaseProcess] = {}
        self._busy: dict[Connection, int] = {}

    def _run(self, orders: list[Order], receive: Callable[[Reply], None]) -> None:
        queue = deque(orders)
        while True:
            while not self.stopping() and queue and len(self._busy) < self.size:
                pipe, order = self._idle_worker(), queue.popleft()
                with suppress(ConnectionError):  # reading the pipe reports the loss
                    pipe.send(order)
                self._busy[pipe] = order[1]
            if not self._busy:
                return
            ready = wait(list(self._busy), timeout=0.1)
            for pipe in [pipe for pipe in self._busy if pipe in ready]:
                receive(self._reply(pipe))

    def _idle_worker(self) -> Connection:
        for pipe in self._workers.keys() - self._busy.keys():
            if self._workers[pipe].is_alive():
                return pipe
            self._bury(pipe)
        pipe, far_end = _CONTEXT.Pipe()
        worker = _CONTEXT.Process(target=_serve, args=(far_end, self._reason, os.getpid()))
        worker.start()
        far_end.close()
        self._workers[pipe] = worker
        return pipe

    def _reply(self, pipe: Connection) -> Reply:
        index = self._busy.pop(pipe)
        try:
            return pipe.recv()
        except (EOFError, OSError):
            code = self._bury(pipe)
        cause = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited ({code})"
        hint = ", perhaps for lack of memory" * (code == -signal.SIGKILL)
        return index, Outcome(Lost(f"Its worker {cause}{hint}.")), None

    def _bury(self, pipe: Connection) -> int:
        worker = self._workers.pop(pipe)
        worker.join()
        pipe.close()
        return worker.exitcode or 0

    def _tell_workers(self, reason: str) -> None:
        self._reason.value = reason.encode()

    def close(self) -> None:
        for pipe in list(self._busy):
            self._reply(pipe)
        for pipe in list(self._workers):
            with suppress(ConnectionError):
                pipe.send(None)
            self._bury(pipe)


def _serve(pipe: Connection, reason: Any, master: int) -> None:
    def orphaned() -> str | None:
        return None if os.getppid() == master else "word that the campaign was killed"

    def serve(team: Team) -> None:
        while not orphaned():
            if pipe.poll(0.2):
                if (order := pipe.recv()) is None:
                    return
                pipe.send(execute(team, order))

    relay = signals.relaying(lambda: orphaned() or reason.value.decode() or None)
    with relay, suppress(EOFError, ConnectionError):
        together(serve, None)
