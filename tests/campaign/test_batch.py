"""Batches on local processes."""

import csv
import io
import json
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from batches import QUICK, BellJob, assert_same, finish, started, states, wait_for

import hpcblr
from hpcblr.campaign.batching import batch, fit_all
from hpcblr.campaign.folder import status
from hpcblr.campaign.load import load
from hpcblr.report.campaign_summary import FORMATS
from hpcblr.store.claim import marker_of
from hpcblr.workflow.job import SamplerOptions, load_job

NAMES = ["../../up", "=1+1 & $(x)", "ngc", "NGC"]
JOBS = {name: BellJob(centre=centre) for centre, name in enumerate(NAMES)}


def writes(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.rglob("*.h5")}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch") / "deep" / "out"
    columns = {name: {"temperature": 7, "L/L0": i / 2} for i, name in enumerate(NAMES)}
    assert fit_all(JOBS, folder, columns=columns, workers=2).complete
    return folder


def test_names_stay_inside_the_folder_and_apart(finished):
    results = [Path(task.result) for task in status(finished).tasks]
    assert {path.parent for path in results} == {finished / "tasks"}
    assert len({path.name.lower() for path in results}) == len(NAMES)
    assert [path.name for path in finished.parent.parent.iterdir()] == ["deep"]


def test_gathered_file_stands_alone_and_equals_each_result(finished, tmp_path):
    campaign = load(shutil.copy(finished / "campaign.h5", tmp_path))
    table = campaign.table
    assert [fit.name for fit in campaign] == list(table["name"]) == NAMES
    assert (list(table["L/L0"]), set(table["input.temperature"])) == ([0, 0.5, 1, 1.5], {7})
    for centre, (task, row) in enumerate(zip(status(finished).tasks, table, strict=True)):
        fit, result = campaign[task.name], load(task.result)
        kept = result.weights() > 0
        np.testing.assert_equal(fit.samples["a"], result.samples["a"][kept])
        np.testing.assert_equal(fit.weights(), result.weights()[kept])
        expected = np.quantile(fit.samples["a"], 0.16, weights=fit.weights(), method="inverted_cdf")
        assert row["a_lower"] == pytest.approx(expected, abs=0.03)
        assert row["a_median"] == pytest.approx(centre, abs=0.7)
        assert np.median(fit.posterior()["a"]) == pytest.approx(row["a_median"], abs=0.1)
        assert fit.priors["a"].high == 6


def test_tables_keep_names_as_text(finished):
    campaign = load(finished)
    rows = list(csv.DictReader(io.StringIO(FORMATS["csv"](campaign))))
    assert rows[1]["name"] == "'=1+1 & $(x)"
    assert float(rows[1]["a_median"]) == campaign.table["a_median"][1]
    assert [row["name"] for row in json.loads(FORMATS["json"](campaign))["tasks"]] == NAMES
    assert r"{=1+1 \& \$(x)} & done" in FORMATS["latex"](campaign)
    assert "4 done" in FORMATS["table"](campaign)


def test_order_and_workers_change_no_sample(finished, tmp_path):
    fit_all(dict(reversed(JOBS.items())), tmp_path, workers=1)
    assert_same(finished, tmp_path)


def test_rerun_does_only_what_is_missing(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "out")
    lost = Path(status(folder).tasks[2].result)
    lost.unlink()
    assert list(states(folder).values()) == ["done", "done", "pending", "done"]
    before = writes(folder)
    assert fit_all(JOBS, folder).complete
    after = writes(folder)
    assert {name for name in after if after[name] != before.get(name)} == {lost.name, "campaign.h5"}
    assert_same(finished, folder)
    fit_all(JOBS, folder)
    assert writes(folder) == after


def test_changed_job_is_refused_until_overwritten_and_a_stricter_one_extends(tmp_path):
    fit_all({"moved": BellJob(), "strict": BellJob()}, tmp_path)
    strict = BellJob(sampler=SamplerOptions(particles=16, target_ess=2000))
    jobs, before = {"moved": BellJob(centre=2), "strict": strict}, writes(tmp_path)
    moved, extended = fit_all(jobs, tmp_path).tasks
    assert "holds a different fit" in moved.error
    assert writes(tmp_path)[Path(moved.result).name] == before[Path(moved.result).name]
    assert load(tmp_path)["strict"].summary()["ess"] >= 2000
    with pytest.raises(hpcblr.InputError, match="has no fit"):
        load(tmp_path)["moved"]
    before = writes(tmp_path)
    assert fit_all(jobs, tmp_path, overwrite=True).complete
    assert writes(tmp_path)[Path(extended.result).name] == before[Path(extended.result).name]
    assert load(tmp_path).table["a_median"][0] > 1


