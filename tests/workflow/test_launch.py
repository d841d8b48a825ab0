"""Processes that inherit the variables of `srun -n 4 --pty bash`. tests/slurm uses the real one."""

import os
import shlex
import subprocess
import sys

import pytest
from batches import MPIEXEC, PATIENCE, needs_mpi

STEP = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0", "SLURM_PTY_PORT": "40000"}
PMI2 = {"PMI_SIZE": "4", "PMI_RANK": "0"}
"""What srun adds on a site whose default is --mpi=pmi2."""
PYTHON = shlex.quote(sys.executable)
PRINT_SIZE = f"{PYTHON} -c 'from hpcblr.parallel import launch; print(launch.launched_size())'"


def run_in_bash(line, *, interactive=True, terminal=True, variables=None):
    """What `line` prints in a shell that stands for srun's task 0."""
    outer, inner = os.openpty()
    # The first terminal that a new session opens becomes its controlling one.
    attach = f"exec 2<> {os.ttyname(inner)};" if terminal else ""
    shell = ["bash", "--norc", "-ic" if interactive else "-c", f"{line} 2>&1; exit"]
    try:
        done = subprocess.run(
            ["bash", "-c", f"{attach} SLURM_TASK_PID=$$ exec {shlex.join(shell)}"],
            env=os.environ | STEP | (variables or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
            timeout=PATIENCE,
        )
    finally:
        os.close(inner)
        os.close(outer)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_check_runs_in_an_interactive_shell(tiny_job):
    assert "tiny" in run_in_bash(f"{PYTHON} -m hpcblr check {shlex.quote(str(tiny_job))}")


@pytest.mark.parametrize("variables", [PMI2, {"PMIX_RANK": "0"}], ids=["pmi2", "pmix"])
def test_typed_command_does_not_wait_in_mpi_for_ranks_that_never_come(variables):
    code = "import sys, hpcblr.parallel as p; print(p.world(), 'mpi4py' in sys.modules)"
    assert run_in_bash(f'{PYTHON} -c "{code}"', variables=variables) == "None False\n"


def test_ranks_that_srun_starts_are_not_taken_for_typed_commands():
    # Rank 0 of `srun --pty wrapper.sh`.
    assert run_in_bash(PRINT_SIZE, interactive=False) == "4\n"
    # A rank of a job that was submitted from the shell. Its group is that of the node's first rank.
    assert run_in_bash(f"SLURM_TASK_PID=1 {PRINT_SIZE}", interactive=False, terminal=False) == "4\n"


@needs_mpi
def test_mpiexec_in_an_interactive_shell_starts_ranks_with_one_leader():
    code = "import hpcblr.parallel as p; print(f'<{p.world().size} {p.is_leader()}>')"
    output = run_in_bash(f'{shlex.quote(MPIEXEC)} -n 2 {PYTHON} -c "{code}"', variables=PMI2)
    assert (output.count("<2 True>"), output.count("<2 False>")) == (1, 1)
