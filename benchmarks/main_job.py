"""The main job, given only the horizon, against one AutoETS fit that is given the season."""

from typing import Any

from benchmarks._job import job_trial, trial
from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import hold_out

CASES = grid(data=["m4_hourly", "m3_monthly", "bart_od_monthly", "carparts_monthly"])
SAMPLE = {"m4_hourly": 20, "m3_monthly": 100}


@contestant("forepanel")
def ours(data: str, series: int | None = None, skip: int = 0, **options: Any) -> Trial:
    return job_trial([hold_out(data, series, skip=skip)], options)


@contestant("statsforecast AutoETS", peer="statsforecast")
def theirs(data: str, series: int | None = None, skip: int = 0, **_: Any) -> Trial | None:
    from statsforecast import StatsForecast, models

    if data not in SAMPLE:
        return None
    split = hold_out(data, min(series or SAMPLE[data], SAMPLE[data]), skip=skip)
    engine = StatsForecast([models.AutoETS(split.season_length)], freq=split.freq)
    return trial(
        [split],
        lambda train: engine.forecast(df=train, h=split.horizon),
        lambda _, forecasts: {"MASE": split.accuracy(forecasts[0], "AutoETS")["MASE"]},
    )
