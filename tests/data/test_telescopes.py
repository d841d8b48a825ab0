"""Tables that hold several objects, bands or telescopes."""

import re
import tomllib
from pathlib import Path

import campaigns as c
import monitoring
import numpy as np
import pytest
from astropy.table import Table
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from hpcblr.base import InputError
from hpcblr.data import LightCurveSource, read_light_curve
from hpcblr.data.intercalibration import _Likelihood, intercalibrate
from hpcblr.data.series import LightCurve


def read(**keys):
    return read_light_curve(LightCurveSource(**keys), redshift=0, folder=Path())


def observed(schedule, seed=0, **sizes):
    """One telescope's continuum, and the same points as three telescopes give them."""
    rng = np.random.default_rng(seed)
    one = monitoring.campaign(rng, **sizes)[0]
    return one, monitoring.through_telescopes(one, schedule, rng)


def saved(path, columns, label="telescope"):
    Table({label if k == "telescope" else k: v for k, v in columns.items()}).write(path)
    return path


@pytest.mark.parametrize("label", ["telescope", "Camera", "INSTRUME", "ccdid"])
def test_telescopes_come_to_the_scale_of_the_largest(tmp_path, label):
    one, three = observed("interleaved")
    curve, notes = read(file=saved(tmp_path / "a.csv", three, label))
    assert np.std((curve.flux - one["flux"]) / one["error"]) < 0.6
    assert curve.error == pytest.approx(one["error"], rel=0.1)
    assert "brought to that of 'A'" in notes[-1]


def test_reference_chooses_the_scale_and_false_leaves_it():
    one, three = observed("interleaved")
    curve, _ = read(data=three, reference="B")
    expected = monitoring.SCALES[1] * one["flux"] + monitoring.OFFSETS[1]
    assert curve.flux == pytest.approx(expected, rel=0.03)
    assert np.array_equal(read(data=three, intercalibrate=False)[0].flux, three["flux"])
    with pytest.raises(InputError, match=r"'D', which is no telescope.*'A'"):
        read(data=three, reference="D")


def test_telescopes_that_agree_are_left_as_they_are():
    one, three = observed("interleaved")
    curve, notes = read(data=one | {"telescope": three["telescope"]})
    assert np.array_equal(curve.flux, one["flux"])
    assert curve.calibration is None
    assert "no difference in scale" in notes[-1]


def test_a_slip_in_a_name_makes_no_new_telescope_but_a_usual_spelling_does():
    _, three = observed("interleaved")
    expected, names = read(data=three)[0].flux, three["telescope"].astype("U2")
    names[np.flatnonzero(names == "B")[:2]] = "b", "B."
    assert np.array_equal(read(data=three | {"telescope": names})[0].flux, expected)
    names = np.char.replace(three["telescope"], "C", "b")
    assert read(data=three | {"telescope": names})[0].flux == pytest.approx(expected, rel=1e-4)


def test_a_list_of_files_and_titled_blocks_equal_one_table(tmp_path):
    _, three = observed("overlapping")
    rows = np.column_stack([three[key] for key in ("time", "flux", "error")])
    each = {name: rows[three["telescope"] == name] for name in "ABC"}
    with (tmp_path / "blocks.txt").open("w") as blocks:
        for name, own in each.items():
            np.savetxt(blocks, own, header=f"Telescope {name}")
            np.savetxt(tmp_path / f"{name}.txt", own + np.array([2400000.5 * (name == "C"), 0, 0]))
    files = [tmp_path / "A.txt", tmp_path / "B.txt", tmp_path / "C.txt"]
    with pytest.raises(InputError, match="different zero points"):
        read(file=files)
    files[2] = {"file": files[2], "time_offset": -2400000.5}
    expected = read(data=three)[0]
    for keys in {"file": files}, {"file": tmp_path / "blocks.txt"}:
        assert read(**keys)[0].flux == pytest.approx(expected.flux, rel=1e-3)


@pytest.mark.parametrize(
    ("label", "kind"),
    [("InputID", "objects"), ("oid", "objects"), ("Filter", "bands"), ("xyz", "series on diff")],
)
def test_objects_and_bands_are_refused_with_a_select_that_works(tmp_path, label, kind):
    _, three = observed("interleaved")
    path = saved(tmp_path / "a.csv", three, label)
    with pytest.raises(InputError, match=f"mixes the {kind}") as refusal:
        read(file=path)
    remedy = tomllib.loads(re.search(r"select = \{.*?\}", str(refusal.value))[0])
    assert np.array_equal(
        read(file=path, **remedy)[0].flux, three["flux"][three["telescope"] == "A"]
    )
    assert read(file=path, intercalibrate=label)[0].calibration


