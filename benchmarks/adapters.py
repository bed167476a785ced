"""The adapters of statsforecast and mlforecast against those of conformalforecast."""

import importlib
import sys
import warnings
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.peers import ROOT

CASES = grid(
    model=["SeasonalNaive", "ETS", "linear"],
    shape=["8x600", "400x600"],
    task=["calibrate", "predict"],
)
SEASON_LENGTH, HORIZON, N_WINDOWS = 24, 24, 30


def hourly(n_series: int, length: int) -> Any:
    """Random walks around a daily cycle, as a matrix."""
    walks = np.random.RandomState(0).standard_normal((n_series, length)).cumsum(axis=1)
    return 100 + walks + 10 * np.sin(2 * np.pi * np.arange(length) / SEASON_LENGTH)


def fitted_library(model: str, frame: pd.DataFrame) -> Any:
    if model == "linear":
        from mlforecast import MLForecast
        from mlforecast.lag_transforms import RollingMean
        from sklearn.linear_model import LinearRegression

        features = {"lags": [1, 2, 24], "lag_transforms": {1: [RollingMean(24)]}}
        learner = {model: LinearRegression()}
        return MLForecast(learner, "h", date_features=["hour"], **features).fit(frame)

    from statsforecast import StatsForecast, models

    if model == "ETS":
        return StatsForecast([models.AutoETS(model="ANN", alias=model)], "h").fit(frame)
    return StatsForecast([models.SeasonalNaive(SEASON_LENGTH)], "h").fit(frame)


def trial(package: str, model: str, shape: str, task: str) -> Trial:
    """To calibrate is to make the adapter and backtest it. The prediction is a day later."""
    warnings.simplefilter("ignore")
    library = importlib.import_module(package)
    n_series, length = map(int, shape.split("x"))
    history = hourly(n_series, length + HORIZON)
    frame = pd.DataFrame(
        {
            "unique_id": np.repeat([f"s{i:05}" for i in range(n_series)], length),
            "ds": np.tile(pd.date_range("2024-01-01", periods=length, freq="h"), n_series),
            "y": history[:, :length].ravel(),
        }
    )
    name, key = (
        ("MLForecastAdapter", "mlf") if model == "linear" else ("StatsForecastAdapter", "sf")
    )
    options = {"train_df": frame, "horizon": HORIZON, "freq": "h", "model_name": model}
    options[key] = fitted_library(model, frame)
    adapter = getattr(importlib.import_module(f"{package}.adapters"), name)
    method = library.SplitConformal(alpha=0.1)

    def calibrate(n_windows: int = N_WINDOWS) -> Any:
        forecaster = adapter(**options)
        return method.calibrate_cv(forecaster, n_windows, step_size=6, refit=False)

    def width(intervals: Any) -> dict[str, float]:
        return {"Mean width": float(np.diff(intervals).mean())}

    if task == "calibrate":
        zeros = np.zeros((n_series, 1, HORIZON))
        return Trial(calibrate, lambda fitted: width(fitted.interval(zeros)), lambda: calibrate(10))
    fitted = calibrate(10)
    return Trial(lambda: fitted.predict(history), lambda result: width(result.interval))


# Both run in the peer's environment, so that they call the same versions of the libraries.
@contestant("forepanel", peer="conformalforecast")
def ours(model: str, shape: str, task: str) -> Trial:
    sys.path.append(str(ROOT / "python"))
    return trial("forepanel", model, shape, task)


@contestant("conformalforecast", peer="conformalforecast")
def theirs(model: str, shape: str, task: str) -> Trial:
    return trial("conformalforecast", model, shape, task)
