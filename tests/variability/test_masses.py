"""From ς² to a mass: the host's light, the calibrated range, and what each output states."""

import json
from dataclasses import replace
from pathlib import Path

import monitoring
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

import hpcblr
from hpcblr.data.xray import read_variability
from hpcblr.report import campaign_summary
from hpcblr.report.summary import FORMATS
from hpcblr.store.result_file import write_record
from hpcblr.variability.host import Host
from hpcblr.variability.process import Process
from hpcblr.workflow.job import load_job

QUICK = {"sampler.target_ess": 100}


def parameters(job):
    return hpcblr.fit(job).summary()["parameters"]


def width(entry):
    return entry["upper"] - entry["lower"]


@pytest.mark.parametrize(("host", "subtracted"), [(0.3, 0), (2, 0), (2, 1.5), (1, 1.2)])
def test_the_correction_equals_the_dilution_of_the_steps(host, subtracted):
    nucleus = np.exp(Process.ou(2e-4, 1e3).simulate(np.arange(50_000.0), np.random.default_rng(0)))
    curve = nucleus + host - subtracted
    expected = np.log10(np.var(np.diff(np.log(nucleus))) / np.var(np.diff(np.log(curve))))
    fraction = np.array(host / (nucleus.mean() + host))
    assert Host(curve, subtracted, None).correction(fraction) == pytest.approx(expected, abs=0.005)


def test_a_host_that_is_not_stated_is_an_unknown_in_the_mass(job, optical):
    diluted = optical | {"flux": optical["flux"] + 0.6}
    stated, taken_out = (
        parameters(job(diluted, host_flux=0.6)),
        parameters(job(diluted, host_flux=0)),
    )
    result = hpcblr.fit(job(diluted))
    unknown = result.summary()["parameters"]
    assert "host_fraction" not in stated | taken_out
    assert unknown["log_rsvp"]["median"] == pytest.approx(taken_out["log_rsvp"]["median"], abs=0.02)
    nucleus = unknown["log_rsvp_nucleus"]
    assert taken_out["log_rsvp"]["upper"] < nucleus["lower"] < stated["log_rsvp"]["median"]
    assert stated["log_rsvp"]["median"] < nucleus["upper"]
    mass = 7.80 - 0.75 * (nucleus["median"] + 8)
    assert unknown["log_mass"]["median"] == pytest.approx(mass, abs=0.12)
    faintest = diluted["flux"].min() / diluted["flux"].mean()
    assert result.samples["host_fraction"].max() == pytest.approx(faintest, abs=0.03)
    assert any("No host_flux is stated" in remark for remark in result.summary()["remarks"])

    known = parameters(job(diluted) | {"priors": {"host_fraction": 0.6 / diluted["flux"].mean()}})
    assert known["log_rsvp_nucleus"]["median"] == pytest.approx(
        stated["log_rsvp"]["median"], abs=0.03
    )


def test_a_stated_host_carries_its_error(job, optical):
    diluted = optical | {"flux": optical["flux"] + 2}
    found = parameters(job(diluted, host_flux=2, host_flux_error=0.15))
    rsvp, nucleus = found["log_rsvp"], found["log_rsvp_nucleus"]
    assert nucleus["median"] == pytest.approx(rsvp["median"], abs=0.04)
    ends = [parameters(job(diluted, host_flux=host))["log_rsvp"]["median"] for host in (1.85, 2.15)]
    assert width(nucleus) == pytest.approx(np.hypot(width(rsvp), ends[1] - ends[0]), rel=0.2)


def test_the_errors_of_intercalibration_widen_the_result(job):
    rng = np.random.default_rng(0)
    one = monitoring.campaign(rng)[0]
    three = monitoring.through_telescopes(one, "overlapping", rng)
    given = load_job(job(three, host_flux=0), {"sampler.target_ess": 1000})
    curve, _ = read_variability(given.light_curve, redshift=0, folder=Path())
    result = hpcblr.fit(given)
    found, error = result.summary()["parameters"], curve.calibration.log_rsvp
    exact = parameters(load_job(given, {"priors.calibration_shift": 0}))["log_rsvp"]
    assert found["log_rsvp"]["median"] == pytest.approx(exact["median"], abs=0.015)
    assert error > 0.005
    # It widens this interval by only a twentieth, which the next comparison cannot tell from none.
    shift = result.record.header.free_priors()["calibration_shift"]
    assert shift.width == pytest.approx(error, rel=0.01)
    assert width(found["log_rsvp"]) == pytest.approx(np.hypot(width(exact), 2 * error), rel=0.12)
    wide = parameters(load_job(given, {"priors.calibration_shift": {"normal": [0, 1]}}))
    assert wide["log_rsvp"]["median"] == pytest.approx(exact["median"], abs=0.15)
    assert width(wide["log_rsvp"]) == pytest.approx(2, rel=0.15)
    assert width(wide["log_mass"]) > 1.4 * width(found["log_mass"])
    assert "calibration_shift" not in load_job(job(one)).problem().columns


