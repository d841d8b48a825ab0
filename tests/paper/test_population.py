import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from astropy.table import Table
from scipy import stats

import hpcblr
from hpcblr.analysis import hierarchy
from hpcblr.analysis.members import SAMPLES, Member, split_normal
from hpcblr.analysis.population import describe
from hpcblr.campaign.population import population
from hpcblr.parameters import Distribution
from hpcblr.parameters.priors import log_uniform, normal, uniform

PUBLISHED = Path(__file__).parents[2] / "jobs" / "population" / "pancoast2014.csv"


def member(index, priors, **samples):
    header = SimpleNamespace(
        method="reverberation", free_priors=lambda: priors, columns=list(samples), units={}
    )
    return Member(f"object {index}", samples, header)


def consistent(samples, truth, widest):
    """The truth is within three standard deviations, and those are small enough to tell."""
    assert samples.std() < widest
    assert samples.mean() == pytest.approx(truth, abs=3 * samples.std())


def test_the_mean_virial_factor_of_pancoast_2014(cli):
    found = json.loads(cli("population", PUBLISHED, "--format", "json").stdout)["quantities"]
    published = {"log_f_sigma": (0.68, 0.40, 0.75, 0.40), "log_f_fwhm": (-0.07, 0.40, 0.77, 0.38)}
    for name, expected in published.items():
        entries = found[name]["parameters"]
        numbers = [
            entries[key][moment] for key in ("mean", "dispersion") for moment in ("mean", "sd")
        ]
        # The paper had the full posteriors. From its table, log f_σ's dispersion is 0.085 higher.
        misses = np.subtract(numbers, expected) - [0, 0, 0.085 * (name == "log_f_sigma"), 0]
        assert np.abs(misses).max() < 0.04
        assert list(found[name]["trends"]) == ["theta_i", "log_mass"]
        assert found[name]["trends"]["theta_i"]["p_positive"] < 0.15


def test_the_grid_equals_the_exact_posterior_for_gaussian_errors():
    rng = np.random.default_rng(0)
    errors = rng.uniform(0.1, 0.4, 30)
    values = rng.normal(5, np.hypot(0.3, errors))
    y = np.array([split_normal("y", v, e, e) for v, e in zip(values, errors, strict=True)])
    found = hierarchy.infer(y, np.ones_like(y), 2.0, rng)
    mean, width = np.meshgrid(np.linspace(4, 6, 201), np.linspace(0.0025, 1.2, 240))
    p = stats.norm.pdf(values, mean[..., None], np.hypot(width[..., None], errors)).prod(axis=-1)
    for samples, grid in ((found.centre, mean), (found.width, width)):
        middle = np.average(grid, weights=p)
        assert samples.mean() == pytest.approx(middle, abs=0.003)
        assert samples.std() == pytest.approx(
            np.average((grid - middle) ** 2, weights=p) ** 0.5, rel=0.03
        )


def test_a_large_population_is_resolved():
    rng = np.random.default_rng(0)
    table = {
        "name": np.arange(1500),
        "log_x": rng.normal(40, np.hypot(0.2, 0.1), 1500),
        "log_x_err": np.full(1500, 0.1),
    }
    found = population(table, parameters="log_x").samples["log_x"]
    assert found["mean"].std() == pytest.approx(np.hypot(0.2, 0.1) / 1500**0.5, rel=0.1)
    consistent(found["mean"], 40, 0.01)
    consistent(found["dispersion"], 0.2, 0.01)
    assert found["predictive"].std() == pytest.approx(0.2, rel=0.07)


