import csv
import json

import numpy as np
import pytest

import hpcblr
from hpcblr.analysis.selection import select
from hpcblr.report.numbers import interval


def test_formats_agree(tiny_result, cli):
    summary = json.loads(cli("summary", tiny_result, "--format", "json").stdout)
    entry = summary["parameters"]["log_mass"]
    assert summary["converged"] is True
    assert summary["likelihood_calls"] > 0 < summary["cpu_seconds"]
    rows = csv.DictReader(cli("summary", tiny_result, "--format", "csv").stdout.splitlines())
    row = next(row for row in rows if (row["parameter"], row["mode"]) == ("log_mass", "all"))
    assert (float(row["upper"]), row["unit"]) == (entry["upper"], "dex(solMass)")
    shown = (summary["modes"][0]["parameters"])["log_mass"]
    median, down, up = interval(shown)
    assert (
        f"${median}_{{-{down}}}^{{+{up}}}$"
        in cli("summary", tiny_result, "--format", "latex").stdout
    )
    line = next(
        x for x in cli("summary", tiny_result).stdout.splitlines() if x.startswith("log_mass")
    )
    assert line.split()[1:5] == [median, down, up, "7"]


@pytest.mark.parametrize("calls", [1000, 10**9])
def test_every_format_says_when_a_run_is_unconverged(calls, tiny_job, tmp_path, cli):
    path, name = tmp_path / "short.h5", r"[red]50% & \input{x}"
    overrides = {"sampler.max_calls": min(calls, 60_000), "sampler.target_ess": 1e5, "name": name}
    assert not hpcblr.fit(tiny_job, path, overrides=overrides).converged
    table, latex, rows, data = (
        cli("summary", path, "--format", f).stdout for f in ("table", "latex", "csv", "json")
    )
    assert f"{name}: NOT CONVERGED (reached sampler.max_calls)" in table
    assert r"50\% \& \textbackslash{}input\{x\}" in latex
    assert "NOT CONVERGED" in latex
    assert {row["converged"] for row in csv.DictReader(rows.splitlines())} == {"False"}
    assert json.loads(data)["converged"] is False


def test_where_gives_that_part_of_the_posterior(tiny_result):
    result = hpcblr.load(tiny_result)
    whole = result.summary()
    cut = whole["parameters"]["mu"]["median"]
    part = result.summary(where=f"mu > {cut}")
    weight = result.weights() @ (result.samples["mu"] > cut)
    assert part["where"]["weight"] == pytest.approx(weight)
    assert part["log_evidence"] == pytest.approx(whole["log_evidence"] + np.log(weight))
    assert part["parameters"]["mu"]["lower"] > cut
    tail = np.quantile(result.samples["mu"], 0.995, weights=result.weights(), method="inverted_cdf")
    assert not result.summary(where=f"mu >= {tail}")["converged"]
    with pytest.raises(hpcblr.InputError, match="no sample"):
        result.summary(where="mu < 0")


def test_equally_weighted_posterior(tiny_result):
    result = hpcblr.load(tiny_result)
    expected = result.weights() @ result.samples["mu"]
    assert result.posterior(4000)["mu"].mean() == pytest.approx(expected, rel=0.02)


def test_conditions():
    columns = {"a": np.arange(5.0), "b": -np.arange(5.0)}
    assert select("0 < a <= 2 or b < -3 and a > b", columns).tolist() == [0, 1, 1, 0, 1]
    for bad in ("a", "a == 1", "c > 1", "print(1) > 0", "a >", "a.real > 1"):
        with pytest.raises(hpcblr.InputError):
            select(bad, columns)


def test_strict_tells_a_limit_of_calls_from_one_of_time(tiny_job, tmp_path, cli):
    command = ("fit", tiny_job, "-o", tmp_path / "r.h5", "--strict")
    assert cli(*command, "--max-time", 0).exit_code == 75
    assert cli(*command, "--set", "sampler.max_calls=1").exit_code == 1
