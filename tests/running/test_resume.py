"""However a fit is stopped, the same command finishes it with the same samples."""

import os
import resource
import shutil
import signal

import numpy as np
import pytest
from batches import assert_same, finish, needs_mpi, run, started, wait_for

import hpcblr
from hpcblr.parallel import together
from hpcblr.store import claim, result_file
from hpcblr.workflow import run as loop
from hpcblr.workflow.fitting import fit_job
from hpcblr.workflow.job import load_job


@pytest.mark.slow
def test_stopping_after_every_round_changes_nothing(job, unbroken, tmp_path):
    out, phases = tmp_path / "out.h5", []
    signals = [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT]
    while True:
        reports = []

        def interrupt(progress, reports=reports):
            reports.append(progress.building)
            signal.raise_signal(signals[len(phases) % 3])

        try:
            result = hpcblr.fit(job, out, progress=interrupt)
            break
        except hpcblr.Interrupted:
            phases.append(reports[-1])
    assert result.converged
    assert min(phases.count(True), phases.count(False)) > 3
    assert_same(out, unbroken)
    whole = hpcblr.load(unbroken)
    np.testing.assert_equal(result.draws, whole.draws)
    assert result.summary() | {"cpu_seconds": 0} == whole.summary() | {"cpu_seconds": 0}


@pytest.mark.parametrize(
    "phase", ["hpcblr.workflow.run.open_record", "hpcblr.store.result_file.write_arrays"]
)
def test_signal_while_starting_or_writing(phase, job, unbroken, tmp_path, monkeypatch, cli):
    original = getattr(loop if "open" in phase else result_file, phase.rpartition(".")[2])
    words = "fit", job, "-o", tmp_path / "out.h5"
    with monkeypatch.context() as patch:
        patch.setattr(phase, lambda *a: signal.raise_signal(signal.SIGTERM) or original(*a))
        assert cli(*words, "--checkpoint-every", 0).exit_code == 75
    assert hpcblr.load(words[-1]).summary()["stopped"] == "received SIGTERM"
    assert cli(*words).exit_code == 0
    assert_same(words[-1], unbroken)


def test_time_limit_then_call_limit_then_the_rest(job, unbroken, tmp_path, cli):
    words = "fit", job, "-o", tmp_path / "out.h5"
    most = hpcblr.load(unbroken).record.state.calls * 4 // 5
    assert cli(*words, "--max-time", 0).exit_code == 75
    assert cli(*words, "--set", f"sampler.max_calls={most}").exit_code == 75
    assert cli(*words).exit_code == 0
    assert_same(words[-1], unbroken)


def test_stricter_target_extends_as_if_it_had_been_asked_for_at_once(job, unbroken, tmp_path):
    before = hpcblr.load(unbroken).summary()
    stricter = {"sampler.target_ess": 1.5 * before["ess"]}
    after = hpcblr.fit(
        job, shutil.copy(unbroken, tmp_path / "out.h5"), overrides=stricter
    ).summary()
    assert after["ess"] >= 1.5 * before["ess"]
    assert after["cpu_seconds"] > before["cpu_seconds"]
    hpcblr.fit(job, tmp_path / "direct.h5", overrides=stricter)
    assert_same(tmp_path / "out.h5", tmp_path / "direct.h5")


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ("priors.beta=1.1", "priors.beta: {'fixed': 0.9} is now {'fixed': 1.1}"),
        ("spectra.drop_epochs=[2]", "data spectra/flux: shape (8, 16) is now (7, 16)"),
        ("redshift=0.0201", "data spectra/time: 8 of 8 values differ"),
        ("sampler.seed=1", "sampler.seed: 0 is now 1"),
    ],
)
def test_another_fit_is_refused_with_the_difference(change, shown, job, unbroken, tmp_path, cli):
    out = shutil.copy(unbroken, tmp_path / "out.h5")
    outcome = cli("fit", job, "-o", out, "--set", change)
    assert outcome.exit_code == 2
    assert shown in outcome.stderr
    assert out.read_bytes() == unbroken.read_bytes()


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_truncated_file_is_neither_read_nor_replaced(share, job, unbroken, tmp_path, cli):
    out, stump = tmp_path / "out.h5", unbroken.read_bytes()[: int(share * unbroken.stat().st_size)]
    out.write_bytes(stump)
    assert cli("summary", out).exit_code == cli("fit", job, "-o", out).exit_code == 2
    assert out.read_bytes() == stump


