import json
import shutil
import subprocess

import numpy as np
import pytest
from astropy import units
from astropy.table import Table

import hpcblr
from hpcblr.data import read_table
from hpcblr.report import tables
from hpcblr.report.numbers import interval
from hpcblr.report.tables import Row, Sheet
from hpcblr.report.text import tex


def entry(median, down, up, **more):
    return {"median": median, "lower": median - down, "upper": median + up} | more


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (entry(6.8512, 0.1234, 0.0871), "$6.851_{-0.123}^{+0.087}$"),
        (entry(3295.6, 152.2, 198.1), "$3296_{-152}^{+198}$"),
        (entry(-0.001, 0.2, 0.2), "$0.00_{-0.20}^{+0.20}$"),
        (entry(3.21e-8, 2.2e-9, 3.3e-9), r"$3.21_{-0.22}^{+0.33}\times10^{-8}$"),
        (entry(-7, 1, 1, upper_limit=-6.216), "$< -6.22$"),
        (entry(1e-5, 0, 0, upper_limit=3.3e-5), r"$< 3.3\times10^{-5}$"),
        (entry(300.0, 0, 0), "$300$"),
    ],
)
def test_digits_and_limits(given, expected):
    assert f"& {expected} " in tables.as_latex([Sheet("", ["x", "y"], [Row("x", [given])])])


def test_a_missing_number_is_blank():
    assert interval({"median": None}) == ("", "", "")


def test_a_name_that_starts_as_a_comment_is_read_back(tmp_path):
    records = [{"name": name, "x": 1.5, "note": "a; b"} for name in ("#1", "%2", "c")]
    for text in (tables.as_csv(records), tables.as_ecsv(records, {})):
        (tmp_path / "table").write_text(text)
        assert list(read_table(tmp_path / "table")["name"]) == ["#1", "%2", "c"]


def test_text_stays_text():
    assert tex("Hβ é 5% 星\n") == r"H$\beta$ \'{e} 5\% [U+661F] "
    assert tables.as_csv([{"name": "=1+1", "x": -1.5}]) == "name,x\n'=1+1,-1.5"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.slow
def test_latex_compiles(small_result, survey, tmp_path, cli):
    name = "[*" + "".join(map(chr, [*range(1, 0x180), *range(0x391, 0x3CA)]))
    rows = [Row(name[i : i + 20], ["text"]) for i in range(0, len(name), 6)]
    parts = [
        cli("summary", small_result, "--virial", "--format", "latex").stdout,
        cli("lag", small_result, "--resamplings", 50, "--format", "latex").stdout,
        cli(
            "population",
            survey,
            "-p",
            "log_mass",
            "--repeats",
            "--against",
            "sigma_star",
            "--format",
            "latex",
        ).stdout,
        cli("summary", survey, "--format", "latex").stdout,
        tables.as_latex([Sheet(name, ["a", "b"], rows)]),
    ]
    assert all("tabular" in part for part in parts)
    document = [r"\documentclass{article}", r"\begin{document}", *parts, r"\end{document}"]
    (tmp_path / "paper.tex").write_text("\n".join(document), "ascii")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL, check=False
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-1000:]


def test_virial_factors_and_the_eddington_ratio(small_result, cli):
    words = "summary", small_result, "--log-vp-sigma", "6.25", "--log-vp-fwhm", "7,0.5"
    found = json.loads(cli(*words, "--format", "json").stdout)["parameters"]
    mass = found["log_mass"]
    assert found["log_f_sigma"]["upper"] == pytest.approx(mass["upper"] - 6.25)
    assert found["log_f_fwhm"]["upper"] - found["log_f_fwhm"]["lower"] > 0.9
    expected = np.log10(9e43 / (1.26e38 * 10 ** mass["median"]))
    assert found["log_eddington"]["median"] == pytest.approx(expected, abs=0.005)
    rows = Table.read(cli(*words, "--format", "ecsv").stdout, format="ascii.ecsv")
    assert rows[rows["parameter"] == "log_f_sigma"]["upper"][-1] == found["log_f_sigma"]["upper"]
    assert rows.meta["converged"] is True
    refused = cli("summary", small_result, "--log-vp-sigma", "1.3e6")
    assert refused.exit_code == 2
    assert "logarithm" in refused.stderr


def test_samples_as_a_table(small_result, tmp_path):
    result = hpcblr.load(small_result)
    result.to_table(None).write(tmp_path / "samples.ecsv")
    table = Table.read(tmp_path / "samples.ecsv")
    assert table["weight"] @ table["mu"] == pytest.approx(result.weights() @ result.samples["mu"])
    assert table["mu"].unit.to(units.lyr) == pytest.approx(1 / 365.25, rel=1e-5)
    assert table["log_mass"].unit == units.dex(units.solMass)
    assert table.meta["converged"] is True
    cut = np.median(result.to_table(200)["theta_i"])
    assert result.to_table(200, where=f"theta_i > {cut}")["theta_i"].min() > cut


def test_samples_for_arviz(small_result):
    result = hpcblr.load(small_result)
    drawn = result.to_arviz(300)["posterior"]["theta_i"]
    assert (drawn.dims, drawn.attrs["units"]) == (("chain", "draw"), "deg")
    np.testing.assert_array_equal(drawn[0], result.posterior(300)["theta_i"])


@pytest.mark.slow
def test_references_follow_what_was_used(small_result, survey):
    full = " ".join(hpcblr.load(small_result).references())
    single = " ".join(hpcblr.load(hpcblr.status(survey).tasks[1].result).references())
    assert "Pancoast et al. 2014" in full
    assert "Raimundo" not in full
    assert "Raimundo" in single
    assert "Bentz" not in single  # The job gave the lag itself.
