"""LagBoostForecaster, beyond the contract of all models."""

import multiprocessing
import pickle
import sys

import lightgbm
import numpy as np
import pandas as pd
import pytest

import forepanel as fp
from forepanel import _core, _lightgbm


def frame_of(values, freq="D", **columns):
    values = np.atleast_2d(values)
    n_series, n = values.shape
    return pd.DataFrame(
        {
            "unique_id": np.repeat([f"s{i:03}" for i in range(n_series)], n),
            "ds": np.tile(pd.date_range("2024-01-01", periods=n, freq=freq), n_series),
            "y": values.ravel(),
            **{name: np.ravel(column) for name, column in columns.items()},
        }
    )


def weekly(n_series, n, seed=0):
    rng = np.random.default_rng(seed)
    cycle = 20 + 5 * np.sin(2 * np.pi * np.arange(n) / 7)
    return (cycle + rng.normal(size=(n_series, n))) * rng.uniform(1, 100, (n_series, 1))


@pytest.fixture
def trainings(monkeypatch):
    """The features, targets, weights and trees of each training."""
    seen, train = [], _lightgbm.train

    def spy(*arrays, **settings):
        seen.append((*arrays, text := train(*arrays, **settings)))
        return text

    monkeypatch.setattr(_lightgbm, "train", spy)
    return seen


@pytest.mark.parametrize("max_depth", [1, 4, 9])
def test_trees_predict_exactly_as_lightgbm_does(max_depth):
    rng = np.random.default_rng(max_depth)
    x = rng.normal(size=(3000, 5)).astype(np.float32)
    x[:, 4] = rng.integers(-2, 3, len(x))
    y = x[:, 0] * x[:, 1] + np.sin(x[:, 2]) + x[:, 3] + x[:, 4]
    x[:, :2][rng.random((len(x), 2)) < 0.2] = np.nan
    y[np.isnan(x[:, 0])] += 3
    settings = {"max_depth": max_depth, "num_threads": 1, "verbosity": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(x, y), 40)
    text = booster.model_to_string()

    # Also NaN where training had none, and the floats on either side of each threshold.
    holes = np.where(rng.random(x.shape) < 0.3, np.nan, x)
    cuts = booster.trees_to_dataframe()["threshold"].dropna().clip(-9, 9).to_numpy(np.float32)
    edges = rng.choice(np.r_[cuts, np.nextafter(cuts, 9), np.nextafter(cuts, -9)], x.shape)
    rows = np.vstack([x, holes, np.where(np.abs(edges) < 1e-30, 0, edges)])
    np.testing.assert_array_equal(_core.evaluate_lightgbm(text, rows), booster.predict(rows))

    with pytest.raises(ValueError, match="not a LightGBM"):
        _core.evaluate_lightgbm(text[:2000], rows)
    with pytest.raises(ValueError, match="unknown feature"):
        _core.evaluate_lightgbm(text, rows[:, :1].copy())


def reference_row(past, time):
    """Lags 1 and 7, a window of 5, a difference over 2, and the calendar."""
    back = np.r_[[np.nan] * 7, past]
    window = pd.Series(past[-5:]).dropna()
    slope = np.polyfit(window.index, window, 1)[0] if len(window) > 1 else np.nan
    rolling = [window.mean(), window.std(), window.min(), window.max(), slope]
    return [back[-1], back[-7], *rolling, back[-1] - back[-3], time.month, time.day, time.weekday()]