def test_a_surveys_entries_at_one_place_are_one_object(tmp_path):
    one, three = observed("interleaved")
    place = {"ra": np.full(200, 150.1), "dec": np.full(200, 2.2)}
    curve, _ = read(file=saved(tmp_path / "a.csv", three | place, "oid"))
    assert curve.flux == pytest.approx(one["flux"], rel=0.03)


def test_telescopes_that_saw_different_sources_are_refused():
    first, second = (observed("interleaved", seed, snr=200)[0] for seed in (1, 2))
    both = {key: np.r_[first[key], second[key]] for key in first}
    with pytest.raises(InputError, match="do not vary together"):
        read(data=both | {"telescope": np.repeat(["A", "B"], 200)})


def test_the_likelihood_matches_a_dense_gaussian_and_its_gradient_the_slope():
    rng = np.random.default_rng(3)
    time, x = np.sort(rng.integers(0, 60, 30)).astype(float), rng.normal(0, 0.1, 30)
    error, telescope = rng.uniform(0.02, 0.05, 30), np.arange(30) % 3
    likelihood = _Likelihood(time, x, error, telescope, 3)

    def dense(p):
        gain, level, noise = (each[telescope] for each in likelihood.unpack(p))
        walk = 1e3 + np.exp(p[-1]) * np.minimum.outer(time, time)  # from a start that is unknown
        covariance = np.outer(gain, gain) * walk + np.diag(noise * error**2)
        prior = np.sum(((p - likelihood.start) / likelihood.widths) ** 2) / 2
        return prior - multivariate_normal.logpdf(x, level, covariance)

    a, b = likelihood.start + rng.normal(0, 0.1, (2, len(likelihood.start)))
    assert likelihood.cost(a)[0] - likelihood.cost(b)[0] == pytest.approx(dense(a) - dense(b), 1e-4)
    slope = approx_fprime(a, lambda p: likelihood.cost(p)[0], 1e-7)
    assert likelihood.cost(a)[1] == pytest.approx(slope, rel=1e-3, abs=1e-2)


@pytest.mark.parametrize("schedule", ["interleaved", "overlapping"])
def test_the_errors_of_the_scales_hold(schedule):
    misses = []
    for seed in range(12):
        _, three = observed(schedule, seed, points=120)
        curve = LightCurve(three["time"], three["flux"], three["error"])
        found = intercalibrate(curve, np.unique(three["telescope"], return_inverse=True)[1])
        misses += list((found.scale - 1 / monitoring.SCALES)[1:] / found.scale_error[1:])
    assert 0.7 < np.median(np.abs(misses)) / 0.6745 < 1.6


def in_turn(seed, scales, gap=0.0):
    """One curve, and the same cut into series that follow one another, each with its own scale."""
    one = observed("in turn", seed)[0]
    which = np.arange(200) * len(scales) // 200
    one["time"] = one["time"] + gap * which
    scale = np.array(scales)[which]
    return one, one | {"flux": scale * one["flux"], "error": scale * one["error"], "camera": which}


def test_the_modes_span_the_steps_that_are_left_between_telescopes_in_turn():
    sizes = []
    for seed in range(20):
        one, three = in_turn(seed, [1, 2.6, 0.7])
        curve, _ = read(data=three, reference="0")
        wrong = np.mean((curve.flux - one["flux"])[-40:])
        sizes.append(wrong / np.linalg.norm(curve.calibration_modes[-40:].mean(axis=0)))
    assert 0.6 < np.sqrt(np.mean(np.square(sizes))) < 1.6


@pytest.mark.parametrize(("scales", "gap"), [([1, 1e-15], 3000), ([1, 3, 3, 3, 0.5], 0)])
def test_series_apart_in_time_keep_their_fractional_variability(scales, gap):
    one, several = in_turn(1, scales, gap)
    curve, notes = read(data=several)
    ratio = curve.flux / one["flux"]
    assert ratio.max() < 1.5 * ratio.min()
    assert len(np.unique((ratio / ratio[0]).round(9))) == len(set(scales))
    assert "no offset" in notes[-1]


