"""The piecewise linear seasonal model, against NumPy and planted effects."""

import pickle

import numpy as np
import pandas as pd
import pytest

import forepanel as fp

Model = fp.PiecewiseLinearSeasonalForecaster


def frame(y, freq=None, **columns):
    ds = pd.date_range("2021-01-01", periods=len(y), freq=freq) if freq else np.arange(len(y))
    return pd.DataFrame({"unique_id": "a", "ds": ds, "y": y, **columns})


def noise(n, sd=1.0):
    return np.random.default_rng(0).normal(0, sd, n)


def test_it_is_a_ridge_regression_with_its_errors_wander_and_future_bends():
    t = np.arange(130)
    y = (0.2 * t - 0.5 * np.maximum(t - 50, 0) + 3 * np.sin(2 * np.pi * t / 7) + noise(130))[:100]
    y[[5, 60]] = np.nan
    forecast = (
        Model(season_length=7)
        .fit(fp.ForecastFrame.from_frame(frame(y), gaps="missing"))
        .forecast(30)
    )

    at = t / 99
    bends = np.maximum(at[:, None] - 0.8 * np.arange(1, 13) / 13, 0)
    angles = 2 * np.pi * np.outer(t, [1, 2, 3]) / 7
    x = np.column_stack([t**0, at, bends, np.sin(angles), np.cos(angles)])
    past, future, y = x[:100][~np.isnan(y)], x[100:], y[~np.isnan(y)]
    inverse = np.linalg.inv(past.T @ past + np.diag([0] * 2 + [0.05] * 12 + [0.01] * 6))
    beta = inverse @ past.T @ y
    np.testing.assert_allclose(forecast.mean[0], future @ beta, rtol=1e-6)

    variance = np.sum((y - past @ beta) ** 2) / (98 - np.trace(inverse @ past.T @ past))
    of_fit = variance * (np.eye(30) + future @ inverse @ future.T)
    departures = y - past[:, 14:] @ beta[14:] - past[:, :2] @ beta[:2]
    far = np.var(departures[19:] - departures[:-19]) / (1 - 19 / 98)
    wander, ahead = (far - np.var(np.diff(departures))) * 98 / 18, at[100:] - 1
    of_fit += wander * (0.03 + np.minimum.outer(ahead, ahead) + 3 * np.outer(ahead, ahead))
    of_bends = 12 * 2 * np.abs(beta[2:14]).mean() ** 2 * ahead**3 / 3
    draws = forecast.draws(40_000)[0]
    np.testing.assert_allclose(draws.var(axis=1), np.diag(of_fit) + of_bends, rtol=0.05)
    assert draws[:3].sum(axis=0).var() == pytest.approx(of_fit[:3, :3].sum(), rel=0.05)
    below = (draws[..., None] < forecast.quantiles([0.05, 0.7])[0][:, None]).mean(axis=1)
    np.testing.assert_allclose(below, np.broadcast_to([0.05, 0.7], below.shape), atol=0.02)


@pytest.mark.parametrize("walk", [0, 0.3, 10])
def test_intervals_cover_series_that_wander(walk):
    noises, steps = np.random.default_rng(0).normal(size=(2, 500, 112))
    y = noises + walk * steps.cumsum(axis=1)
    df = pd.concat(frame(row[:100]).assign(unique_id=f"s{i:03}") for i, row in enumerate(y))
    low, high = np.moveaxis(Model().fit(df).forecast(12).quantiles([0.1, 0.9]), -1, 0)
    assert np.mean((low < y[:, 100:]) & (y[:, 100:] < high)) == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize(
    ("freq", "n", "seasons"),
    [
        ("h", 47, ""),
        ("h", 48, ", daily(4)"),
        ("h", 336, ", daily(4), weekly(3)"),
        ("D", 729, ", weekly(3)"),
        ("D", 730, ", weekly(3), yearly(10)"),
        ("B", 60, ", weekly(2)"),
        ("W", 104, ", yearly(10)"),
        ("MS", 24, ", yearly(6)"),
        ("YS", 20, ""),
    ],
)
def test_seasons_follow_frequency_and_length(freq, n, seasons):
    summary = Model(growth="flat").fit(frame(noise(n), freq)).summary()
    assert summary["model"][0] == "Flat trend" + seasons


