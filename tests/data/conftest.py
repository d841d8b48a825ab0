import numpy as np
import pytest

from hpcblr.data import LightCurveSource, SpectraSource, read_light_curve, read_spectra


@pytest.fixture
def keys_for(tmp_path):
    """Text or bytes become a file; anything else is passed as `data`."""

    def keys(given):
        if not isinstance(given, str | bytes):
            return {"data": given}
        (tmp_path / "in.txt").write_bytes(given.encode() if isinstance(given, str) else given)
        return {"file": "in.txt"}

    return keys


@pytest.fixture
def light_curve(keys_for, tmp_path):
    def read(given, redshift=0.0, **keys):
        source = LightCurveSource(**keys_for(given), **keys)
        return read_light_curve(source, redshift=redshift, folder=tmp_path)

    return read


@pytest.fixture
def spectra(keys_for, tmp_path):
    def read(given, redshift=0.0, **keys):
        source = SpectraSource(**keys_for(given), **{"rest_wavelength": 4861.0, **keys})
        return read_spectra(source, redshift=redshift, folder=tmp_path)

    return read


@pytest.fixture
def matrices():
    """Four epochs of eight pixels, with no two fluxes or errors alike."""
    count = np.arange(32.0).reshape(4, 8)
    return {
        "time": np.array([100.0, 101.5, 103.0, 107.25]),
        "wavelength": 4854.0 + 2 * np.arange(8),
        "flux": 1 + count,
        "error": (1 + count) / 64,
    }


@pytest.fixture
def long_table(matrices):
    time, wavelength = np.meshgrid(matrices["time"], matrices["wavelength"], indexing="ij")
    columns = {**matrices, "time": time, "wavelength": wavelength}
    return {role: values.flatten() for role, values in columns.items()}