def test_corrupt_file_exception_and_killed_worker_cost_only_their_tasks(template, tmp_path):
    data = shutil.copytree(template.parent, tmp_path / "data")
    (data / "spectra.txt").write_bytes(b"\xff\x00\x17" * 99)
    jobs = {"corrupt": data / "job.toml"}
    for fault in ("raise", "die"):
        (tmp_path / fault).write_text(fault)
        jobs[fault] = BellJob(trap=str(tmp_path / fault))
    jobs |= {"sound": BellJob(), "too": BellJob()}
    folder, lines = tmp_path / "out", []
    first = fit_all(jobs, folder, workers=2, report=lines.append)
    assert lines[0].startswith("corrupt: bad")
    assert first.tasks == status(folder).tasks
    assert [task.state for task in first.tasks] == ["failed"] * 3 + ["done"] * 2
    for task, cause in zip(first.tasks, ["spectra.txt", "ZeroDivision", "SIGKILL"], strict=False):
        assert cause in task.error
    assert [fit.name for fit in load(folder)] == ["sound", "too"]

    before = {name: time for name, time in writes(folder).items() if name != "campaign.h5"}
    shutil.copy(template.with_name("spectra.txt"), data)
    for fault in ("raise", "die"):
        (tmp_path / fault).unlink()
    assert fit_all(jobs, folder).complete
    assert before.items() < writes(folder).items()
    assert len(list(load(folder))) == 5


def test_longest_tasks_go_first(tmp_path):
    lines, targets = [], {"short": 10, "long": 300, "middling": 100}
    jobs = {
        name: BellJob(sampler=SamplerOptions(particles=16, target_ess=target))
        for name, target in targets.items()
    }
    fit_all(jobs, tmp_path, workers=1, report=lines.append)
    assert [line.split()[1] for line in lines[1:]] == ["long:", "middling:", "short:"]


SCRIPT = """
import sys, batches
from hpcblr.campaign.batching import BatchInterrupted, fit_all
jobs = {name: batches.BellJob(trap=sys.argv[2]) for name in "abc"}
try:
    fit_all(jobs, sys.argv[1], workers=1)
except BatchInterrupted as error:
    print(error.status.interrupted, error.status.tally)
"""


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGKILL])
@pytest.mark.slow
def test_live_batch_is_read_refuses_a_rival_and_stops_with_its_master(number, tmp_path):
    folder, trap = tmp_path / "out", tmp_path / "trap"
    trap.write_text("wait")
    with started("-c", SCRIPT, folder, trap) as process:
        wait_for(lambda: states(folder) == {"a": "running", "b": "pending", "c": "pending"})
        if number != signal.SIGKILL:
            with pytest.raises(hpcblr.InputError, match="live run"):
                fit_all({"a": BellJob()}, folder)
        process.send_signal(number)
        marker = marker_of(folder / "batch")
        beat = marker.read_text()
        wait_for(lambda: process.poll() is not None or marker.read_text() != beat)
        trap.unlink()
        output = finish(process)[1]
    assert output == ("" if number == signal.SIGKILL else "SIGUSR1 2 pending, 1 stopped\n")
    assert states(folder) == {"a": "stopped", "b": "pending", "c": "pending"}
    jobs = {name: BellJob(trap=str(trap)) for name in "abc"}
    assert fit_all(jobs, folder).complete
    fit_all(jobs, tmp_path / "unbroken")
    assert_same(folder, tmp_path / "unbroken")


