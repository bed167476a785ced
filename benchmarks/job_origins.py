"""The main job against each single model, which is given the season, averaged over five origins.

The newest origin is the usual one. A series that a model refuses gets the naive forecast.
"""

from collections.abc import Sequence
from typing import Any

import pandas as pd

import forepanel as fp
from benchmarks._job import job_trial, trial
from benchmarks.harness import Trial, contestant, grid
from benchmarks.harness.data import Split, hold_out

#: Rows between origins: a horizon, or less where the shortest series must keep two years.
SPACING = {"m4_hourly": 48, "m3_monthly": 6, "bart_od_monthly": 12, "carparts_monthly": 3}
CASES = grid(data=list(SPACING), model=["main_job", *fp.list_models()])
POINTS = ["forecast", "forecast-median"]


def _scores(splits: Sequence[Split], forecasts: Sequence[Any]) -> dict[str, float]:
    """MASE, and the squared error for counts, on which MASE rewards a forecast of zero."""
    by_origin = []
    for split, forecast in zip(splits, forecasts, strict=True):
        rows = split.outcomes(forecast, *POINTS)
        scaled = (rows["y"] - rows["forecast-median"]).abs() / rows["scale"]
        squared = (rows["y"] - rows["forecast"]) ** 2
        by_origin.append({"MASE": scaled.mean(), "squared error": squared.mean()})
    return dict(pd.DataFrame(by_origin).mean())


def _single(name: str, train: pd.DataFrame, split: Split) -> pd.DataFrame:
    known = {"season_length": split.season_length, "n_forecasts": split.horizon}
    taken = fp.model(name).get_params()
    model = fp.model(name, **{key: value for key, value in known.items() if key in taken})
    try:
        made = model.fit(train).predict(split.horizon)
    except fp.SeriesError as error:
        refused = train["unique_id"].isin(error.series)
        made = fp.NaiveForecaster().fit(train[refused]).predict(split.horizon)
        if not refused.all():
            made = pd.concat([made, _single(name, train[~refused], split)], ignore_index=True)
    made[POINTS] = made[POINTS].clip(lower=0)  # As the main job does: no set has a negative value.
    return made


@contestant("forepanel")
def ours(data: str, model: str, series: int | None = None, **options: Any) -> Trial | None:
    if model == "lane_neural_panel" and data != "bart_od_monthly":
        return None
    splits = [hold_out(data, series, back=k * SPACING[data]) for k in range(5)]
    if model == "main_job":
        return job_trial(splits, options, _scores)
    return trial(splits, lambda train: _single(model, train, splits[0]), _scores)
