"""The same measurements in every kind of file."""

import contextlib
import io
from dataclasses import asdict
from pathlib import Path

import h5py
import numpy as np
import pytest
from astropy import units as u
from astropy.io import fits
from astropy.table import Table
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hpcblr.base import InputError
from hpcblr.data import SpectraSource, read_spectra

TIME, FLUX, ERROR = np.array([[54550.0, 54551.5, 54553.0], [1.0, 2.0, 4.0], [0.5, 0.25, 0.125]])
MAG, MAG_ERROR = 16.4 - 2.5 * np.log10(FLUX), 2.5 / np.log(10) * ERROR / FLUX
DATES = ["2008-03-25", "2008-03-26T12:00:00", "2008-03-28 02:00+02:00"]


def text(header, *columns):
    rows = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
    return "\n".join([header, *rows]) + "\n"


def as_fits(*tables):
    buffer = io.BytesIO()
    hdus = [fits.table_to_hdu(Table(t, meta={"EXTNAME": f"T{i}"})) for i, t in enumerate(tables)]
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(buffer)
    return buffer.getvalue()


def as_hdf5(columns, compound=False):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        if compound:
            Table(columns).write(file, path="a/table", serialize_meta=True)
        for name, values in () if compound else columns.items():
            file[f"a/{name}"] = np.asarray(values)
            file[f"a/{name}"].attrs["units"] = str(getattr(values, "unit", ""))
    return buffer.getvalue()


HOURS = {"TIME": TIME * 24 * u.h, "FLUX": FLUX, "FLUX_ERR": ERROR}
CURVES = {
    "fits": (as_fits({"start": [1], "stop": [2]}, HOURS), {}),
    "fits extension": (as_fits(HOURS | {"FLUX": -FLUX}, HOURS), {"table": "t1"}),
    "hdf5 table": (as_hdf5(HOURS, compound=True), {}),
    "hdf5 group": (as_hdf5(HOURS), {}),
    "magnitudes by name": (text("MJD,V_mag,mag_err", TIME, MAG, MAG_ERROR), {}),
    "magnitudes by unit": (text("t,flux (mag),err", TIME, MAG, MAG_ERROR), {}),
    "one unit for both": (text("t,V,err (mag)", TIME, MAG, MAG_ERROR), {"columns": {"flux": "V"}}),
    "magnitudes by key": (text("", TIME, MAG, MAG_ERROR), {"magnitudes": True}),
    "magnitudes by role": (text("", TIME, MAG, MAG_ERROR), {"columns": ["time", "mag", "error"]}),
    "AB quantity": ({"time": TIME, "flux": MAG * u.ABmag, "error": MAG_ERROR * u.mag}, {}),
    "non-detections": (text("t,mag,err", TIME, MAG, MAG_ERROR) + "54554,99.99,9.99\n", {}),
    "flux beside magnitudes": (text("t,mag,magerr,flux,err", TIME, MAG, MAG, FLUX, ERROR), {}),
    "rates": (text("TIME,RATE,ERROR", TIME, FLUX, ERROR), {}),
    "inverse variance": (text("t,f,ivar", TIME, FLUX, ERROR**-2) + "54554,1,0\n", {}),
    "variance": (text("t,f,var", TIME, FLUX, ERROR**2), {}),
    "seconds": (text("", TIME * 86400, FLUX, ERROR), {"time_unit": "seconds"}),
    "offset": (text("", TIME - 54000, FLUX, ERROR), {"time_offset": 54000}),
    "dates": (text("date,flux,error", DATES, FLUX, ERROR), {}),
    "dates without a header": (text("", DATES, FLUX, ERROR), {}),
    "datetime64": (
        {"t": np.array(["2008-03-25", "2008-03-26T12", "2008-03-28"], "M8[s]"), "f": FLUX}
        | {"err": ERROR},
        {},
    ),
    "two clocks": (text("hjd,mjd,f,err", TIME + 2400000.503, TIME, FLUX, ERROR), {}),
    "own error": (
        text("t,flux,flux_err,V,V_err", TIME, MAG, MAG, FLUX, ERROR),
        {"columns": {"flux": "V"}},
    ),
    "by number": (
        text("", MAG, TIME, FLUX, ERROR),
        {"columns": {"time": 2, "flux": 3, "error": 4}},
    ),
    "one band": (
        text("t,f,err,band,ccd", TIME, FLUX, ERROR, "rrr", [1, 2, 1]) + "1,9,1,R,1\n2,9,1,r,3\n",
        {"select": {"band": "r", "ccd": [1, 2]}},
    ),
    "marks": (text("", TIME, FLUX, ERROR) + "54554,0,1\n54555,1,77\n", {"missing": [0, 77]}),
    "range": (
        text("", TIME * 24, FLUX, ERROR) + "1,1,1\n",
        {"time_unit": "h", "time_range": [54550 * 24, 54553 * 24]},
    ),
}
STEADY = text("", TIME, [14.2, 14.3, 14.1], [0.01] * 3)
REFUSED = {
    "bare magnitudes": (STEADY, {}, "Set magnitudes = true"),
    "fluxes as magnitudes": (text("", TIME, FLUX * 1e3, ERROR), {"magnitudes": True}, "cannot be"),
    "bare seconds": (text("", TIME * 86400, FLUX, ERROR), {}, "Set time_unit"),
    "JD among MJD": (text("mjd,f,err", [*TIME[:2], 2454553.5], FLUX, ERROR), {}, "same offset"),
    "two units": (as_fits(HOURS), {"time_unit": "s"}, "Remove `time_unit`"),
    "ambiguous dates": (text("date,f,err", ["01/02/2008"] * 3, FLUX, ERROR), {}, "Write dates as"),
    "spreadsheet days": (text("date,f,err", TIME - 15018, FLUX, ERROR), {}, "offset = 15018"),
    "no rows": ({"t": [], "f": [], "err": []}, {"select": {"t": 1}}, "no row has t"),
    "dates and numbers": (text("t,f,err", [*DATES[:2], 54553], FLUX, ERROR), {}, "among dates"),
    "two bands": (text("t,mag,err,filter", TIME, MAG, ERROR, "grg"), {}, 'filter = "g"'),
    "two scales": (text("t,f,err,band", TIME, 9 * FLUX, ERROR, "grg"), {}, "mixes the bands"),
    "absent band": (
        text("t,f,err,b", TIME, FLUX, ERROR, "grg"),
        {"select": {"b": "i"}},
        "'g', 'r'",
    ),
    "error of another column": (
        text("t,flux,flux_err,V", TIME, FLUX, ERROR, FLUX),
        {"columns": {"flux": "V"}},
        "no column .* for error",
    ),
    "empty range": (STEADY, {"time_range": [1, 2]}, "run from 54550 to 54553"),
    "two tables": (as_fits(HOURS, HOURS), {}, 'table = "T0"'),
    "no table": (as_fits(), {}, "holds no table"),
    "cut fits": (as_fits(HOURS)[:5790], {}, "cannot be read as FITS"),
}


