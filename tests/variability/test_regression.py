"""The regression against closed forms, known truth and the published relations."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from hpcblr.analysis.regression import regress
from hpcblr.analysis.regression_sampler import effective_sizes
from hpcblr.base import InputError
from hpcblr.cli import app
from hpcblr.variability.relations import Relation, built_in

TABLE = Path(__file__).parents[2] / "jobs/variability-relation/kelly2013.csv"


def medians(result):
    return np.array([entry["median"] for entry in result.summary["parameters"].values()])


@pytest.mark.parametrize(
    ("y", "x", "options", "published", "errors"),
    [
        (
            "log_rsvp_x",
            "log_mbh",
            {"pivot": 8, "upper_limit": "x_limit"},
            (-6.81, -1.12, 0.46),
            (0.13, 0.13, 0.10),
        ),
        (
            "log_mbh",
            "log_rsvp_x",
            {"pivot": -7, "exclude": "x_limit"},
            (8.07, -0.73, 0.38),
            (0.10, 0.09, 0.08),
        ),
        ("log_rsvp_opt", "log_mbh", {"pivot": 8}, (-8.11, -0.50, 0.47), (0.09, 0.13, 0.07)),
    ],
    ids=["eq. 26", "eq. 27", "eq. 28"],
)
def test_published_relations(y, x, options, published, errors):
    assert (np.abs(medians(regress(TABLE, y, x, **options)) - published) < errors).all()


def test_the_built_in_optical_relation_is_the_fit_to_the_table():
    fitted, ours = regress(TABLE, "log_mbh", "log_rsvp_opt", pivot=-8).relation, built_in("optical")
    assert np.median(ours.draws, axis=0) == pytest.approx(
        np.median(fitted.draws, axis=0), abs=0.035
    )
    assert np.std(ours.draws, axis=0) == pytest.approx(np.std(fitted.draws, axis=0), abs=0.02)
    assert ours.covariates[0].range == fitted.covariates[0].range


def test_exact_values_give_the_closed_form():
    rng, n = np.random.default_rng(0), 12
    x = rng.normal(3, 2, n)
    y = 1 + 2 * x + rng.normal(0, 0.5, n)
    samples = regress({"x": x, "y": y}, x_error=0, y_error=0, target_ess=8000).samples
    (slope, _), (squares,), *_ = np.polyfit(x, y, 1, full=True)
    width = np.sqrt(squares / (n - 4) / n / x.var())
    assert stats.kstest(samples["slope_x"], stats.t(n - 4, slope, width).cdf).statistic < 0.02
    assert stats.kstest(squares / samples["scatter"] ** 2, stats.chi2(n - 4).cdf).statistic < 0.02


def test_truth_is_recovered_with_everything_at_once():
    """Two covariates in two clumps, large and correlated errors, and limits on both sides."""
    rng, n = np.random.default_rng(1), 500
    xi = rng.normal(0, 0.6, (n, 2)) + np.where(rng.random((n, 1)) < 0.3, [2.0, 1], [-0.5, 0])
    errors, deviates = rng.uniform(0.2, 0.6, (n, 3)), rng.standard_normal((n, 3))
    deviates[:, 2] = -0.7 * deviates[:, 0] + np.sqrt(0.51) * deviates[:, 2]
    a, b, y = (np.c_[xi, 1 + xi @ [1.5, -1] + rng.normal(0, 0.4, n)] + errors * deviates).T
    table = {"a": a, "b": b, "y": y.clip(-0.5, 4), "low": y < -0.5, "high": y > 4}
    table |= dict(zip(["a_err", "e_b", "sigma_y"], errors.T, strict=True))
    result = regress(
        table,
        x=["a", "b"],
        correlation=[-0.7, 0],
        upper_limit="low",
        lower_limit="high",
        target_ess=100,
    )
    assert result.converged
    assert result.summary["limits"] == ((y < -0.5) | (y > 4)).sum() > 100
    for values, truth in zip(result.samples.values(), (1, 1.5, -1, 0.4), strict=True):
        assert abs(np.median(values) - truth) < 3 * values.std() < 0.45
    assert np.linalg.lstsq(np.c_[a, b, 0 * a + 1], table["y"])[0][0] < 1.1


def test_effective_sizes_allow_for_correlation_and_disagreement():
    draws = np.random.default_rng(2).standard_normal((400, 8, 3))
    draws[..., 1] = draws[::10, :, 1].repeat(10, axis=0)
    draws[..., 2] += 5 * np.arange(8)
    assert effective_sizes(draws) == pytest.approx([3200, 320, 8], rel=0.3)


def test_limits_can_be_marked_in_three_ways(tmp_path):
    rng = np.random.default_rng(3)
    x = rng.normal(0, 1, 20).round(2)
    y = (x + rng.normal(0, 0.3, 20)).round(2)
    limit = y < -0.6
    table = {"x": x, "y": np.where(limit, -0.6, y), "dy": np.where(limit, 0, 0.1), "flag": limit}
    with pytest.raises(InputError, match="--zero-error"):
        regress(table, x_error=0.1)
    expected = regress(table, x_error=0.1, upper_limit="flag").summary
    assert expected["limits"] == limit.sum() > 0
    assert regress(table, x_error=0.1, zero_error="limit").summary == expected
    rows = [f"{a};<-0.6;" if b < -0.6 else f"{a};{b};0.1" for a, b in zip(x, y, strict=True)]
    (tmp_path / "t.csv").write_text("\n".join(["X;Y;Y error", *rows[::-1]]))
    assert regress(tmp_path / "t.csv", x_error=0.1).summary == expected


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"x_error": None}, "usual name for the error of x"),
        ({}, {"y_error": -1}, "negative"),
        ({}, {"x": "z"}, "column called 'z'"),
        ({}, {"pivot": [1, 2]}, "one for each"),
        ({}, {"correlation": 1}, "correlations"),
        ({}, {"upper_limit": "x"}, "1 or 0"),
        ({"x": np.ones(9)}, {}, "the same in every row"),
        ({"z": 2 * np.arange(9)}, {"x": ["x", "z"]}, "follows exactly"),
        ({"y": np.r_[1:5, np.full(5, np.nan)]}, {}, "4 usable rows"),
        ({"y": ["7.1 ± 0.2"] * 9}, {}, "not a number"),
    ],
)
def test_bad_tables_are_refused(columns, options, message):
    table = {"x": np.arange(9), "y": np.arange(9) ** 2} | columns
    with pytest.raises(InputError, match=message):
        regress(table, **{"x_error": 0.1, "y_error": 0.1} | options)


def test_the_command_prints_and_saves(tmp_path):
    saved = tmp_path / "relation.json"
    command = ["regress", str(TABLE), "-y", "log_mbh", "-x", "log_rsvp_opt", "--pivot", "-8"]
    run = CliRunner().invoke(app, [*command, "-o", str(saved), "--format", "json"])
    slope = json.loads(run.stdout)["parameters"]["slope_log_rsvp_opt"]["median"]
    assert np.median(Relation.read(saved).draws, axis=0)[1] == pytest.approx(slope, abs=0.02)
    assert CliRunner().invoke(app, [*command, "-o", str(saved)]).exit_code == 2
    assert "(log_rsvp_opt + 8)" in CliRunner().invoke(app, command).stdout
    assert (
        f"slope_log_rsvp_opt,{slope},"
        in CliRunner().invoke(app, [*command, "--format", "csv"]).stdout
    )
