"""A batch loses no result, serves no stale one, and makes a damaged one again."""

import os
import shutil
import signal
from pathlib import Path

import h5py
import pytest
from batches import BellJob, assert_same
from damage import wipe

import hpcblr
from hpcblr.campaign.batching import BatchInterrupted, fit_all
from hpcblr.campaign.folder import Folder
from hpcblr.campaign.work import perform
from hpcblr.parallel.local_pool import LocalPool
from hpcblr.store.claim import marker_of
from hpcblr.workflow.job import SamplerOptions

JOBS = {"a": BellJob(), "b": BellJob(centre=1)}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keeping")
    assert fit_all(JOBS, folder, workers=1).complete
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


def result_of(folder, index):
    return Path(hpcblr.status(folder).tasks[index].result)


def interrupted(jobs, folder, **options):
    def stop_after_one(line):
        if line.startswith("[1/"):
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(BatchInterrupted):
        fit_all(jobs, folder, workers=1, report=stop_after_one, **options)


def test_fits_that_an_unfinished_batch_has_changed_are_not_served(folder, tmp_path, cli):
    moved = {name: BellJob(centre=3) for name in JOBS}
    interrupted(moved, folder, overwrite=True)
    (tmp_path / "link.h5").symlink_to(folder / "campaign.h5")
    for target in (folder, folder / "campaign.h5", tmp_path / "link.h5"):
        for words in (["summary"], ["population", "-p", "a"], ["report", "-o", tmp_path / "page"]):
            outcome = cli(*words, target)
            assert (outcome.exit_code, "out of date" in outcome.stderr) == (2, True)
    assert hpcblr.load(shutil.copy(folder / "campaign.h5", tmp_path)).table["a_median"][0] < 1
    assert fit_all(moved, folder, overwrite=True, workers=1).complete
    assert min(hpcblr.load(folder).table["a_median"]) > 2


def test_fits_that_still_hold_are_served_with_a_note_of_what_is_missing(folder, cli):
    assert "behind" not in cli("summary", folder).stdout
    interrupted(JOBS | {"c": BellJob(), "d": BellJob()}, folder)
    assert "behind its batch in 2" in cli("summary", folder).stdout


@pytest.mark.parametrize("removed", ["tasks/*.h5", "tasks/*", "plan.json"])
def test_the_only_copy_of_a_fit_is_not_replaced(removed, folder):
    for path in folder.glob(removed):
        path.unlink()
    before, changed = (folder / "campaign.h5").read_bytes(), JOBS | {"a": BellJob(centre=2)}
    with pytest.raises(hpcblr.InputError, match="would be replaced"):
        fit_all(changed, folder, workers=1)
    assert (folder / "campaign.h5").read_bytes() == before
    assert hpcblr.load(folder).names == ["a", "b"]
    assert fit_all(changed, folder, workers=1, overwrite=True).complete


def test_another_campaign_is_refused(folder, tmp_path):
    shutil.copy(folder / "campaign.h5", tmp_path)
    for output in (folder, tmp_path):
        with pytest.raises(hpcblr.InputError, match="would be replaced"):
            fit_all({"other": BellJob()}, output)
        assert hpcblr.load(output).names == ["a", "b"]


def test_a_fit_that_fails_or_stops_on_a_rerun_stays_in_the_earlier_file(folder, finished):
    lines = []
    assert not fit_all(JOBS | {"a": BellJob(centre=2)}, folder, report=lines.append).complete
    assert "campaign.earlier.h5" in lines[-1]
    assert_same(folder / "campaign.earlier.h5", finished)
    fit_all(JOBS, folder)
    result_of(folder, 0).unlink()
    fit_all(JOBS, folder, max_time=0)
    assert_same(folder / "campaign.earlier-2.h5", finished)


def test_extending_a_fit_leaves_no_other_file_and_dropping_one_does(folder):
    longer = BellJob(sampler=SamplerOptions(particles=16, target_ess=1e5, max_calls=1))
    assert fit_all(JOBS | {"a": longer}, folder, workers=1).counts["stopped"] == 1
    assert [path.name for path in folder.glob("*.h5")] == ["campaign.h5"]
    fit_all({"a": longer}, folder, workers=1)
    assert hpcblr.load(folder / "campaign.earlier.h5")["b"].converged


