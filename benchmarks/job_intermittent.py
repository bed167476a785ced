"""The main job on car parts against TSB and the 12-month mean: squared error and pinball at 0.9.

TSB's smoothing weights are chosen on the year before the test year. Neither peer has quantiles,
so each gets whichever of several usual ones does best on the test year itself.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmarks._job import job_trial, pooled, trial
from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import Split, hold_out

CASES = grid(data=["carparts_monthly"])
LEVEL = 0.9
WEIGHTS = (0.02, 0.05, 0.1, 0.2, 0.3)


def _scores(rows: pd.DataFrame, quantile: Any) -> dict[str, float]:
    error = rows["y"] - quantile
    return {
        "squared error": ((rows["y"] - rows["forecast"]) ** 2).mean(),
        "pinball": np.maximum(LEVEL * error, (LEVEL - 1) * error).mean(skipna=False),
        "total / actual": rows["forecast"].sum() / rows["y"].sum(),
    }


@contestant("forepanel")
def ours(data: str, series: int | None = None, skip: int = 0, **options: Any) -> Trial:
    def score(splits: Sequence[Split], forecasts: Sequence[Any]) -> dict[str, float]:
        rows = pooled(splits, forecasts, "forecast", "forecast-hi-80")
        return _scores(rows, rows["forecast-hi-80"])

    return job_trial([hold_out(data, series, skip=skip)], {"level": [80], **options}, score)


def _quantiles(train: pd.DataFrame, rows: pd.DataFrame) -> dict[str, Any]:
    """Ways to put a quantile on each row's point forecast."""
    from scipy import stats

    mean = rows["forecast"].clip(lower=1e-9)
    ways = {"Poisson": stats.poisson.ppf(LEVEL, mean)}
    for months in (12, 24, train["ds"].nunique()):
        recent = train.groupby("unique_id").tail(months).groupby("unique_id")["y"]
        ways[f"empirical, {months} months"] = rows["unique_id"].map(recent.quantile(LEVEL))
        own = (recent.var() / recent.mean()).fillna(1)
        common = recent.var().sum() / recent.mean().sum()
        for whose, ratio in (("own", rows["unique_id"].map(own)), ("pooled", common)):
            dispersion = np.maximum(ratio, 1.001)  # The variance over the mean.
            quantile = stats.nbinom.ppf(LEVEL, mean / (dispersion - 1), 1 / dispersion)
            ways[f"negative binomial, {whose} dispersion, {months} months"] = quantile
    return ways


def _theirs(model: Any, split: Split) -> Trial:
    from statsforecast import StatsForecast

    def score(splits: Sequence[Split], forecasts: Sequence[Any]) -> dict[str, Any]:
        rows = pooled(splits, forecasts, "forecast")
        ways = _quantiles(split.train, rows).items()
        tried = [{**_scores(rows, quantile), "quantile": name} for name, quantile in ways]
        return min(tried, key=lambda figures: figures["pinball"])

    engine = StatsForecast([model], freq=split.freq)
    return trial([split], lambda train: engine.forecast(df=train, h=split.horizon), score)


@contestant("statsforecast TSB", peer="statsforecast")
def tsb(data: str, series: int | None = None, skip: int = 0, **_: Any) -> Trial:
    from statsforecast import StatsForecast, models

    earlier = hold_out(data, series, skip=skip + 1)
    weights = {f"{size} {chance}": (size, chance) for size in WEIGHTS for chance in WEIGHTS}
    candidates = [models.TSB(*pair, alias=name) for name, pair in weights.items()]
    made = StatsForecast(candidates, freq=earlier.freq).forecast(
        df=earlier.train, h=earlier.horizon
    )
    rows = earlier.outcomes(made, *weights)
    best = min(weights, key=lambda name: ((rows["y"] - rows[name]) ** 2).mean())
    return _theirs(models.TSB(*weights[best], alias="forecast"), hold_out(data, series, skip=skip))


@contestant("12-month mean", peer="statsforecast")
def year_mean(data: str, series: int | None = None, skip: int = 0, **_: Any) -> Trial:
    from statsforecast import models

    return _theirs(models.WindowAverage(12, alias="forecast"), hold_out(data, series, skip=skip))
