import numpy as np
import pytest

from hpcblr.variability.process import Process


@pytest.fixture
def job():
    """A variability job for these columns, with further keys of [light_curve]."""

    def make(data, band="optical", redshift=0, **keys):
        origin = {"data": data} if isinstance(data, dict) else {"file": data}
        curve = {**origin, "band": band, **keys}
        return {"method": "variability", "redshift": redshift, "light_curve": curve}

    return make


@pytest.fixture
def optical():
    """150 points of an OU process with log ς² = −7.7."""
    rng = np.random.default_rng(5)
    days = np.sort(rng.uniform(0, 600, 150))
    flux = np.exp(Process.ou(2e-8, 3e6).simulate(86400 * days, rng))
    return {
        "days": days,
        "flux": flux + 0.02 * rng.standard_normal(150),
        "error": np.full(150, 0.02),
    }
