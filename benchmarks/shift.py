"""Coverage and Winkler score of each conformal method through BART's collapse in 2020."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.harness import Trial, contestant, data, grid
from forepanel.conformal.method import METHODS

CASES = grid(method=list(METHODS))

ALPHA, HORIZON, N_SERIES, N_WINDOWS = 0.1, 6, 200, 120
#: The first month that is forecast after the calibration, and the last of the data.
START, END = "2018-01-01", "2023-12-01"
#: Intervals are grouped by the month that they are for.
PERIODS = {
    "before": (START, "2020-02-01"),
    "collapse": ("2020-03-01", "2021-02-01"),
    "after": ("2021-03-01", END),
}
#: The default of 100 lags is meant for far longer series.
OPTIONS = {"SequentialPredictiveConformalInference": {"window_size": 12, "refit_every": 12}}


def long_series(n_months: int) -> pd.DataFrame:
    """A sample of the routes that have all of the last months, as (series, month)."""
    frame = data.read("bart_od_monthly")
    frame = frame[frame["ds"] >= pd.date_range(end=END, periods=n_months, freq="MS")[0]]
    frame = frame[frame.groupby("unique_id")["y"].transform("count") == n_months]
    return data.subsample(frame, N_SERIES).pivot(index="unique_id", columns="ds", values="y")


@contestant("forepanel")
def ours(method: str) -> Trial:
    n_streamed = len(pd.date_range(START, END, freq="MS"))
    panel = long_series(25 + N_WINDOWS + HORIZON - 1 + n_streamed)
    y = panel.to_numpy()[:, 25:]
    config = METHODS[method](alpha=ALPHA, **OPTIONS.get(method, {}))

    # Window t forecasts y[:, t : t + HORIZON] by the last of the 25 values before it.
    past = sliding_window_view(panel.to_numpy()[:, :-1], 25, axis=1)
    forecasts = points = np.repeat(past[..., -1:], HORIZON, axis=-1)
    if config.CONSUMES_QUANTILES:  # Those of a Gaussian random walk.
        variance = np.mean(np.diff(past) ** 2, axis=-1)[..., None] * np.arange(1, HORIZON + 1)
        forecasts = points[..., None] + np.sqrt(variance)[..., None] * [-1.645, 1.645]
    padded = np.pad(y, [(0, 0), (0, HORIZON - 1)], constant_values=np.nan)
    truths = sliding_window_view(padded, HORIZON, axis=1)
    first = y.shape[1] - n_streamed

    def run(n_series: int = N_SERIES) -> Any:
        calibration = np.s_[:n_series, :N_WINDOWS]
        fitted = config.fit(forecasts[calibration], truths[calibration], step_size=1)
        intervals = []
        for t in range(first, y.shape[1]):
            intervals.append(fitted.issue(forecasts[:n_series, t : t + 1]))
            fitted.observe(y[:n_series, t : t + 1])
        return np.concatenate(intervals, axis=1)

    def score(intervals: Any) -> dict[str, float]:
        lower, upper, actual = intervals[..., 0], intervals[..., 1], truths[:, first:]
        outside = np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0)
        scale = np.abs(truths - points)[:, :N_WINDOWS].mean(axis=(1, 2), keepdims=True)
        winkler = (upper - lower + 2 / ALPHA * outside) / scale
        months = pd.date_range(START, periods=n_streamed + HORIZON - 1, freq="MS").to_numpy()
        targets = sliding_window_view(months, HORIZON)
        scores = {}
        for name, (start, end) in {**PERIODS, "all": (START, END)}.items():
            inside = (np.datetime64(start) <= targets) & (targets <= np.datetime64(end))
            scores[f"Coverage {name}"] = float((outside[:, inside] == 0).mean())
            scores[f"Winkler {name}"] = float(winkler[:, inside].mean())
        return scores

    return Trial(run=run, score=score, warm_up=functools.partial(run, 2))
