"""Kalman against statsmodels and piecewise linear against Prophet, on the same few series."""

import logging
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import Split, hold_out

CASES = grid(model=["kalman", "piecewise_linear"], data=["m4_hourly", "m3_monthly"])


def split_of(model: str, data: str) -> Split:
    split = hold_out(data, 8 if (model, data) == ("kalman", "m4_hourly") else 60)
    return split if model == "kalman" else split.dated("h" if data == "m4_hourly" else "MS")


def one_by_one(split: Split, forecast: Callable[[pd.DataFrame, pd.DataFrame], Any]) -> Trial:
    """A trial of a peer that takes one series' past and future rows at a time."""
    pairs = [
        (past, split.test[split.test["unique_id"] == name])
        for name, past in split.train.groupby("unique_id")
    ]
    return Trial(
        run=lambda: pd.concat(rows.assign(point=forecast(past, rows)) for past, rows in pairs),
        score=lambda table: split.accuracy(table, "point"),
        warm_up=lambda: forecast(pairs[0][0].tail(60), pairs[0][1]),
    )


@contestant("forepanel")
def ours(model: str, data: str) -> Trial:
    import forepanel as fp

    split = split_of(model, data)
    forecaster = fp.model(model, season_length=split.season_length if model == "kalman" else None)
    return Trial(
        run=lambda: forecaster.fit(split.train).predict(split.horizon),
        score=lambda forecast: split.accuracy(forecast, "forecast-median"),
    )


@contestant("statsmodels", peer="statsforecast")
def unobserved_components(model: str, data: str) -> Trial | None:
    if model != "kalman":
        return None
    from statsmodels.tsa.statespace.structural import UnobservedComponents

    warnings.simplefilter("ignore")
    split = split_of(model, data)
    m = split.season_length

    def forecast(past: pd.DataFrame, future: pd.DataFrame) -> Any:
        # Its start is diffuse only for values of modest size.
        y = past["y"].to_numpy()
        center, unit = y.mean(), np.abs(np.diff(y)).mean()
        form = {"freq_seasonal": [{"period": m}], "loglikelihood_burn": m + 1}
        peer = UnobservedComponents((y - center) / unit, "lltrend", **form)
        return center + unit * peer.fit(disp=False, cov_type="none").forecast(len(future))

    return one_by_one(split, forecast)


@contestant("prophet", peer="statsforecast")
def prophet(model: str, data: str) -> Trial | None:
    if model != "piecewise_linear":
        return None
    from prophet import Prophet

    logging.disable(logging.INFO)

    def forecast(past: pd.DataFrame, future: pd.DataFrame) -> Any:
        fitted = Prophet(uncertainty_samples=0).fit(past[["ds", "y"]])
        return fitted.predict(future[["ds"]])["yhat"].to_numpy()

    return one_by_one(split_of(model, data), forecast)
