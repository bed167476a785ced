"""Holidays, time zones and future frames. Planted effects are in components_test.cpp."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import forepanel as fp
from forepanel._holidays import country_table
from forepanel.errors import DataError, OptionError


def regression(horizon=1, **options):
    options = {"n_lags": 0, "trend": "flat", "max_steps": 1, "learning_rate": 1e-9} | options
    return fp.NeuralPanelForecaster(n_forecasts=horizon, **options)


def series(times, y=1.0, **columns):
    return pd.DataFrame({"unique_id": "a", "ds": times, "y": y, **columns})


def marked(times, holiday):
    model = regression(holidays=[{"holiday": "fair", **holiday}])
    table = model.make_future_dataframe(series(times), 1, include_history=True)
    return [str(time) for time in table.loc[table["fair"] == 1, "ds"].dt.tz_localize(None)]


@pytest.mark.parametrize(
    ("freq", "expected"),
    [
        ("D", ["2024-05-31", "2024-06-01"]),
        ("B", ["2024-05-31"]),
        ("W-MON", ["2024-05-27"]),
        ("MS", ["2024-05-01", "2024-06-01"]),
        ("ME", ["2024-05-31", "2024-06-30"]),
        ("QS", ["2024-04-01"]),
        ("QE", ["2024-06-30"]),
        ("YE", ["2024-12-31"]),
    ],
)
def test_a_holiday_marks_the_periods_that_touch_its_window(freq, expected):
    times = pd.date_range("2020-01-01", "2025-12-31", freq=freq)
    found = marked(times, {"ds": "2024-06-01", "lower_window": -1})
    assert [time[:10] for time in found] == expected


def test_a_holiday_is_a_local_day():
    times = pd.date_range("2024-03-08", periods=120, freq="h", tz="America/New_York")
    found = marked(times, {"ds": dt.date(2024, 3, 10)})
    assert (found[0], found[-1], len(found)) == ("2024-03-10 00:00:00", "2024-03-10 23:00:00", 23)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe", "Asia/Kolkata"])
def test_seasons_follow_the_local_clock_across_a_change(zone, convert):
    times = pd.date_range("2024-03-01", "2024-04-09", freq="h", tz=zone)
    y = 10 + np.sin(2 * np.pi * (times.hour + times.minute / 60) / 24)
    model = regression(300, daily_fourier_order=1).fit(convert(series(times, y)[:-300]))
    forecast = pickle.loads(pickle.dumps(model)).predict(300)
    np.testing.assert_allclose(forecast["forecast-median"].to_numpy(), y[-300:], atol=1e-3)


@pytest.mark.parametrize("mode", ["additive", "multiplicative"])
@pytest.mark.parametrize(("freq", "days", "horizon"), [("D", 1, 365), ("W-MON", 7, 52)])
def test_a_country_holiday_is_recovered(freq, days, horizon, mode):
    times = pd.date_range("2014-01-01", "2024-12-30", freq=freq)
    touched = np.array([(dt.datetime(t.year, 7, 4) - t).days in range(days) for t in times])
    y = 100 - 30.0 * touched
    model = regression(horizon, country_holidays="US", holidays_mode=mode)
    forecast = model.fit(series(times, y)[:-horizon]).predict(horizon)
    np.testing.assert_allclose(forecast["forecast-median"], y[-horizon:], atol=0.01)


def test_a_saved_model_knows_the_holidays_of_later_years():
    times = pd.date_range("2020-01-01", "2040-07-05")
    df = series(times, 100 - 30.0 * ((times.month == 7) & (times.day == 4)))
    model = pickle.loads(pickle.dumps(regression(3, country_holidays="US").fit(df[:1500])))
    forecast = model.advance(df[1500:-3]).predict(3)
    np.testing.assert_allclose(forecast["forecast-median"], [100, 70, 100], atol=0.01)


def test_running_past_the_holiday_years_is_an_error():
    df = series(pd.date_range("2024-01-01", "2024-12-30"), np.arange(365.0))
    model = regression(2, country_holidays="US", country_holiday_years=[2024]).fit(df)
    assert len(model.predict(1)) == 1
    with pytest.raises(DataError, match=r"up to 2024, but 2025-01-01.*country_holiday_years"):
        model.predict(2)


def test_holiday_names_do_not_follow_the_locale(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "uk")
    assert {"holiday": "Epiphany", "ds": "2031-01-06"} in country_table("de", "BY", [2031])


@pytest.mark.parametrize("convert", [dict, pd.DataFrame, pl.DataFrame])
def test_holidays_come_as_any_table(convert):
    days = [dt.datetime(2024, 1, 2), dt.datetime(2024, 3, 4)]
    model = regression(
        holidays=convert({"holiday": ["a", "b"], "ds": days, "upper_window": [None, 2]})
    )
    assert model.holidays == [
        {"holiday": "a", "ds": "2024-01-02", "lower_window": 0, "upper_window": 0},
        {"holiday": "b", "ds": "2024-03-04", "lower_window": 0, "upper_window": 2},
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holidays": [{"holiday": "y", "ds": "2024-01-01"}]}, "named like a column"),
        ({"holidays": [{"holiday": "a", "ds": "2024-02-30"}]}, "YYYY-MM-DD"),
        ({"holidays": [{"holiday": "a"}]}, "needs a 'holiday' and a 'ds'"),
        ({"holidays": [{"holiday": "a", "ds": "2024-01-01", "lower_window": 1}]}, "above"),
        ({"holidays": 3}, "table"),
        ({"country_holidays": "Atlantis"}, "no holidays are known"),
        ({"country_holidays": "US", "country_holiday_subdivision": "ZZ"}, "no subdivision"),
        ({"country_holiday_years": [2024]}, "need `country_holidays`"),
        ({"custom_seasonalities": [("a", 0, 1)]}, "period"),
        ({"custom_seasonalities": [("a", 3)]}, "fourier_order"),
        ({"custom_seasonalities": [("weekly", 7, 1)], "weekly_fourier_order": 1}, "two season"),
        ({"custom_seasonalities": [(name, 999, 200) for name in "abc"]}, "1000 features"),
        ({"events": {"a": []}}, "no offset"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(OptionError, match=message):
        regression(**options).fit(series(pd.date_range("2024-01-01", periods=9)))


@pytest.fixture
def shops():
    df = pd.DataFrame(
        {
            "unique_id": [7] * 4 + [8] * 4,
            "ds": [
                *pd.date_range("2024-06-30", periods=4),
                *pd.date_range("2024-06-29", periods=4),
            ],
            "y": np.arange(8.0),
            "price": [2, 2, 2, 2, 1, 2, 3, 4],
            "promo": 0,
        }
    )
    return fp.ForecastFrame.from_pandas(df, known_future_covariates=["price", "promo"])


def test_the_future_frame_fills_only_what_is_known(shops):
    model = regression(
        2, future_regressors={"price": "additive"}, events={"promo": [0]}, country_holidays="US"
    )
    table = model.make_future_dataframe(shops, 2)
    assert table["unique_id"].tolist() == [7, 7, 8, 8]
    assert table["ds"].dt.day.tolist() == [4, 5, 3, 4]
    assert table["Independence Day"].tolist() == [1, 0, 0, 1]
    np.testing.assert_array_equal(table["price"], [2, 2, np.nan, np.nan])
    assert table[["y", "promo"]].isna().all(axis=None)

    given = {"promo": [1, 0], "price": {8: [5, 6]}}
    table = model.make_future_dataframe(shops, 2, include_history=True, future_covariates=given)
    assert table["price"].tolist() == [2, 2, 2, 2, 2, 2, 1, 2, 3, 4, 5, 6]
    assert table["promo"].tolist() == [0, 0, 0, 0, 1, 0] * 2
    assert len(model.fit(shops).predict(2, known_future=table)) == 4


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"promo": [1]}, "2 values"),
        ({"promo": {7: [1, 0, 0]}}, "series 7 needs a list of 2"),
        ({"promo": {9: [1, 0]}}, "series 9"),
        ({"promo": ["yes", "no"]}, "numbers"),
        ({"y": [1, 2]}, "target"),
    ],
)
def test_bad_future_covariates_are_explained(shops, given, message):
    with pytest.raises(OptionError, match=message):
        regression().make_future_dataframe(shops, 2, future_covariates=given)


def test_an_event_is_never_assumed(shops):
    model = regression(2, events={"promo": [0]}).fit(shops)
    with pytest.raises(DataError, match="'promo' has no value for series 7 at 2024-07-04"):
        model.predict(2)
    future = model.make_future_dataframe(shops, 2, future_covariates={"promo": [0, 2]})
    with pytest.raises(DataError, match="'promo' holds 2 for series 7 at 2024-07-05"):
        model.predict(2, known_future=future)