@pytest.mark.parametrize(
    ("name", "prior", "density", "mean", "spread", "error"),
    [
        ("log_mass", normal(8, 0.8), lambda x: stats.norm.pdf(x, 8, 0.8), 7, 0.3, 0.5),
        ("theta_i", Distribution("uniform_cos", 0, 90), lambda x: np.sin(np.radians(x)), 25, 6, 12),
        ("mu", log_uniform(0.5, 40), lambda x: 1 / x, 12, 2, 4),
    ],
)
def test_each_interim_prior_is_divided_out(name, prior, density, mean, spread, error):
    rng, members = np.random.default_rng(1), []
    grid = np.linspace(max(prior.low, 0), min(prior.high, 90), 9001)
    for index, seen in enumerate(rng.normal(mean, np.hypot(spread, error), 400)):
        p = density(grid) * stats.norm.pdf(grid, seen, error)
        members.append(
            member(
                index, {name: prior}, **{name: rng.choice(grid[1:], SAMPLES, p=p[1:] / p[1:].sum())}
            )
        )
    found = describe(members, [name]).samples[name]
    consistent(found["mean"], mean, error / 12)
    consistent(found["dispersion"], spread, error / 5)
    ignored = describe([Member(m.name, m.samples) for m in members], [name]).samples[name]["mean"]
    assert abs(ignored.mean() - mean) > 3 * found["mean"].std()


def test_a_size_inherits_the_prior_of_the_radius():
    rng = np.random.default_rng(0)
    mu = rng.uniform(1, 9, SAMPLES)
    tau = mu * rng.uniform(0.7, 1.3, SAMPLES)
    _, log_prior = member(0, {"mu": log_uniform(1, 9)}, mu=mu, tau_mean=tau).interim_prior(
        "tau_mean"
    )
    np.testing.assert_allclose(log_prior, -np.log(tau))


def test_modes_are_kept_whole():
    """Each object has a false solution, as likely as the true one, on one side or the other."""
    rng, members = np.random.default_rng(2), []
    for index, truth in enumerate(rng.normal(7, 0.15, 60)):
        modes = rng.normal(truth, 0.05) + np.array([0, rng.choice([-1, 1]) * rng.uniform(1, 2)])
        samples = rng.normal(rng.choice(modes, SAMPLES), 0.05)
        members.append(member(index, {"log_mass": uniform(4, 10)}, log_mass=samples))
    found = describe(members, ["log_mass"]).samples["log_mass"]
    consistent(found["mean"], 7, 0.04)
    consistent(found["dispersion"], 0.15, 0.03)


@pytest.mark.parametrize("slope", [0, -0.5])
def test_an_error_that_f_shares_with_the_mass_makes_no_trend(slope):
    rng, members = np.random.default_rng(3), []
    for index, mass in enumerate(rng.normal(7, 0.5, 300)):
        product = mass - rng.normal(0.6 + slope * (mass - 7), 0.15)
        samples = rng.normal(rng.normal(mass, 0.3), 0.3, SAMPLES)
        fitted = member(index, {"log_mass": uniform(4, 10)}, log_mass=samples)
        members.append(fitted.joined({"log_vp_sigma": np.array([product])}).with_derived())
    found = describe(members).trends["log_f_sigma", "log_mass"]
    consistent(found["slope"], slope, 0.07)
    medians = [[np.median(m.samples[n]) for m in members] for n in ("log_mass", "log_f_sigma")]
    assert np.polyfit(*medians, 1)[0] > slope + 0.2


