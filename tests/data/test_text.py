"""One small light curve, saved in the ways that people and programs save it."""

import contextlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hpcblr.base import InputError
from hpcblr.data import read_table

ROWS = "54500.5 -1.25 0.5\n54501.5 2.5 0.25\n54503.0 3.75 0.125\n"
CSV = ROWS.replace(" ", ",")
REVERSED = "0.5 -1.25 54500.5\n0.25 2.5 54501.5\n0.125 3.75 54503.0\n"
SAME = {
    "bare": ROWS,
    "aligned with tabs": ROWS.replace(" ", "\t").replace("\t", "\t\t", 1),
    "commas and spaces": "Time, Flux, Flux Error\n" + ROWS.replace(" ", ", "),
    "decimal commas": "t;f;err\n" + ROWS.replace(" ", ";").replace(".", ","),
    "spaced decimal commas": ROWS.replace(".", ","),
    "windows": "\ufeff" + ("MJD,FLUX,E_FLUX\n" + CSV).replace("\n", "\r\n"),
    "spreadsheet": "sep=,\nArp 151,,,\n,,,\ntime,flux,error,\n" + CSV.replace("\n", ",\n") + ",,,",
    "quoted": '"time", "flux", "error"\n' + CSV.replace("2.5", ' "2.5"'),
    "title": "Arp 151 continuum\n\n" + ROWS,
    "title as wide as the header": "Our light curve\nerror flux time\n--- --- ---\n" + REVERSED,
    "commented header": "# B band\n# sigma flux HJD-2400000\n# made by hand\n" + REVERSED,
    "labelled header": "# Columns: error, flux, time\n" + REVERSED,
    "header below another": "# time flux error\nerror flux time\n" + REVERSED,
    "prose comment": "# flux in mJy\n" + ROWS,
    "long comments": "# nothing\n" * 500 + ROWS.replace("\n", " # fine\n\n% x\n"),
    "units": "time (days) flux [mJy] error [mJy]\n" + ROWS,
    "row of units": "time flux error\n(d) (mJy) (mJy)\n" + ROWS,
    "fortran and typeset": ROWS.replace("2.5", "0.25D+01").replace("-", "−"),
    "text column": "# MJD fnu fnu_err [1E-28 erg/s/cm2/Hz] site\n" + ROWS.replace("\n", " MDM\n"),
}
REFUSED = {
    "empty": ("\n# nothing\n", "holds no table"),
    "header only": ("time flux error\n", "no rows"),
    "short row": ("# a\n\n" + ROWS + "54504 1\n" + ROWS, "line 6: the number of columns"),
    "short first row": ("54499.5 1\n" + ROWS, "line 2: .* line 1"),
    "damaged first row": ("5449x.5 1 1\n" + ROWS, "line 1: the time '5449x.5'"),
    "total": (ROWS + "\nTotal 5 1\n", "line 5: the time 'Total'"),
    "thousands or decimals": ("54,500;1;1\n54,501;2;1\n", "line 1: the time '54,500'"),
    "commas among points": ("54500.5;1,25;1\n54501.5;2;1\n", "line 1: the flux '1,25'"),
    "bare thousands": ("time,flux,error\n" + CSV.replace("54", "54,"), "line 1: .*thousands"),
    "open quote": (CSV + '1,"2,3\n', "line 4: close the quot"),
    "fourth column": (ROWS.replace("\n", " 1\n"), "4 columns and no header"),
    "two times": ("hjd mjd flux err\n" + ROWS.replace("\n", " 1\n"), "more than one .* time"),
    "relative errors": ("time flux error(%)\n" + ROWS, "unit of the flux"),
    "unit of time": ("time[m] flux error\n" + ROWS, "'m', which cannot be converted"),
    "fits": ("SIMPLE  =                    T".ljust(2880), "FITS"),
    "hdf5": (b"\x89HDF\r\n\x1a\n\0\0", "HDF5"),
    "late bad byte": (ROWS.encode() * 999 + b"# \xc5\n", "UTF-8"),
    "broken ecsv": ("# %ECSV 1.0\n# ---\n# datatype: 3\n" + ROWS, "not valid ECSV"),
    "too long": ("1 1 1\n" * 2_000_001, "limit of 2,000,000"),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_numbers(light_curve, form):
    curve, _ = light_curve(SAME[form])
    assert curve.time.tolist() == [54500.5, 54501.5, 54503.0]
    assert curve.flux.tolist() == [-1.25, 2.5, 3.75]
    assert curve.error.tolist() == [0.5, 0.25, 0.125]


@pytest.mark.parametrize("form", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(light_curve, form):
    text, cause = REFUSED[form]
    with pytest.raises(InputError, match=rf"in\.txt.*{cause}"):
        light_curve(text)


@pytest.mark.parametrize("cell", ["", "n/a", "NaN", "#DIV/0!", "--"])
def test_a_missing_cell_masks_its_row(light_curve, cell):
    curve, notes = light_curve(f"time,flux,error\n{cell},1,1\n{CSV}")
    assert curve.flux.tolist() == [-1.25, 2.5, 3.75]
    assert "1 of 4 points" in notes[0]
    assert "line 2" in notes[0]


PIECES = [*' \t\n\n,;#"(]-\0', "1", "2.5", "4861", "1e308", "nan", "time", "flux", "error", "mask"]


@settings(
    max_examples=300,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(st.integers(0, 90), st.sampled_from(PIECES)), min_size=1, max_size=4))
def test_damage_raises_only_input_errors(light_curve, spectra, tmp_path, edits):
    for read, text in (
        (light_curve, "time,flux,error\n" + CSV),
        (spectra, "".join(f"{t} {w} 1 1\n" for t in (1, 2) for w in (4858, 4860, 4862, 4864))),
    ):
        for position, piece in edits:
            text = text[:position] + piece + text[position + 1 :]
        with contextlib.suppress(InputError):
            result, _ = read(text)
            assert np.isfinite(result.flux).all()
            assert (result.error > 0).all()
        with contextlib.suppress(InputError):
            read_table(tmp_path / "in.txt")


@pytest.mark.parametrize(
    "text",
    [
        "My objects\n\nName,redshift,spectra.file\n0957,,a b.txt\nArp 151,0.02,c.txt\n",
        '# Name redshift spectra.file\n\n\n0957 nan "a b.txt"\n"Arp 151" 0.02 c.txt\n',
        "one\ttwo\tthree\n\nName\tredshift\tspectra.file\n0957\t\ta b.txt\nArp 151\t0,02\tc.txt\n",
    ],
)
def test_object_lists_keep_their_text(tmp_path, text):
    (tmp_path / "objects").write_text(text)
    table = read_table(tmp_path / "objects")
    assert {name: table[name].tolist() for name in table.colnames} == {
        "Name": ["0957", "Arp 151"],
        "redshift": [None, 0.02],
        "spectra.file": ["a b.txt", "c.txt"],
    }
    assert table.meta["lines"].tolist() == [4, 5]


def test_an_object_without_numbers_is_not_taken_for_units(tmp_path):
    (tmp_path / "objects").write_text("name\nMrk50\n0957\n1226\n")
    assert read_table(tmp_path / "objects")["name"].tolist() == ["Mrk50", "0957", "1226"]


def test_repeated_names_and_missing_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "objects")
    (tmp_path / "objects").write_text("name,z,z\na,1,2\n")
    with pytest.raises(InputError, match="two columns are called 'z'"):
        read_table(tmp_path / "objects")
