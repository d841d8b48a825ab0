"""A fit says whether it describes its data, and an inadequate one gives no table a mass."""

import csv
import io
import json
from dataclasses import replace

import campaigns as c
import numpy as np
import pytest

import hpcblr
from hpcblr.analysis.line_checks import line_checks
from hpcblr.analysis.line_remarks import line_remarks
from hpcblr.base import Labelled
from hpcblr.workflow.job import document_of, load_job

CADENCE = {"epochs": 30, "cadence": 2, "pixels": 24, "snr": 20}
FREE = {"theta_i": 30, "response": 1, "continuum_mean": 1}
JOB = c.TINY | {"simulation": CADENCE, "priors": c.TINY["priors"] | FREE}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    job = hpcblr.simulate(JOB, tmp_path_factory.mktemp("sound"))
    return job, hpcblr.fit(job)


def with_flux(job, change):
    """The job, with `change` applied to its (epochs, pixels) of flux."""
    document, spectra = document_of(job), load_job(job).read()[1]
    time = spectra.time * spectra.clock.stretch
    table = {"time": time, "wavelength": spectra.wavelength, "error": spectra.error}
    data = table | {"flux": change(spectra.flux)}
    return document | {"spectra": {"data": data, "line": "Hbeta", "wavelength_frame": "rest"}}


def inverted(flux):
    return 2 * flux.mean(axis=0) - flux


@pytest.fixture(scope="module")
def unsound(sound, tmp_path_factory):
    """A line that dims as the continuum brightens. Its size is bounded, so no prior decides."""
    job = with_flux(sound[0], inverted) | {"name": "inverted", "temperature": 30}
    job["priors"] |= {"mu": 5}
    path = tmp_path_factory.mktemp("unsound") / "result.h5"
    assert hpcblr.fit(job, path).converged
    return job, path


def grades(record, flux=None):
    """Of the fit's own draws, against other data."""
    if flux is not None:
        record = replace(record, data=record.data | {"spectra/flux": Labelled(flux)})
    return {check.name: check.grade for check in line_checks(record, record.summary["parameters"])}


def test_the_true_model_is_good(sound):
    result = sound[1]
    assert result.adequate is True
    assert set(grades(result.record).values()) == {"good"}
    assert len(result.summary()["fit_checks"]) == 7


def test_each_check_sees_its_own_fault(sound):
    record, rng = sound[1].record, np.random.default_rng(0)
    flux = record.data["spectra/flux"].values
    mean, side = flux.mean(axis=0), np.linspace(-1, 1, flux.shape[1])

    def faults(changed):
        return {name: g for name, g in grades(record, changed).items() if g != "good"}

    noisy = flux * (1 + 0.03 * rng.standard_normal((30, 1))) + 0.1 * rng.standard_normal(flux.shape)
    assert faults(noisy) == {"chi squared": "imperfect"}
    blend = 0.4 * np.exp(-(((side - 0.6) / 0.2) ** 2))
    assert faults(flux + blend) == {"mean profile": "imperfect"}
    assert faults(mean + (flux - mean) * (1 + 1.5 * side))["rms profile"] == "imperfect"
    late_wing = np.where(side > 0.1, np.r_[flux[[0, 0]], flux[:-2]], flux)
    assert faults(late_wing)["lags by velocity"] == "imperfect"
    assert faults(inverted(flux))["variability"] == "inadequate"


def test_a_wrong_model_cannot_excuse_itself_as_noise(sound):
    record = sound[1].record
    few = {key: Labelled(record.data[key].values[::3]) for key in ("spectra/time", "spectra/error")}
    draws = record.draws | {"spectra": Labelled(record.draws["spectra"].values[:, ::3])}
    flux = inverted(record.data["spectra/flux"].values[::3])
    found = grades(replace(record, data=record.data | few, draws=draws), flux)
    assert found["variability"] == "inadequate"


def test_a_continuum_that_was_invented_between_its_points_is_inadequate(sound):
    record = sound[1].record
    wild = {"continuum_sigma_hat": {"median": 0.28, "lower": 0.26}}
    checks = line_checks(record, record.summary["parameters"] | wild)
    assert [check.name for check in checks if check.grade == "inadequate"] == ["continuum"]


@pytest.mark.parametrize(
    "prior", [{"log_mass": {"uniform": [5, 6.7]}}, {"mu": {"uniform": [1, 3]}}]
)
def test_a_mass_or_size_against_its_prior_is_inadequate(sound, prior):
    ((name, shape),) = prior.items()
    summary = hpcblr.fit(sound[0], overrides={f"priors.{name}": shape, "temperature": 20}).summary()
    (check,) = (check for check in summary["fit_checks"] if check["name"] == "priors")
    assert f"{name} is pressed against its prior's upper edge" in check["detail"]
    assert summary["adequate"] is False