def test_every_form_of_table_gives_the_same(tmp_path):
    wide = Table.read(PUBLISHED, format="ascii.csv", comment="#")
    value, up, down = (wide[f"log_mass{end}"] for end in ("", "_err_plus", "_err_minus"))
    bounds = {
        "name": wide["object"],
        "Log_Mass_median": value,
        "log_mass_lower": value - down,
        "log_mass_upper": value + up,
    }
    long = Table(
        {
            "object": wide["object"],
            "parameter": ["log_mbh"] * 5,
            "median": value,
            "err_plus": up,
            "err_minus": -down,
        }
    )
    long[::-1].write(tmp_path / "long.fits")
    first, *others = (
        population(table, parameters="log_mass").samples["log_mass"]["mean"]
        for table in (PUBLISHED, wide, bounds, tmp_path / "long.fits")
    )
    for other in others:
        np.testing.assert_allclose(other, first, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,log_f_sigma\na,1\nb,2", "has no errors"),
        ("name,log_f_sigma,log_f_sigma_err_plus\na,1,.1\nb,2,.1", "log_f_sigma_err_minus"),
        ("name,log_f_sigma,log_f_sigma_err\na,1,.1\nb,<2,.1", "line 3"),
        ("name,log_f_sigma,log_f_sigma_err\na,1,.1\nb,2,", "missing or negative"),
        ("name,log_f_sigma,log_f_sigma_err\na,1,.1\na,2,.1", "also on line 2"),
        ("name,log_f_sigma,log_f_sigma_err\na,1,.1", "Fewer than two"),
        ("name,log_mass,log_mass_err,log_vp_sigma\na,7,.1,2e6\nb,7,.1,6", "base-10 logarithm"),
        ("name,log_mass,log_vp_sigma\na,7,6.2\nb,7,6", "has no errors"),
        ("galaxy,log_f_sigma,log_f_sigma_err\na,1,.1\nb,2,.1", "name or object"),
    ],
)
def test_bad_tables(text, cause, tmp_path, cli):
    (tmp_path / "table.csv").write_text(text)
    refused = cli("population", tmp_path / "table.csv")
    assert refused.exit_code == 2
    assert cause in refused.stderr


@pytest.mark.slow
def test_a_campaign_counts_each_object_once(survey):
    with pytest.raises(hpcblr.InputError, match="has 2 fits"):
        population(survey)
    with pytest.raises(hpcblr.InputError, match="repeats the prior"):
        population(survey, parameters="tau_mean", select={"method": "single-epoch"})
    with pytest.raises(hpcblr.InputError, match="Did you mean theta_i"):
        population(survey, parameters="theta_j", repeats=True)
    found = population(survey, select={"method": "reverberation"}, workers=1)
    assert list(found.samples) == ["log_f_sigma", "log_f_fwhm"]
    own = found.summary["quantities"]["log_f_sigma"]["members"]["B, full"]
    alone = hpcblr.load(hpcblr.status(survey).tasks[2].result).with_virial_factors().summary()
    assert own["median"] == pytest.approx(alone["parameters"]["log_f_sigma"]["median"], abs=0.04)


@pytest.mark.slow
def test_a_table_gives_fits_their_virial_products(survey):
    names = hpcblr.load(survey).table["object"][[0, 2]]
    with pytest.raises(hpcblr.InputError, match="has it already"):
        population(survey, {"name": ["B"], "theta_i": [9.0]}, against="theta_i", repeats=True)
    products = {"object": names, "log_vp_sigma": [6.0, 5.0]}
    found = population(survey, products, select={"method": "single-epoch"})
    mass = hpcblr.load(survey)["B, best"].summary()["parameters"]["log_mass"]["median"]
    entry = found.summary["quantities"]["log_f_sigma"]["members"]["B, best"]
    assert entry["median"] == pytest.approx(mass - 5, abs=0.03)
    assert (
        "broken"
        in population(survey, parameters="log_mass", repeats=True, workers=2).summary["notes"][0]
    )


@pytest.mark.parametrize("ending", ["csv", "ecsv"])
def test_a_row_that_passes_for_a_comment_is_named(ending, tmp_path):
    columns = {
        "name": ["A", "#3", "B", "C"],
        "log_mass": [7.1, 9, 7.3, 6.9],
        "log_mass_err": [0.1] * 4,
    }
    Table(columns).write(path := tmp_path / f"masses.{ending}")
    (note, *_) = hpcblr.population(path, parameters="log_mass").summary["notes"]
    assert "('#3')" in note
    path.write_text(path.read_text().replace("#3", '"#3"'))
    assert hpcblr.population(path, parameters="log_mass").summary["objects"] == 4
