import shutil

import numpy as np
import pytest

CASES = {
    "spectra.file=absent.txt": "absent.txt",
    "redshfit=0.1": "did you mean redshift?",
    "seed=3": "did you mean sampler.seed?",
    "sampler.particle=64": "did you mean sampler.particles?",
    "priors.thetai=20": "did you mean theta_i?",
    "priors.tau_mean=3": "derives from other parameters",
    "priors.beta={uniform=[2,1]}": "must be below",
    "priors.mu={log_uniform=[0,1]}": "must be positive",
    "priors.mu=500": "model.outer_radius",
    "priors.xi={uniform=[2,3]}": "physical range",
    "priors.xi={normal=[9,0.1]}": "physical range",
    "priors.xi={gauss=[0,1]}": "exactly one of",
    "priors.xi=[0,1]": "uniform",
    "priors.xi=nan": "finite",
    "priors.resolution=[300,310]": "2 entries for 8",
    "priors={}": "priors.resolution",
    "temperature=0.5": "at least 1",
    "method=rm": "not one of",
    "redshift=0.5": "window",
    "redshift.x=1": "not a table",
    "priors.xi={uniform=[0,1": "not a TOML value",
    "temperature": "KEY=VALUE",
}


@pytest.mark.parametrize("assignment", CASES)
def test_cause_is_named_and_nothing_is_written(assignment, tiny_job, tmp_path, cli):
    outcome = cli("fit", tiny_job, "-o", tmp_path / "out.h5", "--set", assignment)
    assert outcome.exit_code == 2
    assert CASES[assignment] in outcome.stderr
    assert not list(tmp_path.iterdir())


def test_all_problems_are_listed_at_once(tmp_path, cli):
    job = tmp_path / "job.toml"
    job.write_text('nam = "x"\n[priors]\nbeta = "wide"\n[spectra]\nfil = "a"\n')
    message = cli("fit", job, "-o", tmp_path / "out.h5").stderr
    for key in ("nam:", "redshift: is required", "priors.beta:", "spectra.fil:"):
        assert key in message


def test_no_overlap_in_time(tiny_job, tmp_path, cli):
    shifted = tmp_path / "shifted.txt"
    np.savetxt(shifted, np.loadtxt(tiny_job.with_name("continuum.txt")) + np.array([5000, 0, 0]))
    outcome = cli("fit", tiny_job, "-o", tmp_path / "out.h5", "--set", f"continuum.file={shifted}")
    assert outcome.exit_code == 2
    assert "do not overlap" in outcome.stderr


def test_job_saved_on_windows(tiny_job, tmp_path, cli):
    folder = shutil.copytree(tiny_job.parent, tmp_path / "a folder")
    (folder / "job.toml").write_text(tiny_job.read_text(), "utf-8-sig", newline="\r\n")
    assert cli("fit", folder / "job.toml", "-o", tmp_path / "o.h5", "--max-time", 0).exit_code == 75


@pytest.mark.parametrize("name", ["absent.toml", "spectra.txt", "."])
def test_not_a_job(name, tiny_job, tmp_path, cli):
    assert cli("fit", tiny_job.parent / name, "-o", tmp_path / "out.h5").exit_code == 2


@pytest.mark.parametrize("output", ["no/such/folder.h5", ".", "notes.txt"])
def test_bad_output_loses_nothing(output, tiny_job, tmp_path, cli):
    (tmp_path / "notes.txt").write_text("precious")
    assert cli("fit", tiny_job, "-o", tmp_path / output).exit_code == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]