@pytest.mark.parametrize("form", CURVES)
def test_every_light_curve_gives_the_same_numbers(light_curve, form):
    curve, _ = light_curve(CURVES[form][0], **CURVES[form][1])
    np.testing.assert_allclose([curve.time, curve.flux, curve.error], [TIME, FLUX, ERROR], 1e-13)


@pytest.mark.parametrize("form", REFUSED)
def test_a_doubtful_light_curve_is_refused_with_the_remedy(light_curve, form):
    content, keys, cause = REFUSED[form]
    with pytest.raises(InputError, match=cause):
        light_curve(content, **keys)


def test_steady_fluxes_pass_once_they_are_declared(light_curve):
    assert light_curve(STEADY, magnitudes=False)[0].flux[0] == 14.2
    assert light_curve("time,flux,error" + STEADY)[0].flux[0] == 14.2


def test_a_compressed_array_past_the_limit_is_refused_unread(light_curve):
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        for name in ("time", "flux", "error"):
            file.create_dataset(name, (10**10,), float, chunks=True)
    with pytest.raises(InputError, match="more than the limit"):
        light_curve(buffer.getvalue())


def blocks(m):
    lines = [f"# {len(m['time'])} {len(m['wavelength'])}"]
    for time, flux, error in zip(m["time"], m["flux"], m["error"], strict=True):
        lines += [f"# {time}", text("", m["wavelength"], flux, error).strip().replace(",", " "), ""]
    return "\n".join(lines)


def read(folder, **keys):
    return read_spectra(SpectraSource(rest_wavelength=4861, **keys), redshift=0, folder=folder)[0]


def assert_same(one, other):
    np.testing.assert_equal(*(asdict(each) | {"clock": None} for each in (one, other)))


@pytest.mark.parametrize("form", ["blocks", "hdf5", "fits rows", "fits vectors"])
def test_every_series_gives_the_same_spectra(spectra, matrices, long_table, form):
    content = {
        "blocks": lambda: blocks(matrices),
        "hdf5": lambda: as_hdf5(matrices),
        "fits rows": lambda: as_fits(long_table),
        "fits vectors": lambda: as_fits(
            matrices | {"wavelength": np.tile(matrices["wavelength"], (4, 1))}
        ),
    }[form]()
    assert_same(spectra(content)[0], spectra(matrices)[0])


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
def test_matrices_in_four_files(spectra, matrices, tmp_path, turn):
    for role, values in matrices.items():
        np.savetxt(tmp_path / role, turn(np.atleast_2d(values)))
    files = {f"{role}_file": role for role in ("error", "time", "wavelength")}
    assert_same(read(tmp_path, file="flux", **files), spectra(matrices)[0])
    with pytest.raises(InputError, match="8 times and 8 wavelengths"):
        read(tmp_path, file="flux", **files | {"time_file": "wavelength"})


@pytest.fixture
def epoch_files(matrices, tmp_path):
    (tmp_path / "night").mkdir()
    for i in range(4):
        rows = np.c_[matrices["wavelength"], matrices["flux"][i], matrices["error"][i]]
        np.savetxt(tmp_path / f"night/{i}.txt", rows)
    return [f"night/{i}.txt" for i in range(4)]


