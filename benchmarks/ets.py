"""Automatic exponential smoothing against statsforecast: from a pandas frame to forecasts."""

from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import hold_out, subsample

CASES = grid(data=["m4_hourly", "m3_monthly"])
SAMPLE = {"m4_hourly": 20, "m3_monthly": 100}


def _ours(data: str, n_series: int | None = None, *, multistep_check: bool = True) -> Trial:
    import forepanel as fp

    split = hold_out(data, n_series)
    model = fp.ETSForecaster(season_length=split.season_length, multistep_check=multistep_check)
    return Trial(
        run=lambda: model.fit(split.train).predict(split.horizon),
        score=lambda forecast: split.accuracy(forecast, "forecast-median"),
        share=split.share,
    )


@contestant("forepanel")
def ours(data: str) -> Trial:
    return _ours(data)


@contestant("forepanel, AICc alone")
def unchecked(data: str) -> Trial:
    return _ours(data, multistep_check=False)


@contestant("forepanel, same sample")
def sampled(data: str) -> Trial:
    return _ours(data, SAMPLE[data])


@contestant("statsforecast", peer="statsforecast")
def theirs(data: str) -> Trial:
    from statsforecast import StatsForecast, models

    split = hold_out(data, SAMPLE[data])
    engine = StatsForecast([models.AutoETS(split.season_length)], freq=split.freq)
    return Trial(
        run=lambda: engine.forecast(df=split.train, h=split.horizon),
        score=lambda forecast: split.accuracy(forecast, "AutoETS"),
        warm_up=lambda: engine.forecast(df=subsample(split.train, 1), h=split.horizon),
        share=split.share,
    )
