"""Calibrating through forecasters, and the published reference cases."""

import pickle

import numpy as np
import pandas as pd
import pytest

import forepanel as fp
from forepanel.adapters import ModelAdapter
from forepanel.panel import long_to_panel

pytestmark = pytest.mark.filterwarnings("ignore:the calibration windows overlap")

SPLIT = fp.SplitConformal(alpha=0.1)


def matrix_of(df):
    return long_to_panel(df["y"], df["unique_id"], df["ds"], align="end")[0]


def holdout(matrix, widths, horizon):
    truths = np.stack([matrix[:, width : width + horizon] for width in widths], axis=1)
    return [matrix[:, :width] for width in widths], truths


def seasonal_naive(df, period):
    return fp.SeasonalNaiveForecaster(season_length=period).fit(df)


def last_cycle(df, period):
    train = matrix_of(df)
    return fp.CallableAdapter(lambda history: history[:, -period:], period, len(train), train)


@pytest.fixture
def hourly(real_data):
    df = real_data("m4_hourly_panel")
    train = df[df["ds"] <= df["ds"].max() - pd.Timedelta(hours=96)]
    return train, holdout(matrix_of(df), range(576, 672, 24), 24)


@pytest.mark.parametrize("make", [seasonal_naive, last_cycle])
@pytest.mark.parametrize("aligned", [False, True])
def test_four_days_of_m4_hourly_match_the_published_figures(hourly, make, aligned):
    train, days = hourly
    with pytest.warns(UserWarning, match="2 independent windows"):
        fitted = SPLIT.calibrate_cv(make(train, 24), 30, step_size=1, aligned=aligned)
    report = fp.evaluate(fitted, *days)
    assert fitted.n_calibration_samples_.tolist() == [30] * 8
    assert report.marginal_coverage == 654 / 768
    assert np.round(96 * report.coverage_by_series).tolist() == [61, 92, 92, 78, 80, 74, 81, 96]
    widths = np.diff(report.intervals).mean(axis=(1, 2, 3))
    expected = [88.083, 63.750, 705.917, 180.333, 0.283, 0.400, 227.667, 6922.750]
    np.testing.assert_allclose(widths, expected, atol=5e-4)
    assert report.mean_interval_width == pytest.approx(1023.648, abs=5e-4)
    assert report.mean_winkler_score == pytest.approx(1108.296, abs=5e-4)

    spread = SPLIT.calibrate_cv(make(train, 24), n_windows=30)
    assert spread.calibration_.diagnostics["step_size"] == 6
    assert fp.evaluate(spread, *days).marginal_coverage == 665 / 768


def test_series_are_named_in_errors_and_summaries(hourly):
    train, days = hourly
    model = seasonal_naive(train, 24)
    with pytest.raises(fp.InsufficientCalibrationSamples, match="H1, H10") as caught:
        fp.SplitConformal(alpha=0.01).calibrate_cv(model, 30, step_size=1)
    assert (caught.value.series_indices, caught.value.required) == (tuple(range(8)), 100)
    assert caught.value.series_ids[-1] == "H50"
    report = fp.evaluate(SPLIT.calibrate_cv(model, 30, step_size=1), *days)
    assert "worst series: H1 (0.635)" in report.summary()


def test_a_series_that_ends_early_gets_its_own_aligned_windows(hourly):
    train, _ = hourly
    is_late = train["ds"] > train["ds"].max() - pd.Timedelta(hours=48)
    model = seasonal_naive(train[~(is_late & (train["unique_id"] == "H1"))], 24)
    dense, aligned = (SPLIT.calibrate_cv(model, 10, step_size=1, aligned=a) for a in (False, True))
    assert dense.truths_calibration_.shape == (8, 10, 24)
    assert not np.isnan(dense.truths_calibration_).any()
    assert aligned.truths_calibration_.shape == (8, 20, 24)
    assert np.isnan(aligned.predictions_calibration_).sum() == 1920
    assert aligned.n_calibration_samples_.tolist() == [10] * 8
    np.testing.assert_array_equal(dense.score_quantile_, aligned.score_quantile_)


def test_all_ways_to_calibrate_agree(ragged_df):
    model, matrix = seasonal_naive(ragged_df, 7), matrix_of(ragged_df)
    backtest = SPLIT.calibrate_cv(model, 12, step_size=3, refit=2)
    windows = holdout(matrix, range(120, 154, 3), 7)
    others = {
        "cross_validation": SPLIT.calibrate_cv(last_cycle(ragged_df, 7), 12, step_size=3),
        "loop": SPLIT.calibrate(model, *windows),
        "recalibrate": backtest.recalibrate(*windows),
    }
    for path, fitted in others.items():
        diagnostics = fitted.calibration_.diagnostics
        assert (diagnostics["path"], diagnostics["step_size"]) == (path, 3)
        assert diagnostics["independent_windows"] == 4
        np.testing.assert_array_equal(fitted.predict().interval, backtest.predict(matrix).interval)


def test_sliding_histories_reveal_their_spacing_through_the_truths(ragged_df):
    for step, expected in [(2, 2), (8, None)]:
        histories, truths = holdout(matrix_of(ragged_df), range(110, 154, step), 7)
        sliding = [history[:, -9:] for history in histories]
        fitted = fp.SplitConformal(alpha=0.2).calibrate(last_cycle(ragged_df, 7), sliding, truths)
        assert fitted.calibration_.diagnostics["step_size"] == expected