@pytest.mark.parametrize("header", ["", "Filename,MJD"])
def test_a_file_for_each_epoch(spectra, matrices, epoch_files, tmp_path, header):
    (tmp_path / "list").write_text(text(header, epoch_files[::-1], matrices["time"][::-1]))
    assert_same(read(tmp_path, list_file="list"), spectra(matrices)[0])
    with pytest.raises(InputError, match="as `list_file`"):
        read(tmp_path, file="list")


def test_a_list_gives_widths_and_seasons(matrices, epoch_files, tmp_path):
    listing = text("time,file,resolution", matrices["time"], epoch_files, [1, 2, 3, 4])
    (tmp_path / "list").write_text(listing)
    found = read(tmp_path, list_file="list", time_range=[101, 200], drop_epochs=[2])
    assert found.resolution.width.tolist() == [2, 4]


def test_a_list_of_fits_files_needs_no_dates(spectra, matrices, tmp_path):
    for i, time in enumerate(matrices["time"]):
        row = {role: [matrices[role][i]] for role in ("flux", "error")}
        table = Table(row | {"WAVE": [matrices["wavelength"]]}, meta={"MJD-OBS": time})
        table.write(tmp_path / f"{i}.fits")
    (tmp_path / "list").write_text("".join(f"{i}.fits\n" for i in range(4)))
    assert_same(read(tmp_path, list_file="list"), spectra(matrices)[0])


@pytest.mark.parametrize(
    ("times", "last", "cause"),
    [
        ([1, 2, 3, 3], None, "2.txt and night/3.txt have the same time"),
        ([1, 2, 3, ""], None, "3.txt has no time"),
        ([1, 2, 3, 4], "4860 1 1\n4860 1 1\n", r"3.txt, line 2: .* repeat"),
        ([1, 2, 3, 4], "wave flux(Jy) err\n4860 1 1\n", "differ in their columns, flux unit"),
    ],
)
def test_bad_lists_are_refused(epoch_files, tmp_path, times, last, cause):
    (tmp_path / "list").write_text(text("file,time", epoch_files, times))
    if last:
        (tmp_path / epoch_files[3]).write_text(last)
    with pytest.raises(InputError, match=cause):
        read(tmp_path, list_file="list")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("# 4 8", "# 5 8", "4 blocks, but line 1 gives 5"),
        ("# 103.0\n", "", "line 12: 16 rows follow"),
        ("4856.0 2.0 0.03125\n", "", "line 2: 7 rows follow"),
        ("# 103.0", "# 103 1", "line 22: start each block with one time"),
    ],
)
def test_damaged_blocks_are_refused(spectra, matrices, old, new, cause):
    with pytest.raises(InputError, match=cause):
        spectra(blocks(matrices).replace(old, new))


@settings(
    max_examples=200,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 30) | st.integers(0, 700),
            st.sampled_from([*" \n#,-", "", "nan", "inf", "1e308", "\n# 1\n", "\n# 0 0\n", "x"]),
            st.integers(0, 25),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_malformed_blocks_raise_only_input_errors(spectra, matrices, edits):
    content = blocks(matrices)
    for position, piece, cut in edits:
        content = content[:position] + piece + content[position + cut :]
    with contextlib.suppress(InputError):
        found, _ = spectra(content)
        assert np.isfinite(found.flux).all()
        assert np.all(np.diff(found.time) > 0)


@pytest.mark.parametrize(
    ("keys", "line", "wavelength"),
    [
        ({"line": "H-beta"}, "Hbeta", 4861.32),
        ({"line": "Hβ 4861", "medium": "vacuum"}, "Hbeta", 4862.68),
        ({"rest_wavelength": 4861}, "Hbeta", 4861),
        ({"rest_wavelength": 4840}, None, 4840),
    ],
)
def test_a_single_spectrum_and_its_line(keys, line, wavelength):
    data = np.c_[np.arange(4830.0, 4890), np.arange(60) + 1, np.full(60, 0.5)]
    found, _ = read_spectra(SpectraSource(data=data, **keys), redshift=0, folder=Path())
    assert (found.line, found.snr.tolist()) == (line, [61])
    assert found.rest_wavelength == pytest.approx(wavelength, abs=0.01)


def test_take_equals_dropping_the_other_epochs(spectra, matrices):
    matrices["error"][[1, 3], 0] = np.nan
    matrices["resolution"] = [1, 2, 3, 4]
    taken = spectra(matrices)[0].take([-1, 1])
    assert_same(taken, spectra(matrices, drop_epochs=[0, 2])[0])
    # The reader drops epochs with `take` too, so the two could be wrong together.
    assert (taken.time.tolist(), taken.resolution.width.tolist()) == ([101.5, 107.25], [2, 4])
    np.testing.assert_array_equal(taken.wavelength, matrices["wavelength"][1:])
    np.testing.assert_array_equal(taken.flux, matrices["flux"][[1, 3], 1:])
    np.testing.assert_array_equal(taken.error, matrices["error"][[1, 3], 1:])
