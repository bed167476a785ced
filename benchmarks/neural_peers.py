"""The neural panel against CartoBoost and NeuralProphet, with equal lags, layers and epochs."""

import os
import tempfile
from typing import Any

import pandas as pd

from benchmarks._cartoboost import cartoboost_trial
from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import Split, hold_out, subsample

#: The epochs are as many as keep the slowest peer under half a minute.
NETWORKS = {
    "small": {"n_lags": 48, "n_forecasts": 48, "ar_layers": [32], "epochs": 20},
    "large": {"n_lags": 192, "n_forecasts": 48, "ar_layers": [128, 128], "epochs": 4},
}
CASES = grid(network=list(NETWORKS))


def sample() -> Split:
    return hold_out("m4_hourly", 8).dated("h")


@contestant("forepanel")
def ours(network: str) -> Trial:
    import forepanel as fp

    split = sample()
    model = fp.NeuralPanelForecaster(**NETWORKS[network])
    return Trial(
        run=lambda: model.fit(split.train).predict(split.horizon),
        score=lambda forecast: split.accuracy(forecast, "forecast-median"),
    )


@contestant("CartoBoost", peer="cartoboost")
def cartoboost(network: str) -> Trial:
    """It learns from one window at a time, so it gets a lower rate."""
    from cartoboost.forecasting import NeuralPanelForecaster

    options = {"trend": "off", "learning_rate": 1e-4, **NETWORKS[network]}
    return cartoboost_trial(lambda: NeuralPanelForecaster(**options), sample())


@contestant("NeuralProphet", peer="neuralprophet", settings=grid(threads=[1, 2]))
def neuralprophet(network: str, threads: int) -> Trial:
    """Our batch size; no rate search, trend, seasonal terms, metrics, logs or checkpoints."""
    import torch
    from neuralprophet import NeuralProphet, set_log_level, set_random_seed

    split = sample()
    set_log_level("ERROR")
    torch.set_num_threads(threads)
    os.chdir(tempfile.gettempdir())  # Its logger makes a folder.

    def forecast(rows: pd.DataFrame, **changes: Any) -> pd.DataFrame:
        set_random_seed(0)
        model = NeuralProphet(
            **NETWORKS[network] | changes,
            batch_size=256,
            learning_rate=0.005,
            growth="off",
            yearly_seasonality=False,
            weekly_seasonality=False,
            daily_seasonality=False,
            normalize="standardize",
            collect_metrics=False,
        )
        rows = rows.rename(columns={"unique_id": "ID"})
        model.fit(rows, freq=split.freq, minimal=True)
        return model.predict(model.make_future_dataframe(rows), decompose=False, raw=True)

    def score(raw: pd.DataFrame) -> dict[str, float]:
        # A row for each series in the order of the ids, and a column for each step.
        rows = split.test.sort_values(["unique_id", "ds"])
        return split.accuracy(rows.assign(y=raw.filter(like="step").to_numpy().ravel()), "y")

    return Trial(
        run=lambda: forecast(split.train),
        score=score,
        warm_up=lambda: forecast(subsample(split.train, 2), epochs=1),
    )
