"""The neural panel forecaster, as a user meets it."""

import numpy as np
import pandas as pd
import pytest

import forepanel as fp

LEVELS = [0.1, 0.5, 0.9]


def neural(**options):
    small = {"n_forecasts": 6, "quantiles": LEVELS, "ar_layers": [32], "max_steps": 200}
    return fp.NeuralPanelForecaster(**small | options)


def frame_of(series):
    """Series on integer time, with ids that sort in the order given."""
    parts = (
        pd.DataFrame({"unique_id": f"s{i:03}", "ds": np.arange(len(y)), "y": y})
        for i, y in enumerate(series)
    )
    return pd.concat(parts, ignore_index=True)


def noisy_waves(count, length):
    """A cycle of 12 steps and noise of size 1, (series, time)."""
    rng = np.random.default_rng(0)
    angles = 2 * np.pi * (np.arange(length) + rng.integers(12, size=(count, 1))) / 12
    return 100 + 10 * np.sin(angles) + rng.normal(size=(count, length))


def quantiles_of(model, data):
    return model.fit(data).forecast(6).quantiles(LEVELS)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"season_length": 1},
        {"ar_layers": []},
        {"scaling": "series"},
        {"scaling": "global"},
        {"loss": "mse"},
        {"loss": "mae"},
        {"loss": "pinball"},
        {"epochs": 5, "batch_size": 100},
        {"newer_sample_weight": True},
    ],
    ids=str,
)
def test_beats_seasonal_naive_with_honest_bands(options):
    y = noisy_waves(100, 126)
    q = quantiles_of(neural(**options), frame_of(y[:, :-6]))
    actual = y[:, -6:]
    assert np.abs(q[..., 1] - actual).mean() < 0.9 * np.abs(y[:, -18:-12] - actual).mean()
    assert 0.74 < ((q[..., 0] <= actual) & (actual <= q[..., 2])).mean() < 0.9


def test_threads_change_nothing_but_the_seed_does(ragged_df):
    def run(**options):
        return quantiles_of(neural(ar_layers=[128, 100], max_steps=20, **options), ragged_df)

    expected = run(threads=1)
    for threads in (2, 3, 5):
        np.testing.assert_array_equal(run(threads=threads), expected)
    assert not np.array_equal(run(seed=1), expected)


@pytest.mark.parametrize("scaling", ["window", "series", "global"])
@pytest.mark.parametrize("factor", [2.0**-800, 2.0**300])
def test_units_of_any_size_change_nothing(scaling, factor):
    y = noisy_waves(4, 60)
    model = neural(scaling=scaling, max_steps=30)
    expected = quantiles_of(model, frame_of(y))
    np.testing.assert_allclose(quantiles_of(model, frame_of(y * factor)) / factor, expected)


def test_a_huge_level_keeps_its_detail():
    y = noisy_waves(20, 126)
    median = neural().fit(frame_of(y[:, :-6] + 1e12)).forecast(6).median
    assert np.abs(median - 1e12 - y[:, -6:]).mean() < 1.1


@pytest.mark.parametrize("scaling", ["window", "series", "global"])
def test_constant_and_short_series_among_others(scaling):
    series = [np.full(60, 0.1), [7.0], [5.0, 6.0, 4.0], *noisy_waves(5, 60)]
    model = neural(scaling=scaling)
    q = quantiles_of(model, frame_of(series))
    assert (q[0] == 0.1).all()
    assert (q[1] == 7).all()
    assert np.isfinite(q).all()
    assert model.notes_["id"].tolist() == ["s001", "s002"]
    assert set(model.notes_["code"]) == {"padded"}


def test_an_exact_cycle_is_repeated():
    forecast = neural(season_length=4).fit(frame_of([[1.0, 5, 2, 9] * 10])).forecast(6)
    np.testing.assert_array_equal(forecast.mean, [[1, 5, 2, 9, 1, 5]])


