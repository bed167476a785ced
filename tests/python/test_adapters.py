"""The adapters against the real statsforecast and mlforecast, which `make test` installs apart."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import forepanel as fp

statsforecast = pytest.importorskip("statsforecast")
mlforecast = pytest.importorskip("mlforecast")
models = pytest.importorskip("statsforecast.models")
linear = pytest.importorskip("sklearn.linear_model")
lagged = pytest.importorskip("mlforecast.lag_transforms")
scalers = pytest.importorskip("mlforecast.target_transforms")

SPLIT = fp.SplitConformal(alpha=0.1)
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*independent window", "ignore:Historical data", "ignore:Found null values"
)


def stats(df, model, horizon=7, freq="D", **options):
    sf = statsforecast.StatsForecast([model], freq).fit(df)
    return fp.StatsForecastAdapter(sf, df, horizon, freq, repr(model), **options)


def regression(df, freq="D", static=(), **options):
    mlf = mlforecast.MLForecast(
        {"ols": linear.LinearRegression()}, freq, lags=[1, 7], date_features=["month"]
    )
    return fp.MLForecastAdapter(
        mlf.fit(df, static_features=list(static)), df, 7, freq, "ols", **options
    )


def cube(backtest, column, n_windows):
    rows = backtest.sort_values(["unique_id", "cutoff", "ds"])
    return rows[column].to_numpy().reshape(-1, n_windows, 7)


def with_price(df):
    price, noise = np.random.default_rng(1).normal(size=(2, len(df)))
    return df.assign(price=price, noise=noise, y=df["y"] + 500 * price)


@pytest.fixture
def hourly(real_data):
    df = real_data("m4_hourly_panel")
    matrix, _ = fp.panel.long_to_panel(df["y"], df["unique_id"], df["ds"])
    return df[df["ds"] <= df["ds"].max() - pd.Timedelta(hours=96)], matrix


@pytest.mark.parametrize(("convert", "freq"), [(pd.DataFrame, "h"), (pl.from_pandas, "1h")])
def test_four_days_of_m4_hourly_match_the_published_figures(hourly, convert, freq):
    train, matrix = hourly
    adapter = stats(convert(train), models.SeasonalNaive(24), 24, freq)
    fitted = SPLIT.calibrate_cv(adapter, 30, step_size=1)
    days = [matrix[:, :end] for end in range(576, 672, 24)], matrix[:, 576:].reshape(8, 4, 24)
    report = fp.evaluate(fitted, *days)
    assert np.round(96 * report.coverage_by_series).tolist() == [61, 92, 92, 78, 80, 74, 81, 96]
    assert report.mean_interval_width == pytest.approx(1023.648, abs=5e-4)
    assert report.mean_winkler_score == pytest.approx(1108.296, abs=5e-4)
    assert fp.evaluate(SPLIT.calibrate_cv(adapter, 30), *days).marginal_coverage == 665 / 768
    with pytest.raises(fp.InsufficientCalibrationSamples, match="H1, H10"):
        fp.SplitConformal(alpha=0.01).calibrate_cv(adapter, 30, step_size=1)


def test_a_series_that_ends_early_gets_its_own_aligned_windows(hourly):
    train, _ = hourly
    is_late = train["ds"] > train["ds"].max() - pd.Timedelta(hours=48)
    train = train[~(is_late & (train["unique_id"] == "H1"))]
    adapter = stats(train, models.SeasonalNaive(24), 24, "h")
    dense, aligned = (
        SPLIT.calibrate_cv(adapter, 10, step_size=1, aligned=a) for a in (False, True)
    )
    assert dense.truths_calibration_.shape == (8, 10, 24)
    assert not np.isnan(dense.truths_calibration_).any()
    assert aligned.truths_calibration_.shape == (8, 20, 24)
    assert np.isnan(aligned.predictions_calibration_).sum() == 1920
    assert aligned.n_calibration_samples_.tolist() == [10] * 8
    np.testing.assert_array_equal(dense.score_quantile_, aligned.score_quantile_)


@pytest.mark.parametrize("refit", [False, True, 2])
def test_statsforecast_backtests_and_quantiles_equal_the_librarys(ragged_df, refit):
    adapter = stats(ragged_df.sample(frac=1, random_state=0), models.AutoETS(model="ANN"))
    theirs = adapter.sf.cross_validation(7, ragged_df, 4, 3, refit=refit, level=[80])
    points, truths = adapter.cross_validate(4, 3, refit)
    pairs, _ = adapter.cross_validate_quantiles(4, 3, [0.1, 0.9], refit)
    for ours, name in [(points, "AutoETS"), (truths, "y"), (pairs[..., 0], "AutoETS-lo-80")]:
        np.testing.assert_allclose(ours, cube(theirs, name, 4), rtol=1e-5)
    upper = adapter.sf.forecast(7, ragged_df, level=[95])["AutoETS-hi-95"]
    np.testing.assert_allclose(
        adapter.predict_quantiles(adapter.train, [0.975]).ravel(), upper, 1e-5
    )


def test_a_model_that_cannot_reuse_its_fit_is_refitted(ragged_df):
    adapter = stats(ragged_df, models.WindowAverage(5))
    theirs = adapter.sf.cross_validation(7, ragged_df, 3, 2, refit=True)
    np.testing.assert_allclose(
        adapter.cross_validate(3, 2)[0], cube(theirs, "WindowAverage", 3), 1e-5
    )
    assert not adapter.supports(fp.SupportsQuantiles)


@pytest.mark.parametrize("make", [regression, lambda df: stats(df, models.SeasonalNaive(7))])
def test_a_young_series_shortens_nobody_else(ragged_df, make):
    adapter = make(ragged_df)
    with pytest.raises(fp.InsufficientCalibrationSamples) as caught:
        SPLIT.calibrate_cv(adapter, 11, step_size=7)
    assert (caught.value.series_ids, caught.value.available) == (("s2",), (7,))
    pooled = fp.SplitConformal(alpha=0.1, on_insufficient="pool").calibrate_cv(
        adapter, 11, step_size=7
    )
    assert pooled.n_calibration_samples_.tolist() == [11, 11, 7, 11, 11, 11]
    assert np.isfinite(pickle.loads(pickle.dumps(pooled)).predict().interval).all()


@pytest.mark.parametrize("refit", [False, 2])
@pytest.mark.parametrize(("convert", "freq"), [(pd.DataFrame, "D"), (pl.from_pandas, "1d")])
def test_mlforecast_backtests_equal_the_librarys_and_leave_it_alone(
    ragged_df, convert, freq, refit
):
    df = with_price(ragged_df).assign(size=ragged_df["unique_id"].str[1].astype(float))
    adapter = regression(convert(df), freq, ["size"])
    coefficients, ts = adapter.mlf.models_["ols"].coef_.copy(), adapter.mlf.ts
    ours, _ = adapter.cross_validate(4, 3, refit)
    assert (adapter.mlf.models_["ols"].coef_ == coefficients).all()
    assert adapter.mlf.ts is ts
    mlf = regression(df, static=["size"]).mlf
    theirs = mlf.cross_validation(df, 4, 7, step_size=3, refit=refit, static_features=["size"])
    np.testing.assert_allclose(ours, cube(theirs, "ols", 4), rtol=1e-5)


@pytest.mark.parametrize(("convert", "freq"), [(pd.DataFrame, "D"), (pl.from_pandas, "1d")])
@pytest.mark.parametrize("end", ["2024-05-28", "2024-06-29"])
def test_histories_get_their_own_dates(ragged_df, convert, freq, end):
    adapter = regression(convert(ragged_df[ragged_df["ds"] <= "2024-06-10"]), freq)
    rows = ragged_df[ragged_df["ds"] <= end]
    history, _ = fp.panel.long_to_panel(rows["y"], rows["unique_id"], rows["ds"])
    ours = adapter.predict(history).ravel()
    np.testing.assert_allclose(ours, adapter.mlf.predict(7, new_df=convert(rows))["ols"], 1e-5)
    adapter.refit(history)
    theirs = regression(rows).mlf.predict(7)["ols"]
    np.testing.assert_allclose(adapter.predict(adapter.train).ravel(), theirs, 1e-5)


def weekend(dates):
    return dates.dayofweek >= 5 if hasattr(dates, "dayofweek") else dates.dt.weekday() > 5


def doubled(values):
    return 2 * values


class ByCategory(linear.LinearRegression):
    """Reads categories, as LightGBM does."""

    @staticmethod
    def numbers(X):
        frame = pd.DataFrame(X.to_dict(as_series=False)) if isinstance(X, pl.DataFrame) else X
        assert isinstance(X, pl.DataFrame) or X["unique_id"].dtype == "category"
        return frame.assign(unique_id=frame["unique_id"].astype(str).str[1].astype(float))

    def fit(self, X, y):
        return super().fit(self.numbers(X), y)

    def predict(self, X):
        return super().predict(self.numbers(X))


# The options of MLForecast and of its fit, and whether its own predict() is needed.
DESIGNS = {
    "windows": (
        {"lag_transforms": {2: [lagged.RollingStd(5), lagged.SeasonalRollingMean(7, 2)]}},
        {"as_numpy": True},
        False,
    ),
    "states": (
        {"lag_transforms": {5: [lagged.ExpandingMean(), lagged.ExponentiallyWeightedMean(0.1)]}},
        {},
        False,
    ),
    "whole past": ({"lag_transforms": {1: [lagged.ExpandingQuantile(0.3), doubled]}}, {}, False),
    "scaled": (
        {"target_transforms": [scalers.Differences([1, 7]), scalers.LocalStandardScaler()]},
        {},
        False,
    ),
    "dates": ({"date_features": ["day", "week", weekend]}, {}, False),
    "ids": ({"models": {"ols": ByCategory()}}, {"static_features": ["unique_id"]}, False),
    "direct": ({}, {"max_horizon": 7}, True),
    "pooled": ({"lag_transforms": {1: [lagged.RollingMean(3, global_=True)]}}, {}, True),
}


@pytest.mark.parametrize(("convert", "freq"), [(pd.DataFrame, "D"), (pl.from_pandas, "1d")])
@pytest.mark.parametrize("design", DESIGNS)
def test_every_kind_of_feature_gives_the_librarys_forecasts(ragged_df, convert, freq, design):
    features, fitting, needs_library = copy.deepcopy(DESIGNS[design])
    df = convert(ragged_df.astype({"unique_id": "category"} if design == "ids" else {}))
    options = {"models": {"ols": linear.LinearRegression()}, "freq": freq, "lags": [1, 3]}
    mlf = mlforecast.MLForecast(**options | features).fit(df, **fitting)
    adapter = fp.MLForecastAdapter(mlf, df, 7, freq, "ols")
    assert adapter._takes_many_windows is not needs_library
    theirs = mlf.predict(7, new_df=df)["ols"]
    np.testing.assert_allclose(adapter.predict(adapter.train).ravel(), theirs, 1e-6)
    theirs = mlf.cross_validation(df, 4, 7, step_size=3, refit=3, keep_last_n=999, **fitting)
    theirs = theirs.to_pandas() if isinstance(theirs, pl.DataFrame) else theirs
    np.testing.assert_allclose(adapter.cross_validate(4, 3, 3)[0], cube(theirs, "ols", 4), 1e-6)


def test_a_window_that_fails_costs_no_other(ragged_df):
    df = with_price(ragged_df)
    df.loc[df["ds"] == "2024-06-20", "price"] = np.nan
    mlf = regression(df.fillna(0)).mlf
    with pytest.warns(UserWarning, match="left out windows"):
        points, _ = fp.MLForecastAdapter(mlf, df, 7, "D", "ols").cross_validate(4, 7)
    assert np.isnan(points).any(axis=(0, 2)).tolist() == [False, False, True, False]


@pytest.mark.filterwarnings("ignore:the backtest left out")
@pytest.mark.parametrize("period", [1, 3, 12, 100])
def test_repeated_values_equal_the_naive_models(ragged_df, period):
    kind, arguments = (models.Naive, ()) if period == 1 else (models.SeasonalNaive, (period,))
    subclass = type("Subclass", (kind,), {})  # It is called like any other model.
    ours, theirs = (stats(ragged_df, each(*arguments)) for each in (kind, subclass))
    history = ours.train[:, -150:-2]
    np.testing.assert_array_equal(ours.predict(history), theirs.predict(history))
    np.testing.assert_array_equal(ours.cross_validate(30, 5), theirs.cross_validate(30, 5))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_and_the_fallback_model_are_used(ragged_df):
    sf = statsforecast.StatsForecast(
        [models.AutoETS(model="ANN")], "D", fallback_model=models.Naive()
    ).fit(ragged_df)
    adapter = fp.StatsForecastAdapter(sf, ragged_df, 7, "D", "AutoETS")
    alone = adapter.cross_validate(3, 2)
    sf.n_jobs = 2
    np.testing.assert_array_equal(adapter.cross_validate(3, 2), alone)
    too_short = adapter.train[:, -2:]
    np.testing.assert_array_equal(adapter.predict(too_short)[:, 0, 3], too_short[:, 1])


def test_a_shared_model_never_learns_from_after_a_cutoff(ragged_df):
    is_late = ragged_df["ds"] > "2024-06-01"
    df = ragged_df[~(is_late & (ragged_df["unique_id"] == "s0"))]
    changed = df.assign(y=df["y"].where(df["ds"] <= "2024-05-25", df["y"] * 9))
    first, second = (regression(each).cross_validate(3, 2, True)[0] for each in (df, changed))
    np.testing.assert_array_equal(first[0], second[0])
    assert np.isfinite(first).all()


@pytest.mark.parametrize("library", ["statsforecast", "mlforecast"])
def test_features_reach_the_model_in_the_order_named(ragged_df, library):
    df = with_price(ragged_df)
    train, future = df[df["ds"] <= "2024-06-23"], df[df["ds"] > "2024-06-23"].drop(columns="y")
    names = ["noise", "price"]
    if library == "mlforecast":
        adapter = regression(train, exog_features=names)
        theirs = adapter.mlf.predict(7, X_df=future)["ols"]
    else:
        adapter = stats(train, models.SklearnModel(linear.LinearRegression()), exog_features=names)
        theirs = adapter.sf.predict(7, X_df=future)["LinearRegression"]
    fitted = SPLIT.calibrate_cv(adapter, 10)
    X = future[names].to_numpy().reshape(6, 1, 7, 2)
    np.testing.assert_allclose(fitted.predict(X=X).point.ravel(), theirs, rtol=1e-4)
    with pytest.raises(fp.OptionError, match="pass `X`"):
        fitted.predict()
    with pytest.raises(fp.OptionError, match="must hold the features"):
        fitted.predict(X=X[..., :1])
    if library == "statsforecast":
        with pytest.raises(fp.DataError, match="outside the rows"):
            fitted.predict(np.hstack([adapter.train, np.ones((6, 1))]), X=X)


def test_mistakes_are_named(ragged_df):
    sf = statsforecast.StatsForecast([models.Naive()], "D")
    with pytest.raises(fp.OptionError, match="not fitted"):
        fp.StatsForecastAdapter(sf, ragged_df, 7, "D", "Naive")
    sf.fit(ragged_df)
    with pytest.raises(fp.OptionError, match=r"one of \['Naive'\]"):
        fp.StatsForecastAdapter(sf, ragged_df, 7, "D", "ETS")
    with pytest.raises(fp.OptionError, match="`freq` is 'h'"):
        fp.StatsForecastAdapter(sf, ragged_df, 7, "h", "Naive")
    with pytest.raises(fp.DataError, match="no column 'sales'"):
        fp.StatsForecastAdapter(sf, ragged_df, 7, "D", "Naive", target_col="sales")
    with pytest.raises(fp.DataError, match="s0"):
        fp.StatsForecastAdapter(sf, ragged_df.drop(150), 7, "D", "Naive")
    with pytest.raises(fp.OptionError, match="expected a MLForecast"):
        fp.MLForecastAdapter(sf, ragged_df, 7, "D", "Naive")
    with pytest.raises(fp.OptionError, match="exactly the model's features"):
        regression(with_price(ragged_df), exog_features=["price"])
    with pytest.raises(fp.SeriesError, match="every window"):
        stats(ragged_df, models.NaNModel()).cross_validate(2)