def test_no_table_of_an_inadequate_fit_holds_its_mass(unsound, sound, cli, tmp_path):
    path = unsound[1]
    summary = json.loads(cli("summary", path, "--format", "json").stdout)
    assert (summary["converged"], summary["adequate"]) == (True, False)
    assert "not a measurement" in summary["parameters"]["log_mass"]["flags"]
    assert "NOT adequate" in repr(hpcblr.load(path))

    table = cli("summary", path, "--log-vp-sigma", 6).stdout.splitlines()
    assert "NOT ADEQUATE" in table[0]
    assert table[1].startswith("  variability (inadequate)")
    for name in ("log_mass", "log_f_sigma"):
        assert {line.split()[1] for line in table if line.startswith(name)} == {"withheld"}
    rows = list(csv.DictReader(io.StringIO(cli("summary", path, "--format", "csv").stdout)))
    assert {(r["median"], r["adequate"]) for r in rows if r["parameter"] == "log_mass"} == {
        ("", "False")
    }
    latex = cli("summary", path, "--format", "latex").stdout
    assert "NOT ADEQUATE" in latex
    assert "withheld" in next(line for line in latex.splitlines() if r"\log M" in line)
    for words in (
        ["compare", path, path],
        ["lag", path, "--resamplings", 20],
        ["summary", path, "--scan"],
    ):
        printed = cli(*words).stdout
        assert "withheld" in printed
        assert "NOT ADEQUATE" in printed
    assert hpcblr.load(path).to_table(10).meta["adequate"] is False
    page = hpcblr.write_report(path, tmp_path, figures="png").read_text()
    assert '<div class="verdict"><strong>Converged, but NOT ADEQUATE' in page


@pytest.mark.slow
def test_campaigns_and_populations_leave_an_inadequate_mass_out(unsound, sound, cli, tmp_path):
    jobs = {"bad": unsound[0]} | dict.fromkeys("ab", document_of(sound[0]) | {"temperature": 9})
    assert hpcblr.fit_all(jobs, tmp_path / "out", workers=1).complete
    campaign = hpcblr.load(tmp_path / "out")
    assert campaign.table["adequate"].tolist() == [False, True, True]
    assert np.isfinite(campaign.table["log_mass_median"]).tolist() == [False, True, True]
    assert campaign["bad"].adequate is False
    assert "1 NOT ADEQUATE" in cli("summary", tmp_path / "out").stdout.splitlines()[0]
    found = hpcblr.population(campaign, parameters="log_mass", workers=1).summary
    assert found["quantities"]["log_mass"]["objects"] == 2
    assert any("not adequate: bad" in note for note in found["notes"])
    hpcblr.write_report(campaign, tmp_path / "report", pages=False, figures="png", workers=1)
    bad = json.loads((tmp_path / "report" / "tables" / "fits.json").read_text())["fits"][0]
    assert (bad["adequate"], bad["log_mass_median"]) == (False, None)


def test_imperfect_is_allowed_for_by_the_default_alone(sound, cli, tmp_path):
    blend = 0.4 * np.exp(-(((np.linspace(-1, 1, 24) - 0.6) / 0.2) ** 2))
    job = with_flux(sound[0], lambda flux: flux + blend)
    job["priors"] |= {"line_flux": {"uniform": [0.5, 2]}}
    first_lines = []
    for name, document in (("white", job), ("default", c.by_default(job))):
        hpcblr.fit(document, tmp_path / f"{name}.h5")
        first_lines.append(cli("summary", tmp_path / f"{name}.h5").stdout.splitlines()[0])
    assert "imperfect, and the errors may NOT allow" in first_lines[0]
    assert "imperfect, and the errors allow" in first_lines[1]


def test_a_solution_is_said_to_rest_on_redshift_or_on_a_far_shift(sound):
    record = sound[1].record

    def remarks(**values):
        posterior = sound[1].posterior(10) | {n: np.resize(v, 10) for n, v in values.items()}
        return " ".join(line_remarks(record, posterior, np.full(10, 0.1)))

    assert remarks() == ""
    assert "gravitational redshift: 855 km/s" in remarks(log_mass=8, r_median=2)
    assert remarks(log_mass=[8, 7, 7, 7, 7], r_median=2).startswith("20% of this solution, near")
    assert "line_shift of -340 km/s" in remarks(line_shift=-340)
    assert remarks(line_shift=-140) == ""
