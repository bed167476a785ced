"""Static covariates, lagged regressors and future regressors of the neural panel."""

import pickle

import numpy as np
import pandas as pd
import pytest

import forepanel as fp
from forepanel.errors import DataError, OptionError, UnsupportedCapability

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


@pytest.mark.parametrize("backend", ["cuda", "rocm", "metal"])
def test_a_missing_backend_lists_the_available_ones(backend):
    with pytest.raises(UnsupportedCapability, match=f"{backend}.*available: cpu"):
        fp.NeuralPanelForecaster(backend=backend)


def test_builders_are_errors_after_fit():
    model = fp.NeuralPanelForecaster(max_steps=1).fit(led_panel(1, 40).drop(columns="x"))
    with pytest.raises(OptionError, match="already fitted"):
        model.add_lagged_regressor("x", 2)
