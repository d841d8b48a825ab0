"""Outliers are found and named, and sound data lose nothing."""

from dataclasses import replace

import campaigns as c
import numpy as np
import pytest

import hpcblr
from hpcblr.blr.simulation import damped_walk
from hpcblr.data import LightCurve
from hpcblr.data.outliers import without_bad_nights, without_spikes, without_strays
from hpcblr.data.outliers.strays import _deviates, _likeliest_walk, stray_points
from hpcblr.workflow.job import load_job


def walk(seed, n=80, understated=1.0):
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(0, n, n))
    time[n // 2 :] += 100  # a seasonal gap
    error = rng.uniform(0.01, 0.03, n)
    flux = 1 + damped_walk(0.2 * rng.standard_normal(n), time, 50)
    return time, flux + understated * error * rng.standard_normal(n), error


def test_deviates_equal_dense_predictions():
    time, flux, error = walk(0, 30)
    time[7] = time[6]
    flux, error, trusted = flux / 0.02, error / 0.02, np.arange(30) % 7 != 3
    found = _likeliest_walk(time[trusted], flux[trusted], error[trusted] ** -2)
    signal = 1e6 + found.diffusion * np.minimum(time, time[:, None])
    covariance, expected = signal + np.diag(found.inflation * error**2), []
    for i in range(30):
        others = trusted & (np.arange(30) != i)
        gains = np.linalg.solve(covariance[np.ix_(others, others)], covariance[others, i])
        variance = covariance[i, i] - gains @ covariance[others, i]
        expected.append((flux[i] - gains @ flux[others]) / np.sqrt(variance))
    np.testing.assert_allclose(_deviates(time, flux, error**-2, trusted), expected, atol=2e-3)


@pytest.mark.parametrize("understated", [0.3, 1, 3])
def test_sound_curves_seldom_lose_a_point(understated):
    lost = sum(stray_points(*walk(seed, understated=understated)).any() for seed in range(150))
    assert lost <= 2


@pytest.mark.parametrize("bad", [[20], [0], [79], [20, 21], [30, 31, 32], [*range(2, 80, 5)]])
@pytest.mark.parametrize("factor", [0.3, 2, 1e6])
def test_strays_are_found_alone_in_pairs_and_at_the_ends(bad, factor):
    time, flux, error = walk(1)
    flux[bad] *= factor
    assert np.flatnonzero(stray_points(time, flux, error)).tolist() == bad


def test_a_sudden_rise_is_kept():
    time, flux, error = walk(1)
    flux[20:] += 1
    assert not stray_points(time, flux, error).any()


def test_units_do_not_matter():
    time, flux, error = walk(1)
    flux[20] *= 2
    found = without_strays(LightCurve(2.4e6 + time, 1e-17 * flux, 1e-17 * error))[1]
    assert found[0].deviation == pytest.approx(stray_points(time, flux, error)[20], rel=1e-3)


@pytest.fixture(scope="module")
def campaign():
    """A strong narrow line, in seeing that changes."""
    curve, spectra = c.observations(epochs=30, cadence=2, snr=40)
    problem, rng = c.model(curve, spectra, resolution=250), np.random.default_rng(0)
    values, flux = c.values_at(problem, narrow_fraction=0.2, narrow_width=100), []
    for epoch in range(30):
        values[problem.space.index["resolution"]] = 250 + 20 * rng.standard_normal()
        flux.append(problem.model_spectra(values, 1)[epoch])
    return curve, replace(spectra, flux=flux + spectra.error * rng.standard_normal((30, 60)))


@pytest.mark.parametrize("epochs", [range(30), [4]], ids=["campaign", "one spectrum"])
def test_spikes_are_masked_and_nothing_else(campaign, epochs):
    spectra = campaign[1].take(epochs)
    assert without_spikes(spectra)[1] == []
    hits, row = np.zeros(spectra.flux.shape), len(spectra.time) // 2
    hits[row, [0, 12, 13, 45]] = [3, 2, 5, -1]
    kept, found = without_spikes(replace(spectra, flux=spectra.flux + hits))
    assert [outlier.wavelength for outlier in found] == spectra.wavelength[[0, 13, 45]].tolist()
    assert spectra.flux.size - 5 <= np.count_nonzero(kept.usable) <= spectra.flux.size - 4


@pytest.mark.parametrize("fault", ["bright", "faint", "shifted", "tilted", "a star"])
def test_a_bad_night_is_dropped(campaign, fault):
    spectra = campaign[1]
    assert without_bad_nights(spectra)[1] == []
    flux, night = spectra.flux.copy(), spectra.flux[11]
    flux[11] = {
        "bright": 1.5 * night,
        "faint": 0.6 * night,
        "shifted": np.roll(night, 2),
        "tilted": night + np.linspace(0, 0.6, 60),
        "a star": 2 - night / 3,
    }[fault]
    kept, _ = without_bad_nights(replace(spectra, flux=flux))
    np.testing.assert_array_equal(kept.time, np.delete(spectra.time, 11))


def job_with_outliers(campaign, folder, clock=lambda days: f"{days:.3f}", **source):
    """At z = 0.1, with a bad continuum point, a bad night and a spike, each at its own time."""
    curve, spectra = campaign
    continuum, flux = curve.flux.copy(), spectra.flux.copy()
    continuum[40] *= 2
    flux[10] *= 1.5
    flux[20, 8] += 20
    rows = zip(curve.time, continuum, curve.error, strict=True)
    lines = [f"{clock(55000 + t)},{f},{e}" for t, f, e in rows]
    (folder / "c.csv").write_text("\n".join(["time,flux,error", *lines]))
    lines = [
        f"{clock(55000 + t)},{1.1 * w},{f},0.025"
        for t, row in zip(spectra.time, flux, strict=True)
        for w, f in zip(spectra.wavelength, row, strict=True)
    ]
    (folder / "s.csv").write_text("\n".join(["time,wavelength,flux,error", *lines]))
    return {
        "redshift": 0.1,
        "continuum": {"file": folder / "c.csv", **source},
        "spectra": {"file": folder / "s.csv", "line": "Hbeta", **source},
        "priors": {"resolution": 250},
    }


@pytest.mark.parametrize(
    ("clock", "source"),
    [
        (lambda days: f"{days + 0.25:.12g}", {}),
        (lambda days: f"{days - 54000:.12g}", {"time_offset": 54000}),
        (lambda days: f"{86400 * (days - 55000) + 5:.12g}", {"time_unit": "s"}),
        (lambda days: f"{np.datetime64('1858-11-17') + int(days)}T06:30:00", {}),
    ],
    ids=["days", "offset", "seconds", "dates"],
)
def test_each_is_named_by_its_files_own_time(campaign, tmp_path, clock, source):
    problem = load_job(job_with_outliers(campaign, tmp_path, clock, **source)).problem()
    times = [clock(55000 + days) for days in (40, 50, 70)]
    found = [(each["kind"], each["time"]) for each in problem.facts["outliers"]]
    assert found == list(zip(("stray point", "bad night", "spike"), times, strict=True))
    notes = "\n".join(problem.notes)
    assert f"c.csv: left out 1 stray point, at time {times[0]} " in notes
    assert f"{times[2]}, {1.1 * campaign[1].wavelength[8]:.1f} Å" in notes


def test_lag_check_and_fit_all_leave_them_out_unless_told_to_keep_them(campaign, tmp_path):
    job = job_with_outliers(campaign, tmp_path)
    assert sum("left out" in note for note in hpcblr.check(job, cost=False).detail.notes) == 3
    curve, spectra = campaign
    table = {key: getattr(spectra, key) for key in ("time", "flux", "error")}
    clean = job | {
        "continuum": {"data": {key: getattr(curve, key) for key in table}},
        "spectra": {"data": table | {"wavelength": 1.1 * spectra.wavelength}, "line": "Hbeta"},
    }
    sound, dropped, kept = (
        hpcblr.lag(each, resamplings=20, bins=0).summary["parameters"]["sigma_rms"]["median"]
        for each in (clean, job, job | {"outliers": "keep"})
    )
    assert dropped == pytest.approx(sound, rel=0.05)
    assert kept > 1.2 * sound


def test_a_prior_for_each_epoch_stays_with_its_epoch(campaign, tmp_path):
    job = job_with_outliers(campaign, tmp_path) | {"priors": {"resolution": [*range(200, 230)]}}
    priors = load_job(job).problem().space.priors
    assert [priors[f"resolution[{epoch}]"] for epoch in (9, 10, 28)] == [209, 211, 229]


def test_one_spectrum_keeps_its_number_and_loses_its_spike(campaign, tmp_path):
    job = job_with_outliers(campaign, tmp_path)
    del job["continuum"]
    changes = {"method": "single-epoch", "size.lag": 5, "spectra.epoch": 20}
    problem = load_job(job, changes).problem()
    assert np.flatnonzero(np.isinf(problem.observed.error)).tolist() == [8]
    assert [each["time"] for each in problem.facts["outliers"]] == ["55070"]
    assert not load_job(job, changes | {"spectra.epoch": 10}).problem().facts["outliers"]
