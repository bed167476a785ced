"""STL and the forecaster that builds on it."""

import numpy as np
import pandas as pd
import pytest

import forepanel as fp


def frame_of(*series, freq=None):
    n = len(series[0])
    times = range(n) if freq is None else pd.date_range("2020-01-06", periods=n, freq=freq)
    parts = [
        pd.DataFrame({"unique_id": f"s{i:03}", "ds": times, "y": y}) for i, y in enumerate(series)
    ]
    return pd.concat(parts, ignore_index=True)


def wave(n, period):
    return np.sin(2 * np.pi * np.arange(n) / period)


def test_the_seasons_are_those_of_statsmodels_shrunk_by_their_noise(peer):
    def theirs(y):
        from statsmodels.tsa.seasonal import STL

        settings = [(12, 11, 21, 13), (30, 15, 51, 31)]
        seasons = np.zeros((2, len(y)))
        for k in (0, 1, 0, 1):
            period, seasonal, trend, low_pass = settings[k]
            jumps = {"trend_jump": (trend + 9) // 10, "low_pass_jump": (low_pass + 9) // 10}
            stl = STL(y - seasons[1 - k], period, seasonal, trend, low_pass, 0, **jumps)
            fit = stl.fit(inner_iter=2, outer_iter=0)
            noise = np.sum(fit.resid**2) / (min(len(y) / period, 0.58 * seasonal) - 1)
            seasons[k] = fit.seasonal * (1 - noise / np.sum(fit.seasonal**2))
        return seasons

    y = 3 * wave(205, 12) + 2 * wave(205, 30) + np.random.default_rng(0).normal(size=205)
    short, long = peer("statsforecast", theirs, y)
    model = fp.MSTLForecaster([30, 12]).fit(frame_of(y))
    rest = fp.ETSForecaster(error="additive").fit(frame_of(y - short - long))
    expected = rest.forecast(60).mean[0] + np.tile(short[-12:], 5) + np.tile(long[-30:], 2)
    np.testing.assert_allclose(model.forecast(60).mean[0], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("freq", "n", "periods"),
    [
        ("h", 504, "24,168"),
        ("h", 503, "24"),
        ("D", 1100, "7,365"),
        ("D", 800, "7"),
        ("MS", 60, "12"),
    ],
)
def test_default_seasons_follow_the_frequency_and_the_length(freq, n, periods):
    model = fp.MSTLForecaster().fit(frame_of(np.random.default_rng(0).normal(size=n), freq=freq))
    assert model.summary()["model"][0].startswith(f"MSTL[{periods}] + ETS(A,")


def test_a_season_that_is_too_long_is_left_out_with_a_note():
    model = fp.MSTLForecaster([4, 20]).fit(frame_of(wave(40, 4)))
    assert model.summary()["model"][0].startswith("MSTL[4]")
    assert "season of 20 steps" in model.notes_["message"][0]


@pytest.mark.parametrize("periods", [[], 0, [24, -1], 2.5, [2, 3, 4, 5, 6]], ids=str)
def test_bad_periods_are_refused(periods):
    with pytest.raises(ValueError, match="season_length"):
        fp.MSTLForecaster(periods)


def test_gaps_do_not_flatten_the_seasons():
    truth = 50 + 10 * wave(700, 24) + 5 * wave(700, 168)
    y = truth[:652].copy()
    y[300:340] = y[610:640] = y[::17] = np.nan
    frame = fp.ForecastFrame.from_frame(frame_of(y, freq="h"), gaps="missing")
    np.testing.assert_allclose(
        fp.MSTLForecaster().fit(frame).forecast(48).mean[0], truth[652:], atol=1
    )


def test_advancing_learns_a_new_season():
    y = (
        50
        + np.r_[5 * wave(120, 12), -8 * wave(492, 12)]
        + np.random.default_rng(0).normal(0, 0.2, 612)
    )
    df = frame_of(y)
    model = fp.MSTLForecaster(12).fit(df[:120]).advance(df[120:600])
    np.testing.assert_allclose(model.forecast(12).mean[0], y[600:], atol=1)


@pytest.mark.parametrize(
    ("cycles", "walk", "drift"), [(3, 0, 0), (12, 0, 0), (5, 0.5, 0), (12, 0, 0.5)]
)
def test_intervals_cover_about_as_stated(cycles, walk, drift):
    rng = np.random.default_rng(0)
    shape = (300, cycles + 1, 12)
    seasons = 5 * wave(12, 12) + drift * rng.normal(size=shape).cumsum(axis=1)
    y = (seasons + rng.normal(size=shape)).reshape(300, -1)
    y += walk * rng.normal(size=y.shape).cumsum(axis=1)
    bounds = fp.MSTLForecaster(12).fit(frame_of(*y[:, :-12])).forecast(12).quantiles([0.1, 0.9])
    covered = (bounds[..., 0] < y[:, -12:]) & (y[:, -12:] < bounds[..., 1])
    assert covered.mean() == pytest.approx(0.8, abs=0.06)
