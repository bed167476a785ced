"""Naive, seasonal naive and theta."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import forepanel as fp


def one_series(values, **options):
    df = pd.DataFrame({"unique_id": "A", "ds": range(len(values)), "y": values})
    return fp.ForecastFrame.from_frame(df, **options)


@pytest.mark.parametrize(
    ("model", "smape", "mase", "tolerance"),
    [
        (fp.NaiveForecaster(), 43.003, 11.608, 5e-4),
        (fp.SeasonalNaiveForecaster(24), 13.912, 1.193, 5e-4),
        (fp.Naive2Forecaster(24), 18.383, 2.395, 5e-4),
        (fp.ThetaForecaster(season_length=24), 18.138, 2.455, 5e-3),
    ],
    ids=repr,
)
def test_published_m4_hourly_figures(real_data, model, smape, mase, tolerance):
    df = real_data("m4_hourly").sort_values(["unique_id", "ds"])
    test = df.groupby("unique_id").tail(48)
    train = df.drop(test.index)
    y = test["y"].to_numpy().reshape(-1, 48)
    forecast = model.fit(train).forecast(48).median
    scale = train.groupby("unique_id")["y"].apply(lambda s: s.diff(24).abs().mean()).to_numpy()
    error = np.abs(y - forecast)
    assert np.mean(200 * error / (np.abs(y) + np.abs(forecast))) == pytest.approx(
        smape, abs=tolerance
    )
    assert np.mean(error / scale[:, None]) == pytest.approx(mase, abs=tolerance)


def test_seasonal_naive_by_hand():
    forecast = fp.SeasonalNaiveForecaster(2).fit(one_series([1, 10, 3, 14])).forecast(3)
    sd = np.sqrt([10, 10, 20])
    np.testing.assert_array_equal(forecast.mean, [[3, 14, 3]])
    np.testing.assert_allclose(
        forecast.quantiles([0.9])[0, :, 0], stats.norm.ppf(0.9, [3, 14, 3], sd)
    )
    np.testing.assert_allclose(
        forecast.log_density([[0, 0, 0]])[0], stats.norm.logpdf(0, [3, 14, 3], sd)
    )
    paths = forecast.draws(20_000)[0]
    np.testing.assert_allclose(np.cov(paths), [[10, 0, 10], [0, 10, 0], [10, 0, 20]], atol=0.6)


def test_a_missing_value_does_not_shift_the_season():
    frame = one_series([1, 2, 3, 4, np.nan, 6], gaps="missing")
    np.testing.assert_array_equal(
        fp.SeasonalNaiveForecaster(3).fit(frame).forecast(3).mean, [[4, 2, 6]]
    )


def test_huge_values_are_exact():
    assert (
        fp.NaiveForecaster().fit(one_series([1, 9000000001.25])).forecast(1).mean == 9000000001.25
    )


@pytest.mark.parametrize("seed", range(5))
def test_theta_matches_its_formula(seed):
    rng = np.random.default_rng(seed)
    y = 100 + np.cumsum(rng.normal(0.3, 1, 60)) + rng.normal(0, 1.5, 60)

    def smooth(alpha, level):
        squares = 0
        for value in y:
            squares += (value - level) ** 2
            level += alpha * (value - level)
        return squares, level

    bounds = [(1e-4, 0.9999), (None, None)]
    alpha, first = optimize.minimize(lambda p: smooth(*p)[0], [0.5, y[0]], bounds=bounds).x
    slope = np.polyfit(np.arange(60), y, 1)[0]
    expected = smooth(alpha, first)[1] + slope / 2 * (
        np.arange(5) + (1 - (1 - alpha) ** 60) / alpha
    )
    np.testing.assert_allclose(
        fp.ThetaForecaster().fit(one_series(y)).forecast(5).mean[0], expected, atol=0.01
    )


@pytest.mark.parametrize(("level", "kind"), [(50, None), (0, None), (50, "additive")])
def test_theta_continues_a_pure_season(level, kind):
    y = np.tile([3.0, -1, -4, 2], 9) + level
    model = fp.ThetaForecaster(season_length=4, seasonality=kind).fit(one_series(y[:30]))
    np.testing.assert_allclose(model.forecast(6).mean[0], y[30:], atol=1e-9)


def test_errors_list_every_series():
    df = pd.DataFrame({"unique_id": [1, 2, 2, 2, 3], "ds": [0, 0, 1, 2, 0], "y": 1.0})
    with pytest.raises(fp.SeriesError, match="at least 3 values") as caught:
        fp.ThetaForecaster().fit(df)
    assert (caught.value.series, caught.value.series_indices) == ((1, 3), (0, 2))
    with pytest.raises(fp.DataError, match="positive"):
        fp.ThetaForecaster(season_length=2, seasonality="multiplicative").fit(
            one_series([1, 0] * 4)
        )
    with pytest.raises(ValueError, match="`theta` must be a finite number, at least 1; got 0"):
        fp.ThetaForecaster(theta=0)


def test_naive2_puts_the_season_back_on_the_last_level():
    cycle = np.array([0.5, 1, 2, 0.5])
    model = fp.Naive2Forecaster(4).fit(one_series(10 * np.tile(cycle, 8)))
    model.advance(pd.DataFrame({"unique_id": "A", "ds": [32], "y": [15.0]}))
    np.testing.assert_allclose(model.forecast(4).mean[0], 30 * np.roll(cycle, -1))


@pytest.mark.parametrize("seed", range(4))
def test_optimized_theta_agrees_with_a_plain_regression(seed):
    rng = np.random.default_rng(seed)
    n, alpha = 80, 0.3
    y = np.cumsum(rng.normal(0.3, 0.5, n)) + rng.normal(size=n)
    slope = np.polyfit(range(n), y, 1)[0]
    levels = [0.0]
    for value in y:
        levels.append(levels[-1] + alpha * (value - levels[-1]))
    weight = (1 - alpha) ** np.arange(n + 1)
    design, errors = np.c_[weight, (1 - weight) / alpha], y - levels[:n]
    free = optimize.lsq_linear(design[:n], errors, ([-np.inf, 0], [np.inf, slope]), method="bvls")
    prior = [0, np.sqrt(2 * free.cost / n) / (0.3 * slope)]
    bounds = ([-np.inf, 0], [np.inf, slope])
    best = optimize.lsq_linear(
        np.vstack([design[:n], prior]), [*errors, 0], bounds, method="bvls"
    ).x

    model = fp.OptimizedThetaForecaster(alpha=alpha).fit(one_series(y))
    expected = levels[n] + design[n] @ best + best[1] * np.arange(3)
    np.testing.assert_allclose(model.forecast(3).mean[0], expected)
    assert 1 - 1 / model.summary()["theta"][0] == pytest.approx(best[1] / slope)


def test_optimized_theta_follows_a_line_across_a_gap():
    y = 5 + 2.0 * np.arange(40)
    y[20:23] = np.nan
    forecast = fp.OptimizedThetaForecaster().fit(one_series(y, gaps="missing")).forecast(2)
    np.testing.assert_allclose(forecast.mean, [[85, 87]], rtol=0.01)