def test_full_disk_loses_nothing_saved(job, unbroken, tmp_path, cli):
    out = tmp_path / "out.h5"
    hpcblr.fit(job, out, overrides={"sampler.max_calls": 5000})
    saved, limits = out.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    script = (
        "import resource; from hpcblr.cli import main;"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({len(saved) // 2}, {limits[1]})); main()"
    )
    code, output = run("-B", "-c", script, "fit", job, "-o", out, "--checkpoint-every", 0)
    assert (code, "Traceback" in output, "File too large" in output) == (1, False, True)
    assert (out.read_bytes(), list(tmp_path.iterdir())) == (saved, [out])
    assert cli("fit", job, "-o", out).exit_code == 0
    assert_same(out, unbroken)


def test_live_run_is_readable_and_refuses_a_second_writer(job, unbroken, tmp_path):
    out, rounds = tmp_path / "out.h5", []

    def meddle(progress):
        if out.exists() and len(rounds) < 5:
            rounds.append(hpcblr.load(out).record.state.round)
            if len(rounds) == 1:
                with pytest.raises(hpcblr.InputError, match=f"process {os.getpid()}"):
                    hpcblr.fit(job, out, overwrite=True)

    control = loop.Control(out, checkpoint_every=0, progress=meddle)
    together(lambda team: fit_job(team, load_job(job), control), None)
    assert len(rounds) == 5
    assert_same(out, unbroken)


def test_silent_writer_on_another_host_blocks_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(claim, "PATIENCE", 0.2)
    out = tmp_path / "out[1].h5"
    claim.marker_of(out).write_text("elsewhere 1 17")
    (tmp_path / ".out[1].h5.0123abcd.part").touch()
    with claim.claim(out):
        assert claim.seems_live(out)
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_that_passes_every_check_leaves_no_copy(job, tmp_path, monkeypatch):
    def passing(record):
        record.state.fidelity = max(record.state.fidelity, 1)
        return {"converged": True}

    monkeypatch.setattr(loop, "summarise", passing)
    control = loop.Control(tmp_path / "out.h5", checkpoint_every=0)
    short = load_job(job, {"sampler.max_calls": 20_000})
    together(lambda team: fit_job(team, short, control), None)
    assert [path.name for path in tmp_path.iterdir()] == ["out.h5"]


def test_checkpoints_stop_growing(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "MAX_SAMPLES", 2000)
    monkeypatch.setattr(loop, "SAMPLES_PER_ESS", 0)
    out, sizes = tmp_path / "out.h5", []
    for calls in (40_000, 320_000):
        options = {"particles": 16, "target_ess": 1e6, "max_calls": calls, "depth": 5}
        hpcblr.sample(lambda x: -(x[0] ** 2), {"a": {"uniform": [-9, 9]}}, out, **options)
        sizes.append(out.stat().st_size)
    assert sizes[1] < 1.5 * sizes[0]


@needs_mpi
@pytest.mark.slow
def test_killed_then_signalled_on_one_rank_then_finished_on_other_ranks(job, unbroken, tmp_path):
    out = tmp_path / "out.h5"
    words = "-m", "hpcblr", "fit", job, "-o", out, "--checkpoint-every", 0
    endless = *words, "--set", "sampler.target_ess=1e6"
    with started(*endless) as process:
        wait_for(out.exists, 0.002)
    killed = out.stat().st_ino
    with started(*endless, ranks=2) as process:
        wait_for(lambda: out.stat().st_ino != killed, 0.002)
        os.kill(int(claim.marker_of(out).read_text().split()[1]), signal.SIGUSR1)
        assert finish(process)[0] == 75
    # However far it came before the signal, the reference goes further.
    calls = f"sampler.max_calls={hpcblr.load(out).record.state.calls + 30_000}"
    assert run(*endless, "--set", calls, ranks=3)[0] == 75
    overrides = {"sampler.target_ess": 1e6, "sampler.max_calls": int(calls.partition("=")[2])}
    hpcblr.fit(job, tmp_path / "reference.h5", overrides=overrides)
    first, second = (hpcblr.load(path).record.state for path in (out, tmp_path / "reference.h5"))
    np.testing.assert_equal(vars(first.particles), vars(second.particles))
    np.testing.assert_equal(vars(first.samples), vars(second.samples))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.h5", "reference.h5"]
