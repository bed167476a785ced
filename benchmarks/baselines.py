"""Naive, seasonal naive and theta against statsforecast: from a pandas frame to forecasts."""

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import hold_out, subsample

CASES = grid(data=["m4_hourly", "m3_monthly"], model=["naive", "seasonal_naive", "theta"])


@contestant("forepanel")
def ours(data: str, model: str) -> Trial:
    import forepanel as fp

    split = hold_out(data)
    forecaster = {
        "naive": fp.NaiveForecaster(),
        "seasonal_naive": fp.SeasonalNaiveForecaster(season_length=split.season_length),
        "theta": fp.ThetaForecaster(season_length=split.season_length),
    }[model]
    return Trial(
        run=lambda: forecaster.fit(split.train).predict(split.horizon),
        score=lambda forecast: split.accuracy(forecast, "forecast-median"),
    )


@contestant("statsforecast", peer="statsforecast", settings=grid(n_jobs=[1, -1]))
def theirs(data: str, model: str, n_jobs: int) -> Trial:
    from statsforecast import StatsForecast, models

    split = hold_out(data)
    forecaster = {
        "naive": models.Naive(alias="point"),
        "seasonal_naive": models.SeasonalNaive(split.season_length, alias="point"),
        "theta": models.Theta(split.season_length, alias="point"),
    }[model]
    engine = StatsForecast([forecaster], freq=split.freq, n_jobs=n_jobs)
    return Trial(
        run=lambda: engine.forecast(df=split.train, h=split.horizon),
        score=lambda forecast: split.accuracy(forecast, "point"),
        warm_up=lambda: engine.forecast(df=subsample(split.train, 8), h=split.horizon),
    )