def test_only_a_source_that_plainly_varies_gets_the_scale_free_prior(job):
    rng = np.random.default_rng(0)
    varying = monitoring.campaign(rng)[0]
    steady = varying | {"flux": 1 + varying["error"] * rng.standard_normal(200)}

    def shape(curve, **overrides):
        return load_job(job(curve), overrides).problem().space.priors["varsigma"].shape

    assert shape(varying) == "log_uniform"
    assert shape(steady) == shape(varying, likelihood="plain") == "uniform"


def test_the_doubt_about_a_step_in_scale_reaches_the_result_through_the_host(job):
    curve, later = monitoring.campaign(np.random.default_rng(0))[0], np.arange(200) >= 100
    curve |= {key: np.where(later, 1000, 1) * curve[key] for key in ("flux", "error")}
    curve |= {"time": curve["time"] + 300 * later, "camera": 1 * later}
    assert "calibration_shift" not in load_job(job(curve, host_flux=0)).problem().columns
    prior = load_job(job(curve, host_flux=0.4, reference="0")).problem().space.priors
    assert 0.05 < prior["calibration_shift"].width < 0.2


@pytest.mark.parametrize(
    ("photons", "grade", "trouble"),
    [(4, "inadequate", ""), (200, "good", ""), (4, "inadequate", "flare"), (40, "good", "gaps")],
)
def test_rates_from_few_photons_give_no_mass(job, photons, grade, trouble):
    rng, seconds = np.random.default_rng(0), 100.0 * np.arange(200)
    flare = 300 * (trouble == "flare") * (np.abs(seconds - 9000) < 1000)
    exposed = np.where((trouble == "gaps") & (rng.random(200) < 0.3), rng.uniform(0.1, 1, 200), 1)
    counts = rng.poisson(exposed * photons * np.exp(0.3 * np.sin(seconds / 2000)) + flare)
    rate, error = np.array([counts - flare, np.sqrt(counts)]) / (100 * exposed)
    data = {"time": seconds, "rate": rate, "error": error}
    given = job(data, "xray", time_unit="s") | {"model": {"process": "ou"}}
    checks = hpcblr.fit(given, overrides=QUICK).summary()["fit_checks"]
    found = next(check for check in checks if check["name"] == "photons")
    assert (found["grade"], found["value"]) == (
        grade,
        pytest.approx(photons, rel=0.25 if trouble else 0.15),
    )


def test_a_simulation_draws_the_host_that_its_job_leaves_unknown(job, optical, tmp_path):
    truth = {"log_rsvp": -8, "log_tau_high": 1.5}
    made = load_job(hpcblr.simulate(job(optical) | {"truth": truth}, tmp_path))
    assert made.light_curve.host_flux is None
    expected = -8 - 2 * np.log10(1 - made.truth["host_fraction"])
    assert made.truth["log_rsvp_nucleus"] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("stretch", "keys", "name", "grade"),
    [
        (1, {}, "calibrated range", "good"),
        (0.05, {}, "calibrated range", "imperfect"),
        (1 / 365.25, {}, "calibrated range", "inadequate"),
        (1000, {}, "calibrated range", "inadequate"),
        (1, {"mass": {"log_luminosity": 44.5}}, "Eddington ratio", "good"),
        (1, {"mass": {"log_luminosity": 48}}, "Eddington ratio", "inadequate"),
    ],
)
def test_a_result_far_outside_the_calibration_is_no_mass(job, optical, stretch, keys, name, grade):
    given = job(optical | {"days": stretch * optical["days"]}, host_flux=0) | keys
    summary = hpcblr.fit(given, overrides=QUICK).summary()
    assert {check["name"]: check["grade"] for check in summary["fit_checks"]}[name] == grade
    rows = {
        row["parameter"]: row for row in Table.read(FORMATS["ecsv"](summary), format="ascii.ecsv")
    }
    assert rows["log_rsvp"]["median"] == summary["parameters"]["log_rsvp"]["median"]
    assert np.ma.is_masked(rows["log_mass"]["median"]) == (grade == "inadequate")


def test_every_output_states_the_relation_and_withholds_alike(job, optical, tmp_path, cli):
    jobs = []
    for name, stretch in ("first", 1), ("second", 1.5), ("third", 2), ("years", 1 / 365.25):
        columns = {"days": stretch * optical["days"], "filter": ["zi"] * 150}
        Table(optical | columns).write(tmp_path / f"{name}.csv")
        jobs.append((name, load_job(job(tmp_path / f"{name}.csv"), QUICK)))
    hpcblr.fit_all(jobs, tmp_path / "out", workers=1)
    campaign = hpcblr.load(tmp_path / "out")
    assert np.isnan(campaign.columns["log_mass_median"].values).tolist() == [False] * 3 + [True]
    first = hpcblr.fit(jobs[0][1], output=tmp_path / "a.h5")
    outputs = [write(campaign) for write in campaign_summary.FORMATS.values()]
    outputs += [write(first.summary()) for write in FORMATS.values()]
    outputs.append(cli("summary", tmp_path / "a.h5").stdout)
    outputs.append(json.dumps(first.to_table().meta))
    population = hpcblr.population(campaign, parameters="log_mass").summary
    outputs.append(json.dumps(population))
    assert "years" in " ".join(population["notes"])
    for output in outputs:
        assert "5100" in output
        assert "4.38" in output
        assert "7800" in output


