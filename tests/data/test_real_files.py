"""Files as their authors saved them."""

import tomllib

import numpy as np
import pytest

from hpcblr.data import check_campaign


@pytest.mark.parametrize(("name", "time_column"), [("arp151", 1), ("mock-inflow", 0)])
def test_campaigns_load(test_data, light_curve, spectra, name, time_column):
    job = tomllib.loads((test_data / name / "job.toml").read_text())
    paths = {key: test_data / name / job[key].pop("file") for key in ("continuum", "spectra")}
    curve, _ = light_curve(paths["continuum"].read_bytes(), job["redshift"])
    series, notes = spectra(paths["spectra"].read_bytes(), job["redshift"], **job["spectra"])
    check_campaign(curve, series)
    rows = np.loadtxt(paths["spectra"])
    np.testing.assert_array_equal(series.flux, rows[:, 2].reshape(43, 73))
    np.testing.assert_allclose(series.time * 1.0211, rows[::73, time_column])
    assert (len(curve.time), notes) == (84, [])


@pytest.mark.parametrize(
    ("name", "points"),
    [("ngc5548/c5100.txt", 1548), ("3c120/3C120Hbeta.txt", 85), ("formats/rm160_cont.dat", 876)],
)
def test_light_curves_load(test_data, light_curve, name, points):
    assert len(light_curve((test_data / name).read_bytes())[0].time) == points