def test_mean_of_intermittent_demand_is_not_its_median():
    rng = np.random.default_rng(0)
    y = (rng.random((200, 60)) < 0.25) * rng.integers(1, 6, (200, 60))
    forecast = fp.NeuralPanelForecaster(n_forecasts=6).fit(frame_of(y)).forecast(6)
    assert np.abs(forecast.median).mean() < 0.15
    assert forecast.mean.mean() == pytest.approx(0.75, rel=0.1)


def test_sample_weights_decide_between_conflicting_series():
    rng = np.random.default_rng(0)
    # Without lags the network is a bias, which the heavier series pulls to its own median.
    df = frame_of([rng.exponential(size=500), -rng.exponential(size=500)])

    def first_median(weight):
        weighted = df.assign(w=np.where(df["unique_id"] == "s000", weight, 1))
        frame = fp.ForecastFrame.from_frame(weighted, sample_weight_col="w")
        model = neural(n_lags=0, trend="off", epochs=200, loss="mae")
        return model.fit(frame).forecast(6).median[0].mean()

    assert first_median(1e3) == pytest.approx(df["y"][:500].median(), abs=0.05)
    assert first_median(1e-3) > df["y"][:500].mean() + 0.2


def test_early_stopping_keeps_a_small_panel_from_overfitting():
    y = np.random.default_rng(0).normal(size=(30, 66))

    def error(**options):
        model = fp.NeuralPanelForecaster(n_forecasts=6, **options).fit(frame_of(y[:, :-6]))
        return np.abs(model.forecast(6).median - y[:, -6:]).mean()

    assert error() < 1.06 * np.abs(y[:, -6:]).mean()
    assert error() < error(early_stopping=False) < error(epochs=100)


def test_columns_follow_the_learned_levels(ragged_df):
    model = neural(quantiles=[0.9, 0.1, 0.1], max_steps=5).fit(ragged_df)
    bounds = ["forecast-lo-80", "forecast-hi-80"]
    assert list(model.predict(3).columns[3:]) == ["forecast", "forecast-median", *bounds]
    wide = model.predict(3, level=[80, 99])
    assert (wide["forecast-hi-99"] > wide["forecast-hi-80"]).all()
    with pytest.raises(fp.UnsupportedCapability, match="only the median"):
        neural(quantiles=[], max_steps=5).fit(ragged_df).predict(3, level=80)


def test_unusable_input_is_refused(ragged_df):
    with pytest.raises(fp.OptionError, match="n_forecasts=7"):
        neural(max_steps=1).fit(ragged_df).predict(7)
    with pytest.raises(fp.SeriesError, match="at least 7 values"):
        neural().fit(frame_of([np.arange(6.0)]))
    with pytest.raises(fp.OptionError, match="50 million weights"):
        neural(n_lags=100_000, ar_layers=[4096]).fit(ragged_df)
    with pytest.raises(fp.DataError) as error:
        neural().fit(fp.ForecastFrame.from_frame(ragged_df.drop(index=5), gaps="missing"))
    assert error.value.series == ("s0",)


@pytest.mark.parametrize(
    ("name", "season", "horizon", "bar"),
    [("m4_hourly", 24, 48, 0.80), ("m3_monthly", 12, 18, 0.87)],
)
def test_defaults_on_competition_data(real_data, name, season, horizon, bar):
    df = real_data(name).sort_values(["unique_id", "ds"])
    is_test = df.groupby("unique_id").cumcount(ascending=False) < horizon
    train, actual = df[~is_test], df.loc[is_test, "y"].to_numpy().reshape(-1, horizon)
    changes = train.groupby("unique_id")["y"].diff(season).abs()
    scale = changes.groupby(train["unique_id"]).mean().to_numpy()

    model = fp.NeuralPanelForecaster(n_forecasts=horizon, quantiles=LEVELS).fit(train)
    q = model.forecast(horizon).quantiles(LEVELS)
    assert (np.abs(q[..., 1] - actual).mean(axis=1) / scale).mean() < bar
    assert 0.76 < ((q[..., 0] <= actual) & (actual <= q[..., 2])).mean() < 0.84
