"""Runs a master with a pool of workers: MPI ranks if there are any, and else local processes."""

from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

from hpcblr.parallel import signals
from hpcblr.parallel.local_pool import LocalPool, usable_cores
from hpcblr.parallel.pool import Output, Pool
from hpcblr.parallel.team import Outcome, aborting, together

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


def farm(
    lead: Callable[[Pool], Output],
    comm: "Intracomm | None",
    *,
    ranks_per_task: int = 1,
    workers: int | None = None,
) -> Output:
    """Call on every rank. Rank 0 runs `lead`, and all return its result or raise its error.

    `ranks_per_task` counts under MPI, and `workers` (by default one for each core) without it.
    """
    with signals.catching():
        if comm is None:
            with closing(LocalPool(workers or usable_cores())) as local:
                return together(lambda _: lead(local), None)
        from hpcblr.parallel.mpi_pool import enlist

        outcome = Outcome()
        with aborting(comm):
            if pool := enlist(comm, ranks_per_task):
                outcome = Outcome.of(lambda: lead(pool))
                pool.close()
        return together(lambda _: outcome.result(), comm)
