"""Static covariates, lagged regressors and future regressors of the neural panel."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import forepanel as fp
from forepanel.errors import DataError, OptionError

SMALL = {"ar_layers": [32], "n_lags": 16, "season_length": 1}


def led_panel(n_series=8, length=300, seed=0):
    """`y` follows `x` three steps later. Each series has its own level and size of both."""
    rng = np.random.default_rng(seed)
    parts = []
    for i in range(n_series):
        x = rng.normal(size=length + 3)
        y = 10.0 ** (i % 3) * (20 + x[:-3] + 0.2 * rng.normal(size=length))
        ds = pd.date_range("2024-01-01", periods=length)
        parts.append(
            pd.DataFrame({"unique_id": f"s{i}", "ds": ds, "y": y, "x": 7**i * (i + x[3:])})
        )
    return pd.concat(parts, ignore_index=True)


def cut(df, rows):
    is_late = df.groupby("unique_id").cumcount(ascending=False) < rows
    return df[~is_late], df[is_late]


def error(forecast, actual):
    return np.mean(np.abs(forecast["forecast-median"].to_numpy() / actual["y"].to_numpy() - 1))


@pytest.mark.parametrize("layers", [[], [16]])
def test_a_leading_indicator_is_learned_at_any_scale(layers):
    train, test = cut(led_panel(), 3)
    plain = fp.NeuralPanelForecaster(n_forecasts=3, **SMALL)
    led = fp.NeuralPanelForecaster(n_forecasts=3, lagged_reg_layers=layers, **SMALL)
    led.add_lagged_regressor("x", 4)
    assert error(led.fit(train).predict(3), test) < 0.5 * error(plain.fit(train).predict(3), test)


def test_lagged_regressors_follow_advance_and_saving_and_ignore_the_future():
    train, rest = cut(led_panel(), 6)
    middle, test = cut(rest, 3)
    model = fp.NeuralPanelForecaster(n_forecasts=3, lagged_regressors={"x": 4}, **SMALL).fit(train)
    model = pickle.loads(pickle.dumps(model)).advance(middle)
    forecast = model.predict(3)
    assert error(forecast, test) < 0.02
    pd.testing.assert_frame_equal(model.predict(3, known_future=test.assign(x=1e9)), forecast)
    with pytest.raises(DataError, match="`lagged_regressors` names `x`"):
        model.advance(test.drop(columns="x"))


def test_a_missing_lagged_value_names_column_series_and_date():
    df = led_panel(2, 40)
    df.loc[45, "x"] = np.nan
    with pytest.raises(DataError, match=r"s1.*`x` is missing at 2024-01-06"):
        fp.NeuralPanelForecaster(lagged_regressors={"x": 2}).fit(df)


def test_a_static_covariate_tells_alike_series_apart():
    rng = np.random.default_rng(1)
    df = pd.concat(
        pd.DataFrame(
            {
                "unique_id": i,
                "ds": range(200),
                "y": drift + rng.normal(size=200),
                "kind": 1e6 * drift,
            }
        ).assign(y=lambda part: part["y"].cumsum())
        for i, drift in enumerate([-0.4, 0.4] * 20)
    )
    train, _ = cut(df, 8)
    model = fp.NeuralPanelForecaster(n_forecasts=8, n_lags=4, static_covariates=["kind"]).fit(train)
    path = model.forecast(8).median
    np.testing.assert_array_equal(np.sign(path[:, -1] - path[:, 0]), [-1, 1] * 20)
    with pytest.raises(DataError, match="kind"):
        model.fit(train.assign(kind=train["ds"]))


def test_builders_are_errors_after_fit():
    model = fp.NeuralPanelForecaster(max_steps=1).fit(led_panel(1, 40).drop(columns="x"))
    with pytest.raises(OptionError, match="already fitted"):
        model.add_lagged_regressor("x", 2)


def rich_panel(n_series=3, length=200):
    """A trend, a weekly season, a promotion, a price and a leading indicator."""
    rng = np.random.default_rng(2)
    df = led_panel(n_series, length)
    df["promo"] = (rng.random(len(df)) < 0.1).astype(float)
    df["price"] = rng.normal(5, 1, len(df))
    size = df.groupby("unique_id")["y"].transform("mean")
    week = np.sin(2 * np.pi * df["ds"].dt.day_of_week / 7)
    return df.assign(y=df["y"] + size * (0.2 * week + 0.3 * df["promo"] - 0.1 * df["price"]))


def rich_model(**options):
    model = fp.NeuralPanelForecaster(
        n_forecasts=5, n_lags=14, ar_layers=[16], quantiles=[0.1, 0.9], **options
    )
    model.add_seasonality("week", 7, 2).add_events("promo", -1, 1).add_country_holidays("US")
    return model.add_future_regressor("price", "multiplicative").add_lagged_regressor("x", 4)


PARTS = ["trend", "additive_total", "multiplicative_total", "ar_component"]
PARTS += ["lagged_regressor_component"]


@pytest.mark.parametrize("scaling", ["window", "series", "global"])
def test_components_add_up_to_the_prediction(scaling):
    train, test = cut(rich_panel(), 5)
    model = rich_model(scaling=scaling, trend="linear").fit(train)
    result = model.components(5, known_future=test)
    assert json.loads(model.components_json(5, known_future=test)) == result
    assert result["quantile_levels"] == [0.1, 0.5, 0.9]
    records = [record for series in result["series"].values() for record in series]
    forecast = model.predict(5, known_future=test)
    columns = ["forecast-lo-80", "forecast-median", "forecast-hi-80"]
    np.testing.assert_allclose([record["quantiles"] for record in records], forecast[columns])
    assert [record["timestamp"] for record in records] == [t.isoformat() for t in forecast["ds"]]
    for record in records:
        assert sum(record[part] for part in PARTS) == pytest.approx(record["prediction"])
        assert record["prediction"] == record["quantiles"][1]
        assert record["lagged_regressor_component"] != 0
        for mode, terms in record["feature_contributions"].items():
            assert sum(terms.values()) == pytest.approx(record[f"{mode}_total"])
    features = records[0]["feature_contributions"]
    assert {"seasonality:week:sin:1", "event:promo:-1"} <= set(features["additive"])
    assert list(features["multiplicative"]) == ["price"]
    y = (train if scaling == "global" else train[train["unique_id"] == "s0"])["y"]
    scaled = (records[0]["prediction"] - y.mean()) / y.std(ddof=0)
    assert records[0]["median_scaled"] == pytest.approx(scaled)


@pytest.mark.parametrize("make", [rich_model, lambda: fp.NeuralPanelForecaster(n_lags=14)])
@pytest.mark.parametrize("rows", [1, 40])
def test_history_components_are_the_one_step_forecasts(make, rows):
    df = rich_panel()
    train, rest = cut(df, rows + 3)
    middle, test = cut(rest, 3)
    model = make().fit(train)
    history = model.history_components_frame()
    np.testing.assert_array_equal(history["actual"], train["y"])
    np.testing.assert_allclose(history[PARTS].sum(axis=1), history["fitted"])
    np.testing.assert_allclose(history["fitted"] + history["residual"], history["actual"])
    assert (history.loc[history["index"] < 14, PARTS[3:]] == 0).all(axis=None)
    assert (history.loc[history["index"] >= 14, "ar_component"] != 0).all()
    record = json.loads(model.history_components_json())["series"]["s1"][20]
    assert (record["series_id"], record["index"]) == ("s1", 20)
    assert "horizon" not in record

    model = pickle.loads(pickle.dumps(model)).advance(middle)
    with pytest.raises(DataError, match="pass them as `data`"):
        model.history_components()
    history = model.history_components_frame(df)
    np.testing.assert_allclose(
        history.loc[history["index"] == 197, "fitted"],
        model.predict(1, known_future=test)["forecast-median"],
        rtol=1e-4,
    )


def test_a_missing_future_value_names_column_series_and_date():
    train, test = cut(rich_panel(), 5)
    model = rich_model().fit(train)
    with pytest.raises(DataError, match=r"'price' has no value for series s1 at 2024-07-16"):
        model.predict(5, known_future=test.assign(price=test["price"].mask(test.index == 397)))


def test_event_windows_are_checked():
    assert fp.NeuralPanelForecaster().add_events("fair", -1, 2).events == {"fair": [-1, 0, 1, 2]}
    with pytest.raises(OptionError, match="must not exceed"):
        fp.NeuralPanelForecaster().add_events("fair", 2, 1)
    with pytest.raises(OptionError, match="events"):
        fp.NeuralPanelForecaster().add_events("fair", 0, 10**12)


def test_the_plot_has_a_panel_for_each_component():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    train, test = cut(rich_panel(), 5)
    figure = rich_model().fit(train).plot_components(5, known_future=test, series_id="s1")
    assert [ax.get_title("left") for ax in figure.axes] == [
        "s1",
        "Trend",
        "Seasonality: week",
        "Events and holidays",
        "Regressor: price",
        "Own lags",
        "Lagged regressors",
    ]
    pyplot.close(figure)


def test_a_regressor_that_only_wanders_gets_little_effect():
    rng = np.random.default_rng(3)
    walks = rng.normal(size=(2, 20, 300)).cumsum(axis=2).reshape(2, -1)
    df = led_panel(20).assign(y=walks[0], x=walks[1])
    model = fp.NeuralPanelForecaster(max_steps=1).add_future_regressor("x").fit(df)
    effects = model.history_components_frame().groupby("unique_id")["additive:x"].std()
    assert (effects / df.groupby("unique_id")["x"].std()).mean() < 0.1


@pytest.mark.parametrize(
    ("name", "horizon"), [("electricity_prices_hourly", 24), ("bike_sharing_daily", 14)]
)
def test_known_covariates_cut_the_error_on_real_data(real_data, name, horizon):
    df = real_data(name)
    errors = []
    for columns in ([], list(df.columns[3:])):
        train, rest = cut(df[["unique_id", "ds", "y", *columns]], 10 * horizon)
        regressors = dict.fromkeys(columns, "additive")
        model = fp.NeuralPanelForecaster(n_forecasts=horizon, future_regressors=regressors).fit(
            train
        )
        errors.append(0)
        for _, test in rest.groupby(rest.groupby("unique_id").cumcount() // horizon):
            median = model.forecast(horizon, known_future=test).median
            errors[-1] += np.abs(median.ravel() - test["y"]).sum()
            model.advance(test)
    assert errors[1] < 0.97 * errors[0]
