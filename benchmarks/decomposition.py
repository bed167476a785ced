"""Optimised theta and MSTL against statsforecast, on seeded subsamples."""

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import hold_out, subsample

CASES = grid(data=["m4_hourly", "m3_monthly"], model=["optimized_theta", "mstl"])
N_SERIES = {"m4_hourly": 40, "m3_monthly": 200}
PERIODS = {"m4_hourly": [24, 168], "m3_monthly": [12]}


@contestant("forepanel")
def ours(data: str, model: str) -> Trial:
    import forepanel as fp

    split = hold_out(data, N_SERIES[data])
    forecaster = {
        "optimized_theta": fp.OptimizedThetaForecaster(season_length=split.season_length),
        "mstl": fp.MSTLForecaster(season_length=PERIODS[data]),
    }[model]
    return Trial(
        run=lambda: forecaster.fit(split.train).predict(split.horizon),
        score=lambda forecast: split.accuracy(forecast, "forecast-median"),
    )


@contestant("statsforecast", peer="statsforecast")
def theirs(data: str, model: str) -> Trial:
    from statsforecast import StatsForecast, models

    split = hold_out(data, N_SERIES[data])
    forecaster = {
        "optimized_theta": models.OptimizedTheta(split.season_length, alias="point"),
        "mstl": models.MSTL(PERIODS[data], alias="point"),
    }[model]
    engine = StatsForecast([forecaster], freq=split.freq, n_jobs=1)  # The least CPU time.
    return Trial(
        run=lambda: engine.forecast(df=split.train, h=split.horizon),
        score=lambda forecast: split.accuracy(forecast, "point"),
        warm_up=lambda: engine.forecast(df=subsample(split.train, 2), h=split.horizon),
    )
