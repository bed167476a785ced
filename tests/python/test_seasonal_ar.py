"""The autoregression on seasonal lags."""

import numpy as np
import pandas as pd
import pytest

import forepanel as fp


def frame_of(y, start=0):
    df = pd.DataFrame({"unique_id": "a", "ds": start + np.arange(len(y)), "y": y})
    return fp.ForecastFrame.from_frame(df, gaps="missing")


def weights_of(model):
    row = model.summary().iloc[0]
    return {int(name[4:]): row[name] for name in row.index if name.startswith("lag_")}


def simulated(weights, n, seed=0):
    y = np.random.default_rng(seed).normal(size=n)
    for t in range(max(weights), n):
        y[t] += sum(weight * y[t - lag] for lag, weight in weights.items())
    return y


def test_known_weights_are_recovered():
    truth = {1: 0.6, 7: 0.8, 8: -0.4}
    model = fp.SeasonalARForecaster(7).fit(frame_of(simulated(truth, 2000)))
    found = weights_of(model)
    assert sum(found.values()) == pytest.approx(1)
    assert found == pytest.approx({lag: truth.get(lag, 0) for lag in found}, abs=0.07)
    assert model.summary()["sigma"][0] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("square_root", [False, True])
def test_the_median_follows_the_recursion_and_the_mean_that_of_the_draws(square_root):
    y = (15 + simulated({1: 0.5, 4: 0.5}, 120)) ** 2
    model = fp.SeasonalARForecaster(4, square_root).fit(frame_of(y[:100]))
    forecast = model.advance(frame_of(y[100:], 100)).forecast(9)
    power = 2 if square_root else 1
    path = list(y ** (1 / power))
    for _ in range(9):
        path.append(sum(weight * path[-lag] for lag, weight in weights_of(model).items()))
    np.testing.assert_allclose(forecast.median[0], np.array(path[-9:]) ** power)
    np.testing.assert_allclose(forecast.mean, forecast.draws(100_000).mean(axis=-1), rtol=0.003)


def test_a_longer_season_is_read():
    rng = np.random.default_rng(0)
    y = np.tile(rng.normal(0, 5, 30), 11) + rng.normal(size=330)

    def error(seasons):
        model = fp.SeasonalARForecaster(seasons).fit(frame_of(y[:300]))
        return np.abs(model.forecast(30).median[0] - y[300:]).mean()

    assert error([6, 30]) < 0.5 * error(6)


def test_explosive_growth_is_not_continued():
    y = 1.2 ** np.arange(60) * np.random.default_rng(0).uniform(0.99, 1.01, 60)
    assert fp.SeasonalARForecaster().fit(frame_of(y)).forecast(100).mean.max() < 100 * y[-1]


def test_missing_and_negative_values_may_follow_a_fit_on_roots():
    y = 9 + np.tile([3.0, 0, -2, -1], 20) + np.random.default_rng(0).normal(0, 0.1, 80)
    model = fp.SeasonalARForecaster(4).fit(frame_of(y))
    expected = model.forecast(7).median[:, 3:]
    model.advance(frame_of([12, np.nan, 7], 80))
    np.testing.assert_allclose(model.forecast(4).median, expected, atol=0.2)
    model.advance(frame_of([0, -4.0], 83))
    assert np.isfinite(model.forecast(4).quantiles([0.1, 0.9])).all()
