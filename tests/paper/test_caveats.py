"""What a fit says of itself reaches every table that gives its numbers."""

import csv
import io
import json
import shutil

import h5py
import numpy as np
import pytest

import hpcblr
from hpcblr.campaign.load import Campaign

NOT_DETECTED, STRAY = "Variability is not detected", "left out 1 stray point"


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    """A source that varies, one that has a stray point too, and one that does not vary."""
    rng, days = np.random.default_rng(5), 4.0 * np.arange(120)
    walk = np.exp(hpcblr.Process.ou(2e-8, 3e6).simulate(86400 * days, rng))
    jobs, data = {}, tmp_path_factory.mktemp("curves")
    for name, flux in {"clean": walk, "spike": walk * (1 + (days == 200)), "flat": 1}.items():
        np.savetxt(data / name, np.c_[days, flux + rng.normal(0, 0.02, 120), 0.02 + 0 * days])
        jobs[name] = {
            "method": "variability",
            "redshift": 0,
            "light_curve": {"file": data / name, "band": "optical", "host_flux": 0},
            "mass": {"log_luminosity": 44},
        }
    folder = tmp_path_factory.mktemp("caveats")
    assert hpcblr.fit_all(jobs, folder, workers=1).complete
    return folder


@pytest.fixture(scope="module")
def results(campaign):
    return {task.name: task.result for task in hpcblr.status(campaign).tasks}


@pytest.fixture(scope="module")
def limit(results):
    return hpcblr.load(results["flat"]).summary()["parameters"]["log_mass"]["lower_limit"]


@pytest.fixture(scope="module")
def index(campaign):
    return hpcblr.write_report(campaign, campaign / "page", figures=(), pages=False).parent


def assert_rows_hold_the_limit(text, limit):
    clean, spike, flat = csv.DictReader(io.StringIO(text))
    assert (flat["log_mass_median"], float(flat["log_mass_lower_limit"])) == ("", limit)
    assert (clean["log_mass_lower_limit"], 6 < float(clean["log_mass_median"]) < 8) == ("", True)
    assert [NOT_DETECTED in row["remarks"] for row in (clean, flat)] == [False, True]
    assert [STRAY in row["notes"] for row in (clean, spike)] == [False, True]


def test_files_for_programs(campaign, index, limit, cli):
    assert_rows_hold_the_limit(cli("summary", campaign, "--format", "csv").stdout, limit)
    assert_rows_hold_the_limit((index / "tables" / "fits.csv").read_text(), limit)
    assert "log_tau_high: unconstrained" in hpcblr.load(campaign).table["flags"][2]


@pytest.mark.parametrize("format", ["csv", "ecsv"])
def test_a_campaigns_table_can_be_read_back(format, campaign, tmp_path, cli):
    (path := tmp_path / "table").write_text(cli("summary", campaign, "--format", format).stdout)
    assert hpcblr.population(path, parameters="log_tau_high").summary["objects"] == 3
    with pytest.raises(hpcblr.InputError, match="log_mass is only a limit"):
        hpcblr.population(path, parameters="log_mass")


def test_tables_for_people(campaign, results, index, limit, cli):
    for text in (
        cli("summary", campaign).stdout,
        cli("summary", campaign, "--format", "latex").stdout,
        cli("compare", *results.values()).stdout,
        (index / "tables" / "fits.tex").read_text(),
        (index / "index.html").read_text().replace("&gt;", ">"),
    ):
        for expected in (f"> {limit:.2f}", NOT_DETECTED, STRAY):
            assert expected in text


def test_a_limit_is_not_compared_as_an_interval(results):
    _, spike, flat = hpcblr.compare(*results.values())["results"]
    assert "log_mass" in spike["against_first"]
    assert "log_mass" not in flat["against_first"]


def test_a_population_names_limits_and_caveats(campaign, limit, cli):
    words = "population", campaign, "-p", "log_mass", "-p", "log_eddington", "--workers", 1
    found = json.loads(cli(*words, "--format", "json").stdout)["quantities"]
    assert found["log_mass"]["members"]["flat"]["lower_limit"] == pytest.approx(limit, abs=0.1)
    ratio = found["log_eddington"]["members"]["flat"]["upper_limit"]
    assert ratio == pytest.approx(44 - 38.1 - limit, abs=0.1)
    for format in ("table", "csv"):
        text = " ".join(cli(*words, "--format", format).stdout.split())
        assert "only a limit on log_mass for flat" in text
        assert f"flat: {NOT_DETECTED}" in text
        assert STRAY in text


def test_a_variability_fit_has_an_eddington_ratio(results, limit):
    clean, flat = (
        hpcblr.load(results[name]).with_virial_factors().summary()["parameters"]
        for name in ("clean", "flat")
    )
    expected = 44 - 38.1 - clean["log_mass"]["median"]
    assert clean["log_eddington"]["median"] == pytest.approx(expected, abs=0.01)
    assert flat["log_eddington"]["upper_limit"] == pytest.approx(44 - 38.1 - limit, abs=0.02)


def test_format_1_gets_its_limits_from_the_fits(campaign, limit, tmp_path, cli):
    old = shutil.copy(campaign / "campaign.h5", tmp_path / "old.h5")
    with h5py.File(old, "r+") as file:
        file.attrs["format_version"], table = 1, file["table"]
        later = ("adequate", "fit_grade", "fit_checks", "failed_checks", "flags", "remarks")
        for name in [name for name in table if name in later or name.endswith("_limit")]:
            del table[name]
        table["log_mass_median"][2] = 9.8
        table["notes"][0] = "the user's own column"
        del table["notes"].attrs["crc32"]
    assert_rows_hold_the_limit(cli("summary", old, "--format", "csv").stdout, limit)
    assert Campaign(old).table["input.notes"][0] == "the user's own column"


def test_no_table_gives_a_median_across_modes(tmp_path, cli):
    def two_bells(x):
        return np.logaddexp(-50 * (x[0] - 3) ** 2, -50 * (x[0] + 3) ** 2 - 0.5)

    options = {"particles": 16, "target_ess": 100, "depth": 6}
    path = tmp_path / "two.h5"
    modes = hpcblr.sample(two_bells, {"a": {"uniform": [-6, 6]}}, path, **options).summary()[
        "modes"
    ]
    medians = [f"{mode['parameters']['a']['median']:.1f}".removesuffix(".0") for mode in modes]
    assert medians == ["3", "-3"]
    (row,) = (line for line in cli("compare", path, path).stdout.splitlines() if line[:2] == "a ")
    numbers = [float(word) for word in row.split()[1:] if word[0] not in "−+"]
    assert numbers == pytest.approx([3, -3, 3, 1, 1, -3, 0, 1], abs=0.2)
    scan = cli("summary", path, "--scan").stdout
    assert scan.count("mode 1 (") == scan.count("mode 2 (") > 3
