"""`extract` on spectra whose every component is known."""

import re

import numpy as np
import pytest
from astropy import units as u
from astropy.io import fits
from astropy.table import Table

from hpcblr.base import SPEED_OF_LIGHT, InputError

REST = 10 ** np.arange(np.log10(3850), np.log10(5600), 1e-4)
KEYS = {"line": "Hbeta", "rest_wavelength": None, "medium": "vacuum", "extract": True}


def gaussian(centre, sigma, shift=0.0, wavelength=REST):
    """Of unit flux, averaged over each pixel."""
    fine = wavelength[:, None] * 10 ** (1e-4 * np.linspace(-0.45, 0.45, 10))
    x = (SPEED_OF_LIGHT * (fine / centre - 1) - shift) / sigma
    return np.exp(-(x**2) / 2).mean(axis=1) / (2.5066 * sigma * centre / SPEED_OF_LIGHT)


def quasar(z=0.0, broad=1500, oiii=400, extra=0.0, noise=0.0, seed=0):
    continuum = 30 - (REST - 5100) / 100
    doublet = gaussian(5008.24, 150, 120) + gaussian(4960.295, 150, 120) / 2.98
    flux = continuum + 2000 * gaussian(4862.68, broad) + oiii * doublet + extra
    flux += noise * np.random.default_rng(seed).normal(size=len(REST))
    error = np.full(len(REST), noise or 0.5)
    return {"wavelength": REST * (1 + z), "flux": flux / (1 + z), "error": error / (1 + z)}


@pytest.mark.parametrize(("z", "broad"), [(0, 1500), (0.7, 900), (0.1, 3500)])
def test_the_broad_line_alone_is_left(spectra, z, broad):
    found, notes = spectra(quasar(z, broad), z, resolution=90, **KEYS)
    truth = 2000 * gaussian(4862.68, broad, wavelength=found.wavelength)
    assert np.abs((1 + z) * found.flux - truth)[found.usable].max() < 0.01 * truth.max()
    assert truth[[0, -1]].max() < 0.05 * truth.max()
    assert found.narrow_width[0] == pytest.approx(120, abs=2)
    assert found.systemic_velocity[0] == pytest.approx(120, abs=2)
    assert "decomposition" not in "".join(notes)


def test_narrow_line_errors_match_the_scatter(spectra):
    found = [spectra(quasar(noise=1.5, seed=s), resolution=90, **KEYS)[0] for s in range(24)]
    for name in ("narrow_width", "systemic_velocity"):
        value, error = np.array([getattr(one, name) for one in found]).T
        assert 0.55 < np.sqrt(np.mean(((value - 120) / error) ** 2)) < 1.5


def test_the_luminosity_does_not_depend_on_redshift_or_unit(spectra):
    data = quasar(z=0.5)
    found = spectra(data, 0.5, flux_unit="1E-17 erg/cm^2/s/Ang", **KEYS)[0]
    assert found.flux_5100 / 30e-17 == pytest.approx(1, rel=1e-3)
    density = u.spectral_density(data["wavelength"] * u.AA)
    for role in ("flux", "error"):
        data[role] = (data[role] * u.Unit("1e-17 erg/(s cm2 Angstrom)")).to(u.mJy, density)
    assert spectra(data, 0.5, **KEYS)[0].flux_5100 / 30e-17 == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("keys", [{}, {"frame": "rest", "flux_unit": "erg/s/cm2/A"}])
def test_no_luminosity_is_guessed(spectra, keys):
    found, notes = spectra(quasar(), **KEYS, **keys)
    assert found.flux_5100 is None
    assert "to measure the luminosity" in "".join(notes)


def test_each_epoch_has_its_own_continuum(spectra):
    data = quasar()
    series = {
        "time": [1, 2, 3],
        "wavelength": REST,
        "flux": data["flux"] + np.array([[0], [6], [-3]]),
        "error": np.tile(data["error"], (3, 1)),
    }
    series["flux"][0, np.searchsorted(REST, 5100)] += 500  # A cosmic ray.
    found = spectra(series, flux_unit="erg/s/cm2/A", **KEYS)[0]
    assert np.ptp(found.flux, axis=0).max() < 0.01
    assert found.flux_5100 == pytest.approx(31, abs=0.02)
    assert found.take([1]).flux_5100 == pytest.approx(36, abs=0.02)


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (1500 * gaussian(4560, 3500), "strong Fe II"),
        (-250 * gaussian(3934, 450), "strong host light .Ca II K"),
        (-90 * gaussian(5177, 500), "strong host light .Mg b"),
    ],
)
def test_contamination_is_reported(spectra, extra, cause):
    notes = spectra(quasar(extra=extra, noise=0.7), **KEYS)[1]
    assert re.search(f"needs a full decomposition: {cause}", "".join(notes))


def test_without_oiii_nothing_is_measured(spectra):
    found, notes = spectra(quasar(oiii=0, noise=1), resolution=90, **KEYS)
    assert (found.narrow_width, found.systemic_velocity) == (None, None)
    assert "not clearly seen" in "".join(notes)


def test_other_lines_have_their_neighbours_masked(spectra):
    wavelength = 10 ** np.arange(np.log10(6100), np.log10(7000), 1e-4)
    broad = 5000 * gaussian(6564.61, 1500, wavelength=wavelength)
    flux = 20 + broad + 300 * gaussian(6585.27, 90, wavelength=wavelength)
    data = {"wavelength": wavelength, "flux": flux, "error": np.ones(len(flux))}
    found = spectra(data, **KEYS | {"line": "H-alpha"})[0]
    truth = np.interp(found.wavelength, wavelength, broad)
    assert np.abs(found.flux - truth)[found.usable].max() < 0.2


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"extract": False}, "continuum has not been subtracted"),
        ({"extract": False, "window": [4800, 4930]}, "continuum has not been subtracted"),
        ({"mask": [[5070, 5130]]}, "no usable data in the continuum window 5080–5120"),
        ({"continuum_windows": [[4900, 4910], [5080, 5120]]}, "either side"),
        ({"line": None, "rest_wavelength": 4341}, "no usual side windows"),
        ({"flux_unit": "counts"}, "not a flux density"),
        ({"line": None, "rest_wavelength": 4861.33}, "in vacuum, where Hbeta is at 4862.68"),
    ],
)
def test_refusals(spectra, keys, cause):
    with pytest.raises(InputError, match=cause):
        spectra(quasar(), **KEYS | keys)


@pytest.mark.parametrize("unit", [None, "10^-17 ergs/s/cm^2/Angs"])
def test_an_sdss_file_needs_no_header(spectra, tmp_path, unit):
    data = quasar(z=0.2)
    columns = {"FLUX": data["flux"], "LOGLAM": np.log10(data["wavelength"])}
    columns |= {"IVAR": data["error"] ** -2, "WDISP": np.full(len(REST), 90 / 69.03)}
    table = Table(columns, meta={"EXTNAME": "COADD"})
    table.write(tmp_path / "spec.fits")
    if unit:
        fits.setval(tmp_path / "spec.fits", "TUNIT1", value=unit, ext=1)
    found, _ = spectra((tmp_path / "spec.fits").read_bytes(), 0.2, **KEYS | {"medium": None})
    measured = found.narrow_width[0], found.systemic_velocity[0], found.flux_5100 / 1e-17
    assert measured == pytest.approx((120, 120, 30), rel=0.02)
