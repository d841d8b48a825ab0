"""On a real SLURM of two nodes. Each run must give the samples of a serial one."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from batches import PATIENCE, assert_same, run, states, wait_for

import hpcblr
from hpcblr.campaign.batching import batch
from hpcblr.campaign.load import load
from hpcblr.store.claim import claim

ROOT = Path(__file__).parents[2]
BOTH_NODES = "--nodes=2", "--ntasks-per-node=1"


def slurm(*words, cwd=None):
    words = list(map(str, words))
    return subprocess.run(words, cwd=cwd, capture_output=True, text=True, check=True).stdout.strip()


def ended(job_id, state="COMPLETED"):
    """The fields of a job, or of each element of an array, once all have ended in `state`."""
    wait_for(lambda: not slurm("squeue", "--noheader", f"--jobs={job_id}"), 1)
    lines = slurm("scontrol", "--oneliner", "show", "job", job_id).splitlines()
    jobs = [dict(re.findall(r"(\w+)=(.*?)(?= [\w/:]+=|\s*$)", line)) for line in lines]
    for job in jobs:
        assert job["JobState"] == state, Path(job["StdOut"]).read_text()
    return jobs


def writers(folder):
    """The node of each process that is writing a result in `folder`, by its pid."""
    found = {}
    for marker in folder.rglob(".*.h5.writer"):
        try:
            pid = marker.read_text().split()[1]
            found[pid] = node_of(pid)
        except (OSError, IndexError):
            pass
    return found


def node_of(pid):
    return re.search(r"SLURMD_NODENAME=(\w+)", Path(f"/proc/{pid}/environ").read_text())[1]


def submit(campaign, out):
    code, output = run("-m", "hpcblr", "submit", campaign, "-o", out)
    assert code == 0, output
    return re.search(r"Submitted job (\d+)", output)[1]


@pytest.fixture
def write(job, tmp_path):
    def write(site="", top=""):
        text = f"job = '{job}'\n{top}\n[scan]\n'priors.theta_i' = [25, 30, 35, 40]\n[slurm]\n{site}"
        (tmp_path / "campaign.toml").write_text(text)
        return tmp_path / "campaign.toml"

    return write


@pytest.fixture(scope="module")
def serial(job, tmp_path_factory):
    """The campaign without SLURM. Of pytest's workers, the first to ask runs it for all."""
    folder = tmp_path_factory.getbasetemp().parent / "serial"
    campaign = {"job": job, "scan": {"priors.theta_i": [25, 30, 35, 40]}}
    with claim(folder, wait=True):
        if not folder.exists():
            assert batch(campaign, folder, workers=1).complete
    return folder


def test_campaign_spans_both_nodes_is_warned_by_slurm_and_requeues(write, serial, tmp_path):
    out = tmp_path / "it's out"
    job_id = submit(write('nodes = 2\ncores_per_node = 1\ntime = "60"\nwarning = 600'), out)
    wait_for(lambda: set(writers(out).values()) == {"left", "right"})
    # The fits are held until SLURM looks at its clock. It wakes them as it sends its warning.
    slurm("kill", "-STOP", *writers(out))
    slurm("scontrol", "update", f"JobId={job_id}", "TimeLimit=9")
    wait_for(lambda: "stopped" in states(out).values(), 0.1)
    slurm("scontrol", "update", f"JobId={job_id}", "TimeLimit=60")
    (job,) = ended(job_id)
    log = Path(job["StdOut"]).read_text()
    assert (job["Restarts"], job["NodeList"]) == ("1", "left,right")
    assert "stopped: received SIGUSR1" in log
    assert log.count("2 at a time") == 2
    assert_same(out, serial)


def test_failed_task_ends_the_job_without_a_requeue(job, tmp_path):
    campaign = tmp_path / "campaign.toml"
    campaign.write_text(
        f"job = '{job}'\nevaluate = 'likelihood'\n[scan]\npriors.mu = [3]\nredshift = [0.02, -5]\n"
        "[slurm]\nnodes = 2\ncores_per_node = 2"
    )
    (done,) = ended(submit(campaign, tmp_path / "out"), "FAILED")
    assert (done["Restarts"], done["ExitCode"]) == ("0", "1:0")
    assert list(states(tmp_path / "out").values()) == ["done", "failed"]


def kill_a_writer(folder):
    wait_for(lambda: (found := writers(folder)) and slurm("kill", "-KILL", min(found)) == "")


