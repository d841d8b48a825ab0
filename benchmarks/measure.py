"""Runs a command on one BLAS thread, and measures it."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

HPCBLR = [sys.executable, "-m", "hpcblr"]
ENVIRONMENT = os.environ | {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}
DONE_OR_STOPPED = (0, 75)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the largest process. It is never less than the caller's own size."""
    output: str


def mpi(ranks):
    return ["mpiexec", "-n", ranks] if ranks > 1 else []


def run(*command, statuses=(0,)):
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        began = time.perf_counter()
        child = subprocess.Popen(map(str, command), stdout=output, stderr=errors, env=ENVIRONMENT)
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode not in statuses:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()[-2000:]}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read())


def table(*columns):
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