@pytest.mark.parametrize("reference", "01234567")
def test_a_source_that_changes_between_seasons_is_left_as_it_is(reference):
    _, seasons = in_turn(2, [1, 1.3, 0.9, 0.6, 0.8, 1.2, 1.7, 1.2], gap=200)
    curve, notes = read(data=seasons, reference=reference)
    assert np.array_equal(curve.flux, seasons["flux"])
    assert "left as they are" in notes[-1]


def test_each_season_of_two_detectors_is_calibrated_on_its_own():
    one, seasons = in_turn(3, [1, 1], gap=200)
    second = np.arange(200) % 3 == 0
    scale = np.where(second, 0.3 + 0.2 * seasons["camera"], 1)
    data = {key: scale * one[key] for key in ("flux", "error")}
    curve, _ = read(data=one | data | {"camera": 2 * seasons["camera"] + second})
    assert curve.flux == pytest.approx(one["flux"], rel=0.03)


@pytest.mark.parametrize("label", ["chip", "archive", "image", "imager", "lambda", "id", "ra"])
def test_no_name_or_numbering_hides_several_series(label):
    one = observed("interleaved")[0]
    which = np.arange(200) % 6
    data = {key: (1 + which) * one[key] for key in ("flux", "error")}
    values = {"id": which, "lambda": 4000.5 + which, "ra": 150 + 0.01 * which}
    data[label] = values.get(label, np.array(list("ABCDEF"))[which])
    if label == "chip":
        assert np.std(read(data=one | data)[0].flux / one["flux"]) < 0.05
    else:
        with pytest.raises(InputError, match="mixes the"):
            read(data=one | data)


def test_simultaneous_series_that_differ_by_less_than_the_source_varies_are_refused():
    one = observed("interleaved", points=60, snr=200)[0]
    data = {key: values.repeat(3) for key, values in one.items()}
    which = np.tile([0, 1, 2], 60)
    data["flux"] = data["flux"] * (1 + 0.02 * which)
    with pytest.raises(InputError, match="mixes the bands"):
        read(data=data | {"wavelength": 4000 + 1000 * which})


def two_files(folder, first, second):
    """Alternate points of one curve, each with further columns."""
    one = observed("interleaved")[0]
    paths = [folder / "a.csv", folder / "b.csv"]
    for i, (path, more) in enumerate(zip(paths, (first, second), strict=True)):
        own = {key: values[i::2] for key, values in one.items()}
        saved(path, own | {key: [value] * 100 for key, value in more.items()})
    return paths


@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [
        ({"filtercode": "zg"}, {"Filter": "i"}, "band"),
        ({"band": "0.3-2"}, {"energy": "2-10 keV"}, "band"),
        ({"wavelength": 5468}, {"wavelength": 1928}, "band"),
        ({"fid": 1}, {"fid": 2}, "band"),
        ({"band": "5100"}, {"band": "UVW2"}, "band"),
        ({"name": "A"}, {"name": "B"}, "object"),
        ({"source": "NGC 5548"}, {"source": "Mrk335"}, "object"),
    ],
)
def test_files_of_different_bands_or_objects_are_refused(tmp_path, first, second, kind):
    files = two_files(tmp_path, first, second)
    with pytest.raises(InputError, match=f"holds the {kind}.*intercalibrate = true"):
        read(file=files)
    with pytest.raises(InputError, match=f"holds the {kind}"):
        read(file=files, intercalibrate="error")
    assert len(read(file=files, intercalibrate=True)[0].time) == 200


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"fid": 1}, {"filter": "2"}),
        ({"band": "V"}, {"wavelength": 5100}),
        ({"band": "0.2-10"}, {"band": "0.3-12"}),
        ({"source": "Peterson 2002"}, {"source": "LCO1"}),
        ({"source": "M1"}, {"source": "M2"}),
    ],
)
def test_labels_that_show_no_difference_are_not_refused(tmp_path, first, second):
    assert len(read(file=two_files(tmp_path, first, second))[0].time) == 200


def test_a_time_range_does_not_change_the_scale():
    one, three = observed("overlapping")
    late = one["time"] > 58150
    assert np.mean(three["telescope"][late] == "A") < 0.1
    early = {key: values[:30] for key, values in three.items()}
    other = early | {"flux": -early["flux"], "telescope": np.full(30, "D")}  # it cannot be scaled
    data = {key: np.r_[three[key], other[key]] for key in three}
    curve = read(data=data, time_range=[58150, 58240])[0]
    assert curve.flux == pytest.approx(one["flux"][late], rel=0.05)