@pytest.mark.parametrize(
    ("seed", "vague"),
    [(1, {}), (2, {"varsigma": {"uniform": [0, 1]}})],
    ids=["a short break", "a wide interval"],
)
def test_variability_that_cannot_be_told_from_noise_gives_no_mass(job, seed, vague):
    rng = np.random.default_rng(seed)
    days = np.sort(rng.uniform(0, 100, 200))
    flux = np.exp(Process.sup_ou(1e-7, 1e6, 1e8).simulate(86400 * days, rng))
    flux = np.abs(flux / flux.mean() + rng.normal(0, 0.2, 200))
    given = job({"days": days, "flux": flux, "error": 0.14 * flux}, "xray", errors="log")
    given |= {"model": {"components": 10}}
    for priors, failed in (vague, ["resolution"]), ({"log_tau_high": {"uniform": [0.5, 2]}}, []):
        summary = hpcblr.fit(given | {"priors": priors}, overrides=QUICK).summary()
        assert [check["name"] for check in summary["fit_checks"] if not check["passed"]] == failed
    assert summary["parameters"]["log_rsvp"]["median"] == pytest.approx(-7, abs=0.4)


def test_a_limit_far_above_the_calibration_is_not_blamed_on_the_units(job):
    flux = np.random.default_rng(0).normal(1, 0.2, 30)
    data = {"time": 10.0 * np.arange(30), "flux": flux, "error": np.full(30, 0.2)}
    summary = hpcblr.fit(job(data, time_unit="s", host_flux=0), overrides=QUICK).summary()
    check = next(check for check in summary["fit_checks"] if check["name"] == "calibrated range")
    assert not summary["detected"]
    assert not check["passed"]
    assert "no useful limit" in check["detail"]


@pytest.mark.parametrize(
    ("band", "redshift", "header", "columns", "expected"),
    [
        ("xray", 0, {"E_MIN1": 0.2, "E_MAX1": 2.3}, {}, "0.2 to 2.3 keV"),
        ("xray", 0, {"E_MIN": 2, "E_MAX": 10}, {}, None),
        ("xray", 1, {"E_MIN": 1, "E_MAX": 5}, {}, None),
        (
            "xray",
            0,
            {"TELESCOP": "XMM", "CHANTYPE": "PI", "CHANMIN": 200, "CHANMAX": 1e4},
            {},
            "0.2 to 10",
        ),
        (
            "xray",
            0,
            {"TELESCOP": "SWIFT", "CHANTYPE": "PI", "CHANMIN": 200, "CHANMAX": 1e3},
            {},
            None,
        ),
        ("optical", 0, {"TELESCOP": "Kepler"}, {}, "Kepler, near 6400 Å"),
        ("optical", 0, {}, {"filtercode": ["zg"] * 150}, None),
        ("optical", 2, {}, {"filtercode": ["zg"] * 150}, "zg, near 1600 Å"),
    ],
)
def test_a_files_own_band_is_named_if_it_differs(
    job, optical, tmp_path, band, redshift, header, columns, expected
):
    table = fits.table_to_hdu(Table(optical | columns))
    table.header.update(header)
    table.writeto(tmp_path / "curve.fits")
    given = job(tmp_path / "curve.fits", band, redshift) | {"likelihood": "plain"}
    found = load_job(given).problem().facts["other_band"]
    assert found.startswith(expected) if expected else found is None


def test_a_result_with_only_what_the_first_release_stored_opens(job, optical, tmp_path):
    optical["flux"][70] += 0.3
    plain = load_job(job(optical, host_flux=0) | {"likelihood": "plain"}, QUICK)
    record = hpcblr.fit(plain).record
    del record.draws["left_out_time"], record.draws["outlier_label"]
    del record.header.facts["outliers"], record.header.facts["other_band"]
    del record.header.setup["likelihood"]
    write_record(tmp_path / "old.h5", replace(record, summary={}))
    result = hpcblr.load(tmp_path / "old.h5")
    assert any("rest-frame days" in remark for remark in result.summary()["remarks"])
    assert hpcblr.figure(result, "light_curve").axes
    with pytest.raises(hpcblr.InputError, match='set likelihood = "plain"'):
        hpcblr.fit(job(optical), output=tmp_path / "old.h5")
    reports = []
    again = hpcblr.fit(plain, output=tmp_path / "old.h5", progress=reports.append)
    assert again.record.state.calls == record.state.calls
    assert reports == []  # a run that began again would make as many calls