@pytest.mark.parametrize(
    ("mode", "lag"), [("level", 0), ("delta_from_last", 1), ("seasonal_delta_7", 7)]
)
@pytest.mark.parametrize("recursive", [True, False])
def test_features_targets_and_forecasts_equal_a_slow_reference(trainings, mode, lag, recursive):
    y = weekly(1, 90)[0]
    y[[20, 21, 50]] = np.nan
    features = {"lags": [1, 7], "rolling_windows": [5], "difference_lags": [2]}
    model = fp.LagBoostForecaster(
        **features, target_mode=mode, recursive=recursive, n_forecasts=9, n_estimators=10, threads=1
    )
    forecast = model.fit(fp.ForecastFrame.from_frame(frame_of(y), gaps="missing")).forecast(9)

    scale = np.nanmean(np.abs(y))
    scaled, times = y / scale, pd.date_range("2024-01-01", periods=99)

    def baseline(past, ahead):
        return np.r_[[np.nan] * 7, past][ahead % lag - lag] if lag else 0

    past = scaled
    for step in range(9):
        ahead = 0 if recursive else step
        x, targets, _, text = trainings[ahead]
        if step in (0, 8):
            wanted = {
                t: scaled[t + ahead] - baseline(scaled[:t], ahead) for t in range(1, 90 - ahead)
            }
            wanted = pd.Series(wanted).dropna()
            np.testing.assert_allclose(targets, wanted, atol=1e-6)
            rows = [reference_row(scaled[:t], times[t + ahead]) for t in wanted.index]
            np.testing.assert_allclose(x, rows, atol=1e-6)
        row = np.float32([reference_row(past, times[90 + step])])
        point = baseline(past, ahead) + _core.evaluate_lightgbm(text, row)[0]
        assert forecast.mean[0, step] == pytest.approx(point * scale)
        past = np.r_[past, point] if recursive else past


def test_intervals_cover_later_rows_and_draws_are_joint():
    y = 100 + np.random.default_rng(0).normal(size=(300, 130)).cumsum(axis=1)
    model = fp.LagBoostForecaster(target_mode="delta_from_last").fit(frame_of(y[:, :-10]))
    forecast = model.forecast(10)
    low, high = np.moveaxis(forecast.quantiles([0.1, 0.9]), -1, 0)
    assert np.mean((low <= y[:, -10:]) & (y[:, -10:] <= high)) == pytest.approx(0.8, abs=0.05)
    assert np.corrcoef(forecast.draws(500)[0, -2:])[0, 1] > 0.8
    with pytest.raises(fp.UnsupportedCapability, match="density"):
        forecast.log_density(y[:, -10:])
    assert (np.diff(np.ptp(model.forecast(30).quantiles([0.1, 0.9])[0, 13:], axis=-1)) > 0).all()


def test_threads_change_nothing_on_a_sampled_panel(trainings):
    frame = fp.ForecastFrame.from_frame(frame_of(weekly(400, 420)))
    one, three = (
        fp.LagBoostForecaster(n_estimators=3, max_rows=155_000, threads=threads)
        .fit(frame)
        .predict(3, level=80)
        for threads in (1, 3)
    )
    pd.testing.assert_frame_equal(one, three, check_exact=True)
    assert len(trainings[0][0]) == pytest.approx(155_000, rel=0.01)


@pytest.mark.parametrize(("n_estimators", "rows"), [(1, 64_000), (2, 81_920)])
def test_larger_models_learn_from_more_rows(trainings, n_estimators, rows):
    model = fp.LagBoostForecaster(n_estimators=n_estimators, max_depth=10, threads=1)
    model.fit(frame_of(weekly(250, 400)))
    assert len(trainings[0][0]) == pytest.approx(rows, rel=0.01)