def test_a_fault_outside_the_time_range_does_not_reach_the_calibration(tmp_path):
    files = two_files(tmp_path, {}, {})
    expected = read(file=files, time_range=[58000, 58150])[0].flux
    table = Table.read(files[1])
    table["flux"][table["time"] > 58150] *= 1.3
    table.write(files[1], overwrite=True)
    assert np.array_equal(read(file=files, time_range=[58000, 58150])[0].flux, expected)


def test_a_time_range_can_leave_out_another_band():
    one = observed("interleaved")[0]
    late = one["time"] > 58120
    data = one | {"flux": one["flux"] * (1 + 9 * late), "band": np.where(late, "r", "g")}
    assert np.array_equal(read(data=data, time_range=[58000, 58120])[0].flux, one["flux"][~late])


def test_a_list_takes_one_time_range_and_a_path_as_its_reference(tmp_path):
    files = two_files(tmp_path, {"band": "ZTF_g", "source": "ZTF"}, {"filt": "gp", "source": "LCO"})
    assert len(read(file=files, reference=str(files[1]))[0].time) == 200
    table = Table.read(files[1])
    table["time"] = 24 * (table["time"] - 57500)
    table["flux"], table["error"] = 100 * table["flux"], 100 * table["error"]
    table.write(files[1], overwrite=True)
    files[1] = {"file": files[1], "time_offset": 58000, "time_unit": "h"}
    for start in (58000, 58500):
        curve = read(file=files, time_range=[start, start + 300])[0]
        assert (len(curve.time), curve.time[0] // 500) == (100, start // 500)
        assert curve.flux.mean() == pytest.approx(1, abs=0.5)
    with pytest.raises(InputError, match="no time lies in"):
        read(file=files, time_range=[0, 1])


def test_headers_with_different_zero_points_are_refused(tmp_path):
    rows = np.column_stack(list(observed("interleaved")[0].values()))
    for name, zero in (("a", 2450000), ("b", 2457000)):
        own = rows + np.array([2400000.5 - zero, 0, 0])
        np.savetxt(tmp_path / name, own, header=f"HJD-{zero} flux error")
    with pytest.raises(InputError, match="time_offset = 7000 "):
        read(file=[tmp_path / "a", tmp_path / "b"])


@pytest.mark.parametrize(
    "titles", [("B band", "I band"), ("Hbeta", "Halpha"), ("PC hard data", "PC hardness ratio")]
)
def test_blocks_of_different_bands_or_lines_are_refused(tmp_path, titles):
    rows = np.column_stack(list(observed("interleaved")[0].values()))
    with (tmp_path / "a").open("w") as file:
        for i, title in enumerate(titles):
            np.savetxt(file, rows[i::2], header=title + " of the source")
    with pytest.raises(InputError, match="mixes the bands or lines"):
        read(file=tmp_path / "a")
    assert len(read(file=tmp_path / "a", select={"block": f"{title} of the source"})[0].time) == 100


def test_a_fit_moves_both_curves_by_their_modes_as_plain_clouds_do():
    rng = np.random.default_rng(0)
    curves = (monitoring.through_telescopes(c, "in turn", rng) for c in monitoring.campaign(rng))
    continuum, line = (read(data=each)[0] for each in curves)
    problem = c.model(continuum, line)
    plain = {f"{curve}_telescopes_{n}": 0 for curve in ("continuum", "line") for n in (1, 2)}
    assert plain.keys() <= set(problem.space.free)

    def model(**changes):
        values = c.values_at(problem, **plain | changes)
        found = problem.forward(2).spectra(values)
        assert c.error(found, c.oracle(problem, values, 2**14)) < 0.1
        return problem.mean_flux * found[:, 0]

    still = model()
    moved = model(line_telescopes_2=1.5) - still
    assert moved == pytest.approx(1.5 * line.calibration_modes[:, 1], abs=1e-5)
    echo = np.interp(line.time - 3, continuum.time, continuum.calibration_modes[:, 0])
    assert np.corrcoef(model(continuum_telescopes_1=1) - still, echo)[0, 1] > 0.9
    assert np.array_equal(
        problem.data()["line_curve/calibration_modes"].values, line.calibration_modes
    )
