import numpy as np
import pytest

from hpcblr.analysis.correlation import cross_correlate
from hpcblr.data import LightCurve


def curve(time, lag=0.0):
    flux = 5 + np.sin((time - lag) / 7) + np.sin((time - lag) / 17)
    return LightCurve(time, 1e-17 * flux, np.full(len(time), 1e-19))


def seasons(seed):
    rng = np.random.default_rng(seed)
    return np.sort(rng.uniform(0, 120, (3, 50)) + 365 * np.arange(3)[:, None], axis=None)


def slow(interpolated, sampled, lag):
    t = interpolated.time
    pairs = [
        (np.interp(time - lag, t, interpolated.flux), flux)
        for time, flux in zip(sampled.time, sampled.flux, strict=True)
        if any(t[i] < time - lag <= t[i + 1] <= t[i] + 20 for i in range(len(t) - 1))
    ]
    return np.corrcoef(np.transpose(pairs))[0, 1]


def test_it_equals_a_loop_over_points():
    one, two, lags = curve(seasons(0)), curve(seasons(1), 9), np.array([-30.0, 0, 9, 44])
    expected = [(slow(one, two, lag) + slow(two, one, -lag)) / 2 for lag in lags]
    np.testing.assert_allclose(cross_correlate(one, two, lags).r, expected, rtol=1e-10)


def test_it_finds_the_lag_and_says_nothing_where_seasons_miss_each_other():
    found = cross_correlate(curve(seasons(0)), curve(seasons(1), 9), np.arange(-250.0, 250, 0.5))
    assert (found.peak, found.centroid) == pytest.approx((9, 9), abs=0.6)
    assert np.isnan(found.r[np.abs(found.lags) > 110]).all()


def test_a_constant_curve_has_no_lag():
    time = seasons(0)
    found = cross_correlate(curve(time), LightCurve(time, time**0, time**0), np.arange(9.0))
    assert np.isnan([found.r_max, found.peak, found.centroid]).all()
