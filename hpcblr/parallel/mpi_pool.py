"""schwimmbad's MPI pool, made to sleep, to stop early, and to give each task a team of ranks."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from mpi4py import MPI
from schwimmbad import MPIPool

from hpcblr.parallel import signals
from hpcblr.parallel.pool import Order, Pool, Reply, execute
from hpcblr.parallel.team import Team, aborting, doze, together


class _Stop(Exception):
    """The only way out of MPIPool.map before its last task."""


class _Line:
    """The communicator as MPIPool sees it. Its waits sleep, where MPI's own would spin."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        self.comm = comm

    def __getattr__(self, name: str) -> Any:
        return getattr(self.comm, name)


class _WorkerLine(_Line):
    def __init__(self, comm: MPI.Intracomm, team: Team) -> None:
        super().__init__(comm)
        self.team = team

    def recv(self, **options: Any) -> Any:
        # On an error here, such as a failed unpickling, MPIPool would abort with status 0.
        with aborting(self.comm):
            doze(self.comm.Iprobe)
            message = self.comm.recv(**options)
        return message and (partial(message[0], self.team), message[1])

    def ssend(self, reply: Reply, master: int, tag: int) -> None:
        with aborting(self.comm):
            doze(self.comm.issend(reply, master, tag).Test)


class _MasterLine(_Line):
    def __init__(self, comm: MPI.Intracomm, stopping: Callable[[], str | None]) -> None:
        super().__init__(comm)
        self.stopping, self.busy = stopping, 0

    def send(self, message: Any, dest: int, tag: int) -> None:
        if message is not None and self.stopping():
            raise _Stop
        self.comm.send(message, dest, tag)
        self.busy += message is not None

    def Iprobe(self, **_: Any) -> bool:
        # While a worker is idle, MPIPool has a task to send it.
        return self.comm.Iprobe() if self.busy < self.comm.size - 1 else self.Probe()

    def Probe(self, **_: Any) -> bool:
        doze(lambda: (self.stopping(), self.comm.Iprobe())[1])
        return True

    def recv(self, **options: Any) -> Reply:
        self.Probe()
        self.busy -= 1
        return self.comm.recv(**options)


class MpiPool(Pool):
    """On rank 0. `notices` joins the same ranks as `comm`, and carries one message to each."""

    def __init__(self, comm: MPI.Intracomm, notices: MPI.Intracomm) -> None:
        self._line, self._notices = _MasterLine(comm, self.stopping), notices
        self._pool = MPIPool(self._line)
        self._sent: list[MPI.Request] = []
        self.size = self._pool.size

    def _run(self, orders: list[Order], receive: Callable[[Reply], None]) -> None:
        with suppress(_Stop):
            self._pool.map(execute, orders[::-1], receive)  # it starts from the end
        while self._line.busy:
            receive(self._line.recv())

    def _tell_workers(self, reason: str) -> None:
        self._sent = [self._notices.isend(reason, rank) for rank in range(1, self.size + 1)]

    def close(self) -> None:
        while self._line.busy:
            self._line.recv()
        self._pool.close()
        # MPIPool closes again at exit, and a message that nobody receives can fail MPI_Finalize.
        self._pool.workers.clear()
        self._stop_for("the end of the campaign")
        doze(lambda: MPI.Request.Testall(self._sent))
        self._notices.Free()
        self._line.comm.Free()


def _work(comm: MPI.Intracomm, notices: MPI.Intracomm, team: Team) -> None:
    heard: list[str] = []

    def notice() -> str | None:
        if not heard and notices.Iprobe():
            heard.append(notices.recv())
        return heard[0] if heard else None

    # A worker serves inside the constructor, and leaves it by sys.exit.
    with signals.relaying(notice), suppress(SystemExit):
        MPIPool(_WorkerLine(comm, team))
    doze(notice)
    notices.Free()
    comm.Free()


def enlist(world: MPI.Intracomm, ranks_per_task: int) -> MpiPool | None:
    """Rank 0 gets the pool. The others work in teams until it closes; the last takes any spare."""
    n_teams = max((world.size - 1) // ranks_per_task, 1)
    group: Any = world.Split(min((world.rank - 1) // ranks_per_task, n_teams - 1) + 1)
    leaders: Any = world.Split(0 if group.rank == 0 else MPI.UNDEFINED)
    notices = leaders.Dup() if group.rank == 0 else leaders
    if world.rank:
        together(partial(_work, leaders, notices), group if group.size > 1 else None)
    group.Free()
    return None if world.rank else MpiPool(leaders, notices)
