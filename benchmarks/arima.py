"""AutoARIMA against statsforecast, which is slow enough to get a subsample. Compare CPU times."""

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import hold_out

CASES = grid(data=["m4_hourly", "m3_monthly"], approximation=[False, True])


def n_series(data: str, approximation: bool) -> int:
    if data == "m3_monthly":
        return 40
    return 4 if approximation else 1


@contestant("forepanel")
def ours(data: str, approximation: bool) -> Trial:
    import forepanel as fp

    split = hold_out(data, n_series(data, approximation))
    forecaster = fp.AutoARIMAForecaster(season_length=split.season_length)
    return Trial(
        run=lambda: forecaster.fit(split.train).predict(split.horizon),
        score=lambda forecast: split.accuracy(forecast, "forecast-median"),
    )


@contestant("statsforecast", peer="statsforecast")
def theirs(data: str, approximation: bool) -> Trial:
    from statsforecast import StatsForecast, models

    split = hold_out(data, n_series(data, approximation))
    forecaster = models.AutoARIMA(
        season_length=split.season_length, approximation=approximation, alias="point"
    )
    engine = StatsForecast([forecaster], freq=split.freq)
    return Trial(
        run=lambda: engine.forecast(df=split.train, h=split.horizon),
        score=lambda forecast: split.accuracy(forecast, "point"),
        warm_up=lambda: engine.forecast(df=split.train.head(20), h=split.horizon),
    )