def test_command_line(write, cli, tmp_path):
    campaign, out = write(objects="name,redshift\nA,0.02\nB,-3\n"), tmp_path / "out"
    quick = ["batch", campaign, "-o", out, "--set", "sampler.max_calls=1"]
    assert cli(*quick, "--max-time", 0).exit_code == 75
    assert states(out) == {"A": "pending", "B": "pending"}
    assert cli(*quick).exit_code == 1
    first, second = json.loads(cli("status", out, "--format", "json").stdout)["tasks"]
    assert (first["state"], first["error"], Path(first["result"]).exists()) == (
        "stopped",
        None,
        True,
    )
    assert (second["state"], "redshift" in second["error"]) == ("failed", True)
    assert "1 stopped, 1 failed" in cli("status", out).stdout
    assert "NOT CONVERGED" in FORMATS["table"](load(out))
    write(objects="name,redshift\nA,0.02\n")
    assert (cli(*quick).exit_code, cli(*quick, "--strict").exit_code) == (75, 1)
    assert cli(*quick[:4]).exit_code == 0
    assert cli("status", tmp_path).exit_code == cli(*quick, "--part", "2/2").exit_code == 2


def test_parts_share_the_tasks_and_the_last_gathers(write, tmp_path):
    campaign, out = write("seeds = 3"), tmp_path / "out"
    assert len(batch(campaign, out, overrides=QUICK, part=(1, 2)).tasks) == 1
    assert list(states(out).values()) == ["pending", "stopped", "pending"]
    assert not (out / "campaign.h5").exists()
    batch(campaign, out, overrides=QUICK, part=(0, 2))
    assert list(load(out).table["run"]) == [0, 1, 2]


def test_scan_without_fitting_equals_point_by_point(write, template, tmp_path, monkeypatch):
    monkeypatch.setattr("hpcblr.campaign.plan.BLOCK_POINTS", 7)
    text = """
        evaluate = ["model", "likelihood"]
        draws = 8
        [scan]
        "priors.theta_i" = [20, 40]
        "priors.log_mass" = {sobol = [6, 8]}
        "redshift" = [0.02, 0.021]
    """
    assert batch(write(text), tmp_path / "out").counts["done"] == 6
    campaign = load(tmp_path / "out")
    assert campaign.scans == ["tiny, redshift=0.02", "tiny, redshift=0.021"]
    assert "at 16 points" in FORMATS["table"](campaign)
    scan = campaign.scan(campaign.scans[1])
    assert isinstance(scan["model/spectra"], h5py.Dataset)
    assert list(scan["points/theta_i"]) == [20] * 8 + [40] * 8
    problem = load_job(template, {"redshift": 0.021}).problem()
    values = problem.space.values(np.zeros((1, problem.layout.n_coordinates)))
    for row in (0, 9, 15):
        for name, column in scan["points"].items():
            values[0, problem.space.index[name]] = column[row]
        assert scan["log_likelihood"][row] == pytest.approx(problem.log_likelihood_at(values, 3)[0])
        expected = problem.model_spectra(values[0], 3)
        np.testing.assert_allclose(scan["model/spectra"][row], expected, rtol=1e-6)


def test_scan_outside_a_parameters_range_is_bad(write, tmp_path):
    campaign = write('evaluate = "likelihood"\n[scan]\n"priors.theta_i" = [20, 95, 30]')
    assert "physical range" in batch(campaign, tmp_path / "out").tasks[0].error


def test_single_epochs_by_quality_and_by_index(template, tmp_path):
    overrides = QUICK | {"method": "single-epoch", "size.lag": 4}
    document = load_job(template).document()
    job = {key: document[key] for key in ("redshift", "spectra", "sampler")} | {
        "priors": {"resolution": 500}
    }
    campaign = {"job": job, "epochs": ["best", "snr=5", 3]}
    batch(campaign, tmp_path / "out", overrides=overrides)
    assert list(load(tmp_path / "out").table["epoch"]) == ["best", "snr=5", "3"]
    assert load(tmp_path / "out")["job, 3"].header.facts["epoch"] == 3
    later = batch(campaign | {"epochs": "all"}, tmp_path / "out", overrides=overrides, part=(3, 8))
    assert [task.name for task in later.tasks] == ["job, 3"]
    assert len(states(tmp_path / "out")) == 8


def test_a_changed_scan_replaces_nothing_unasked(write, tmp_path):
    def scan(values, **options):
        campaign = write(f'evaluate = "likelihood"\n[scan]\n"priors.theta_i" = {values}')
        return batch(campaign, tmp_path / "out", **options).tasks[0]

    first = Path(scan([20, 30]).result).stat().st_mtime_ns
    assert "other points" in scan([20, 40]).error
    assert Path(scan([20, 30]).result).stat().st_mtime_ns == first
    assert scan([20, 40], overwrite=True).state == "done"
    assert list(load(tmp_path / "out").scan()["points/theta_i"]) == [20, 40]
