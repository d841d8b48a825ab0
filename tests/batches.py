"""What the tests of campaigns, of interrupted runs and of SLURM share."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from hpcblr.campaign.folder import status
from hpcblr.campaign.load import Campaign, load
from hpcblr.workflow.job import Job, SamplerOptions
from hpcblr.workflow.python_model import PythonModel

MPIEXEC = shutil.which("mpiexec", path=os.pathsep.join([f"{sys.prefix}/bin", os.environ["PATH"]]))
needs_mpi = pytest.mark.skipif(MPIEXEC is None, reason="there is no mpiexec")
PATIENCE = 240

QUICK = {"sampler.max_calls": 1}
"""Ends a fit after its first round."""


class Bell:
    def __init__(self, centre, trap):
        self.centre, self.trap = centre, trap

    def __call__(self, x):
        return -0.5 * (x[0] - self.centre) ** 2


class BellModel(PythonModel):
    def __reduce__(self):
        return type(self), (self.function,)

    def __init__(self, bell):
        super().__init__(bell, {"a": {"uniform": [-6, 6]}})

    def capsule(self, fidelity):
        """Raises, dies or waits, as the file `trap` says. Validation does not come here."""
        trap = self.function.trap and Path(self.function.trap)
        while trap and trap.exists():
            with suppress(FileNotFoundError):
                if (fault := trap.read_text()) == "raise":
                    raise ZeroDivisionError("a fault in the model")
                if fault == "die":
                    os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(0.02)
        return super().capsule(fidelity)


class BellJob(Job):
    """A method of the tests' own, which fits in a fraction of a second."""

    method: str = "bell"
    redshift: float = 0.0
    sampler: SamplerOptions = SamplerOptions(particles=16, target_ess=20)
    centre: float = 0.0
    trap: str = ""

    def problem(self):
        return BellModel(Bell(self.centre, self.trap))

    def simulated_files(self, folder, rng):
        raise NotImplementedError


def command(*words, ranks=0):
    """Python's, under mpiexec if `ranks` is given."""
    return list(map(str, [*([MPIEXEC, "-n", ranks] if ranks else []), sys.executable, *words]))


def environment():
    paths = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


@contextmanager
def started(*words, ranks=0):
    """A process that does not outlive the block."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command(*words, ranks=ranks), env=environment(), **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                kill_tree(process.pid)


def descendants(pid):
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            children += map(int, listing.read_text().split())
    return children + [later for child in children for later in descendants(child)]


def kill_tree(pid):
    for member in [*descendants(pid), pid][::-1]:
        with suppress(ProcessLookupError):
            os.kill(member, signal.SIGKILL)


def finish(process):
    """Its exit status and all that it printed."""
    output = process.communicate(timeout=PATIENCE)[0]
    return process.returncode, output


def run(*words, ranks=0):
    with started(*words, ranks=ranks) as process:
        return finish(process)


def wait_for(condition, interval=0.02):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the wait never ended"
        time.sleep(interval)


def states(folder):
    planned = (folder / "plan.json").exists()
    return {task.name: task.state for task in status(folder).tasks} if planned else {}


def assert_same(first, second):
    """Two results or two campaigns, by path, hold the same samples bit for bit."""
    first, second = load(first), load(second)
    pairs = [(first, second)]
    if isinstance(first, Campaign):
        assert sorted(first.names) == sorted(second.names)
        pairs = [(first[name], second[name]) for name in first.names]
    for one, other in pairs:
        assert len(one.weights())
        np.testing.assert_equal(one.samples, other.samples)
        np.testing.assert_equal(one.weights(), other.weights())
