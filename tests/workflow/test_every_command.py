"""Every command, in every format, on every method and on a campaign of each.

The commands, their formats and the methods are found by looking, so a new one cannot be missed.
"""

import csv
import io
import json
import shutil
from pathlib import Path
from typing import get_type_hints

import campaigns
import h5py
import pytest
from astropy.table import Table

import hpcblr
from hpcblr.cli import app
from hpcblr.workflow.job import METHODS

JOBS = Path(__file__).parents[2] / "jobs"
COMMANDS = {command.callback.__name__: command.callback for command in app.registered_commands}

_LINE = campaigns.TINY | {"simulation": {"epochs": 20, "cadence": 3, "pixels": 12, "snr": 6}}
_GEOMETRY = ("beta", "F", "theta_i", "theta_o", "kappa", "gamma", "xi")
_CURVE = {"method": "variability", "redshift": 0, "priors": {"log_rsvp": {"uniform": [-8, -7]}}}
TEMPLATES = {
    "spectra": _LINE,
    "line curve": _LINE
    | {
        "simulation": _LINE["simulation"] | {"pixels": 1, "snr": 30},
        "priors": {name: campaigns.TRUTH[name] for name in _GEOMETRY},
        "truth": {"mu": 5, "response": 1, "line_flux": 1},
    },
    "one spectrum": {key: _LINE[key] for key in ("redshift", "temperature", "truth", "sampler")}
    | {
        "method": "single-epoch",
        "simulation": {"pixels": 16, "snr": 6},
        "size": {"lag": 5},
        "priors": _LINE["priors"] | {"continuum_sigma_hat": 0.01, "response": 1},
    },
    "optical": _CURVE | {"simulation": {"band": "optical", "points": 60, "cadence": 4, "snr": 50}},
    "counts": _CURVE
    | {
        "priors": {"log_rsvp": {"uniform": [-5, -4]}},
        "simulation": {"band": "xray", "points": 60, "cadence": 100, "time_unit": "s", "rate": 3},
    },
}
"""A small job for each kind of data."""

ON_A_METHOD = {
    "check": ["{job} --no-cost -o {out}.png", "{campaign} --no-cost"],
    "simulate": ["{job} -o {out}"],
    "fit": ["{job} -o {result}"],
    "batch": ["{campaign} -o {folder} --workers 1"],
    "submit": ["{campaign} -o {out} --dry-run"],
    "status": ["{folder}"],
    "summary": ["{result}", "{result} --virial", "{folder}"],
    "compare": ["{result} {result}"],
    "lag": ["{job} --resamplings 20 --bins 2", "{result} --resamplings 20 --bins 2"],
    "population": ["{folder} -p {quantity} --repeats --workers 1"],
    "report": ["{result} -o {out} --figures none", "{folder} -o {out}s --figures none --no-pages"],
    "calibrate": ["{job} -o {out} -n 2 --workers 1 --set sampler.max_calls=3000"],
    "sensitivity": ["{job} -o {out} --workers 1 --set sampler.max_calls=1"],
}
ON_OTHER_FILES = {
    "example": "{out}",
    "regress": "{jobs}/variability-relation/kelly2013.csv -y log_mbh -x log_rsvp_opt "
    "--target-ess 50",
    "convert": "{out}.param",
    "doctor": "",
}
MEANINGLESS = {
    "lag": ("one spectrum", "optical", "counts"),
    "sensitivity": ("optical", "counts"),
}
"""These must be refused with a message."""


def formats(command):
    choices = get_type_hints(COMMANDS[command]).get("format")
    return [["--format", choice.value] for choice in choices] if choices else [[]]


def assert_well_formed(text, format):
    match format:
        case [_, "json"]:
            assert json.loads(text)
        case [_, "csv"]:
            assert len({len(row) for row in csv.reader(io.StringIO(text))}) == 1
        case [_, "ecsv"]:
            assert len(Table.read(text, format="ascii.ecsv"))
        case [_, "latex"]:
            assert text.count(r"\begin{tabular}") == text.count(r"\end{tabular}") > 0
        case _:
            assert text.strip()