def test_overwrite_keeps_the_last_copy_of_a_fit_that_it_could_not_make_again(folder):
    result_of(folder, 0).unlink()
    assert not fit_all(JOBS | {"a": {"redshfit": 0}}, folder, overwrite=True, workers=1).complete
    assert hpcblr.load(folder / "campaign.earlier.h5")["a"].converged


def test_another_version_checks_each_result_and_replaces_no_only_copy(folder, monkeypatch):
    monkeypatch.setattr("hpcblr.campaign.tasks.VERSION", "99")
    pruned, lines = shutil.copytree(folder, folder.with_name("pruned")), []
    assert fit_all(JOBS, folder, workers=1, report=lines.append).complete
    assert "0 finished earlier" in lines[0]
    result_of(pruned, 0).unlink()
    with pytest.raises(hpcblr.InputError, match="only copy of a"):
        fit_all(JOBS, pruned, workers=1)


def test_a_users_file_called_campaign_is_kept(tmp_path):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "campaign.h5").write_text("mine")
    with pytest.raises(hpcblr.InputError, match="would be replaced"):
        fit_all(JOBS, tmp_path)
    assert (tmp_path / "campaign.h5").read_text() == "mine"


@pytest.mark.parametrize("fault", ["truncated", "wiped", "wiped unseen"])
def test_a_damaged_task_is_set_aside_and_made_again(fault, folder, finished):
    path, lines = result_of(folder, 0), []
    written = path.stat().st_mtime_ns
    if fault == "truncated":
        os.truncate(path, 3000)
    else:
        wipe(path, "state/particles/x" if fault == "wiped" else "samples/parameters/a")
    if fault == "wiped unseen":  # A failing disk changes no file's time.
        os.utime(path, ns=(written, written))
    damaged = path.read_bytes()
    assert fit_all(JOBS, folder, workers=1, report=lines.append).complete
    assert any(line.startswith("a: its result is damaged") for line in lines)
    assert path.with_suffix(".damaged.h5").read_bytes() == damaged
    assert_same(path, result_of(finished, 0))
    assert_same(folder, finished)


@pytest.mark.parametrize("name", ["table/a_median", "fits/0/samples"])
def test_a_damaged_campaign_file_gives_no_number_until_it_is_gathered_again(name, folder, finished):
    wipe(folder / "campaign.h5", name)
    with pytest.raises(hpcblr.InputError, match="damaged"):
        hpcblr.load(folder)["a"]
    fit_all(JOBS, folder, workers=1)
    assert_same(folder, finished)


def test_a_campaign_that_is_open_in_h5py_is_read(folder):
    with h5py.File(folder / "campaign.h5"):
        assert hpcblr.load(folder / "campaign.h5")["b"].converged


def test_a_requeued_job_finds_the_task_that_keeps_killing_it(tmp_path, monkeypatch):
    """Each start is cut short as under MPI: all that run beside the culprit die with it."""
    jobs, running_with_it = dict.fromkeys(["big", *"abc"], BellJob()), []
    each = LocalPool.each

    def ending_the_job(pool, function, items, done):
        names = [item.task.name for item in items] if function is perform else []
        if "big" not in names:
            return each(pool, function, items, done)
        running_with_it.append(names[: pool.size])
        for name in names[: pool.size]:
            marker = marker_of(Folder(tmp_path).result(name))
            marker.write_text(f"elsewhere {len(running_with_it)} 0")
            os.utime(marker, (0, 0))
        raise MemoryError

    monkeypatch.setattr(LocalPool, "each", ending_the_job)
    monkeypatch.setattr("hpcblr.store.claim.PATIENCE", 0)
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    for _ in range(3):
        with pytest.raises(MemoryError):
            fit_all(jobs, tmp_path, workers=4)
    assert [len(names) for names in running_with_it] == [4, 4, 1]
    big, *others = fit_all(jobs, tmp_path, workers=4).tasks
    assert "running out of memory" in big.error
    assert [fit.name for fit in hpcblr.load(tmp_path)] == [task.name for task in others]
    monkeypatch.undo()
    marker_of(Folder(tmp_path).result("big")).unlink()
    assert fit_all(jobs, tmp_path, workers=1).complete