def test_a_young_series_shortens_nobody_else(ragged_df):
    method = fp.SplitConformal(alpha=0.1, on_insufficient="pool")
    for make in (seasonal_naive, last_cycle):
        fitted = method.calibrate_cv(make(ragged_df, 7), 11, step_size=7)
        assert fitted.n_calibration_samples_.tolist() == [11, 11, 7, 11, 11, 11]
        assert np.isnan(fitted.predictions_calibration_[2, :3]).all()
        assert fitted.pooled_.tolist() == [False, False, True, False, False, False]
        assert np.isfinite(fitted.predict().interval).all()


def test_overlapping_windows_need_only_the_points_that_they_span():
    df = pd.DataFrame({"unique_id": "A", "ds": range(60), "y": np.sin(np.arange(60))})
    fitted = SPLIT.calibrate_cv(fp.NaiveForecaster().fit(df), 20, step_size=1, horizon=12)
    assert fitted.n_calibration_samples_.tolist() == [20]
    assert len(np.unique(fitted.truths_calibration_)) == 31
    many = SPLIT.calibrate_cv(fp.NaiveForecaster().fit(df), 10**9, step_size=1, horizon=12)
    assert many.truths_calibration_.shape == (1, 48, 12)


def test_a_truth_on_the_bound_is_covered_and_a_missing_one_is_left_out():
    ones = fp.CallableAdapter(lambda history: np.ones((1, 3)), 3, 1)
    fitted = SPLIT.calibrate(ones, [np.ones((1, 1))] * 10, np.full((1, 10, 3), 2), step_size=3)
    report = fp.evaluate(fitted, [np.ones((1, 1))], [[[0, 3, np.nan]]])
    np.testing.assert_array_equal(report.coverage_by_horizon, [1, 0, np.nan])
    assert (report.n_evaluated_cells, report.n_total_cells) == (2, 3)
    assert (report.mean_interval_width, report.mean_winkler_score) == (2, 12)


def test_a_built_in_model_is_saved_with_its_calibration(ragged_df, tmp_path):
    model = fp.ThetaForecaster().fit(ragged_df)
    fitted = SPLIT.calibrate_cv(model, 10)
    expected = fitted.predict()
    np.testing.assert_allclose(expected.point.ravel(), model.predict(7)["forecast"])
    model.fit(ragged_df.assign(y=1.0))
    fitted.save(tmp_path / "split.fpl")
    for restored in (fitted, fp.load(tmp_path / "split.fpl"), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(restored.predict().interval, expected.interval)
        assert restored.calibration_.diagnostics["path"] == "cross_validation"


def repeat_last(history, X):
    return history[:, -1:] + X[:, 0, :, 0]


def test_a_function_gets_features_and_is_pickled_but_not_saved(tmp_path):
    histories, truths = holdout(np.arange(60.0).reshape(2, 30), range(5, 27, 2), 2)
    X = np.broadcast_to([[1.0], [2.0]], (2, 11, 2, 1))
    fitted = SPLIT.calibrate(fp.CallableAdapter(repeat_last, 2, 2), histories, truths, X=X)
    assert not fitted.score_quantile_.any()
    result = pickle.loads(pickle.dumps(fitted)).predict(histories[0], X=X[:, :1])
    np.testing.assert_array_equal(result.point, truths[:, :1])
    fitted.save(tmp_path / "split.fpl")
    assert fp.load(tmp_path / "split.fpl").forecaster_ is None


def test_the_adapter_of_a_built_in_model_has_every_capability(ragged_df):
    adapter = pickle.loads(pickle.dumps(ModelAdapter(fp.NaiveForecaster().fit(ragged_df), 3)))
    assert adapter.supports(fp.SupportsQuantiles)
    history = adapter.train[:, :-3]
    pairs, _ = adapter.cross_validate_quantiles(2, 1, [0.1, 0.9], refit=True)
    expected = adapter.predict_quantiles(history, [0.1, 0.9])
    np.testing.assert_allclose(pairs[:, -1], expected.swapaxes(1, 2))
    adapter.refit(history)
    np.testing.assert_array_equal(adapter.train, history)


def test_mistakes_are_refused_before_any_forecast(ragged_df):
    never = fp.CallableAdapter(lambda history: pytest.fail("it was called"), 7, 6)
    histories, truths = holdout(matrix_of(ragged_df), range(120, 154, 3), 7)
    with pytest.raises(fp.UnsupportedCapability, match="SupportsCrossValidation"):
        SPLIT.calibrate_cv(never, 10)
    with pytest.raises(fp.UnsupportedCapability, match="wrap it"):
        SPLIT.calibrate(len, histories, truths)
    with pytest.raises(fp.NotFittedError):
        SPLIT.calibrate_cv(fp.NaiveForecaster(), 10)
    with pytest.raises(fp.OptionError, match="truths"):
        SPLIT.calibrate(never, histories[1:], truths)
    with pytest.raises(fp.CalibrationError, match="not calibrated"):
        fp.evaluate(SPLIT, histories, truths)

    histories[-1] = histories[-1].copy()
    histories[-1][1, -1] = histories[-1][4, -5] = np.nan
    with pytest.raises(fp.DataError, match="series 1 and 4"):
        SPLIT.calibrate(never, histories, truths)
    with pytest.raises(fp.DataError, match="series s1 and s4") as caught:
        SPLIT.calibrate(seasonal_naive(ragged_df, 7), histories, truths)
    assert caught.value.series == ("s1", "s4")
