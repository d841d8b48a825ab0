"""Damage to a result is seen, and an output replaces nothing of the user's."""

import shutil

import h5py
import numpy as np
import pytest
from batches import assert_same
from damage import wipe

import hpcblr
from hpcblr.store import claim

CURVE = {
    "method": "variability",
    "redshift": 0,
    "simulation": {"band": "optical", "points": 40, "cadence": 4, "snr": 50},
    "priors": {"log_rsvp": {"uniform": [-9, -7]}},
}


@pytest.mark.parametrize(
    "name", ["samples/parameters/log_mass", "data/spectra/flux", "state/calls", "header"]
)
def test_wiped_bytes_are_damage(name, unbroken, tmp_path, cli):
    out = shutil.copy(unbroken, tmp_path / "out.h5")
    wipe(out, name)
    outcome = cli("summary", out)
    assert (outcome.exit_code, "damaged" in outcome.stderr) == (2, True)


def test_no_flipped_bit_changes_a_number(unbroken, tmp_path):
    def numbers(result):
        return result.samples, result.weights(), result.data, result.draws, result.record.summary

    sound, expected = unbroken.read_bytes(), numbers(hpcblr.load(unbroken))
    out, refused = tmp_path / "out.h5", 0
    in_summary = sound.index(b'"median": ') + 10
    for place in [in_summary, *np.random.default_rng(0).integers(len(sound), size=25)]:
        out.write_bytes(sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :])
        try:
            np.testing.assert_equal(numbers(hpcblr.load(out)), expected)
        except hpcblr.InputError:
            refused += 1
    assert refused > 13


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_result_that_is_open_in_h5py_is_sound(mode, unbroken, tmp_path):
    out = shutil.copy(unbroken, tmp_path / "out.h5")
    with h5py.File(out, mode):
        assert_same(out, unbroken)


def test_a_link_is_written_through_under_the_lock_of_its_target(job, unbroken, tmp_path):
    (tmp_path / "scratch").mkdir()
    link, target = tmp_path / "link.h5", tmp_path / "scratch" / "out.h5"
    link.symlink_to(target)
    with claim.claim(target), pytest.raises(hpcblr.InputError, match="live run"):
        hpcblr.fit(job, link)
    hpcblr.fit(job, link, max_time=0)
    hpcblr.fit(job, link)
    assert link.is_symlink()
    assert_same(target, unbroken)


@pytest.mark.parametrize("name", ["job.toml", "spectra.txt", "link", "."])
def test_overwrite_spares_the_jobs_own_files(name, job, tmp_path, cli):
    folder = shutil.copytree(job.parent, tmp_path / "copy", ignore=shutil.ignore_patterns("*.h5"))
    (folder / "link").symlink_to("continuum.txt")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    command = "simulate" if name == "." else "fit"
    for more in ([], ["--overwrite"]):
        outcome = cli(command, folder / "job.toml", "-o", folder / name, *more)
        assert (outcome.exit_code, "is an input" in outcome.stderr) == (2, True)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_overwrite_spares_the_table_of_a_regression(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("x,y\n1,2\n")
    with pytest.raises(hpcblr.InputError, match="is an input"):
        hpcblr.regress(table, "y", "x", output=table, overwrite=True)


def test_a_report_spares_the_table_that_it_was_made_from(tmp_path):
    (table := tmp_path / "tables" / "population.csv").parent.mkdir()
    table.write_text(text := "name,x,x_err\nA,1,0.1\nB,2,0.1\n")
    with pytest.raises(hpcblr.InputError, match="is an input"):
        hpcblr.write_report(hpcblr.population(table, parameters="x"), tmp_path, overwrite=True)
    assert table.read_text() == text


@pytest.mark.parametrize("ending", ["png", "pdf", "svg"])
def test_check_replaces_only_its_own_figure(ending, tmp_path):
    found = hpcblr.check(hpcblr.simulate(CURVE, tmp_path), cost=False)
    path = tmp_path / f"look.{ending}"
    path.write_text("mine")
    with pytest.raises(hpcblr.InputError, match="exists"):
        hpcblr.quick_look(found, path)
    assert path.read_text() == "mine"
    hpcblr.quick_look(found, path, overwrite=True)
    first = path.stat().st_ino
    hpcblr.quick_look(found, path)
    assert path.stat().st_ino != first


@pytest.mark.parametrize("name", ["0000/job.toml", "0001/light_curve.txt"])
def test_calibrate_spares_files_that_it_did_not_make(name, tmp_path):
    path = tmp_path / "simulations" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(hpcblr.InputError, match="files of yours"):
        hpcblr.calibrate(CURVE, tmp_path, simulations=2, workers=1)
    assert path.read_text() == "mine"
