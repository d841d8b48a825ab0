"""Scripts, run against stand-ins for SLURM's commands. tests/slurm runs them on the real thing."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from batches import needs_mpi

from hpcblr import InputError
from hpcblr.campaign.doctor import doctor
from hpcblr.campaign.folder import Ending, Folder, status
from hpcblr.campaign.site import seconds_of
from hpcblr.campaign.slurm import submit
from hpcblr.store.claim import marker_of

SQUEUE = """
cluster=local
for word; do case $word in --clusters=*) cluster=${word#*=};; esac; done
if [ "$cluster" = "$DOWN" ]; then echo "Unable to contact slurm controller" >&2; exit 1; fi
if [ "$cluster" = "$QUEUED_ON" ]; then echo 42; fi
"""
STAND_INS = {
    "sbatch": 'echo "42${SENT_TO:+;$SENT_TO}"',
    "squeue": SQUEUE,
    "scontrol": 'echo MaxArraySize = 5; echo "scontrol $*"',
    "srun": 'printf "<%s>" "$@"; exit $EXIT',
    "hpcblr": f'exec "{sys.executable}" -m hpcblr "$@"',
}
READY = Path(__file__).parents[2] / "slurm"


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    for name, text in STAND_INS.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def execute(script, *arguments, code=0, **changes):
    """Runs a script whose srun exits with `code`. `changes` sets or unsets SLURM's variables."""
    job = {
        "JOB_ID": 7,
        "JOB_NUM_NODES": 2,
        "NTASKS_PER_NODE": 4,
        "NTASKS": 8,
        "ARRAY_JOB_ID": 7,
        "ARRAY_TASK_ID": 3,
        "ARRAY_TASK_COUNT": 5,
    } | changes
    variables = {f"SLURM_{key}": str(value) for key, value in job.items() if value is not None}
    variables["EXIT"] = str(code)
    done = subprocess.run(
        ["bash", script, *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == code
    return done.stdout


def test_script_passes_text_as_text_and_adds_a_rank_for_the_master(slurm, write, tmp_path):
    site = '[slurm]\npartition = "long"\ntime = 02:00:00\nnodes = 2\ncores_per_node = 4\n'
    out, prior = tmp_path / "it's $(exit) `x`; *", {"uniform": [1, 2]}
    sent = submit(write(site), out, overrides={"priors.mu": prior})
    assert (sent.job_id, status(out).tally) == ("42", "1 pending")
    for line in ("--partition=long", "--time=02:00:00", "--ntasks-per-node=4", "--signal=USR1@120"):
        assert f"#SBATCH {line}\n" in sent.script
    output = execute(out / "campaign.sbatch")
    for word in ("--ntasks=9", out, 'priors.mu={"uniform" = [1, 2]}'):
        assert f"<{word}>" in output


class Submitted:
    """Ten pending tasks, and a script for them: a ready one, or submit's "job" or "elements"."""

    def __init__(self, name, write, tmp_path):
        self.array = name in ("elements", "array")
        self.folder = Folder(tmp_path / "it's $(exit) out")
        submit(write(f"seeds = 10\n[slurm]\narray = {str(self.array).lower()}"), self.folder.path)
        self.stamps = json.loads(self.folder.plan.read_text())["stamps"]
        self.script = READY / f"{name}.sbatch"
        if name in ("job", "elements"):
            self.script = self.folder.path / "campaign.sbatch"

    def end(self, index, ending):
        name, stamp = self.stamps[index]
        self.folder.result(name).touch()
        self.folder.record(name, stamp, ending)

    def requeues(self, code, restarts=None):
        output = execute(self.script, "in", self.folder.path, code=code, RESTART_COUNT=restarts)
        jobs = re.findall(r"scontrol requeue (.*)", output)
        assert jobs in ([], ["7_3" if self.array else "7"])
        return bool(jobs)


@pytest.mark.parametrize("name", ["job", "elements", "fit", "campaign", "array"])
def test_scripts_requeue_after_a_warning_or_a_kill_but_not_for_ever(name, slurm, write, tmp_path):
    job = Submitted(name, write, tmp_path)
    assert job.requeues(75, restarts=9)
    assert job.requeues(137)
    assert not job.requeues(75, restarts=10)
    assert not job.requeues(0)
    # No task has begun, so srun could not launch the ranks.
    assert not job.requeues(1)


@pytest.mark.parametrize("name", ["job", "campaign"])
def test_job_requeues_when_srun_reports_a_killed_rank_as_1(name, slurm, write, tmp_path):
    job = Submitted(name, write, tmp_path)
    for index in range(9):
        job.end(index, Ending("done", final=True))
    # A rank that has just died on another node still seems to be running.
    marker = marker_of(job.folder.result(job.stamps[9][0]))
    marker.write_text("another-node 1 0")
    assert job.requeues(1)
    assert not job.requeues(1, restarts=10)
    assert not job.requeues(2)
    marker.unlink()
    job.end(8, Ending("stopped", "reached max_calls", final=True))
    job.end(9, Ending("failed", "a fault in the model"))
    assert not job.requeues(1)


@pytest.mark.parametrize("name", ["elements", "array"])
def test_element_requeues_for_its_own_tasks_when_1_hides_75(name, slurm, write, tmp_path):
    job = Submitted(name, write, tmp_path)
    job.end(3, Ending("failed", "Its worker was killed by SIGKILL, perhaps for lack of memory."))
    job.end(8, Ending("stopped", "received SIGUSR1"))
    assert job.requeues(1)
    # The tasks of the other elements are still pending.
    job.end(8, Ending("done", final=True))
    assert not job.requeues(1)


@pytest.mark.parametrize("part", ["1", "0/0", "2/2"])
def test_status_refuses_a_part_that_does_not_exist(part, slurm, write, tmp_path, cli):
    submit(write(), tmp_path / "out")
    outcome = cli("status", tmp_path / "out", "--part", part)
    assert (outcome.exit_code, "write I/N" in outcome.stderr) == (2, True)


@pytest.mark.parametrize("name", ["job", "campaign"])
def test_scripts_count_the_ranks_without_slurm_ntasks(name, slurm, write, tmp_path):
    script = Submitted(name, write, tmp_path).script
    four_nodes = {"JOB_NUM_NODES": 4, "NTASKS_PER_NODE": 16}
    assert "<--ntasks=65>" in execute(script, "in", "out", NTASKS=None, **four_nodes)
    assert "<--ntasks=51>" in execute(script, "in", "out", NTASKS=50, **four_nodes)


@pytest.mark.parametrize(
    ("site", "span"), [("", "0-4"), ("max_array = 3\nconcurrent = 2", "0-2%2")]
)
def test_array_stays_within_the_limits(site, span, slurm, write, tmp_path):
    sent = submit(write(f"seeds = 20\n[slurm]\narray = true\n{site}"), tmp_path / "out")
    assert f"--array={span}\n" in sent.script
    assert f"<--part><3/{int(span[2]) + 1}>" in execute(tmp_path / "out" / "campaign.sbatch")


def test_submitting_twice_or_only_bad_tasks_is_refused(slurm, write, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"Every task is bad.*did you mean redshift"):
        submit(write(objects="name,redshfit\nA,0\n"), tmp_path / "out")
    submit(write(), tmp_path / "out")
    # As version 0.1.0 wrote it.
    Folder(tmp_path / "out").submitted.write_text('{"format_version": 1, "job_id": "42"}')
    monkeypatch.setenv("QUEUED_ON", "local")
    with pytest.raises(InputError, match=r"Job 42 is still queued.*`scancel 42`"):
        submit(write(), tmp_path / "out")


def test_second_submission_asks_the_cluster_that_took_the_first(
    slurm, write, tmp_path, monkeypatch, cli
):
    campaign, out = write(), tmp_path / "out"
    monkeypatch.setenv("SENT_TO", "far")
    first = cli("submit", campaign, "-o", out)
    monkeypatch.setenv("QUEUED_ON", "far")
    with pytest.raises(InputError, match="`scancel --clusters=far 42`"):
        submit(campaign, out)
    assert "Submitted job 42 on cluster far." in first.stdout
    # The local cluster's job 42 is another job.
    monkeypatch.setenv("QUEUED_ON", "local")
    assert submit(campaign, out).job_id == "42"
    monkeypatch.setenv("DOWN", "far")
    with pytest.raises(InputError, match=r"(?s)cannot tell whether job 42.*Unable to contact"):
        submit(campaign, out)


def test_dry_run_writes_nothing_and_scales_its_timing(slurm, write, tmp_path, cli):
    campaign, out = write("seeds = 1000"), tmp_path / "out"
    found = submit(campaign, out, overrides={"sampler.max_calls": 1}, dry_run=True).estimate
    calls = found.core_hours * 3600 / found.seconds_per_call
    assert 16 <= calls / 1000 < 16_000
    assert calls / 1000 == pytest.approx(round(calls / 1000))
    campaign = write('evaluate = "model"\n[scan]\n"priors.mu" = [1, 2, 3]')
    printed = cli("submit", campaign, "-o", out, "--dry-run").stdout
    assert printed.startswith("#!/bin/bash")
    assert "core-hours" in printed
    assert not out.exists()


def test_time_limits_are_read_as_sbatch_reads_them():
    times = {"90": 5400, "1:30": 90, "1:30:00": 5400, "1-2": 93600, "1-0:30": 88200}
    assert {time: seconds_of(time) for time in times} == times


@needs_mpi
def test_doctor_finds_a_wrong_launcher_and_an_unusable_folder(tmp_path, monkeypatch, cli):
    # What the mpiexec of another library does: it starts copies that never meet.
    (tmp_path / "mpiexec").write_text('#!/bin/sh\nshift 2\nSLURM_STEP_NUM_TASKS=2 exec "$@"\n')
    (tmp_path / "mpiexec").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    found = {finding.subject: finding for finding in doctor(tmp_path / "mpiexec" / "out")}
    assert {subject: finding.level for subject, finding in found.items()} == {
        **{"MPI": "ok", "launcher": "problem", "kernel": "ok", "BLAS": "ok", "output": "problem"}
    }
    assert "does not match the library" in found["launcher"].detail


INTEL = "Intel(R) MPI Library 2021.14 for Linux* OS\n"
CRAY = "MPI VERSION    : CRAY MPICH version 8.1.25.17 (ANL base 3.4a2)\nMPI BUILD INFO : Sun Feb 26"


@pytest.fixture
def pretend_library(slurm, tmp_path, monkeypatch):
    """Gives new processes an mpi4py whose library has a given name, and whose ranks never meet."""

    def pretend(name):
        (package := tmp_path / "mpi4py").mkdir()
        (package / "__init__.py").write_text("class rc: pass")
        (package / "MPI.py").write_text(
            f"def Get_library_version(): return {name!r}\nclass COMM_WORLD: size = 1"
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        monkeypatch.delenv("I_MPI_PMI_LIBRARY", raising=False)
        (tmp_path / "bin" / "srun").write_text("#!/bin/sh\necho cray_shasta none pmi2")
        mpiexec = tmp_path / "bin" / "mpiexec"
        mpiexec.write_text('#!/bin/sh\nshift 2\nSLURM_STEP_NUM_TASKS=2 exec "$@"')
        mpiexec.chmod(0o755)

    return pretend


@pytest.mark.parametrize(
    ("name", "advice", "srun_level"),
    [
        ("MPICH Version:      5.0.2\n", "pmi2", "ok"),
        ("Open MPI v5.0.3, package: Open MPI", "pmix", "warning"),
        (CRAY, "cray_shasta", "ok"),
        (INTEL, "pmi2.*I_MPI_PMI_LIBRARY", "warning"),
    ],
    ids=["mpich", "open", "cray", "intel"],
)
def test_doctor_gives_each_library_its_own_advice(
    name, advice, srun_level, pretend_library, tmp_path
):
    pretend_library(name)
    found = {finding.subject: finding for finding in doctor(tmp_path)}
    assert re.search(f'mpi = "{advice}', found["MPI"].detail)
    assert re.search(f"does not match.*--mpi={advice}", found["launcher"].detail)
    assert found["srun"].level == srun_level


def test_doctor_accepts_intel_mpi_once_its_variable_is_set(pretend_library, tmp_path, monkeypatch):
    pretend_library(INTEL)
    monkeypatch.setenv("I_MPI_PMI_LIBRARY", "/usr/lib64/libpmi2.so")
    assert {finding.subject: finding.level for finding in doctor(tmp_path)}["srun"] == "ok"


def test_doctor_without_mpi_only_warns(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("MPI4PY_LIBMPI", str(tmp_path / "absent.so"))
    outcome = cli("doctor", "-o", tmp_path / "new")
    assert (outcome.exit_code, list(tmp_path.iterdir())) == (0, [])
    assert re.search(r"warning +MPI +none", outcome.stdout)
