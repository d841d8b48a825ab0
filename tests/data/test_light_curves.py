import io

import numpy as np
import pytest
from astropy import units as u
from astropy.table import QTable, Table
from astropy.time import Time
from astropy.utils.masked import Masked
from pydantic import ValidationError

from hpcblr.base import InputError
from hpcblr.data import LightCurveSource, SpectraSource, write_light_curve

TIME, FLUX, ERROR = np.array([[54500.0, 54501.5, 54503.0], [1.0, 2.0, 4.0], [0.5, 0.25, 0.125]])
COLUMNS = {"time": TIME, "flux": FLUX, "error": ERROR}
WITH_UNITS = QTable({"t": TIME * 24 * u.h, "flux": FLUX * u.Jy, "error": ERROR * 1000 * u.mJy})


def as_ecsv(table):
    text = io.StringIO()
    table.write(text, format="ascii.ecsv")
    return text.getvalue()


def with_garbage(masked):
    mask = [False, False, False, True]
    return {role: masked(np.r_[values, 7.0], mask=mask) for role, values in COLUMNS.items()}


FORMS = {
    "table": Table(COLUMNS),
    "units": WITH_UNITS,
    "ecsv": as_ecsv(WITH_UNITS),
    "masked ecsv": as_ecsv(Table(with_garbage(np.ma.array))),
    "dates": {**COLUMNS, "time": Time(TIME, format="mjd")},
    "structured big-endian float32": Table(COLUMNS)
    .as_array()
    .astype([(c, ">f4") for c in COLUMNS]),
    "strided": {role: values.repeat(2)[::2] for role, values in COLUMNS.items()},
    "read-only": {role: np.broadcast_to(values, 3) for role, values in COLUMNS.items()},
    "lists": {role: values.tolist() for role, values in COLUMNS.items()},
    "rows": np.c_[TIME, FLUX, ERROR],
    "masked": with_garbage(np.ma.array),
    "masked quantity": {**with_garbage(Masked), "time": with_garbage(Masked)["time"] * u.d},
    "mask column": {**with_garbage(lambda values, mask: values), "mask": [0, 0, 0, 4]},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_array_loads(light_curve, form):
    curve, _ = light_curve(FORMS[form])
    np.testing.assert_allclose([curve.time, curve.flux, curve.error], [TIME, FLUX, ERROR], 1e-14)
    assert type(curve.flux) is np.ndarray
    assert curve.flux.dtype == np.dtype(float)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([1, 2, 3], "without named columns"),
        ({**COLUMNS, "error": ERROR[:2]}, r"error has shape \(2,\)"),
        ({**COLUMNS, "flux": [[1], [2, 3]]}, "not an array"),
        ({**COLUMNS, "flux": FLUX + 1j}, r"index \[0\]: the flux"),
        ({**COLUMNS, "error": 0 * ERROR}, "no usable points: 3 of 3"),
        ({role: [] for role in COLUMNS}, "no rows"),
    ],
)
def test_bad_arrays_are_refused(light_curve, data, cause):
    with pytest.raises(InputError, match=cause):
        light_curve(data)


@pytest.mark.parametrize(("frame", "stretch"), [("observed", 3), ("rest", 1)])
def test_times_reach_the_rest_frame(light_curve, frame, stretch):
    curve, _ = light_curve(COLUMNS, redshift=2, frame=frame)
    assert curve.time.tolist() == (TIME / stretch).tolist()


def test_repeated_times_are_kept_in_one_order(light_curve):
    rows = [[1, 5, 2], [1, 5, 1], [1, 4, 3], [0, 9, 1]]
    for order in (rows, rows[::-1]):
        curve, _ = light_curve(np.array(order))
        assert np.c_[curve.time, curve.flux, curve.error].tolist() == rows[::-1]


def test_bad_points_are_masked_and_counted(light_curve):
    curve, notes = light_curve("1 1 nan\n2 1 inf\n3 1 0\n4 1 -1\n5 inf 1\n6 -99 1\n7 2 1\n")
    assert curve.time.tolist() == [7]
    assert "2 of 7 points with a missing or infinite flux (first at line 5)" in notes[0]
    assert "4 of 7 points" in notes[1]


def test_text_under_the_mask_is_ignored(light_curve):
    curve, _ = light_curve("time flux error mask\n1 2 1 False\n2 cloudy 1 TRUE\n")
    assert curve.time.tolist() == [1]


@pytest.mark.parametrize(
    "columns", [["skip", "error", "time", "flux"], {"flux": "f5100", "error": "dF5100"}]
)
def test_columns_choose(light_curve, columns):
    curve, _ = light_curve("flux dF5100 MJD F5100\n9 0.5 100 2\n", columns=columns)
    assert (curve.time[0], curve.flux[0], curve.error[0]) == (100, 2, 0.5)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [(["time", "flux", "error", "skip"], "lists 4"), ({"flux": "V"}, "one column called 'V'")],
)
def test_columns_must_match_the_file(light_curve, columns, cause):
    with pytest.raises(InputError, match=cause):
        light_curve("time flux error\n1 2 1\n", columns=columns)


@pytest.mark.parametrize(
    ("text", "keys", "note"),
    [
        ("time flux error band\n1 2 1 g\n2 3 1 r\n", {}, "different 'band'"),
        ("1 0.1 5\n2 0.1 6\n", {}, "most errors exceed"),
        ("flux time error\n2 3 1\n", {"columns": ["time", "flux", "error"]}, "'time' as flux"),
    ],
)
def test_doubtful_readings_are_noted(light_curve, text, keys, note):
    assert note in light_curve(text, **keys)[1][-1]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"file": None}, "give `file`"),
        ({"data": COLUMNS}, "not both"),
        ({"columns": ["time", "wavelength", "flx", "error"]}, "'flx' is not a role"),
        ({"columns": ["time", "flux", "flux", "error"]}, "twice"),
        ({"columns": ["time", "flux", "error"]}, "wavelength or velocity"),
        ({"window": [5000, 4900]}, "lo below hi"),
    ],
)
def test_the_schema_refuses(keys, cause):
    with pytest.raises(ValidationError, match=cause):
        SpectraSource(**{"file": "a", "rest_wavelength": 4861, **keys})


def test_arrays_stay_out_of_a_dumped_job():
    assert "data" not in LightCurveSource(data=COLUMNS).model_dump()


def test_a_written_curve_reads_back(light_curve, tmp_path):
    data = {"time": TIME + 2400000.12345, "flux": FLUX / 3e17, "error": ERROR / 7e17}
    curve, _ = light_curve(data, redshift=0.3)
    write_light_curve(tmp_path / "out.txt", curve, redshift=0.3)
    again, _ = light_curve((tmp_path / "out.txt").read_text(), redshift=0.3)
    np.testing.assert_allclose(again.time, curve.time, rtol=0, atol=1e-6)
    np.testing.assert_allclose([again.flux, again.error], [curve.flux, curve.error], rtol=1e-6)