def test_no_command_or_method_is_left_out():
    assert COMMANDS.keys() == ON_A_METHOD.keys() | ON_OTHER_FILES.keys()
    assert {job.get("method", "reverberation") for job in TEMPLATES.values()} == set(METHODS)


@pytest.mark.parametrize("command", COMMANDS)
def test_help(command, cli):
    outcome = cli(command, "--help")
    assert (outcome.exit_code, "Usage" in outcome.stdout) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize("kind", TEMPLATES)
def test_every_command_on_a_method(kind, tmp_path, cli):
    job = hpcblr.simulate(TEMPLATES[kind], tmp_path)
    (tmp_path / "campaign.toml").write_text("job = 'job.toml'\nseeds = 2\n")
    files = {"campaign": "campaign.toml", "result": "result.h5", "folder": "batch"}
    places = {key: tmp_path / name for key, name in files.items()} | {"job": job}
    places["quantity"] = "tau_mean" if kind == "line curve" else "log_mass"
    for command, lines in ON_A_METHOD.items():
        for line, format in ((line, format) for line in lines for format in formats(command)):
            words = [word.format(**places, out=tmp_path / command) for word in line.split()]
            outcome = cli(command, *words, *format)
            if kind in MEANINGLESS.get(command, ()):
                assert (outcome.exit_code, outcome.stderr[:8]) == (2, "hpcblr: "), words
                continue
            allowed = (0, 75) if "max_calls" in line else (0,)
            assert outcome.exit_code in allowed, (command, words, outcome.stderr)
            assert_well_formed(outcome.stdout, format)


@pytest.mark.parametrize("command", ON_OTHER_FILES)
def test_every_command_on_other_files(command, tmp_path, cli):
    (tmp_path / "out.param").write_text(
        f"FileDir {JOBS / 'demo'}\nFlagDim 1\nContinuumFile continuum.txt\n"
        "LineFile continuum.txt\nRedshift 0.02\nFlagBLRModel 6\n"
    )
    words = [w.format(out=tmp_path / "out", jobs=JOBS) for w in ON_OTHER_FILES[command].split()]
    for format in formats(command):
        outcome = cli(command, *words, *format)
        # What the doctor finds depends on the machine.
        assert outcome.exit_code in ((0, 1) if command == "doctor" else (0,)), outcome.stderr
        assert_well_formed(outcome.stdout, format)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("x = " + "[" * 5000 + "]" * 5000, "nested"), ("redshift = " + "9" * 5000, "digits")],
    ids=["deep", "long"],
)
def test_odd_toml_is_bad_input(text, cause, tmp_path, cli):
    (tmp_path / "odd.toml").write_text(text)
    outcome = cli("check", tmp_path / "odd.toml")
    assert (outcome.exit_code, cause in outcome.stderr) == (2, True)
    job = shutil.copytree(JOBS / "demo", tmp_path / "demo") / "job.toml"
    assert cli("check", job, "--set", text).exit_code == 2


@pytest.mark.parametrize(
    "attributes",
    [
        {"format": [1, 2]},
        {"format": "hpcblr result", "format_version": "one"},
        {"format": "hpcblr result", "format_version": 1},
        {"format": "hpcblr campaign", "format_version": [1, 2]},
    ],
)
def test_a_foreign_hdf5_file_is_bad_input(attributes, tmp_path, cli):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file.attrs.update(attributes)
        file["header"] = "[]"
    for command in ("summary", "lag", "population"):
        assert cli(command, tmp_path / "other.h5").exit_code == 2


@pytest.mark.parametrize("number", ["1e300", "-1e300", "inf", "nan"])
def test_wild_numbers_are_bad_input(number, cli):
    regress = ON_OTHER_FILES["regress"].format(jobs=JOBS).split()
    table = JOBS / "population" / "pancoast2014.csv"
    for words in (["regress", *regress, "--pivot"], ["population", table, "--max-dispersion"]):
        outcome = cli(*words, number)
        assert (outcome.exit_code, words[-1] in outcome.stderr) == (2, True)
