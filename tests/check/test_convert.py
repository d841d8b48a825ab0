import contextlib
import math
import tomllib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from hpcblr.base import InputError
from hpcblr.cli import app
from hpcblr.workflow.convert import convert
from hpcblr.workflow.job import load_job

TAGS = {
    "FileDir": "/another/machine",
    "FlagDim": 2,
    "Redshift": 0.1,
    "FlagBLRModel": 6,
    "ContinuumFile": "data/con.txt",
    "LineFile": "data/con.txt",
    "Line2DFile": "data/line.txt",
    "LineCenter": 4861.0,
    "FlagInstRes": 1,
    "InstRes": 220,
    "InstResErr": 50,
    "InstResFile": "data/res.txt",
    "NCloudPerCore": 5000,
}


@pytest.fixture
def run(tmp_path):
    """Writes a parameter file beside data whose line has a flux of 100 in the rest frame."""
    for folder in ("data", "param"):
        (tmp_path / folder).mkdir()
    time = np.arange(30.0)
    np.savetxt(tmp_path / "data/con.txt", np.c_[time, 3 + np.sin(time / 4), 0 * time + 0.1])
    np.savetxt(tmp_path / "data/res.txt", [[200, 10], [210, 0], [220, 30]])
    rows = "".join(f"{1.1 * (4816 + 10 * i)} 1 0.1\n" for i in range(10))
    blocks = "".join(f"# {time}\n{rows}\n" for time in (10, 15, 20))
    (tmp_path / "data/line.txt").write_text(f"# 3 10\n{blocks}")

    def write(**changes):
        lines = [f"{tag}  {value}  % why\n" for tag, value in (TAGS | changes).items()]
        (tmp_path / "param/param").write_text("% a comment\n\n" + "".join(lines))
        return tmp_path / "param/param"

    return write


def test_the_written_job_can_be_fitted_from_its_own_folder(run, tmp_path):
    path = run(FlagLineCenter=1, LineCenterErr=40, RCloudMax=9, FlagConSysErr=1, Novelty=3)
    command = ["convert", str(path), "-o", str(tmp_path / "job.toml")]
    printed = CliRunner().invoke(app, command).output
    text = (tmp_path / "job.toml").read_text()
    for remark in ("Not carried over: FlagConSysErr", "Novelty: unknown", "needed: NCloudPerCore"):
        assert remark in printed
        assert remark in text
    assert tomllib.loads(text) == {
        "method": "reverberation",
        "redshift": 0.1,
        "continuum": {"file": "data/con.txt"},
        "spectra": {"file": "data/line.txt", "rest_wavelength": 4861},
        "model": {"outer_radius": 9, "nonlinear": True},
        "priors": {
            "resolution": {"normal": [220, 50]},
            "line_shift": {"normal": [0, 40]},
            "narrow_fraction": 0,
        },
    }
    assert load_job(tmp_path / "job.toml").problem().data()["spectra/flux"].values.shape == (3, 10)
    assert CliRunner().invoke(app, command).exit_code == 2
    assert (tmp_path / "job.toml").read_text() == text


NARROW = {"FluxNarrowLine": 5, "FluxNarrowLineErr": 1, "WidthNarrowLine": 90}


@pytest.mark.parametrize(
    ("changes", "priors"),
    [
        ({"FlagInstRes": 0}, {"resolution": 220, "line_shift": 0}),
        ({"FlagInstRes": 2}, {"resolution": [{"normal": [220, 50]}] * 3}),
        ({"FlagInstRes": 3}, {"resolution": [{"normal": [200, 10]}, 210, {"normal": [220, 30]}]}),
        (NARROW | {"FlagNarrowLine": 1}, {"narrow_fraction": 0.05, "narrow_width": 90}),
        (NARROW | {"FlagNarrowLine": 2}, {"narrow_fraction": {"normal": [0.05, 0.01]}}),
        (NARROW | {"FlagNarrowLine": 3}, {"narrow_fraction": {"log_uniform": [0.001, 1]}}),
        (
            {"BLRParFix": "100100001", "BLRParFixVal": f"{math.log(4)}:0.5:{math.log(10)}:7"},
            {"mu": 4, "theta_i": 60, "log_mass": 7},
        ),
    ],
)
def test_priors_carry_over_in_our_units(run, changes, priors):
    job = convert(run(**changes)).job
    assert {name: job["priors"][name] for name in priors} == priors
    load_job(job).problem()


@pytest.mark.parametrize(
    ("changes", "table", "remark"),
    [
        ({"FlagDim": 0}, "light_curve", ""),
        ({"FlagDim": 1, "FlagBLRModel": 1}, "line_curve", "FlagBLRModel 1"),
        ({"FlagDim": 3, "LineProfileFile": "none"}, "spectra", r"[size]"),
        ({"FlagBLRModel": 8}, "spectra", "the 2014 model takes its place"),
        ({"Redshift": 0.5}, "spectra", "outside the window"),
        ({"Line2DFile": "gone"}, "spectra", "gone is not here"),
    ],
)
def test_other_runs_say_what_differs(run, changes, table, remark):
    conversion = convert(run(**changes))
    assert table in conversion.job
    assert remark in "".join(conversion.unmatched)
    assert remark or not conversion.unmatched


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"FlagDim": 4}, "FlagDim 4 has no equivalent"),
        ({"Redshift": "0,1"}, "line 5: Redshift must be a number"),
        ({"Redshift": "0.1\nRedshift 0.2"}, "appears twice"),
        ({"BLRParFix": "11", "BLRParFixVal": 2}, "2 numbers"),
        ({"BLRParFix": "0001", "BLRParFixVal": 30}, "cosine"),
    ],
)
def test_refusals(run, changes, cause):
    with pytest.raises(InputError, match=cause):
        convert(run(**changes))


@settings(
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.dictionaries(
        st.sampled_from([*TAGS, *NARROW, "FlagNarrowLine", "FlagTrendDiff", "BLRParFix"]),
        st.sampled_from(["", "\0", "x" * 300, -1, 0, 1, 3, 2.5, 1e308, "nan", "data/con.txt"]),
        max_size=3,
    )
)
def test_damage_raises_only_input_errors(run, changes):
    with contextlib.suppress(InputError):
        assert "method" in tomllib.loads(convert(run(**changes)).toml())