def test_teams_of_two_ranks_with_a_killed_rank(write, serial, tmp_path):
    out = tmp_path / "out"
    job_id = submit(write("nodes = 2\ncores_per_node = 2", "ranks_per_fit = 2"), out)
    kill_a_writer(out)
    (job,) = ended(job_id)
    assert job["Restarts"] == "1"
    assert Path(job["StdOut"]).read_text().count("2 at a time") == 2
    assert_same(out, serial)


def test_rank_dies_with_srun_exiting_1_and_slurm_ntasks_unset(write, serial, tmp_path):
    # These nodes have no cgroups, through which alone SLURM learns that a kill was for lack of
    # memory. So srun's status is replaced by 1 here, as srun itself then replaces it.
    setup = [
        'srun() { command srun "$@" || { echo srun gives 1; return 1; }; }',
        "unset SLURM_NTASKS SLURM_NPROCS",  # as in SLURM 23.02.3
    ]
    out = tmp_path / "out"
    job_id = submit(write(f"nodes = 2\ncores_per_node = 1\nsetup = {setup}"), out)
    kill_a_writer(out)
    (job,) = ended(job_id)
    log = Path(job["StdOut"]).read_text()
    assert (job["Restarts"], log.count("srun gives 1"), log.count("2 at a time")) == ("1", 1, 2)
    assert_same(out, serial)


def test_array_within_the_sites_limit_requeues_one_element(write, serial, tmp_path):
    out = tmp_path / "out"
    job_id = submit(write("array = true"), out)
    last = "tiny, priors.theta_i=35"
    wait_for(lambda: states(out)[last] == "running")
    (marker,) = out.rglob(".*theta_i_35*.writer")
    wait_for(marker.read_text)
    slurm("kill", "-USR1", marker.read_text().split()[1])
    restarts = {job["ArrayTaskId"]: job["Restarts"] for job in ended(job_id)}
    assert restarts == {"0": "0", "1": "0", "2": "1"}
    assert_same(out, serial)


def ready(name, options, *arguments, cwd):
    script = ROOT / "slurm" / f"{name}.sbatch"
    return ended(slurm("sbatch", "--parsable", *options, script, *arguments, cwd=cwd))


def test_ready_script_for_one_fit_over_both_nodes(job, tmp_path):
    (done,) = ready("fit", BOTH_NODES, job, "out.h5", "--seed", 3, cwd=tmp_path)
    assert (done["NodeList"], Path(done["StdOut"]).read_text().count("converged")) == (
        "left,right",
        1,
    )
    hpcblr.fit(job, tmp_path / "serial.h5", seed=3)
    assert_same(tmp_path / "out.h5", tmp_path / "serial.h5")


def test_ready_script_for_an_array(write, serial, tmp_path):
    assert len(ready("array", ["--array=0-1"], write(), "out", cwd=tmp_path)) == 2
    assert_same(tmp_path / "out", serial)


def test_ready_script_for_a_campaign_on_the_shipped_scan(tmp_path):
    scan = ROOT / "jobs" / "scan" / "campaign.toml"
    ready("campaign", BOTH_NODES, scan, "out", cwd=tmp_path)
    batch(scan, tmp_path / "serial", workers=1)
    first, second = (load(tmp_path / name).scan() for name in ("out", "serial"))
    assert np.isfinite(first["log_likelihood"]).all()
    np.testing.assert_equal(first["model/spectra"][()], second["model/spectra"][()])


def test_interactive_shell_runs_commands_alone_and_can_start_ranks(job, tmp_path):
    size = "python -c 'import hpcblr.parallel as p; print(p.world().size)'"
    typed = (
        f"hpcblr check {job} > check 2>&1 && "
        f"srun --overlap --mpi=pmi2 -n 2 {size} > sizes 2>&1; exit\n"
    )
    keyboard, terminal = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(
        ["srun", "-n4", "--pty", "bash", "--norc"], cwd=tmp_path, **streams
    ) as srun:
        try:
            os.read(keyboard, 1)  # the prompt
            os.write(keyboard, typed.encode())
            srun.wait(PATIENCE)
        finally:
            srun.kill()
            os.close(terminal)
            os.close(keyboard)
    assert (tmp_path / "sizes").exists(), (tmp_path / "check").read_text()
    assert (tmp_path / "sizes").read_text().split() == ["2", "2"]


def test_doctor_tells_a_matching_launcher_from_plain_srun(tmp_path):
    assert "2 ranks" in slurm("srun", "--mpi=pmi2", *BOTH_NODES, "hpcblr", "doctor", cwd=tmp_path)
    with pytest.raises(subprocess.CalledProcessError) as failure:
        slurm("srun", *BOTH_NODES, "hpcblr", "doctor", cwd=tmp_path)
    assert failure.value.stdout.count("does not match the library") == 1