def test_multiplicative_seasons_grow_with_the_trend():
    t = np.arange(168)
    y = (10 + t) * (1 + 0.3 * np.sin(2 * np.pi * t / 7))
    model = Model(component_mode="multiplicative").fit(frame(y[:140], "D"))
    np.testing.assert_allclose(model.forecast(28).mean[0], y[140:], rtol=2e-3)


@pytest.mark.parametrize("mode", ["additive", "multiplicative"])
def test_logistic_growth_levels_off(mode):
    y = 20 + 80 / (1 + np.exp(-(np.arange(200) - 70) / 15))
    model = Model("logistic", mode, cap=100, floor=20).fit(frame(y[:100] + noise(100, 0.2)))
    mean = model.forecast(100).mean[0]
    np.testing.assert_allclose(mean, y[100:], atol=0.5)
    assert mean.max() <= 100


def test_huber_resists_outliers():
    line = 5 + 0.1 * np.arange(110)
    y = line[:100] + noise(100, 0.1)
    y[[40, 90, 97]] += 50
    squared, huber = (
        np.abs(Model(fit_loss=loss).fit(frame(y)).forecast(10).mean[0] - line[100:]).max()
        for loss in ("squared", "huber")
    )
    assert huber < 0.15 < 2 < squared


def test_events_holidays_and_regressors_are_recovered():
    df = frame(np.zeros(560), "D", promo=1.0 * (np.arange(560) % 17 == 0), price=9 + noise(560))
    july_4 = df["ds"].dt.strftime("%m-%d") == "07-04"
    df["y"] = 80 + 12 * df["promo"].shift(fill_value=0) - 3 * df["price"] - 20 * july_4
    model = Model(extra_regressors=["price"], events={"promo": [1]})
    model.add_country_holidays("US").fit(df[:500])
    summary = model.summary().iloc[0]
    assert summary["regressor:price"] == pytest.approx(-3, rel=1e-2)
    assert summary["event:promo:1"] == pytest.approx(12, rel=1e-2)

    model = pickle.loads(pickle.dumps(model)).advance(df[500:528])
    assert df["promo"][527] == 1
    forecast = model.predict(32, known_future=df[528:])
    np.testing.assert_allclose(forecast["forecast"], df["y"][528:], atol=0.3)
    assert {"price", "promo"} <= set(model.make_future_dataframe(df, 3).columns)
    with pytest.raises(fp.ForepanelError, match="'price' has no value"):
        model.predict(3)


def test_a_holiday_that_was_never_seen_adds_neither_effect_nor_spread():
    df = frame(10 + noise(60), "D")
    plain, marked = (
        Model(holidays=holidays).fit(df).forecast(5).quantiles([0.1, 0.9])
        for holidays in (None, [{"holiday": "fair", "ds": "2021-03-03"}])
    )
    np.testing.assert_allclose(marked, plain)


def test_a_model_made_by_name_takes_a_frame_of_holidays():
    holidays = pd.DataFrame({"holiday": ["fair"], "ds": pd.to_datetime(["2021-03-03"])})
    assert fp.model("piecewise_linear", holidays=holidays).holidays[0]["ds"] == "2021-03-03"


def test_advancing_keeps_the_curve_and_units_do_not_matter():
    df = frame(np.cumsum(noise(90)))
    model = Model(season_length=6).fit(df[:80])
    whole = model.forecast(15).mean
    np.testing.assert_allclose(model.advance(df[80:]).forecast(5).mean, whole[:, 10:])
    scaled = model.fit(df[:80].assign(y=df["y"] * 1e-50)).forecast(15).mean
    np.testing.assert_allclose(scaled * 1e50, whole)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"growth": "logistic"}, "needs a `cap`"),
        ({"growth": "logistic", "cap": 1, "floor": 2}, "above the `floor`"),
        ({"cap": 5}, "need growth"),
        ({"events": {"promo": []}}, "no offset"),
    ],
)
def test_contradictory_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Model(**options)
