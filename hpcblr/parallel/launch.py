"""Finds out whether this process was started as one of several MPI ranks."""

import atexit
import os
import signal
import sys
from importlib.metadata import distributions
from typing import TYPE_CHECKING

from hpcblr.base import InputError

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

# Not SLURM_NTASKS: a batch script has it even when it runs one plain process.
SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
RANK_VARIABLES = ("PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "SLURM_PROCID")


def _first_set(variables: tuple[str, ...], default: int) -> int:
    return next((int(os.environ[name]) for name in variables if name in os.environ), default)


def launched_size() -> int:
    """How many processes the launcher says that it started."""
    return _first_set(SIZE_VARIABLES, 1)


def is_leader() -> bool:
    """Whether this is the process that speaks. It needs no working MPI."""
    return launched_size() == 1 or _first_set(RANK_VARIABLES, 0) == 0


def library() -> str:
    """The name and version of the MPI library, which this loads."""
    from mpi4py import MPI

    return " ".join(MPI.Get_library_version().splitlines()[0].split(",")[0].strip("\0").split())


def _suit_wheel_to_srun() -> None:
    """The mpich wheel's default transport, UCX, now and then aborts as it starts under srun.

    Its addresses vary in length, and can exceed the 1,024 bytes that SLURM's PMI reads. Those of
    its other transport are short. A site's own MPICH may lack that one, and is left alone.
    """
    chosen = {"MPI4PY_LIBMPI", "MPI4PY_MPIABI"} & os.environ.keys()
    if "SLURM_STEP_NUM_TASKS" in os.environ and not chosen and any(distributions(name="mpich")):
        os.environ.setdefault("MPIR_CVAR_CH4_NETMOD", "ofi")


def world() -> "Intracomm | None":
    """The communicator of all ranks, or None for a process on its own."""
    expected = launched_size()
    if expected == 1 and "PMIX_RANK" not in os.environ and sys.modules.get("mpi4py.MPI") is None:
        return None
    _suit_wheel_to_srun()
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        if expected == 1:
            return None
        raise InputError(
            f"Started as {expected} MPI ranks, but no MPI library could be loaded. Load your "
            f"site's MPI module, or install hpcblr with the `mpich` extra. mpi4py said: {error}"
        ) from None
    if MPI.COMM_WORLD.size == 1 and expected > 1:
        raise InputError(
            f"The launcher started {expected} processes, but each is alone in MPI: the launcher "
            f"does not match the library ({library()}). Use that library's own mpiexec or, under "
            "SLURM, `srun --mpi=pmi2` for MPICH and `srun --mpi=pmix` for Open MPI."
        )
    if "SLURM_STEP_NUM_TASKS" in os.environ:
        # Once a rank exits with 1 or 75, srun sends TERM to those that are about to. Dying of it
        # would replace the job's exit status with that of a kill.
        atexit.register(signal.signal, signal.SIGTERM, signal.SIG_IGN)
    return MPI.COMM_WORLD if MPI.COMM_WORLD.size > 1 else None
