"""Scripts, run against stand-ins for SLURM's commands. tests/slurm runs them on the real thing."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from batches import needs_mpi

from hpcblr import InputError
from hpcblr.campaign.doctor import doctor
from hpcblr.campaign.folder import status
from hpcblr.campaign.site import seconds_of
from hpcblr.campaign.slurm import submit

STAND_INS = {
    "sbatch": "echo '42;cluster'",
    "squeue": 'echo "$QUEUED"',
    "scontrol": 'echo MaxArraySize = 5; echo "scontrol $*"',
    "srun": 'printf "<%s>" "$@"; exit $EXIT',
}
READY = Path(__file__).parents[2] / "slurm"


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    for name, text in STAND_INS.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def execute(script, *arguments, code=0, restarts=0):
    job = {
        "JOB_ID": 7,
        "NTASKS": 8,
        "ARRAY_JOB_ID": 7,
        "ARRAY_TASK_ID": 3,
        "RESTART_COUNT": restarts,
    }
    variables = {f"SLURM_{key}": str(value) for key, value in job.items()} | {"EXIT": str(code)}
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


@pytest.mark.parametrize("name", ["job", "elements", "fit", "campaign", "array"])
def test_scripts_requeue_only_unfinished_work_and_not_for_ever(name, slurm, write, tmp_path):
    script, array = READY / f"{name}.sbatch", name in ("elements", "array")
    if not script.exists():
        submit(write(f"[slurm]\narray = {str(array).lower()}"), tmp_path / "out")
        script = tmp_path / "out" / "campaign.sbatch"
    for code, restarts, again in [(0, 0, 0), (1, 0, 0), (75, 9, 1), (137, 0, 1), (75, 10, 0)]:
        output = execute(script, "in", "out", code=code, restarts=restarts)
        assert re.findall(r"requeue (.*)", output) == ["7_3" if array else "7"] * again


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
    monkeypatch.setenv("QUEUED", "42")
    with pytest.raises(InputError, match="Job 42 is still queued"):
        submit(write(), tmp_path / "out")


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


def test_doctor_without_mpi_only_warns(tmp_path, monkeypatch, cli):
    monkeypatch.setenv("MPI4PY_LIBMPI", str(tmp_path / "absent.so"))
    outcome = cli("doctor", "-o", tmp_path / "new")
    assert (outcome.exit_code, list(tmp_path.iterdir())) == (0, [])
    assert re.search(r"warning +MPI +none", outcome.stdout)
