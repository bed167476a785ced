"""The shared regression on smoothers, and how it and its neighbours take spikes."""

import numpy as np
import pandas as pd
import pytest

import forepanel as fp


def frame_of(values, start=0):
    n, length = np.shape(values)
    ids, times = np.repeat(np.arange(n), length), start + np.tile(np.arange(length), n)
    df = pd.DataFrame({"unique_id": ids, "ds": times, "y": np.ravel(values)})
    return fp.ForecastFrame.from_frame(df, gaps="missing")


def forecast_of(values, horizon, season=1, name="pooled_smoothing"):
    model = fp.model(name, season_length=season).fit(frame_of(values))
    assert model.series_ids_ == list(range(len(values)))
    return model.forecast(horizon)


def seasonal_panel(n=40, length=72):
    rng = np.random.default_rng(0)
    signal = 50 + rng.normal(0, 5, (n, 12))[:, np.arange(length) % 12]
    return signal, signal + rng.normal(size=signal.shape)


def test_noise_is_averaged_and_a_random_walk_is_followed_in_one_panel():
    shocks = np.random.default_rng(0).normal(size=(400, 80))
    y = np.r_[shocks[:200], shocks[200:].cumsum(axis=1)]
    median = forecast_of(y, 1).median[:, 0]
    assert np.abs(median[:200]).mean() < 0.25
    assert np.abs(median[200:] - y[200:, -1]).mean() < 0.25


def test_trends_are_continued():
    rng = np.random.default_rng(0)
    lines = rng.normal(size=(100, 1)) * np.arange(66)
    forecast = forecast_of(lines[:, :60] + rng.normal(0, 0.5, (100, 60)), 6)
    assert np.abs(forecast.mean - lines[:, 60:]).mean() < 0.6


def test_the_season_is_found_and_the_intervals_cover():
    signal, y = seasonal_panel(n=200, length=84)
    forecast = forecast_of(y[:, :72], 12, season=12)
    assert np.abs(forecast.median - signal[:, 72:]).mean() < 0.5
    low, high = forecast.quantiles([0.1, 0.9]).transpose(2, 0, 1)
    assert ((low < y[:, 72:]) & (y[:, 72:] < high)).mean() == pytest.approx(0.8, abs=0.05)


def test_a_longer_season_is_read():
    rng = np.random.default_rng(0)
    y = np.tile(rng.normal(0, 5, (20, 28)), 8) + rng.normal(size=(20, 224))

    def error(seasons):
        return np.abs(forecast_of(y[:, :-7], 7, seasons).median - y[:, -7:]).mean()

    assert error([4, 28]) < 0.4 * error(4)


def test_intermittent_demand_has_the_right_total_and_a_median_of_zero():
    rng = np.random.default_rng(0)
    rates = rng.uniform(0.05, 0.4, (500, 1))
    y = rng.poisson(rates, (500, 48))
    forecast = forecast_of(y, 6, season=12)
    assert forecast.mean.mean() == pytest.approx(rates.mean(), rel=0.08)
    assert np.mean((forecast.mean - rates) ** 2) < np.mean((y[:, -12:].mean(1) - rates.T) ** 2)
    assert (forecast.median == 0).mean() > 0.9
    assert forecast.quantiles([0.01]).min() == 0


def test_zeros_before_a_launch_do_not_hold_an_item_down():
    rng = np.random.default_rng(0)
    launches = rng.integers(0, 46, (1500, 1))
    y = rng.poisson(0.8, (1500, 48)) * (np.arange(48) >= launches)
    is_new = (launches[:, 0] >= 40) & y.any(axis=1)
    assert forecast_of(y, 3, season=1).mean[is_new].mean() == pytest.approx(0.8, rel=0.15)


def test_each_series_may_have_its_own_units():
    _, y = seasonal_panel()
    units = 10.0 ** np.arange(-20, 20)[:, None]
    np.testing.assert_allclose(
        forecast_of(y * units, 6, 12).mean / units, forecast_of(y, 6, 12).mean, rtol=1e-6
    )


def test_gaps_keep_the_season():
    signal, y = seasonal_panel(length=84)
    y[:, 30:35] = y[:, 68:71] = np.nan
    assert np.abs(forecast_of(y[:, :72], 12, 12).median - signal[:, 72:]).mean() < 0.7


def test_it_forecasts_beyond_the_learned_steps_with_growing_intervals():
    _, y = seasonal_panel()
    model = fp.PooledSmoothingForecaster(n_forecasts=3, season_length=12).fit(frame_of(y))
    forecast = model.forecast(30)
    np.testing.assert_allclose(forecast.median[:, 26], forecast.median[:, 2])
    widths = np.diff(forecast.quantiles([0.1, 0.9]))[..., 0]
    np.testing.assert_allclose(widths[:, 26], 3 * widths[:, 2])


@pytest.mark.parametrize("name", ["pooled_smoothing", "seasonal_ar", "theta", "optimized_theta"])
@pytest.mark.parametrize("row", [0, 40, 70])
def test_one_huge_value_hardly_moves_the_forecast(name, row):
    _, y = seasonal_panel()
    clean = forecast_of(y, 12, 12, name).mean
    y[0, row] = 1e7
    np.testing.assert_allclose(forecast_of(y, 12, 12, name).mean, clean, rtol=0.05)


def test_a_peak_that_comes_every_year_is_kept():
    y = 10 + np.random.default_rng(0).normal(size=(5, 48))
    y[:, 11::12] = 500
    assert forecast_of(y, 12, 12).median[:, 11] == pytest.approx(500, rel=0.15)


def test_one_huge_demand_leaves_the_other_series_alone():
    y = np.random.default_rng(0).poisson(0.4, (300, 48)).astype(float)
    clean = forecast_of(y, 3).mean
    y[0, 20] = 1e9
    np.testing.assert_allclose(forecast_of(y, 3).mean[1:], clean[1:], atol=0.07)
