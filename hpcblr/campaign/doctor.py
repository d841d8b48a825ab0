"""Checks that this machine, or this allocation, can run a fit well."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from threadpoolctl import threadpool_info

from hpcblr.base import InputError
from hpcblr.data.binary import open_hdf5
from hpcblr.parallel import Team, together, world
from hpcblr.parallel.launch import SrunNeeds, library
from hpcblr.store.hdf5 import creating

Level = Literal["ok", "warning", "problem"]
LAUNCH_SECONDS = 60
LITTLE_SPACE = 2**30

# The name needs no MPI_Init, which in an interactive job may wait for ranks that never come.
PRINT_LIBRARY = (
    "import mpi4py; mpi4py.rc.initialize = False; "
    "from hpcblr.parallel.launch import library; print(library())"
)
PRINT_SIZE = "from hpcblr.parallel.launch import world; print(world().size)"


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Level
    detail: str


def doctor(output: str | PathLike[str] = ".") -> list[Finding]:
    """Check MPI, the kernel, BLAS and the output folder. Under MPI, every rank is checked."""
    try:
        comm, unusable = world(), None
    except InputError as error:
        comm, unusable = None, Finding("MPI", "problem", str(error))

    def lead(team: Team) -> list[Finding]:
        hosts = set(_everywhere(team, _host))
        if unusable or comm is None:
            mpi = [unusable] if unusable else list(_launch_test())
        else:
            mpi = [Finding("MPI", "ok", f"{library()}: {team.size} ranks on {len(hosts)} hosts")]
        return [*mpi, _kernel(team), _blas(team), _folder(team, Path(output).absolute())]

    # Loaded before `together` limits the threads, as in a fit.
    import_module("scipy.linalg")
    return together(lead, comm)


def _everywhere(team: Team, function: Callable[[Any], Any], argument: Any = None) -> list[Any]:
    return team.map(_call, function, [argument] * team.size)


def _call(_: Any, function: Callable[[Any], Any], argument: Any) -> Any:
    return function(argument)


def _host(_: None) -> str:
    return socket.gethostname()


def _python(launcher: list[str], code: str) -> tuple[bool, str]:
    """Run `code` in a new process, since a broken MPI may abort or hang whatever loads it.

    Returns whether it succeeded, and what it printed or why it failed.
    """
    with subprocess.Popen(
        [*launcher, sys.executable, "-c", code],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            out, errors = process.communicate(timeout=LAUNCH_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return False, f"no answer in {LAUNCH_SECONDS} s"
    if not process.returncode:
        return True, out.strip()
    # The last exception if there is one, and else the launcher's own first words.
    lines = [line for line in errors.splitlines() if line.strip("- ")]
    raised = [line.partition("Error: ")[2] for line in lines if "Error: " in line]
    return False, raised[-1] if raised else " ".join(lines[:2])


def _launch_test() -> Iterator[Finding]:
    loaded, said = _python([], PRINT_LIBRARY)
    if not loaded:
        remedy = "Load your site's MPI module, or install hpcblr with the `mpich` extra"
        yield Finding("MPI", "warning", f"none, so a fit can use one core only. {remedy} ({said})")
        return
    needs = SrunNeeds.of(said)
    yield Finding(
        "MPI", "ok", f'{said}; under SLURM it needs mpi = "{needs.plugin}"{needs.proviso}'
    )
    if not (mpiexec := shutil.which("mpiexec")):
        yield Finding("launcher", "warning", "there is no mpiexec on the PATH")
    else:
        started, said = _python([mpiexec, "-n", "2"], PRINT_SIZE)
        detail = f"{mpiexec} starts 2 ranks" if started else f"{mpiexec}: {said}"
        yield Finding("launcher", "ok" if started else "problem", detail)
    if shutil.which("srun"):
        yield _srun(needs)


def _srun(needs: SrunNeeds) -> Finding:
    """Check that srun has what the MPI library needs."""
    try:
        listed = subprocess.run(
            ["srun", "--mpi=list"], capture_output=True, text=True, timeout=10, check=True
        )
    except (subprocess.SubprocessError, OSError):
        return Finding("srun", "warning", "`srun --mpi=list` fails here")
    option, variable = f"--mpi={needs.plugin}", needs.pmi_variable
    if needs.plugin not in listed.stdout + listed.stderr:
        return Finding("srun", "warning", f"it lacks {option}. Use your site's own MPI library")
    if variable and not os.environ.get(variable):
        remedy = f'Under [slurm], add setup = ["export {variable}=/path/to/libpmi2.so"]'
        return Finding("srun", "warning", f"{variable} is unset, so ranks may not meet. {remedy}")
    return Finding("srun", "ok", f"it offers {option}")


def _build(_: None) -> tuple[str, str]:
    from hpcblr.blr.native import BUILD, BUILDS

    return BUILD, BUILDS[-1]


def _kernel(team: Team) -> Finding:
    try:
        builds, best = map(set, zip(*_everywhere(team, _build), strict=True))
    except (ImportError, InputError) as error:
        return Finding("kernel", "problem", f"it cannot be loaded: {error}")
    names = " and ".join(sorted(builds))
    if len(builds) > 1:
        remedy = "Results will not repeat bit for bit, unless HPCBLR_KERNEL=baseline"
        return Finding("kernel", "warning", f"the ranks use {names}. {remedy}")
    if builds != best:
        return Finding("kernel", "warning", f"{names}, though a faster runs. Unset HPCBLR_KERNEL")
    return Finding("kernel", "ok", f"the {names} build")


def _threads(_: None) -> list[tuple[str, int]]:
    libraries = [found for found in threadpool_info() if found["user_api"] == "blas"]
    return [(found["internal_api"], found["num_threads"]) for found in libraries]


def _blas(team: Team) -> Finding:
    found = {entry for entries in _everywhere(team, _threads) for entry in entries}
    if {threads for _, threads in found} != {1}:
        remedy = "Set OMP_NUM_THREADS=1, or the ranks will compete for cores"
        return Finding("BLAS", "warning", f"its threads cannot be limited. {remedy}")
    return Finding("BLAS", "ok", f"{', '.join(sorted(dict(found)))}, held to 1 thread a rank")


def _folder(team: Team, output: Path) -> Finding:
    """Writes a file as a fit would, and has every rank read it."""
    existing = next(path for path in (output, *output.parents) if os.path.lexists(path))
    try:
        with tempfile.TemporaryDirectory(prefix=".hpcblr-", dir=existing) as scratch:
            for _ in range(2):
                with creating(probe := Path(scratch) / "probe.h5", "hpcblr probe", 1) as file:
                    file["numbers"] = range(1000)
            blind = sorted(set(filter(None, _everywhere(team, _cannot_read, probe))))
        free = shutil.disk_usage(existing).free
    except OSError as error:
        return Finding("output", "problem", f"{output} cannot be written: {error.strerror}")
    if blind:
        detail = f"{', '.join(blind)} cannot see {output}. Use a file system that all nodes share"
        return Finding("output", "problem", detail)
    level: Level = "warning" if free < LITTLE_SPACE else "ok"
    return Finding("output", level, f"{output} works, with {free / 1e9:,.1f} GB free")


def _cannot_read(probe: Path) -> str | None:
    try:
        with open_hdf5(probe) as file:
            return None if file["numbers"][-1] == 999 else socket.gethostname()
    except OSError:
        return socket.gethostname()
