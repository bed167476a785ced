"""AutoARIMA against statsforecast, which is slow enough to get a subsample. Compare CPU times."""

from dataclasses import replace

import numpy as np

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import Split, hold_out

CASES = grid(data=["m4_hourly", "m3_monthly"], approximation=[False, True])


def sample(data: str, approximation: bool) -> Split:
    """40 monthly series; 4 hourly ones, or the first of them for the peer's exact search."""
    split = hold_out(data)
    ids = sorted(split.train["unique_id"].unique())
    chosen = np.random.default_rng(0).choice(ids, 40 if data == "m3_monthly" else 4, replace=False)
    if data == "m4_hourly" and not approximation:
        chosen = chosen[:1]
    train, test = (part[part["unique_id"].isin(chosen)] for part in (split.train, split.test))
    return replace(split, train=train, test=test)


@contestant("forepanel")
def ours(data: str, approximation: bool) -> Trial:
    import forepanel as fp

    split = sample(data, approximation)
    forecaster = fp.AutoARIMAForecaster(season_length=split.season_length)
    return Trial(
        run=lambda: forecaster.fit(split.train).predict(split.horizon),
        score=lambda forecast: split.accuracy(forecast, "forecast-median"),
    )


@contestant("statsforecast", peer="statsforecast")
def theirs(data: str, approximation: bool) -> Trial:
    from statsforecast import StatsForecast, models

    split = sample(data, approximation)
    forecaster = models.AutoARIMA(
        season_length=split.season_length, approximation=approximation, alias="point"
    )
    engine = StatsForecast([forecaster], freq=split.freq)
    return Trial(
        run=lambda: engine.forecast(df=split.train, h=split.horizon),
        score=lambda forecast: split.accuracy(forecast, "point"),
        warm_up=lambda: engine.forecast(df=split.train.head(20), h=split.horizon),
    )
