"""Finds out whether this process was started as one of several MPI ranks."""

import atexit
import os
import signal
import sys
from dataclasses import dataclass
from importlib.metadata import distributions
from typing import TYPE_CHECKING

from hpcblr.base import InputError

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

# Not SLURM_NTASKS: a batch script has it even when it runs one plain process.
# mpiexec's variables come before srun's, which an mpiexec in an interactive job inherits.
SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")
RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID")
MPIEXEC_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS")
"""Set by the mpiexec of Open MPI, and by that of MPICH and Intel MPI, but never by srun."""


@dataclass(frozen=True)
class SrunNeeds:
    """What srun needs to start the ranks of one MPI library."""

    plugin: str
    """The value of srun's --mpi."""
    pmi_variable: str | None = None
    """A variable that must hold the path of SLURM's libpmi2.so."""

    @classmethod
    def of(cls, library_name: str) -> "SrunNeeds":
        """Look up a library by the name that it gives itself, as in SLURM's MPI Users Guide."""
        if "Open MPI" in library_name:
            return cls("pmix")
        if "CRAY MPICH" in library_name:
            return cls("cray_shasta")
        if "Intel(R) MPI" in library_name:
            return cls("pmi2", "I_MPI_PMI_LIBRARY")
        return cls("pmi2")

    @property
    def proviso(self) -> str:
        """What to add to a sentence that names the plugin. For most libraries, nothing."""
        if self.pmi_variable is None:
            return ""
        return f", with {self.pmi_variable} set to the path of SLURM's libpmi2.so"


def _first_set(variables: tuple[str, ...], default: int) -> int:
    return next((int(os.environ[name]) for name in variables if name in os.environ), default)


def _has_terminal() -> bool:
    """Whether this process has a controlling terminal, wherever its input and output go."""
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _typed_in_srun_shell() -> bool:
    """Whether this is a plain command in an interactive shell such as `srun -n 4 --pty bash`.

    It inherits the variables that describe four ranks, but it runs alone. Ranks that srun starts
    from that shell, or in a job submitted from it, inherit SLURM_PTY_PORT too, but have no
    terminal. Rank 0 of `srun --pty hpcblr ...` has one, but stays in the process group of srun's
    task, whereas an interactive shell gives each command a group of its own.
    """
    return (
        "SLURM_PTY_PORT" in os.environ
        and not any(name in os.environ for name in MPIEXEC_VARIABLES)
        and _has_terminal()
        and str(os.getpgrp()) != os.environ.get("SLURM_TASK_PID")
    )


def launched_size() -> int:
    """How many processes the launcher says that it started."""
    return 1 if _typed_in_srun_shell() else _first_set(SIZE_VARIABLES, 1)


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
    # PMIx gives each process its rank, but not their number.
    under_pmix = "PMIX_RANK" in os.environ and not _typed_in_srun_shell()
    if expected == 1 and not under_pmix and sys.modules.get("mpi4py.MPI") is None:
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
        needs = SrunNeeds.of(library())
        raise InputError(
            f"The launcher started {expected} processes, but each is alone in MPI: the launcher "
            f"does not match the library ({library()}). Use that library's own mpiexec or, under "
            f"SLURM, `srun --mpi={needs.plugin}`{needs.proviso}."
        )
    if "SLURM_STEP_NUM_TASKS" in os.environ:
        # Once a rank exits with 1 or 75, srun sends TERM to those that are about to. Dying of it
        # would replace the job's exit status with that of a kill.
        atexit.register(signal.signal, signal.SIGTERM, signal.SIG_IGN)
    return MPI.COMM_WORLD if MPI.COMM_WORLD.size > 1 else None