def fit_many_rows():
    frame = frame_of(weekly(400, 400))
    fp.LagBoostForecaster(n_estimators=1, rolling_windows=[], max_rows=200_000, threads=2).fit(
        frame
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_child_can_fit():
    fit_many_rows()
    child = multiprocessing.get_context("fork").Process(target=fit_many_rows, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_forecasts_scale_with_the_series(ragged_df):
    model = fp.LagBoostForecaster().fit(ragged_df)
    larger = ragged_df.assign(y=ragged_df["y"] * 2.0**200)
    np.testing.assert_array_equal(
        fp.LagBoostForecaster().fit(larger).forecast(5).mean, model.forecast(5).mean * 2.0**200
    )


@pytest.fixture
def promoted():
    """Sales that double on promotion days, and the week that follows them."""
    promo = np.random.default_rng(1).random((4, 207)) < 0.3
    promo[3] = False
    df = frame_of(weekly(4, 207) * (1 + promo), promo=promo * 1.0)
    is_past = df.groupby("unique_id").cumcount() < 200
    return df[is_past], df[~is_past]


def test_a_known_future_covariate_is_used_and_never_guessed(promoted):
    past, future = promoted
    frame = fp.ForecastFrame.from_frame(past, known_future_covariates=["promo"])

    def error(**options):
        table = fp.LagBoostForecaster(**options).fit(frame).predict(7, known_future=future)
        return np.abs(table["forecast"].to_numpy() / future["y"].to_numpy() - 1).mean()

    assert error() < error(covariate_features=[]) / 2
    model = pickle.loads(pickle.dumps(fp.LagBoostForecaster().fit(frame)))
    with pytest.raises(fp.DataError, match="'promo' of series s000 at 2024-07-19") as caught:
        model.predict(7)
    assert caught.value.series == ("s000", "s001", "s002")  # The last never had a promotion.


def test_a_historical_covariate_is_read_up_to_the_origin(promoted, trainings):
    past = promoted[0][promoted[0]["unique_id"] == "s000"]
    frame = fp.ForecastFrame.from_frame(past, historical_covariates=["promo"])
    model = fp.LagBoostForecaster(recursive=False, n_forecasts=2, threads=1).fit(frame)
    np.testing.assert_array_equal(trainings[1][0][:, -1], past["promo"][:-2])
    with pytest.raises(ValueError, match="n_forecasts=3"):
        model.predict(3)
    with pytest.raises(ValueError, match="recursive=False"):
        fp.LagBoostForecaster(covariate_features=["promo"]).fit(frame)


def test_sample_weights_reach_the_trainer(trainings):
    frame = frame_of(weekly(1, 41), w=np.arange(41.0).clip(1))
    fp.LagBoostForecaster(threads=1).fit(fp.ForecastFrame.from_frame(frame, sample_weight_col="w"))
    np.testing.assert_allclose(trainings[0][2], np.arange(1, 41) / 20.5, rtol=1e-6)


def test_short_series_get_bounds_and_a_note():
    def fit(values):
        return fp.LagBoostForecaster().fit(fp.ForecastFrame.from_frame(frame_of(values), freq="D"))

    for values in ([[1.0, 2], [5, 3]], weekly(2, 9)):
        model = fit(values)
        assert (np.diff(model.forecast(5).quantiles([0.1, 0.5, 0.9])) > 0).all()
        assert set(model.notes_["code"]) == {"few_errors"}
    with pytest.raises(fp.SeriesError, match="no row from which to learn"):
        fit([[1.0], [2.0]])


@pytest.mark.parametrize(
    "options",
    [
        {"target_mode": "seasonal_delta_0"},
        {"target_mode": "seasonal_delta_7x"},
        {"lags": [0]},
        {"covariate_features": ["absent"]},
        {"lags": [], "rolling_windows": [], "calendar_features": False},
        {"n_forecasts": 5000, "recursive": False},
    ],
)
def test_bad_options_are_named(options, ragged_df):
    with pytest.raises(fp.OptionError, match=next(iter(options))):
        fp.LagBoostForecaster(**options).fit(ragged_df)


def test_only_fitting_needs_lightgbm(ragged_df, monkeypatch):
    model = fp.LagBoostForecaster().fit(ragged_df)
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    assert pickle.loads(pickle.dumps(model)).predict(3, level=80).equals(model.predict(3, level=80))
    assert "lag_boost" not in set(fp.forecast(ragged_df, horizon=3).leaderboard["model"])
    with pytest.raises(fp.UnsupportedCapability, match=r"pip install 'forepanel\[boost\]'"):
        model.fit(ragged_df)
    with pytest.raises(fp.UnsupportedCapability, match=r"forepanel\[boost\]"):
        fp.forecast(ragged_df, horizon=3, models=["lag_boost"])


def test_the_main_job_runs_it_on_request(ragged_df):
    run = fp.forecast(ragged_df, horizon=7, models=["lag_boost", "naive"])
    assert run.leaderboard["model"].tolist().index("lag_boost") < run.leaderboard[
        "model"
    ].tolist().index("naive")
    assert np.isfinite(run.forecast.filter(like="forecast")).all(axis=None)


def test_a_backtest_sees_no_rows_after_its_cutoff(ragged_df):
    def backtest(df):
        adapter = fp.adapters.ModelAdapter(fp.LagBoostForecaster(n_estimators=10).fit(df), 4)
        return adapter.cross_validate(n_windows=3, step_size=4)[0]

    changed = ragged_df.copy()
    changed.loc[changed["ds"] > "2024-06-22", "y"] *= 100
    before, after = backtest(ragged_df), backtest(changed)
    np.testing.assert_array_equal(before[:, :2], after[:, :2])
    assert (before[:, 2] != after[:, 2]).all()
