"""The main job on sets that no default was chosen on, beside peers that are given the season."""

from typing import Any

from benchmarks._job import LEVELS, job_trial, scores, trial
from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import UNSEEN_SETS, hold_out

CASES = grid(data=list(UNSEEN_SETS))


@contestant("forepanel")
def ours(data: str, series: int | None = None, **options: Any) -> Trial:
    return job_trial([hold_out(data, series)], options)


def _theirs(model: str, data: str, series: int | None) -> Trial:
    from statsforecast import StatsForecast, models

    split = hold_out(data, series)
    forecaster = getattr(models, model)(split.season_length, alias="forecast")
    engine = StatsForecast([forecaster], freq=split.freq, fallback_model=models.Naive())

    def forecast(train: Any) -> Any:
        made = engine.forecast(df=train, h=split.horizon, level=list(LEVELS))
        return made.assign(**{"forecast-median": made["forecast"]})

    return trial([split], forecast, scores)


@contestant("statsforecast AutoETS", peer="statsforecast")
def ets(data: str, series: int | None = None, **_: Any) -> Trial:
    return _theirs("AutoETS", data, series)


@contestant("statsforecast AutoTheta", peer="statsforecast")
def theta(data: str, series: int | None = None, **_: Any) -> Trial:
    return _theirs("AutoTheta", data, series)
