"""How data are written down must not reach the likelihood."""

import contextlib
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hpcblr.base import InputError
from hpcblr.data import LightCurveSource, SpectraSource
from hpcblr.workflow.job import load_job

DEMO = Path(__file__).parents[2] / "jobs/demo"
JOB = tomllib.loads((DEMO / "job.toml").read_text())
CURVE, SPECTRA = (np.loadtxt(DEMO / name) for name in ("continuum.txt", "spectra.txt"))
SEEDED = {"derandomize": True, "database": None, "deadline": None}


def likelihoods(redshift, frame="observed", units=(1, 1), seed=None):
    """Of the spectra and of the continuum, at three fixed sets of physical parameters."""
    stretch = (1 + redshift if frame == "observed" else 1) / (1 + JOB["redshift"])
    tables = [CURVE * [stretch, *[units[0]] * 2], SPECTRA * [stretch, stretch, *[units[1]] * 2]]
    if seed is not None:
        tables = [np.random.default_rng(seed).permutation(rows) for rows in tables]
    keys = {"frame": frame, "time_unit": "d"}
    job = JOB | {
        "redshift": redshift,
        "continuum": {"data": tables[0], "magnitudes": False, **keys},
        "spectra": {"data": tables[1], "line": "Hbeta", "rest_wavelength": 4861.33, **keys},
    }
    problem = load_job(job).problem()
    points = {"log_mass": [6.8, 7, 7.3], "mu": [5, 4, 7], "continuum_tau": [20, 50, 90]}
    values = problem.values_at({name: np.array(column, float) for name, column in points.items()})
    x = np.random.default_rng(0).normal(size=(3, problem.layout.n_coordinates))
    both = np.array([problem.log_likelihood_at(values, 0), [problem.log_prior(row) for row in x]])
    return both[:, 1:] - both[:, :1]


@pytest.fixture(scope="module")
def reference():
    found = likelihoods(JOB["redshift"])
    assert np.abs(found).min() > 0.1
    return found


@settings(max_examples=25, **SEEDED)
@given(
    st.floats(0, 4),
    st.sampled_from(["observed", "rest"]),
    st.tuples(*[st.floats(-30, 30).map(lambda exponent: 10**exponent)] * 2),
    st.integers(0, 99),
)
def test_order_units_frame_and_redshift_leave_the_likelihood(reference, z, frame, units, seed):
    np.testing.assert_allclose(likelihoods(z, frame, units, seed), reference, rtol=1e-4)


KEYS = [
    *("name", "method", "redshift", "temperature", "continuum", "spectra", "priors", "model"),
    *("priors.mu", "priors.resolution", "model.trend", "sampler.seed", "nonsense.key"),
    *(f"continuum.{key}" for key in LightCurveSource.model_fields),
    *(f"spectra.{key}" for key in SpectraSource.model_fields),
]
WORDS = ["", "s", "yr", "rest", "Hbeta", "time", "flux", "job.toml", "spectra.txt", "\0", "²"]
SCALARS = st.sampled_from([*WORDS, True, -1, 0, 1, 4900, 5000, 1e-300, 1e308, np.nan, 10**18])
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from([*WORDS, "uniform", "normal"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    np.savetxt(folder / "continuum.txt", CURVE[::5], header="time flux error")
    np.savetxt(folder / "spectra.txt", SPECTRA[np.isin(SPECTRA[:, 0], SPECTRA[::300, 0])])
    return folder


def only_input_errors(folder, text):
    (folder / "job.toml").write_text(text)
    with contextlib.suppress(InputError):
        data = load_job(folder / "job.toml").problem().data()
        assert not any(np.isnan(labelled.values).any() for labelled in data.values())


@settings(max_examples=300, suppress_health_check=[HealthCheck.too_slow], **SEEDED)
@given(st.sampled_from(KEYS), SCALARS | VALUES)
def test_wrong_values_in_a_job_raise_only_input_errors(folder, key, value):
    table, _, inner = key.partition(".")
    change = {table: JOB.get(table, {}) | {inner: value} if inner else value}
    only_input_errors(folder, tomli_w.dumps(JOB | change))


@settings(max_examples=100, **SEEDED)
@given(st.integers(0, 260), st.sampled_from([*'[]{}"=.,#\n-“', "", "9e9"]), st.integers(0, 12))
def test_mistyped_job_files_raise_only_input_errors(folder, position, piece, cut):
    text = (DEMO / "job.toml").read_text()
    only_input_errors(folder, text[:position] + piece + text[position + cut :])
